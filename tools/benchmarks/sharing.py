"""Counts the cache lines that pass between a node's cores; see tools/probes/sharing.h."""
import re
import shutil
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from . import processes
from .building import build
from .failure import Failure, note
from .load import Workload, bench_command, parse_bench
from .local import Cluster, local_cluster
from .lone_node import RAID_READ, RAID_WRITE, lone_node
from .part import Settings
from .places import Place, locate, telling_place
from .results import Goal, Row, Table

BEGIN, BEGIN_PLANTED, END = (signal.SIGRTMIN + i for i in range(3))
# Without the builtins, every copy is a call that the linker can wrap. More optimization would
# merge the calls of different lines.
OPTIONS = ["-Dc_args=-fsanitize=thread -fno-builtin -U_FORTIFY_SOURCE", "-Doptimization=1",
           "-Dwerror=false", "-Db_lto=false"]
RAMP_SECONDS = 1  # in which the hosts connect; the count runs by then, but starts again
IOS_ON_THE_PATH = 1000  # what happens less than once in so many is not on the I/O path

SLOTS, INDEXES = "hand-over: rings' slots", "hand-over: rings' indexes"
SLEEP, PAYLOAD = "hand-over: the sleep flag", "hand-over: payloads"
SHARED, RARE = "anything else, on the I/O path", "anything else, off the I/O path"


@dataclass(frozen=True)
class Route:
    """A line that `source` wrote, and that `target` then used on another thread."""
    source: Place
    target: Place
    writes: bool
    payload: bool

    def __str__(self) -> str:
        return f"written at {self.source}, {'written' if self.writes else 'read'} at {self.target}"


def hand_over(route: Route) -> str | None:
    if route.payload:
        return PAYLOAD
    # Each line of a ring has one writer.
    if route.source.file == "reactor/real/ring.c" and not route.writes:
        if "slots[" in route.source.text:
            return SLOTS
        if route.target.file == route.source.file:
            return INDEXES
    if all(place.file == "reactor/real/loop.c" and "->sleeping" in place.text
           for place in (route.source, route.target)):
        return SLEEP
    return None


def classify(routes: Counter[Route], ios: int) -> dict[Route, str]:
    return {route: hand_over(route) or (SHARED if count * IOS_ON_THE_PATH >= ios else RARE)
            for route, count in routes.items()}


def parse_routes(program: Path, report: str) -> Counter[Route]:
    found = re.findall(r"^sharing: (read|write) (state|payload) (\w+) (\w+) (\d+)$", report,
                       re.MULTILINE)
    nests = locate(program, (int(code, 16) for line in found for code in line[2:4]))

    def place(code: str) -> Place:
        nest = nests[int(code, 16)]
        return telling_place(nest) or (nest[0] if nest else Place(code, 0, "", ""))

    routes: Counter[Route] = Counter()
    for access, memory, source, target, count in found:
        route = Route(place(source), place(target), access == "write", memory == "payload")
        routes[route] += int(count)
    return routes


def signal_all(cluster: Cluster, number: int, answer: str) -> str:
    """Gives what the nodes have logged by the time that each has answered."""
    logs = {cluster.path(node, "braidd.log"): 0 for node in cluster.nodes}
    for node, log in zip(cluster.nodes, logs):
        logs[log] = log.stat().st_size
        cluster.kill(node, number)

    def news() -> list[str]:
        return [log.read_bytes()[start:].decode(errors="replace") for log, start in logs.items()]

    processes.wait_until(lambda: all(re.search(answer, text) for text in news()), 10,
                         "a node did not report on its cache lines")
    return "".join(news())


def watch(cluster: Cluster, volumes: Sequence[str], workload: Workload, seconds: int,
          begin: int = BEGIN) -> tuple[Counter[Route], int]:
    """With the number of I/Os meanwhile. Two hosts bring a connection to each core."""
    command = bench_command(cluster, volumes, workload, 600, ramp_seconds=RAMP_SECONDS)
    with processes.started([*command, "--jobs", "2"]) as load:
        signal_all(cluster, begin, "sharing: begin")
        time.sleep(RAMP_SECONDS)
        signal_all(cluster, begin, "sharing: begin")
        time.sleep(seconds)
        report = signal_all(cluster, END, r"sharing: end \d+\n")
        load.process.terminate()
        outcome = parse_bench(load.finish(90), workload)
    cluster.require_health()
    return parse_routes(cluster.braid.with_name("braidd"), report), outcome.ios


