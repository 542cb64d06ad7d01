"""Plain figures of five nodes, with drives in memory and on disk: the parts without a goal."""
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage
from typing import Any

from . import processes
from .failure import Failure, note
from .load import BraidBench, Workload, bench_command, parse_bench
from .local import Cluster, Word, local_cluster
from .part import GIB, KIB, MIB, Part, Settings
from .reference import TITLES, VOLUMES, WORKLOADS, filled_cluster, rate_of, unit_of
from .results import Row, Table

STORAGES = ("memory", "tmpfs", "disk")


def place_of(settings: Settings, storage: str) -> tuple[list[Word], Path]:
    """The flags of `braid up`, and the directory that the cluster goes in."""
    if storage != "disk":
        return ["--ram"] if storage == "memory" else [], settings.tmpfs
    if not settings.disk.is_dir() or processes.file_system(settings.disk) == "tmpfs":
        raise Failure(f"{settings.disk} is not a directory on a disk; use --disk")
    return [], settings.disk


@contextmanager
def filled_on(settings: Settings, storage: str) -> Iterator[Cluster]:
    note(f"filling five volumes on {storage}")
    flags, parent = place_of(settings, storage)
    with filled_cluster(settings, *flags, parent=parent) as cluster:
        yield cluster


def measure_load(settings: Settings) -> list[Table]:
    rates = {pattern: Row(title, unit_of(pattern)) for pattern, title in TITLES.items()}
    latencies = {pattern: Row(f"{title}, mean latency", "ms", more_is_better=False)
                 for pattern, title in TITLES.items()}
    for storage in settings.rows:
        with filled_on(settings, storage) as cluster:
            for _ in range(settings.tries):
                for pattern, workload in WORKLOADS.items():
                    outcome = BraidBench().run(cluster, VOLUMES, workload, settings.seconds,
                                               ramp_seconds=1)
                    cluster.require_health()
                    rates[pattern].add(storage, rate_of(pattern, outcome))
                    latencies[pattern].add(storage, outcome.mean_us / 1000)
    return [Table("Five volumes at once", [*rates.values(), *latencies.values()],
                  notes=["The nodes and braid bench share all CPUs. Each volume has 4 large or 32 "
                         f"small requests in flight, for {settings.seconds} s."])]


def measure_idle(settings: Settings) -> list[Table]:
    share = Row("Share of a core", "%", more_is_better=False)
    memory = Row("Resident memory", "MiB", more_is_better=False)
    for storage in settings.rows:
        with filled_on(settings, storage) as cluster:
            for workload in WORKLOADS.values():
                BraidBench().run(cluster, VOLUMES, workload, 1)
            time.sleep(5)  # until the dirty marks are cleared
            before = {node: cluster.cpu_seconds([node]) for node in cluster.nodes}
            time.sleep(settings.seconds)
            cluster.require_health()
            for node, seconds in before.items():
                share.add(storage, 100 * (cluster.cpu_seconds([node]) - seconds) / settings.seconds)
                memory.add(storage, processes.resident_bytes(cluster.pid(node)) / MIB)
    return [Table("An idle node of five, after load", [share, memory],
                  notes=["Each node is a sample."])]


def let_it_write(cluster: Cluster, seconds: int) -> None:
    """Each write takes new space in the sparse drives."""
    for _ in range(10 * seconds):
        if disk_usage(cluster.directory).free < 2 * GIB:
            raise Failure(f"under 2 GiB are left in {cluster.directory.parent}; "
                          "free some, or lower --seconds")
        time.sleep(0.1)


def crash_large_volume(cluster: Cluster, seconds: int) -> tuple[float, int]:
    """The seconds until it is redundant again, and the stripes that were repaired for that."""
    def is_redundant_again() -> bool:
        volume: Any = cluster.ask("volume", "show", "big", node=2)
        return bool(volume["owner"] != "node1" and volume["state"] == "online" and
                    volume["failures_tolerated"] == 1)

    workload = Workload("randwrite", 4 * KIB, 32)
    cluster.run("volume", "create", "big", "--size", "100G", "--owner", "node1")
    with processes.started(bench_command(cluster, ["big"], workload, seconds + 600)) as writer:
        let_it_write(cluster, seconds)
        killed = time.monotonic()
        cluster.kill(1)
        processes.wait_until(is_redundant_again, 30, "the volume was not redundant again", 0.001)
        elapsed_seconds = time.monotonic() - killed
        writer.process.terminate()
        parse_bench(writer.finish(90), workload)
    logs = "".join(cluster.path(node, "braidd.log").read_text(errors="replace")
                   for node in cluster.nodes)
    return elapsed_seconds, sum(map(int, re.findall(r"recomputing the parity of (\d+)", logs)))


def measure_redundancy(settings: Settings) -> list[Table]:
    elapsed = Row("Redundant again after", "ms", more_is_better=False)
    repaired = Row("Repaired", "stripes", more_is_better=False)
    for storage in settings.rows:
        for attempt in range(settings.tries):
            note(f"redundancy: {storage}, try {attempt + 1}")
            with local_cluster(settings, "--empty", "--drives", 1, "--drive-size", "40G",
                               parent=place_of(settings, storage)[1]) as cluster:
                seconds, stripes = crash_large_volume(cluster, settings.seconds)
            elapsed.add(storage, 1000 * seconds)
            repaired.add(storage, stripes)
    return [Table("Redundancy after an owner's crash", [elapsed, repaired], notes=[
        f"The owner of a sparse volume of 100 GiB is killed after {settings.seconds} s of random "
        "4K writes across all of it. It holds no member."])]


LOAD = Part("load", "throughput and latency of five volumes at once", measure_load,
            rows=STORAGES, by_default=False)
IDLE = Part("idle", "an idle node's CPU and memory, in a cluster of five", measure_idle,
            rows=STORAGES[1:], seconds=10, by_default=False)
REDUNDANCY = Part("redundancy", "how soon 100 GiB are redundant again after an owner's crash",
                  measure_redundancy, rows=STORAGES[1:], by_default=False)
