"""Every part, in the order in which they run."""
from . import cluster, md, nodes, pause, peer
from .part import Part

PARTS: list[Part] = [
    peer.PART,
    cluster.PART,
    md.PART,
    pause.PART,
    nodes.LOAD,
    nodes.IDLE,
    nodes.REDUNDANCY,
]
