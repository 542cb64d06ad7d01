"""What five nodes cost: each row sets a cluster in some condition against one without it."""
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from . import processes
from .failure import Failure, note
from .load import Workload, bench_command, parse_bench
from .local import Cluster, Word, local_cluster
from .part import KIB, MIB, Part, Settings
from .perf import choose_generator
from .reference import TITLES, VOLUMES, WORKLOADS, filled_cluster, rate_of, unit_of
from .results import Goal, Row, Table
from .traffic import await_busy_queues

RAMP_SECONDS = 0.5
TWIN_PORTS = 10  # how far the second of two clusters is from the first
SUBJECT, BASELINE = "with", "without"

Side = Callable[[str], float]  # gives a sample for the row of that name
Sides = tuple[Side, Side]  # the subject, and the baseline


def node_cpus() -> list[int]:
    return processes.usable_cpus()[:1]


def load_cpus() -> list[int]:
    return processes.usable_cpus()[-1:]


def twin_of(settings: Settings) -> Settings:
    return replace(settings, port=settings.port + TWIN_PORTS)


def pattern_of(row: str) -> str:
    return row.rpartition("-")[2]


def rate(settings: Settings, cluster: Cluster, volumes: Sequence[str], workload: Workload) -> float:
    command = bench_command(cluster, volumes, workload, settings.seconds, RAMP_SECONDS)
    report = processes.run(command, settings.seconds + 90, load_cpus())
    return rate_of(workload.pattern, parse_bench(report, workload))


def require(cluster: Cluster, condition: Callable[[Any], object], what: str) -> None:
    for volume in cluster.ask("volume", "list"):
        if not condition(volume):
            raise Failure(f"{volume['name']} is not {what}, so the figures would mislead; "
                          "use a quieter machine")


def is_at_ease(volume: Any) -> bool:
    return bool(volume["state"] == "online" and volume["owner"] == volume["home"] and
                not volume["journalled"])


def require_ease(cluster: Cluster) -> None:
    require(cluster, is_at_ease, "whole, at home and without a journal")


@contextmanager
def cluster_of(settings: Settings, nodes: int, volumes: Sequence[Sequence[Word]],
               ) -> Iterator[Cluster]:
    """Each of `volumes` is what `volume create` takes."""
    with local_cluster(settings, "--ram", "--empty", "--nodes", nodes, "--drives", 1,
                       "--drive-size", "1G") as cluster:
        for words in volumes:
            cluster.run("volume", "create", *words)
            cluster.fill(str(words[0]))
        cluster.pin(node_cpus())
        yield cluster


@contextmanager
def five_nodes_or_one(settings: Settings) -> Iterator[Sides]:
    generator = choose_generator(settings)
    workload = Workload("randread", 4 * KIB, 64)

    def side(cluster: Cluster) -> Side:
        def microseconds_per_read(_: str) -> float:
            work_seconds = cluster.meter_work()
            outcome = generator.run(cluster, ["vol"], workload, settings.seconds, load_cpus())
            sample = 1e6 * work_seconds() / outcome.ios
            require_ease(cluster)
            return sample
        return microseconds_per_read

    volume = ("vol", "--size", "768M", "--owner", "node1")
    with (cluster_of(settings, 5, [volume]) as five,
          cluster_of(twin_of(settings), 1, [(*volume, "--raid", "0", "--data", "1")]) as one):
        yield side(five), side(one)


@contextmanager
def one_down_or_healthy(settings: Settings) -> Iterator[Sides]:
    def is_without_node5(volume: Any) -> bool:
        """node5's own volume is whole, but its new owner holds a member."""
        state = "online" if volume["name"] == "vol5" else "degraded"
        return bool(volume["state"] == state and volume["journalled"] and
                    volume["owner"] != "node5" and volume["activity"] == "none")

    def one_down(row: str) -> float:
        sample = rate(settings, hurt, VOLUMES, WORKLOADS[pattern_of(row)])
        require(hurt, is_without_node5, "journalled and without node5")
        return sample

    def healthy(row: str) -> float:
        sample = rate(settings, whole, VOLUMES, WORKLOADS[pattern_of(row)])
        require_ease(whole)
        return sample

    with (filled_cluster(settings, "--ram") as hurt,
          filled_cluster(twin_of(settings), "--ram") as whole):
        whole.pin(node_cpus())
        hurt.pin(node_cpus())
        hurt.run("cluster", "set", "rebuild-after=30d")
        hurt.kill(5)
        hurt.await_volumes_where(is_without_node5, "the volumes did not go on without node5", 1)
        yield one_down, healthy


@contextmanager
def journal_always_or_auto(settings: Settings) -> Iterator[Sides]:
    def side(mode: str) -> Side:
        def has_mode(volume: Any) -> bool:
            return bool(volume["state"] == "online" and volume["journalled"] == (mode == "always"))

        def writes(row: str) -> float:
            for volume in VOLUMES:
                cluster.run("volume", "set", volume, f"journal={mode}")
            cluster.await_volumes_where(has_mode, f"journal={mode} did not take effect")
            sample = rate(settings, cluster, VOLUMES, WORKLOADS[pattern_of(row)])
            require(cluster, has_mode, f"whole under journal={mode}")
            return sample
        return writes

    with filled_cluster(settings, "--ram") as cluster:
        cluster.pin(node_cpus())
        yield side("always"), side("auto")


