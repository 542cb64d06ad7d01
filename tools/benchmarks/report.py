"""Tables as Markdown and as JSON."""
import json
import re
from collections.abc import Callable
from dataclasses import asdict

from .results import Row, Table, figure_text, goal_text, ratio_text


def as_markdown(machine: str, tables: list[Table]) -> str:
    opening = (f"Measured on {_escaped(machine)}. "
               "Each figure is the median of its tries, with the least and the most.")
    return "\n\n".join([opening, *map(_table_markdown, tables)]) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"([\\|<*\[])", r"\\\1", " ".join(text.split()))


def _samples_text(row: Row, contender: str) -> str:
    samples = row.samples.get(contender)
    if not samples:
        return row.absent.get(contender, "")
    spread = f" ({figure_text(min(samples))} to {figure_text(max(samples))})"
    return figure_text(row.median(contender)) + (spread if len(samples) > 1 else "")


def _table_markdown(table: Table) -> str:
    def column(heading: str, rule: str, cell: Callable[[Row], str]) -> list[str]:
        cells = [_escaped(cell(row)) for row in table.rows]
        return [_escaped(heading), rule, *cells] if any(cells) else []

    columns = [column("Measure", "---", lambda row: row.title),
               column("Unit", "---", lambda row: row.unit)]
    for name in table.contenders:
        columns.append(column(name, "--:", lambda row: _samples_text(row, name)))
    columns += [column("Ratio", "--:", ratio_text), column("Goal", "---", goal_text),
                column("Verdict", "---", lambda row: row.verdict)]
    lines = ["| " + " | ".join(cells) + " |" for cells in zip(*filter(None, columns))]
    paragraphs = [f"## {_escaped(table.title)}", "\n".join(lines),
                  "\n".join(map(_escaped, table.notes))]
    return "\n\n".join(filter(None, paragraphs))


def as_json(machine: str, tables: list[Table]) -> str:
    report = {
        "machine": machine,
        "tables": [{"title": table.title, "notes": table.notes,
                    "rows": [_row_json(row) for row in table.rows]} for table in tables],
    }
    return json.dumps(report, indent=2) + "\n"


def _row_json(row: Row) -> dict[str, object]:
    return {
        "title": row.title,
        "unit": row.unit,
        "more_is_better": row.more_is_better,
        "contenders": {name: {"median": row.median(name), "least": min(samples),
                              "most": max(samples), "samples": samples}
                       for name, samples in row.samples.items()},
        "absent": row.absent,
        "compare": row.compare,
        "ratio": row.ratio,
        "goal": asdict(row.goal) if row.goal else None,
        "met": row.met,
        "verdict": row.verdict,
    }
