"""Which connections to a cluster's front end carry I/O, as the kernel sees them."""
import re

from . import processes
from .failure import Failure
from .local import Cluster
from .part import KIB

HANDSHAKE_BYTES_MAX = 4 * KIB  # a host sends less than this to set a queue up


def parse_sockets(text: str) -> list[tuple[int, int]]:
    """The local port, and the bytes received, of each socket that `ss -Hti` lists."""
    found = re.findall(r"^\d+\s+\d+\s+\S+:(\d+)\s.*\n\s.*\bbytes_received:(\d+)", text,
                       re.MULTILINE)
    return [(int(port), int(received_bytes)) for port, received_bytes in found]


def busy_queues(cluster: Cluster) -> dict[int, int]:
    """By node, how many hosts' queues have sent it more than a handshake."""
    ports = {cluster.port + node - 1: node for node in cluster.nodes}
    text = processes.run(["ss", "-Htin", "state", "established",
                          f"sport >= :{min(ports)} and sport <= :{max(ports)}"])
    busy = [ports[port] for port, received_bytes in parse_sockets(text)
            if received_bytes > HANDSHAKE_BYTES_MAX]
    return {node: busy.count(node) for node in sorted(set(busy))}


def await_busy_queues(cluster: Cluster, load: processes.Child, count: int) -> None:
    def are_busy() -> bool:
        if not load.is_running():
            load.finish(1)
            raise Failure(f"the load ended before {count} queues were seen to carry it; "
                          "raise --seconds")
        return sum(busy_queues(cluster).values()) == count

    processes.wait_until(are_busy, 30, f"the load did not come to use exactly {count} queues",
                         interval_seconds=0.001 * count)
