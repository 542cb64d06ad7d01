"""The longest pause that a writer sees when a volume moves, or a node crashes or goes silent."""
import json
import random
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import processes
from .failure import Failure, note
from .load import Workload, bench_command, parse_bench
from .local import Cluster, local_cluster
from .part import KIB, Part, Settings
from .reference import VOLUMES
from .results import Goal, Row, Table
from .traffic import await_busy_queues

KEEP_ALIVE_SECONDS = 1  # the least that Linux's --keep-alive-tmo can be
WRITES = Workload("randwrite", 4 * KIB, 1)
EVENTS = {"move": ("Planned move", 100), "crash": ("Crash (SIGKILL)", 250),
          "silence": ("Silent death (SIGSTOP)", 2000)}  # each with its goal, in ms


@contextmanager
def writing(cluster: Cluster, row: Row) -> Iterator[None]:
    """Writes to every volume throughout the block, and adds the longest write to the row."""
    command = [*bench_command(cluster, VOLUMES, WRITES, 600), "--verify",
               "--keep-alive", KEEP_ALIVE_SECONDS]
    with processes.started(command) as writer:
        await_busy_queues(cluster, writer, len(VOLUMES), 30)
        yield
        writer.process.terminate()  # it awaits the writes in flight, and reads everything back
        report = writer.finish(90)
    row.add("braid", parse_bench(report, WRITES).max_us / 1000)
    if json.loads(report)["verified_bytes"] == 0:
        raise Failure("the writer verified nothing; see the nodes' logs")


def neighbour_of(node: int) -> int:
    return node % len(VOLUMES) + 1


def await_departure(cluster: Cluster, node: int) -> None:
    def serves_elsewhere(volume: Any) -> bool:
        return bool(volume["owner"] != f"node{node}" and volume["state"] != "offline")

    cluster.await_volumes_where(serves_elsewhere, f"vol{node} did not leave node{node}",
                                neighbour_of(node))


def move(cluster: Cluster, node: int, row: Row) -> None:
    """There and back, as a move to a member's node turns the journal on, and the other one off."""
    with writing(cluster, row):
        cluster.run("volume", "move", f"vol{node}", "--to", f"node{neighbour_of(node)}")
        await_departure(cluster, node)
        cluster.run("volume", "move", f"vol{node}", "--to", f"node{node}")
        time.sleep(0.05)  # so that the writer follows it


def lose(cluster: Cluster, node: int, row: Row, number: signal.Signals) -> None:
    with writing(cluster, row):
        if number == signal.SIGSTOP:  # at any point between heartbeats, and keep-alives
            time.sleep(random.uniform(0, KEEP_ALIVE_SECONDS / 2))
        cluster.kill(node, number)
        await_departure(cluster, node)
    if number == signal.SIGSTOP:
        cluster.kill(node)
    cluster.restart(node)
    cluster.run("volume", "wait", "--all")
    cluster.run("volume", "move", f"vol{node}", "--to", f"node{node}")  # sooner than by itself


def run(settings: Settings) -> list[Table]:
    rows = []
    with local_cluster(settings, "--ram", "--drive-size", "128M") as cluster:
        cluster.await_volumes()
        for volume in VOLUMES:
            cluster.fill(volume)
        for event in settings.rows:
            title, goal_ms = EVENTS[event]
            row = Row(title, "ms", more_is_better=False, goal=Goal("at most", goal_ms, True))
            note(f"pause: {settings.tries} tries of {event}")
            for attempt in range(settings.tries):
                node = attempt % len(VOLUMES) + 1
                if event == "move":
                    move(cluster, node, row)
                else:
                    lose(cluster, node, row, signal.SIGKILL if event == "crash" else signal.SIGSTOP)
                cluster.await_volumes()
            rows.append(row)
    return [Table("The longest pause", rows, notes=[
        f"Each of {settings.tries} tries gives the longest write of a verifying writer that has "
        "one 4K write in flight on each of five volumes, on drives in memory.",
        "A node that is lost owns one of them, and holds a member of the four others. A try of a "
        "move is one there and one back.",
        f"The writer's keep-alive timeout is {KEEP_ALIVE_SECONDS} s. A host waits for a silent "
        "node for 1 to 1.5 times its timeout, so for 5 to 7.5 s with Linux's default.",
    ])]


PART = Part("pause", "the longest write in a move, a crash and a silent death", run,
            rows=tuple(EVENTS), tries=50)
