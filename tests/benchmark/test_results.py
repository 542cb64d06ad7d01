"""Statistics and verdicts, and how they are written."""
import json
import unittest
from xml.etree import ElementTree

from benchmarks.chart import as_svg
from benchmarks.report import as_json, as_markdown
from benchmarks.results import Goal, Row, Table, figure_text

AWKWARD = '<b> & "a|b" \\ [c]\n\x01d'


def contest(ours: list[float], theirs: list[float], goal: Goal) -> Row:
    return Row("Reads", "IOPS", {"ours": ours, "theirs": theirs}, compare=("ours", "theirs"),
               goal=goal)


class Verdicts(unittest.TestCase):
    def test_a_machine_that_changes_speed_within_a_turn_decides_nothing(self) -> None:
        row = contest([110, 220, 220], [100, 100, 200], Goal("at least", 1.25))
        self.assertEqual((row.ratio, row.verdict), (1.1, "missed"))

    def test_a_ratio_is_judged_before_it_is_rounded(self) -> None:
        self.assertEqual(contest([1249], [1000], Goal("at least", 1.25)).verdict, "missed")

    def test_each_relation_below_at_and_above_its_bound(self) -> None:
        for goal, wanted in ((Goal("at least", 2), [False, True, True]),
                             (Goal("above", 2), [False, False, True]),
                             (Goal("at most", 2), [True, True, False]),
                             (Goal("under", 2), [True, False, False])):
            self.assertEqual([goal.is_met_by(value) for value in (1, 2, 3)], wanted, goal)

    def test_there_is_no_verdict_without_a_baseline(self) -> None:
        alone = Row("Reads", "IOPS", {"ours": [5]}, compare=("ours", "theirs"),
                    goal=Goal("at least", 1))
        for row in (alone, contest([5], [0], Goal("at least", 1))):
            self.assertEqual((row.ratio, row.met, row.verdict), (None, None, ""))

    def test_one_bad_sample_misses_a_goal_for_the_worst(self) -> None:
        for of_worst in (False, True):
            row = Row("Pause", "ms", {"ours": [10, 101, 20]}, more_is_better=False,
                      goal=Goal("at most", 100, of_worst))
            self.assertEqual(row.met, not of_worst)

    def test_figures_keep_three_digits(self) -> None:
        self.assertEqual([figure_text(value) for value in (0, 2.154, 9.996, 22.84, 99.96, 461699)],
                         ["0", "2.15", "10.0", "22.8", "100", "461,699"])


class Reports(unittest.TestCase):
    awkward = [Table(AWKWARD, [Row(AWKWARD, AWKWARD, {AWKWARD: [0]}, absent={"other": AWKWARD},
                                   remark=AWKWARD)], [AWKWARD])]

    def test_markdown_has_median_spread_ratio_and_verdict(self) -> None:
        table = Table("Speed", [contest([3000, 1000, 2000], [4000, 3000, 4000],
                                        Goal("at least", 1))])
        self.assertIn("| Measure | Unit | ours | theirs | Ratio | Goal | Verdict |\n"
                      "| --- | --- | --: | --: | --: | --- | --- |\n"
                      "| Reads | IOPS | 2,000 (1,000 to 3,000) | 4,000 (3,000 to 4,000) "
                      "| 0.50 × | at least 1 × "
                      "| missed |\n", as_markdown("a machine", [table]))

    def test_text_stays_text_in_markdown(self) -> None:
        lines = [line for line in as_markdown(AWKWARD, self.awkward).splitlines()
                 if line.startswith("|")]
        self.assertEqual([line.count("|") - line.count("\\|") for line in lines], [6, 6, 6])
        self.assertIn('\\<b> & "a\\|b" \\\\ \\[c]', lines[2])

    def test_text_stays_text_in_json(self) -> None:
        [row] = json.loads(as_json(AWKWARD, self.awkward))["tables"][0]["rows"]
        self.assertEqual((row["title"], row["contenders"][AWKWARD]["samples"]), (AWKWARD, [0]))

    def test_text_stays_text_in_svg(self) -> None:
        chart = ElementTree.fromstring(as_svg(AWKWARD, self.awkward))
        self.assertIn('<b> & "a|b" \\ [c]  d', [text.text for text in chart.findall(".//{*}text")])

    def test_bars_are_in_proportion(self) -> None:
        table = Table("Speed", [contest([1, 100, 300], [400] * 3, Goal("at least", 1))])
        bars = ElementTree.fromstring(as_svg("", [table])).findall("{*}g/{*}rect")
        ours, theirs = (float(bar.attrib["width"]) for bar in bars)
        self.assertEqual(theirs / ours, 4)
