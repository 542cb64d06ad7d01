"""Reading what the load generators print."""
import json
import unittest

from benchmarks.failure import Failure
from benchmarks.load import IoFailure, Outcome, Workload, parse_bench
from benchmarks.perf import parse_perf

READS = Workload("randread", 4096, 64)
PERF = """\
\tpolls:              900
\tidle_polls:         700
Device Information                   :       IOPS      MiB/s    Average        min        max
TCP (addr:127.0.0.1) NSID 1 from core  1:    1000.00       3.91     100.00      10.00     200.00
Total                                :    2560.00      10.00     202.50      10.00     900.25
"""


def bench_report(ios: int, errors: int) -> str:
    return json.dumps({"ios": ios, "errors": errors, "seconds": 2.0,
                       "latency_us": {"mean": 202.5, "max": 900.25}})


class Perf(unittest.TestCase):
    def test_it_takes_the_total(self) -> None:
        outcome = parse_perf(0, PERF, READS, 2)
        self.assertEqual(outcome, Outcome(5120, 2, 4096, 202.5, 900.25, empty_polls=700))
        self.assertEqual((outcome.iops, outcome.mib_per_second), (2560, 10))

    def test_a_failed_io_spoils_a_total_whatever_the_status(self) -> None:
        for status in (0, 1):
            with self.assertRaisesRegex(IoFailure, r"Write .*\(sct=0, sc=6\)"):
                parse_perf(status, PERF + "Write completed with error (sct=0, sc=6)\n", READS, 2)

    def test_a_lost_connection_is_not_taken_for_a_refusal(self) -> None:
        with self.assertRaisesRegex(Failure, "status 1: CQ transport error -6") as caught:
            parse_perf(1, PERF + "CQ transport error -6\n", READS, 2)
        self.assertNotIsInstance(caught.exception, IoFailure)

    def test_no_io_is_a_failure(self) -> None:
        for text in ("", PERF.partition("Total")[0], PERF.replace("2560.00", "0.00")):
            with self.assertRaisesRegex(Failure, "did no I/O"):
                parse_perf(0, text, READS, 2)


class Bench(unittest.TestCase):
    def test_it_takes_the_report(self) -> None:
        self.assertEqual(parse_bench(bench_report(5120, 0), READS),
                         Outcome(5120, 2, 4096, 202.5, 900.25))

    def test_a_failed_io_is_a_failure(self) -> None:
        with self.assertRaises(IoFailure):
            parse_bench(bench_report(5120, 1), READS)

    def test_no_io_is_a_failure(self) -> None:
        with self.assertRaisesRegex(Failure, "did no I/O"):
            parse_bench(bench_report(0, 0), READS)
