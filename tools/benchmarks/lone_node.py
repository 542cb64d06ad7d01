"""One node with drives in memory and two full volumes, and the cost of an I/O on it."""
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from . import processes
from .failure import Failure
from .load import Outcome, Workload
from .local import Cluster, local_cluster
from .part import KIB, Settings
from .perf import choose_generator


@dataclass(frozen=True)
class Case:
    title: str
    volume: str
    workload: Workload


ONE_READ = Case("one drive, 4K read", "one", Workload("randread", 4 * KIB, 64))
ONE_WRITE = Case("one drive, 4K write", "one", Workload("randwrite", 4 * KIB, 64))
RAID_READ = Case("RAID 5, 4K read", "raid", Workload("randread", 4 * KIB, 64))
RAID_WRITE = Case("RAID 5, 4K write", "raid", Workload("randwrite", 4 * KIB, 64))
RAID_STRIPES = Case("RAID 5, 384K write", "raid", Workload("write", 384 * KIB, 16))


def two_cpus() -> tuple[int, int]:
    """The first, where a node's first core is, and the last, for the load."""
    cpus = processes.usable_cpus()
    if len(cpus) < 2:
        raise Failure("this part needs two CPUs; leave it out")
    return cpus[0], cpus[-1]


@contextmanager
def lone_node(settings: Settings, cores: int = 1, keys: dict[str, str | list[str]] | None = None,
              ) -> Iterator[Cluster]:
    with local_cluster(settings, "--ram", "--empty", "--nodes", 1, "--drives", 4,
                       "--drive-size", "512M", "--cores", cores) as cluster:
        if keys:
            cluster.configure(keys)
        cluster.run("volume", "create", "raid", "--size", "384M", "--failure-domain", "drive")
        cluster.run("volume", "create", "one", "--size", "256M", "--raid", 0, "--data", 1)
        cluster.fill("raid")
        cluster.fill("one")
        yield cluster


def run_case(settings: Settings, cluster: Cluster, case: Case) -> tuple[Outcome, float]:
    """With the microseconds of the node's CPU time on work for each I/O."""
    meter = cluster.meter_work()
    outcome = choose_generator(settings).run(cluster, [case.volume], case.workload,
                                             settings.seconds, two_cpus()[1:])
    work_us = meter() * 1e6 / outcome.ios
    cluster.require_health()
    return outcome, work_us
