"""Part `profile`: where a node's time goes, and what recording a trace adds."""
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from . import processes
from .failure import Failure, note
from .layers import LAYERS, OTHER, POLLING, SEAM, Frame, layer_of
from .local import Cluster
from .lone_node import (ONE_READ, ONE_WRITE, RAID_READ, RAID_WRITE, Case, lone_node, run_case,
                        two_cpus)
from .part import Part, Settings
from .places import locate
from .results import Goal, Row, Table
from .tracing import measure_tracing

SAMPLES_PER_SECOND = 3989  # a prime, so as not to keep step with anything
SAMPLES_MIN = 500

Stack = tuple[tuple[int, str], ...]  # an address and its binary for each frame


def parse_stacks(text: str) -> Counter[Stack]:
    blocks = (re.findall(r"^\s*([0-9a-f]+) \((.*)\)$", block, re.MULTILINE)
              for block in text.split("\n\n"))
    return Counter(tuple((int(address, 16), binary) for address, binary in frames)
                   for frames in blocks if frames)


def sample(settings: Settings, cluster: Cluster, case: Case) -> Counter[Stack]:
    data = cluster.directory / "perf.data"
    data.unlink(missing_ok=True)
    # A little of the stack is enough to tell who called a library.
    command = ["perf", "record", "--event=cpu-clock:uk", f"--freq={SAMPLES_PER_SECOND}",
               "--call-graph=dwarf,1024", "--no-buildid", "--no-bpf-event", f"--output={data}",
               f"--pid={cluster.pid(1)}"]
    with processes.started(command, two_cpus()[1:]) as perf:
        processes.wait_until(lambda: not perf.is_running() or data.exists() and data.stat().st_size,
                             10, "perf did not start")
        if not perf.is_running():
            raise Failure("perf cannot sample the node in user space and in the kernel; run as "
                          "root, or see sysctl kernel.perf_event_paranoid")
        run_case(settings, cluster, case)
    return parse_stacks(processes.run(["perf", "script", f"--input={data}", "--fields=ip,dso",
                                       "--no-inline"]))


def count_layers(program: Path, stacks: Counter[Stack]) -> Counter[str]:
    own = str(program)
    nests = locate(program, (address for stack in stacks for address, binary in stack
                             if binary == own))
    layers: Counter[str] = Counter()
    for stack, count in stacks.items():
        layers[layer_of([Frame(Path(binary).name, nests[address] if binary == own else ())
                         for address, binary in stack])] += count
    del layers[POLLING]
    if layers.total() < SAMPLES_MIN:
        raise Failure(f"perf took only {layers.total()} samples of work; raise --seconds")
    if layers[OTHER] > layers.total() / 10:
        raise Failure("perf cannot tell where over a tenth of its samples are; use one that was "
                      "built with libunwind or libdw")
    return layers


def measure_layers(settings: Settings) -> list[Table]:
    if shutil.which("perf") is None:
        raise Failure("perf is missing; install linux-perf, or leave out profile:layers")
    rows = {layer: Row(layer, "%", more_is_better=False) for layer in LAYERS}
    cases = (ONE_READ, ONE_WRITE, RAID_READ, RAID_WRITE)
    with lone_node(settings) as cluster:
        program = Path(os.readlink(f"/proc/{cluster.pid(1)}/exe"))
        for case in cases:
            note(f"profiling {case.title}")
            for _ in range(settings.tries):
                layers = count_layers(program, sample(settings, cluster, case))
                for layer, row in rows.items():
                    row.add(case.title, 100 * layers[layer] / layers.total())
    verdicts = [Row(case.title, "%", {SEAM: rows[SEAM].samples[case.title]}, more_is_better=False,
                    goal=Goal("under", 5)) for case in cases]
    return [
        Table("A core's time by layer", list(rows.values()), notes=[
            "Shares of perf's cpu-clock samples of one node with one core, in user space and in "
            "the kernel, leaving out those in which it polls for work.",
            "A sample counts for its source line, also if that was inlined; one in a library "
            "counts for the line that called it, but ISA-L for raid."]),
        Table("The seam and the schema", verdicts, notes=[
            "Counted: reactor/seam.[ch], all of reactor/real/operations.c and instant_take, "
            "the checks for a tap and the flight recorder, all of actor_send, the copying of "
            "messages into and out of mailboxes, actors/send.h, and proto's schema, codec and "
            "frames."])]


MEASURES = {"layers": measure_layers, "trace": measure_tracing}


def run(settings: Settings) -> list[Table]:
    return [table for row in settings.rows for table in MEASURES[row](settings)]


PART = Part("profile", "a core's time by layer, and the cost of recording a trace", run,
            rows=tuple(MEASURES), seconds=1, tries=5)
