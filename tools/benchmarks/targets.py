"""braid and SPDK, each as a target that serves one filled volume from one core."""
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from . import processes
from .failure import Failure
from .load import Outcome, Workload
from .local import Cluster, Word, local_cluster
from .part import KIB, Settings
from .perf import SpdkPerf, choose_generator
from .spdk import Spdk, Tuning, spdk_target

VOLUME = "volume"


@dataclass(frozen=True)
class Cpus:
    target: int
    generator: int


@dataclass(frozen=True)
class Sample:
    outcome: Outcome
    work_seconds: float


class Target(Protocol):
    def measure(self, workload: Workload, seconds: int) -> Sample:
        ...

    def idle_share(self, seconds: int) -> float:
        """How much of a core it takes with no host connected."""


def _meter_share(pid: int) -> Callable[[], float]:
    """The result tells what share of a CPU the process has had since now."""
    used_before, began = processes.cpu_seconds(pid), time.monotonic()
    return lambda: (processes.cpu_seconds(pid) - used_before) / (time.monotonic() - began)


def _cpu_share(pid: int, seconds: int) -> float:
    share = _meter_share(pid)
    time.sleep(seconds)
    return share()


def _require_filled(name: str, filled_bytes: int, size_bytes: int) -> None:
    if filled_bytes < size_bytes:
        raise Failure(f"filling {name}'s volume stored {filled_bytes} of {size_bytes} bytes, "
                      "so its reads would mislead")


class BraidTarget:
    def __init__(self, settings: Settings, cluster: Cluster, cpus: Cpus) -> None:
        self.generator = choose_generator(settings)
        self.cluster = cluster
        self.cpus = cpus

    def measure(self, workload: Workload, seconds: int) -> Sample:
        work_seconds = self.cluster.meter_work()
        outcome = self.generator.run(self.cluster, [VOLUME], workload, seconds,
                                     [self.cpus.generator])
        sample = Sample(outcome, work_seconds())
        self.cluster.require_health()
        return sample

    def idle_share(self, seconds: int) -> float:
        return _cpu_share(self.cluster.pid(1), seconds)


@contextmanager
def braid_serving(settings: Settings, port: int, cpus: Cpus, raid5: bool, ram: bool,
                  ) -> Iterator[Target]:
    flags: list[Word] = ["--nodes", 1, "--drives", 4 if raid5 else 1, "--empty"]
    layout: list[Word] = ["--raid", 0, "--data", 1]
    if raid5:
        layout = ["--raid", 5, "--data", 3, "--chunk", 128 * KIB, "--failure-domain", "drive"]
    with local_cluster(replace(settings, port=port), *flags, *(["--ram"] if ram else []),
                       ) as cluster:
        cluster.run("volume", "create", VOLUME, "--size", settings.volume_bytes, *layout)
        cluster.pin([cpus.target])
        empty_bytes = cluster.allocated_bytes()
        cluster.fill(VOLUME)
        _require_filled("braid", cluster.allocated_bytes() - empty_bytes, settings.volume_bytes)
        yield BraidTarget(settings, cluster, cpus)


class SpdkTarget:
    """It spins even when idle, so it is frozen while the others have the core."""

    def __init__(self, spdk: Spdk, perf: SpdkPerf, cpus: Cpus) -> None:
        self.spdk = spdk
        self.perf = perf
        self.cpus = cpus
        spdk.freeze()

    @contextmanager
    def _running(self) -> Iterator[None]:
        self.spdk.thaw()
        try:
            yield
        finally:
            self.spdk.freeze()

    def measure(self, workload: Workload, seconds: int) -> Sample:
        with self._running():
            busy_before = self.spdk.busy_seconds()
            share = _meter_share(self.spdk.child.pid)
            outcome = self.perf.run_on([self.spdk.namespace], workload, seconds,
                                       [self.cpus.generator])
            # Its ticks also run while another program has the CPU, unlike braid's CPU time.
            return Sample(outcome, (self.spdk.busy_seconds() - busy_before) * share())

    def idle_share(self, seconds: int) -> float:
        with self._running():
            return _cpu_share(self.spdk.child.pid, seconds)


@contextmanager
def spdk_serving(perf: SpdkPerf, port: int, cpus: Cpus, raid5: bool, tuning: Tuning,
                 size_bytes: int) -> Iterator[Target]:
    with spdk_target(perf.tree, port, cpus.target, tuning) as spdk:
        spdk.serve((spdk.add_raid5 if raid5 else spdk.add_drive)(VOLUME, size_bytes))
        perf.fill(spdk.namespace, size_bytes, [cpus.generator])
        _require_filled("SPDK", spdk.written_bytes(VOLUME), size_bytes)
        yield SpdkTarget(spdk, perf, cpus)


def generator_poll_seconds(perf: SpdkPerf, port: int, cpus: Cpus) -> float | None:
    """What an empty poll costs it: against a slow drive it does next to nothing else."""
    with spdk_target(perf.tree, port, cpus.target, Tuning()) as spdk:
        spdk.serve(spdk.add_slow_drive(VOLUME))
        outcome = perf.run_on([spdk.namespace], Workload("read", 4 * KIB, 1), 1, [cpus.generator])
    polled_seconds = outcome.ios * outcome.mean_us / 1e6  # it goes on until the last I/O is back
    return polled_seconds / outcome.empty_polls if outcome.empty_polls else None