@contextmanager
def many_queues_or_few(settings: Settings) -> Iterator[Sides]:
    """A node of one core takes 64 hosts of 4 queues, so 512 queues need two owners."""
    def side(hosts: int, queues: int, ramp_seconds: int) -> Side:
        def through_queues(row: str) -> float:
            depth = 256 if row.startswith("queues-thin") else 32 * hosts * queues
            workload = Workload(pattern_of(row), 4 * KIB, depth)
            command = bench_command(cluster, ["vol1", "vol2"], workload, settings.seconds,
                                    ramp_seconds)
            with processes.started([*command, "--hosts", hosts, "--queues", queues],
                                   load_cpus()) as load:
                await_busy_queues(cluster, load, 2 * hosts * queues, ramp_seconds)
                outcome = parse_bench(load.finish(settings.seconds + 90), workload)
            require_ease(cluster)
            return outcome.iops
        return through_queues

    volumes = [(f"vol{node}", "--size", "768M", "--owner", f"node{node}") for node in (1, 2)]
    with cluster_of(settings, 5, volumes) as cluster:
        # The first hosts to connect slow the others down with their load.
        yield side(64, 4, ramp_seconds=4), side(1, 2, ramp_seconds=1)


@contextmanager
def many_volumes_or_one(settings: Settings) -> Iterator[Sides]:
    @contextmanager
    def side(place: Settings, count: int) -> Iterator[Side]:
        def through_volumes(row: str) -> float:
            sample = rate(place, cluster, names, Workload(pattern_of(row), 4 * KIB, 100 // count))
            require_ease(cluster)
            return sample

        names = [f"vol{index}" for index in range(count)]
        size_bytes = 1200 * MIB // count
        with cluster_of(place, 5, [(name, "--size", size_bytes, "--owner", "node1")
                                   for name in names]) as cluster:
            yield through_volumes

    with side(settings, 100) as many, side(twin_of(settings), 1) as one:
        yield many, one


@dataclass(frozen=True)
class Comparison:
    prepare: Callable[[Settings], AbstractContextManager[Sides]]
    rows: dict[str, Row]  # by name, without samples
    method: str


def rate_rows(name: str, title: str, shares: dict[str, float | None]) -> dict[str, Row]:
    """`shares` has, by pattern, the least share of the baseline's throughput that will do."""
    return {f"{name}-{pattern}": Row(f"{title}: {TITLES[pattern]}", unit_of(pattern),
                                     goal=None if share is None else Goal("at least", share))
            for pattern, share in shares.items()}


COMPARISONS = [
    Comparison(five_nodes_or_one,
               {"cpu": Row("Five nodes, against one drive: CPU time per 4K read", "µs",
                           more_is_better=False, goal=Goal("at most", 3.3))},
               "CPU time is that of all nodes, less polling in vain, for one volume at depth 64."),
    Comparison(one_down_or_healthy,
               rate_rows("down", "One node down",
                         {"read": 0.8, "randread": 0.8, "write": 0.7, "randwrite": 0.7}),
               "With a node down, four of the five volumes are degraded and all are journalled. "
               "Each has 4 large or 32 small requests in flight."),
    Comparison(journal_always_or_auto,
               rate_rows("journal", "Journal always", {"write": 0.6, "randwrite": 0.6}),
               "The journal's rows have the same five volumes and loads, all nodes up."),
    Comparison(many_queues_or_few,
               rate_rows("queues", "512 queues against 4, each 32 deep",
                         {"randread": 0.9, "randwrite": 0.9}) |
               rate_rows("queues-thin", "512 queues against 4, 512 requests in all",
                         {"randread": 0.9, "randwrite": 0.9}),
               "The queues lead to two owners, half to each."),
    Comparison(many_volumes_or_one,
               rate_rows("volumes", "100 volumes against 1", {"randread": 0.9, "randwrite": 0.9}),
               "The 100 volumes, like the one, have one owner, and 1,200 MiB and 100 requests "
               "in flight in all."),
]


def compare(settings: Settings, comparison: Comparison) -> list[Row]:
    rows = {name: replace(row, samples={}, compare=(SUBJECT, BASELINE))
            for name, row in comparison.rows.items() if name in settings.rows}
    note(f"cluster: preparing {', '.join(rows)}")
    with comparison.prepare(settings) as sides:
        turns = list(zip((SUBJECT, BASELINE), sides))
        for attempt in range(settings.tries):
            for name, row in rows.items():
                note(f"cluster: {name}, try {attempt + 1}")
                for contender, side in turns[::-1] if attempt % 2 else turns:
                    row.add(contender, side(name))
    return list(rows.values())


def run(settings: Settings) -> list[Table]:
    table = Table("What a five-node cluster costs", [], [
        "Drives are in memory, and volumes are RAID 5 3+1 whose owners hold no member. All nodes "
        f"share one CPU, and the load has another. Each load runs for {settings.seconds} s."])
    for comparison in COMPARISONS:
        if comparison.rows.keys() & settings.rows:
            table.rows += compare(settings, comparison)
            table.notes.append(comparison.method)
    return [table]


PART = Part("cluster", "what five nodes, a dead one, the journal, queues and volumes cost", run,
            rows=tuple(name for comparison in COMPARISONS for name in comparison.rows), seconds=2)
