"""The reference deployment on this machine, and the four workloads that it is known by."""
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .load import Outcome, Workload
from .local import Cluster, Word, local_cluster
from .part import KIB, MIB, Settings

VOLUMES = ("vol1", "vol2", "vol3", "vol4", "vol5")  # node N owns volN, and holds none of it
WORKLOADS = {
    "read": Workload("read", MIB, 4),
    "write": Workload("write", MIB, 4),
    "randread": Workload("randread", 4 * KIB, 32),
    "randwrite": Workload("randwrite", 4 * KIB, 32),
}
TITLES = {"read": "1M read", "write": "1M write",
          "randread": "4K random read", "randwrite": "4K random write"}


@contextmanager
def filled_cluster(settings: Settings, *flags: Word, parent: Path | None = None,
                   ) -> Iterator[Cluster]:
    with local_cluster(settings, "--drive-size", "512M", *flags, parent=parent) as cluster:
        cluster.await_volumes()
        for volume in VOLUMES:
            cluster.fill(volume)
        yield cluster


def unit_of(pattern: str) -> str:
    return "IOPS" if pattern.startswith("rand") else "MiB/s"


def rate_of(pattern: str, outcome: Outcome) -> float:
    return outcome.iops if unit_of(pattern) == "IOPS" else outcome.mib_per_second
