"""Workloads, what comes of them, and `braid bench` as their generator."""
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from . import processes
from .failure import Failure
from .local import Cluster, Word
from .part import MIB


@dataclass(frozen=True)
class Workload:
    pattern: str  # read, write, randread or randwrite
    block_bytes: int
    depth: int  # for each volume


@dataclass(frozen=True)
class Outcome:
    """Of a load in which no I/O failed. It leaves out the ramp."""
    ios: int
    seconds: float
    block_bytes: int
    mean_us: float
    max_us: float
    empty_polls: int | None = None  # of the generator's sockets, if it tells

    @property
    def iops(self) -> float:
        return self.ios / self.seconds

    @property
    def mib_per_second(self) -> float:
        return self.iops * self.block_bytes / MIB


class IoFailure(Failure):
    """The target answered, but with errors."""


class Generator(Protocol):
    name: str

    def run(self, cluster: Cluster, volumes: Sequence[str], workload: Workload, seconds: int,
            cpus: Sequence[int] = (), ramp_seconds: int = 0) -> Outcome:
        """Fails if any I/O does, or if none is done."""


class BraidBench:
    name = "braid bench"

    def run(self, cluster: Cluster, volumes: Sequence[str], workload: Workload, seconds: int,
            cpus: Sequence[int] = (), ramp_seconds: int = 0) -> Outcome:
        command = bench_command(cluster, volumes, workload, seconds, ramp_seconds)
        report = processes.run(command, ramp_seconds + seconds + 90, cpus)
        return parse_bench(report, workload)


def bench_command(cluster: Cluster, volumes: Sequence[str], workload: Workload, seconds: float,
                  ramp_seconds: float = 0) -> list[Word]:
    return cluster.command("bench", *volumes, "--rw", workload.pattern,
                           "--bs", workload.block_bytes, "--depth", workload.depth,
                           "--time", f"{seconds * 1000:.0f}ms",
                           "--ramp", f"{ramp_seconds * 1000:.0f}ms", "--json")


def parse_bench(text: str, workload: Workload) -> Outcome:
    report = json.loads(text)
    if report["errors"] != 0:
        raise IoFailure(f"{report['errors']} I/Os of braid bench failed; see the nodes' logs")
    if report["ios"] == 0:
        raise Failure("braid bench did no I/O; see the nodes' logs")
    return Outcome(report["ios"], report["seconds"], workload.block_bytes,
                   report["latency_us"]["mean"], report["latency_us"]["max"])