@contextmanager
def watched(settings: Settings) -> Iterator[Settings]:
    """Settings whose braid starts a braidd that counts."""
    braid = build(["tools/braid"]) / "tools/braid"
    built = build(["tools/probes/braidd"], "-sharing", OPTIONS)
    with tempfile.TemporaryDirectory(dir=built) as directory:
        Path(directory, "braidd").symlink_to(built / "tools/probes/braidd")
        yield replace(settings, braid=Path(shutil.copy(braid, directory)))


def prove_it_can_fail(cluster: Cluster) -> str:
    routes, ios = watch(cluster, [RAID_READ.volume], RAID_READ.workload, 1, BEGIN_PLANTED)
    caught = sum(routes[route] for route, kind in classify(routes, ios).items()
                 if kind == SHARED and route.source.file == "tools/probes/planted.c")
    if caught == 0:
        raise Failure("the false sharing of tools/probes/planted.c was not found, so the count "
                      "proves nothing; check that rings still deliver through core_post")
    return (f"As a control, counters of two cores were put in one line: it was found, passing "
            f"{caught * 1000 / ios:,.0f} times in 1,000 I/Os.")


def tabulate(counts: dict[str, tuple[Counter[Route], int]], control: str) -> list[Table]:
    unit = "per 1,000 I/Os"
    kinds = {kind: Row(kind, unit, more_is_better=False)
             for kind in (SLOTS, INDEXES, SLEEP, PAYLOAD, SHARED, RARE)}
    details: dict[str, Counter[str]] = {}
    for name, (routes, ios) in counts.items():
        classes = classify(routes, ios)
        for kind, row in kinds.items():
            row.add(name, 1000 / ios * sum(routes[r] for r in routes if classes[r] == kind))
        for route, count in routes.items():
            if classes[route] == SHARED:
                details.setdefault(str(route), Counter())[name] += count
    verdict = Row("pairs of source lines that share anything else on the I/O path", "pairs",
                  {"all": [len(details)]}, more_is_better=False, goal=Goal("at most", 0))
    offenders = [Row(title, unit, {name: [1000 * count / counts[name][1]]
                                   for name, count in found.items()}, more_is_better=False)
                 for title, found in sorted(details.items())]
    return [
        Table("Cache lines that pass between cores", list(kinds.values()), charted=False, notes=[
            "Nodes have two cores, and a braidd that reports each of its loads and stores.",
            "A line passes when a thread reads what another wrote last, or writes after another.",
            "What the kernel, libev, liburing and ISA-L touch is not seen.",
            f"A pair of source lines is on the I/O path from once in {IOS_ON_THE_PATH:,} I/Os."]),
        Table("Cache lines that cores share", [verdict, *offenders], [control], charted=False)]


def measure_sharing(settings: Settings) -> list[Table]:
    counts: dict[str, tuple[Counter[Route], int]] = {}

    def count(where: str, cluster: Cluster, volumes: Sequence[str]) -> None:
        for name, case in (("read", RAID_READ), ("write", RAID_WRITE)):
            note(f"counting shared cache lines: {where}, 4K {name}")
            counts[f"{where}, 4K {name}"] = watch(cluster, volumes, case.workload,
                                                  2 * settings.seconds)

    with watched(settings) as counting:
        with lone_node(counting, cores=2) as cluster:
            count("one node", cluster, [RAID_READ.volume])
            control = prove_it_can_fail(cluster)
        with local_cluster(counting, "--ram", "--cores", 2, "--drive-size", "128M") as cluster:
            volumes = [f"vol{node}" for node in cluster.nodes]
            for volume in volumes:
                cluster.fill(volume)
            count("five nodes", cluster, volumes)
    return tabulate(counts, control)
