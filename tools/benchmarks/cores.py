"""Part `cores`: what it costs to use a second core, where scaling itself cannot be shown."""
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import processes
from .building import build
from .failure import Failure, note
from .lone_node import RAID_READ, RAID_STRIPES, RAID_WRITE, lone_node, run_case, two_cpus
from .part import Part, Settings
from .results import Row, Table
from .sharing import measure_sharing

ONE, TWO = "one core", "two cores"
BATCH = 64


def bounce(program: Path, settings: Settings, in_flight: int, polls: bool, cpus: Sequence[int],
           ) -> tuple[float, float]:
    """Nanoseconds for each message: by the clock, and of CPU time on work."""
    command = [program, in_flight, settings.seconds * 250, int(polls), *cpus]
    report = json.loads(processes.run([str(word) for word in command], settings.seconds + 30))
    if report["messages"] == 0:
        raise Failure("hop passed no message; use a quieter machine")
    work_seconds = report["cpu_seconds"] - report["polled_seconds"]
    return report["seconds"] * 1e9 / report["messages"], work_seconds * 1e9 / report["messages"]


def cost_row(title: str, unit: str) -> Row:
    return Row(title, unit, more_is_better=False, compare=(TWO, ONE))


def measure_hop(settings: Settings) -> list[Table]:
    program = build(["tools/probes/hop"]) / "tools/probes/hop"
    note("bouncing messages between two actors")
    batched = cost_row(f"CPU time on work per message, {BATCH} in flight", "ns")
    polling = cost_row("round trip of a lone message, cores that poll", "ns")
    sleeping = cost_row("round trip of a lone message, cores that sleep", "ns")
    waking = cost_row("CPU time per lone message, cores that sleep", "ns")
    for _ in range(settings.tries):
        for name, cpus in ((ONE, two_cpus()[:1]), (TWO, two_cpus())):
            batched.add(name, bounce(program, settings, BATCH, True, cpus)[1])
            polling.add(name, 2 * bounce(program, settings, 1, True, cpus)[0])
            clock_ns, work_ns = bounce(program, settings, 1, False, cpus)
            sleeping.add(name, 2 * clock_ns)
            waking.add(name, work_ns)
    rows = [batched, polling, sleeping, waking]
    return [Table("A hop between cores", rows, notes=[
        "Two actors on braidd's runtime return each other's messages of 80 bytes, without payload.",
        "CPU time is that of both cores, less the time that they poll in vain."])]


def measure_node(settings: Settings) -> list[Table]:
    rows = {case: cost_row(case.title, "µs") for case in (RAID_READ, RAID_WRITE, RAID_STRIPES)}
    beside = replace(settings, port=settings.port + 1)
    with lone_node(settings) as one, lone_node(beside, cores=2) as two:
        for case, row in rows.items():
            note(f"one core against two: {case.title}")
            for _ in range(settings.tries):
                row.add(ONE, run_case(settings, one, case)[1])
                row.add(TWO, run_case(settings, two, case)[1])
    notes = ["One node with four drives in memory, dealt out among its cores, and one host queue."]
    if len(processes.usable_cpus()) == 2:
        notes.append("The second core shares its CPU with the load, so it sleeps and is woken "
                     "where a core with a CPU of its own would poll.")
    return [Table("CPU time on work per I/O, by a node's cores", list(rows.values()), notes)]


MEASURES = {"hop": measure_hop, "node": measure_node, "sharing": measure_sharing}


def run(settings: Settings) -> list[Table]:
    return [table for row in settings.rows for table in MEASURES[row](settings)]


PART = Part("cores", "the cost of a hop between cores, and the cache lines that cores share", run,
            rows=tuple(MEASURES), seconds=2)
