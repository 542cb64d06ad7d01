"""What a part finds: tables whose rows hold each contender's samples, and a goal."""
import statistics
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Goal:
    """A bound on a row's ratio, or without a baseline on its subject's own figure."""
    relation: Literal["at least", "at most", "above", "under"]
    bound: float
    of_worst: bool = False  # it is the worst sample that must meet it, not the median

    def is_met_by(self, value: float) -> bool:
        return {"at least": value >= self.bound, "at most": value <= self.bound,
                "above": value > self.bound, "under": value < self.bound}[self.relation]


@dataclass
class Row:
    title: str
    unit: str
    samples: dict[str, list[float]] = field(default_factory=dict)  # by contender
    more_is_better: bool = True
    compare: tuple[str, str] | None = None  # the subject, and the baseline that divides it
    goal: Goal | None = None
    absent: dict[str, str] = field(default_factory=dict)  # why a contender has no samples
    judged_by: "Row | None" = None  # the row whose verdict counts in place of this one's
    remark: str = ""  # follows the verdict

    def add(self, contender: str, sample: float) -> None:
        self.samples.setdefault(contender, []).append(sample)

    def median(self, contender: str) -> float:
        return statistics.median(self.samples[contender])

    def worst(self, contender: str) -> float:
        return min(self.samples[contender]) if self.more_is_better else max(self.samples[contender])

    @property
    def ratio(self) -> float | None:
        """The median of each turn's own ratio, as the machine drifts from turn to turn."""
        if self.compare is None or not all(map(self.samples.get, self.compare)):
            return None
        subjects, baselines = (self.samples[name] for name in self.compare)
        if min(baselines) <= 0:
            return None
        turns = zip(subjects, baselines, strict=True)
        return statistics.median(ours / theirs for ours, theirs in turns)

    @property
    def judged_figure(self) -> float | None:
        """The ratio, or in a row that compares nothing, the first contender's figure."""
        if self.compare is not None or not self.samples:
            return self.ratio
        subject = next(iter(self.samples))
        return self.worst(subject) if self.goal and self.goal.of_worst else self.median(subject)

    @property
    def met(self) -> bool | None:
        if self.judged_by is not None:
            return self.judged_by.met
        figure = self.judged_figure
        return None if self.goal is None or figure is None else self.goal.is_met_by(figure)

    @property
    def verdict(self) -> str:
        word = {True: "met", False: "missed", None: ""}[self.met]
        return "; ".join(filter(None, [word, self.remark]))


@dataclass
class Table:
    title: str
    rows: list[Row]
    notes: list[str] = field(default_factory=list)  # sentences: how it was measured
    charted: bool = True

    @property
    def contenders(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows
                                  for name in [*row.samples, *row.absent]))


def figure_text(value: float) -> str:
    """Three digits, or all of those before the point."""
    places = 0 if abs(value) >= 99.95 or value == 0 else 1 if abs(value) >= 9.995 else 2
    return f"{value:,.{places}f}"


def ratio_text(row: Row) -> str:
    return "" if row.ratio is None else f"{row.ratio:.2f} ×"


def goal_text(row: Row) -> str:
    if row.goal is None:
        return ""
    text = f"{row.goal.relation} {row.goal.bound:,g} {'×' if row.compare else row.unit}"
    return f"each {text}" if row.goal.of_worst else text
