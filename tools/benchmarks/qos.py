"""How closely a limit holds, and what a light volume suffers beside a heavy one."""
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import processes
from .failure import note
from .load import Outcome, Workload, bench_command, parse_bench
from .local import Cluster, Word, local_cluster
from .lone_node import two_cpus
from .part import KIB, MIB, Part, Settings
from .results import Goal, Row, Table

RAMP_SECONDS = 1
NOISY_P99_PER_MEAN = 8
LIGHT = Workload("randread", 4 * KIB, 1)
HEAVY = {
    "checkpoint": ("1M writes", Workload("write", MIB, 16)),
    "scan": ("1M reads", Workload("read", MIB, 16)),
    "deep": ("4K writes, 128 deep", Workload("randwrite", 4 * KIB, 128)),
}
LIMITS = {
    "iops": ("4K random reads", "max-iops", 20_000, Workload("randread", 4 * KIB, 64)),
    "low-iops": ("4K random writes", "max-iops", 500, Workload("randwrite", 4 * KIB, 64)),
    "bandwidth": ("1M writes", "max-bandwidth", 200 * MIB, Workload("write", MIB, 16)),
}
ALONE, BESIDE, OUTWEIGHED = "alone", "beside", "beside, outweighed"


@contextmanager
def node_with_two_volumes(settings: Settings, cores: int) -> Iterator[Cluster]:
    with local_cluster(settings, "--ram", "--empty", "--nodes", 1, "--drives", 4,
                       "--drive-size", "512M", "--cores", cores) as cluster:
        for name, size in (("heavy", "384M"), ("light", "96M")):
            cluster.run("volume", "create", name, "--size", size, "--failure-domain", "drive")
            cluster.fill(name)
        yield cluster


def measure_limit(settings: Settings, cluster: Cluster, name: str) -> Row:
    title, key, limit, workload = LIMITS[name]
    note(f"qos: {name}")
    scale, unit = (1, "IOPS") if key == "max-iops" else (MIB, "MiB/s")
    row = Row(f"{title} at {limit // scale:,} {unit}: distance from the limit", "%",
              more_is_better=False, goal=Goal("at most", 5, of_worst=True))
    cluster.run("volume", "set", "heavy", "max-iops=none", "max-bandwidth=none")
    cluster.run("volume", "set", "heavy", f"{key}={limit}")
    command = bench_command(cluster, ["heavy"], workload, settings.seconds, RAMP_SECONDS / 2)
    shares = []
    for _ in range(settings.tries):
        outcome = parse_bench(processes.run([*command, "--hosts", 2, "--queues", 2]), workload)
        shares.append(outcome.iops * (1 if key == "max-iops" else workload.block_bytes) / limit)
        row.add("braid", 100 * abs(shares[-1] - 1))
    row.remark = f"{min(shares):.3f} to {max(shares):.3f} of it"
    return row


def measure_limits(settings: Settings, names: list[str]) -> Table:
    with node_with_two_volumes(settings, cores=2) as cluster:
        rows = [measure_limit(settings, cluster, name) for name in names]
    return Table("Limits", rows, charted=False, notes=[
        f"Two hosts with two queues each load a node of two cores for {settings.seconds} s."])


def heavy_command(settings: Settings, cluster: Cluster, workload: Workload) -> list[Word]:
    """Where it shares the light load's CPU, it gets only what that leaves."""
    return ["chrt", "--idle", 0,
            *bench_command(cluster, ["heavy"], workload, settings.seconds, RAMP_SECONDS)]


def heavy_cpus() -> list[int]:
    return processes.usable_cpus()[1:2]


def run_light(settings: Settings, cluster: Cluster) -> Any:
    command = bench_command(cluster, ["light"], LIGHT, settings.seconds, RAMP_SECONDS)
    report = processes.run(command, settings.seconds + 90, two_cpus()[1:])
    parse_bench(report, LIGHT)
    return json.loads(report)


def run_both(settings: Settings, cluster: Cluster, workload: Workload) -> tuple[Any, Outcome]:
    with processes.started(heavy_command(settings, cluster, workload), heavy_cpus()) as heavy:
        light = run_light(settings, cluster)
        return light, parse_bench(heavy.finish(90), workload)


def set_shares(cluster: Cluster, heavy: int, light: int) -> None:
    cluster.run("volume", "set", "heavy", f"share={heavy}")
    cluster.run("volume", "set", "light", f"share={light}")


def withhold_if_meaningless(p99: Row, mean: Row) -> None:
    if p99.median(ALONE) > NOISY_P99_PER_MEAN * mean.median(ALONE):
        p99.goal, p99.remark = None, "not judged: something else uses these CPUs"
    elif p99.median(OUTWEIGHED) <= 2 * p99.median(ALONE):
        p99.goal, p99.remark = None, "not judged: the heavy load does no harm even unchecked"


def measure_neighbour(settings: Settings, cluster: Cluster, name: str) -> list[Row]:
    title, workload = HEAVY[name]
    latencies = {
        figure: Row(f"Beside {title}: the light volume's {figure}", "µs", more_is_better=False,
                    compare=(BESIDE, ALONE), goal=Goal("at most", 2) if figure == "p99" else None)
        for figure in ("p99", "p99.9", "mean")}
    reads = Row(f"Beside {title}: the light volume's speed", "IOPS", compare=(BESIDE, ALONE))
    speed = Row(f"Beside {title}: the heavy volume's speed", "MiB/s", compare=(BESIDE, ALONE))
    for attempt in range(settings.tries):
        note(f"qos: {name}, try {attempt + 1}")
        report = processes.run(heavy_command(settings, cluster, workload), cpus=heavy_cpus())
        found = {ALONE: (run_light(settings, cluster), parse_bench(report, workload))}
        found[BESIDE] = run_both(settings, cluster, workload)
        set_shares(cluster, heavy=10000, light=1)
        found[OUTWEIGHED] = run_both(settings, cluster, workload)
        set_shares(cluster, heavy=100, light=100)
        for contender, (light, heavy) in found.items():
            speed.add(contender, heavy.mib_per_second)
            reads.add(contender, light["iops"])
            for figure, row in latencies.items():
                row.add(contender, light["latency_us"][figure])
    withhold_if_meaningless(latencies["p99"], latencies["mean"])
    cluster.require_health()
    return [*latencies.values(), reads, speed]


def measure_shares(settings: Settings, names: list[str]) -> Table:
    with node_with_two_volumes(settings, cores=1) as cluster:
        cluster.pin(two_cpus()[:1])
        rows = [row for name in names for row in measure_neighbour(settings, cluster, name)]
    return Table("A light volume beside a heavy one", rows, charted=False, notes=[
        "One node with one core and drives in memory owns both, which are RAID 5 3+1. The light "
        "load is 4K random reads, one at a time. Outweighed, it has a share of 1 against 10,000, "
        "so nothing holds the heavy one back.",
        "The node has a CPU to itself. With only one more, the heavy load runs there in the idle "
        "scheduling class."])


def run(settings: Settings) -> list[Table]:
    limits = [name for name in settings.rows if name in LIMITS]
    neighbours = [name for name in settings.rows if name in HEAVY]
    return [measure(settings, names)
            for measure, names in ((measure_limits, limits), (measure_shares, neighbours)) if names]


PART = Part("qos", "how closely limits hold, and a light volume's p99 beside a heavy one", run,
            rows=(*LIMITS, *HEAVY), seconds=2)
