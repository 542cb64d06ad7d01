"""Every part, in the order in which they run."""
from . import cluster, cores, md, nodes, pause, peer, placement, profile, qos, rdma
from .part import Part

PARTS: list[Part] = [
    peer.PART,
    cluster.PART,
    placement.PART,
    qos.PART,
    md.PART,
    rdma.PART,
    pause.PART,
    cores.PART,
    profile.PART,
    nodes.LOAD,
    nodes.IDLE,
    nodes.REDUNDANCY,
]
