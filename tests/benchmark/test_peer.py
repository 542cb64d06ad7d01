"""When the part `peer` judges by CPU time, and when SPDK gets huge pages."""
import tempfile
import unittest

from benchmarks.load import Outcome
from benchmarks.peer_findings import BRAID, SPDK, Findings
from benchmarks.results import Goal
from benchmarks.spdk_tree import usable_huge_bytes
from benchmarks.targets import Sample


def judged(braid_works: float, generator_works: float, unit: str = "IOPS") -> Findings:
    """Both targets are as fast, and SPDK works all the time."""
    findings = Findings("Reads", unit, Goal("at least", 1.25), SPDK)
    for name, target, generator in ((BRAID, braid_works, generator_works), (SPDK, 1, 0.5)):
        outcome = Outcome(1000, 1, 4096, 20, 20, empty_polls=round(1e6 * (1 - generator)))
        findings.add(name, Sample(outcome, target), generator_poll_seconds=1e-6)
    findings.judge()
    return findings


class Limits(unittest.TestCase):
    def test_a_saturated_generator_leaves_the_verdict_to_cpu_time(self) -> None:
        speed = judged(braid_works=0.5, generator_works=0.95).speed
        self.assertEqual((speed.ratio, speed.verdict),
                         (1, "met; by CPU time, 2.00 ×, as the generator limits braid"))

    def test_cpu_time_can_miss_the_goal_too(self) -> None:
        self.assertRegex(judged(braid_works=0.85, generator_works=0.95).speed.verdict,
                         "^missed; by CPU time, 1.18 ×")

    def test_an_idle_target_is_no_excuse_while_the_generator_idles_too(self) -> None:
        self.assertEqual(judged(braid_works=0.5, generator_works=0.8).speed.verdict, "missed")

    def test_a_saturated_target_is_judged_by_its_speed(self) -> None:
        self.assertEqual(judged(braid_works=0.95, generator_works=1).speed.verdict, "missed")

    def test_latency_is_never_judged_by_cpu_time(self) -> None:
        self.assertIsNone(judged(braid_works=0.5, generator_works=1, unit="µs").speed.judged_by)


class HugePages(unittest.TestCase):
    def test_huge_pages_must_be_free_and_mounted(self) -> None:
        meminfo = "HugePages_Free:      10\nHugePages_Rsvd:       2\nHugepagesize:    2048 kB\n"
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(usable_huge_bytes(meminfo, f"none {folder} hugetlbfs rw 0 0\n"),
                             16 << 20)
            self.assertEqual(usable_huge_bytes(meminfo, f"none {folder} tmpfs rw 0 0\n"), 0)
