"""The part `peer`: braid against SPDK, each on one core with drives in memory."""
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from . import processes
from .failure import Failure, note
from .load import IoFailure, Workload
from .part import KIB, MIB, Part, Settings
from .peer_findings import BRAID, FILES, ONE_DRIVE, SPDK, UNTUNED, Findings
from .perf import SpdkPerf, choose_generator
from .results import Goal, Row, Table
from .spdk import Tuning
from .targets import Cpus, Target, braid_serving, generator_poll_seconds, spdk_serving

# It sends straight from its drive's memory.
READING = Tuning({"zcopy": True})
# Its receive buffer is as large as eight capsules.
WRITING = Tuning({"in_capsule_data_size": 16 * KIB})
# raid5f takes only whole stripes, which are over the default size of an I/O.
WHOLE_STRIPES = Tuning({"max_io_size": MIB})
STRIPING = Tuning(WHOLE_STRIPES.transport,
                  {"enable_quickack": True, "recv_buf_size": 4 * MIB, "send_buf_size": 4 * MIB})


@dataclass(frozen=True)
class Contest:
    title: str
    workload: Workload
    unit: str
    goal: Goal
    tuning: Tuning
    raid5: bool = False
    baseline: str = SPDK


CONTESTS = {
    "randread": Contest("One drive, 4K random read, depth 64", Workload("randread", 4 * KIB, 64),
                        "IOPS", Goal("at least", 1.25), READING),
    "randwrite": Contest("One drive, 4K random write, depth 64", Workload("randwrite", 4 * KIB, 64),
                         "IOPS", Goal("at least", 1), WRITING),
    "read": Contest("One drive, 1M read, depth 8", Workload("read", MIB, 8),
                    "MiB/s", Goal("at least", 1.25), READING),
    "latency": Contest("One drive, 4K random read, depth 1", Workload("randread", 4 * KIB, 1),
                       "µs", Goal("at most", 1), READING),
    "raid-randread": Contest("RAID 5 3+1, 4K random read, depth 64",
                             Workload("randread", 4 * KIB, 64),
                             "IOPS", Goal("at least", 1.25), STRIPING, raid5=True),
    "raid-write": Contest("RAID 5 3+1, 384K write, depth 16", Workload("write", 384 * KIB, 16),
                          "MiB/s", Goal("at least", 1.25), STRIPING, raid5=True),
    "raid-randwrite": Contest("RAID 5 3+1, 4K random write, depth 64",
                              Workload("randwrite", 4 * KIB, 64), "IOPS", Goal("at least", 0.6),
                              STRIPING, raid5=True, baseline=ONE_DRIVE),
}


class Arena:
    def __init__(self, settings: Settings) -> None:
        cpus = processes.usable_cpus()
        if len(cpus) < 2:
            raise Failure("the part peer needs two CPUs: one for the target, one for the load")
        self.settings = settings
        self.cpus = Cpus(target=cpus[0], generator=cpus[1])
        self.generator = choose_generator(settings)
        self.perf = self.generator if isinstance(self.generator, SpdkPerf) else None

    @contextmanager
    def _targets(self, raid5: bool, tuning: Tuning, baseline: str) -> Iterator[dict[str, Target]]:
        settings, port, cpus = self.settings, self.settings.port, self.cpus
        wanted = {BRAID: braid_serving(settings, port, cpus, raid5, ram=True)}
        if self.perf:
            wanted[SPDK] = spdk_serving(self.perf, port + 1, cpus, raid5, tuning,
                                        settings.volume_bytes)
        if self.perf and tuning != Tuning() and baseline == SPDK:
            wanted[UNTUNED] = spdk_serving(self.perf, port + 4, cpus, raid5,
                                           WHOLE_STRIPES if raid5 else Tuning(),
                                           settings.volume_bytes)
        wanted[FILES] = braid_serving(settings, port + 2, cpus, raid5, ram=False)
        if baseline == ONE_DRIVE:
            wanted[ONE_DRIVE] = braid_serving(settings, port + 3, cpus, raid5=False, ram=True)
        with ExitStack() as stack:
            yield {name: stack.enter_context(target) for name, target in wanted.items()}

    def _turns(self, names: list[str]) -> Iterator[str]:
        """Back and forth, so that a machine that drifts favours nobody."""
        for attempt in range(self.settings.tries):
            yield from reversed(names) if attempt % 2 else names

    def hold(self, contest: Contest) -> Findings:
        note(contest.title)
        poll_seconds = None
        if self.perf:
            poll_seconds = generator_poll_seconds(self.perf, self.settings.port + 1, self.cpus)
        findings = Findings(contest.title, contest.unit, contest.goal, contest.baseline)
        with self._targets(contest.raid5, contest.tuning, contest.baseline) as targets:
            for name in self._turns(list(targets)):
                if name in findings.speed.absent:
                    continue
                try:
                    sample = targets[name].measure(contest.workload, self.settings.seconds)
                    findings.add(name, sample, poll_seconds)
                except IoFailure as failure:
                    if name != SPDK or contest.baseline == SPDK:
                        raise Failure(f"{name}: {failure}") from None
                    note(f"{name}: {failure}")
                    findings.speed.absent[name] = "refuses it"
        findings.judge()
        return findings

    def idle(self) -> Row:
        note("Idle")
        row = Row("Idle", "% of a core", more_is_better=False, goal=Goal("under", 1))
        with self._targets(False, Tuning(), SPDK) as targets:
            for name in self._turns(list(targets)):
                row.add(name, 100 * targets[name].idle_share(self.settings.seconds))
        return row

    def method(self, contests: list[Contest]) -> list[str]:
        notes = [f"The target has CPU {self.cpus.target}, and {self.generator.name} has CPU "
                 f"{self.cpus.generator}. Tries of {self.settings.seconds} s each: "
                 f"{self.settings.tries}, in turns.",
                 f"Each volume has {self.settings.volume_bytes // MIB} MiB, and was filled first."]
        if self.perf:
            notes.append(f"SPDK runs {'with' if self.perf.tree.uses_huge_pages else 'without'} "
                         "huge pages, on posix sockets, with its defaults but for any named here.")
            notes += [f"- {contest.title}: {contest.tuning}" for contest in contests]
            notes.append(f"Untuned, it has only what raid5f cannot do without: {WHOLE_STRIPES}.")
        return notes


def run(settings: Settings) -> list[Table]:
    arena = Arena(settings)
    contests = [CONTESTS[name] for name in settings.rows if name in CONTESTS]
    found = [arena.hold(contest) for contest in contests]
    idle = [arena.idle()] if "idle" in settings.rows else []
    tables = [
        Table("One core, drives in memory", [each.speed for each in found] + idle,
              arena.method(contests)),
        Table("One core: CPU time on work, per I/O", [each.cost for each in found],
              ["Polling in vain is left out. The ratio is the baseline's time over braid's."]),
        Table("One core: who is the limit",
              [row for each in found for row in (each.target_busy, each.generator_busy)
               if row.samples], charted=False),
    ]
    return [table for table in tables if table.rows]


PART = Part("peer", "one core against SPDK; without --spdk, braid alone", run,
            rows=(*CONTESTS, "idle"), seconds=1, tries=9)
