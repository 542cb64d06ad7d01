"""What recording a trace costs a node."""
import tempfile
from dataclasses import replace
from pathlib import Path

from . import processes
from .failure import Failure, note
from .local import Cluster
from .lone_node import ONE_WRITE, RAID_READ, RAID_STRIPES, RAID_WRITE, lone_node, run_case
from .part import Settings
from .results import Goal, Row, Table

PLAIN, TRACED = "plain", "traced"
COST_MAX = 0.15


def require_recording(cluster: Cluster, grown_bytes: int) -> None:
    """A recording that has stopped costs nothing."""
    if grown_bytes == 0 or b"the trace ends here" in cluster.path(1, "braidd.log").read_bytes():
        raise Failure("the recording did not last; give --disk more room, or lower --seconds")


def measure_tracing(settings: Settings) -> list[Table]:
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="braid-benchmark.", dir=settings.disk) as directory:
        trace = Path(directory, "trace")
        for case in (RAID_READ, ONE_WRITE, RAID_WRITE, RAID_STRIPES):
            note(f"with and without a trace: {case.title}")
            speed = Row(f"{case.title}: throughput", "IOPS", compare=(TRACED, PLAIN),
                        goal=Goal("above", 1 - COST_MAX))
            work = Row(f"{case.title}: CPU time on work per I/O", "µs", more_is_better=False,
                       compare=(TRACED, PLAIN), goal=Goal("under", 1 + COST_MAX))
            size = Row(f"{case.title}: trace per I/O", "bytes", more_is_better=False)
            rows += [speed, work, size]
            trace.unlink(missing_ok=True)
            with (lone_node(settings) as plain,
                  lone_node(replace(settings, port=settings.port + 1),
                            keys={"trace": str(trace), "trace-max": "1T"}) as traced):
                for _ in range(settings.tries):
                    for name, cluster in ((PLAIN, plain), (TRACED, traced)):
                        before_bytes = trace.stat().st_size
                        outcome, work_us = run_case(settings, cluster, case)
                        speed.add(name, outcome.iops)
                        work.add(name, work_us)
                    grown_bytes = trace.stat().st_size - before_bytes
                    require_recording(traced, grown_bytes)
                    size.add(TRACED, grown_bytes / outcome.ios)
    return [Table("Recording a trace", rows, charted=False, notes=[
        "Two nodes with one core take turns on the same CPU; one records to a file on "
        f"{processes.file_system(settings.disk)}.",
        "The kernel's later writing of that file is not in the node's CPU time."])]
