"""Which connections to a cluster's front end carry I/O, as the kernel sees them."""
import re

from . import processes
from .local import Cluster
from .part import KIB

HANDSHAKE_BYTES_MAX = 4 * KIB  # a host sends less than this to set a queue up


def count_busy(listing: str) -> int:
    """Of the sockets that `ss -i` lists."""
    return sum(int(received) > HANDSHAKE_BYTES_MAX
               for received in re.findall(r"\bbytes_received:(\d+)", listing))


def busy_queues(cluster: Cluster) -> int:
    """How many of the hosts' queues have sent more than a handshake."""
    ports = f"sport >= :{cluster.port} and sport < :{cluster.port + len(cluster.nodes)}"
    return count_busy(processes.run(["ss", "-Htin", "state", "established", ports]))


def await_busy_queues(cluster: Cluster, load: processes.Child, count: int,
                      timeout_seconds: float) -> None:
    def are_busy() -> bool:
        if not load.is_running():
            raise load.failure()
        return busy_queues(cluster) == count

    processes.wait_until(are_busy, timeout_seconds, f"the load did not use exactly {count} queues",
                         interval_seconds=0.0005 * count)
