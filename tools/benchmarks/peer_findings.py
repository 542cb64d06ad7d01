"""The rows that one workload of the part `peer` fills, and which of them gives the verdict."""
from .results import Goal, Row
from .targets import Sample

BRAID, SPDK, FILES, ONE_DRIVE = "braid", "SPDK", "braid, tmpfs files", "braid, one drive"
UNTUNED = "SPDK, untuned"
SATURATED_PERCENT = 90


class Findings:
    def __init__(self, title: str, unit: str, goal: Goal, baseline: str) -> None:
        self.speed = Row(title, unit, more_is_better=unit != "µs", compare=(BRAID, baseline),
                         goal=goal, remark="" if baseline == SPDK else f"against {baseline}")
        self.cost = Row(title, "µs", more_is_better=False, compare=(baseline, BRAID))
        self.target_busy = Row(f"{title}: the target works", "% of the time")
        self.generator_busy = Row(f"{title}: the generator works", "% of the time")

    def add(self, name: str, sample: Sample, generator_poll_seconds: float | None) -> None:
        outcome = sample.outcome
        self.speed.add(name, {"IOPS": outcome.iops, "MiB/s": outcome.mib_per_second,
                              "µs": outcome.mean_us}[self.speed.unit])
        # What goes beyond the load's own time is spent on connecting.
        work_seconds = min(sample.work_seconds, outcome.seconds)
        self.cost.add(name, 1e6 * work_seconds / outcome.ios)
        self.target_busy.add(name, 100 * work_seconds / outcome.seconds)
        if generator_poll_seconds is not None and outcome.empty_polls is not None:
            idle_share = outcome.empty_polls * generator_poll_seconds / outcome.seconds
            self.generator_busy.add(name, 100 * max(0, 1 - idle_share))

    def _generator_limits(self, name: str) -> bool:
        """An idle target alone does not show it: the two might only be waiting for each other."""
        return (name in self.generator_busy.samples and self.target_busy.median(name)
                < SATURATED_PERCENT <= self.generator_busy.median(name))

    def judge(self) -> None:
        """Speeds that the generator sets do not compare the targets, but their CPU times do."""
        if not self.speed.more_is_better or self.cost.ratio is None:
            return
        limited = [name for name in self.speed.compare or () if self._generator_limits(name)]
        if limited:
            self.cost.goal = self.speed.goal
            self.speed.judged_by = self.cost
            self.speed.remark = "; ".join(filter(None, [
                self.speed.remark, f"by CPU time, {self.cost.ratio:.2f} ×, as the generator "
                f"limits {' and '.join(limited)}"]))
