"""What a plot of a result shows: lines over time, or else bars. Drawing it is for others."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from keyfold.files.terminal import printable
from keyfold.frozen import frozen
from keyfold.tables.results.headings import Role
from keyfold.tables.results.query import Query

MOST_BARS = 40  # Rows of the result, each of which may have several bars.
MOST_LINES = 10
_MOST_POINTS = 200_000
_LONGEST_LABEL = 40
_DATE = re.compile(r"[12][0-9]{3}([-/][0-9]{2}){0,2}([ T][0-9]{2}(:[0-9]{2}){0,2})?")
_CLOCKS = ("monthofyear", "hourofday")

Place = float | datetime
Rows = Sequence[Sequence[str]]


@frozen
class Point:
    label: str
    place: Place  # In time; or for a bar, its row.
    value: float


@frozen
class Panel:
    """Series that share a unit."""

    title: str
    series: dict[str, list[Point]]


@frozen
class Chart:
    is_line: bool
    key_title: str
    labels: list[str]  # Of the rows of bars.
    panels: list[Panel]
    remark: str  # What was left out.

    def title_of(self, panel: Panel) -> str:
        return f"{panel.title} by {self.key_title}" if self.key_title else panel.title

    @classmethod
    def of(cls, query: Query) -> Chart:
        keys = [n for n, head in enumerate(query.headings) if head.role in (Role.KEY, Role.RANK)]
        rows = query.first(_MOST_POINTS).printed()
        time = next((key for key in keys if _is_time(query, key, rows)), None)
        chart = _bars(query, rows, keys) if time is None else _lines(query, rows, keys, time)
        shown, total = len(rows) if chart.is_line else len(chart.labels), query.count()
        if shown < total:
            return replace(chart, remark=f"the first {shown:,} of {total:,} rows")
        return chart


def _bars(query: Query, rows: Rows, keys: Sequence[int]) -> Chart:
    rows = rows[:MOST_BARS]
    labels = [_label(query, row, keys) for row in rows]
    panels = []
    for title, columns in _measures(query).items():
        series = {
            printable(query.names[column]): [
                Point(labels[place], place, value)
                for place, row in enumerate(rows)
                if (value := _value(row[column])) is not None
            ]
            for column in columns
        }
        panels.append(Panel(title, series))
    return Chart(False, ", ".join(printable(query.names[key]) for key in keys), labels, panels, "")


def _lines(query: Query, rows: Rows, keys: Sequence[int], time: int) -> Chart:
    others = [key for key in keys if key != time and len({row[key] for row in rows}) > 1]
    placed = [(_place(row[time]) or float(row[time]), row) for row in rows if row[time]]
    if len({type(place) for place, _ in placed}) > 1:  # Years among dates.
        placed = [(datetime(int(p), 1, 1) if isinstance(p, float) else p, r) for p, r in placed]
    placed.sort(key=lambda pair: pair[0])
    panels, remark = [], ""
    for title, columns in _measures(query).items():
        series: dict[tuple[tuple[str, ...], int], tuple[str, list[Point]]] = {}
        for place, row in placed:
            for column in columns:
                if (value := _value(row[column])) is not None:
                    line = tuple(row[key] for key in others), column
                    if line not in series:
                        measure = query.names[column] if len(columns) > 1 or not others else ""
                        name = f"{_label(query, row, others) if others else ''} {measure}"
                        series[line] = printable(name.strip()), []
                    series[line][1].append(Point(row[time], place, value))
        if len(series) > MOST_LINES:
            remark = f"the first {MOST_LINES} of {len(series):,} lines"
        panels.append(Panel(title, dict(series[line] for line in sorted(series)[:MOST_LINES])))
    return Chart(True, printable(query.names[time]), [], panels, remark)


def _measures(query: Query) -> dict[str, list[int]]:
    """Group the columns to draw by their title. Counts are drawn only if there is nothing else."""
    roles = {heading.role for heading in query.headings}
    drawn = Role.MEASURE if Role.MEASURE in roles else Role.TALLY
    measures: dict[str, list[int]] = {}
    for column, heading in enumerate(query.headings):
        if heading.role is drawn:
            measures.setdefault(heading.subject, []).append(column)

    def title(subject: str, columns: Sequence[int]) -> str:
        name = query.names[columns[0]]
        if len(columns) > 1:
            return subject
        return name if name.startswith(subject) else f"{name} of {subject}"

    return {printable(title(*measure)): measure[1] for measure in measures.items()}


def _is_time(query: Query, column: int, rows: Rows) -> bool:
    texts = {row[column] for row in rows} - {""}
    is_clock = query.headings[column].subject in _CLOCKS
    return len(texts) > 1 and (is_clock or all(map(_place, texts)))


def _place(text: str) -> Place | None:
    """Read a year or a date. Other numbers of four digits are more likely to be codes."""
    if not _DATE.fullmatch(text):
        return None
    if text.isdigit():
        return float(text) if 1500 <= int(text) <= 2200 else None
    try:
        return datetime.fromisoformat(text.replace("/", "-") + ("-01" if len(text) == 7 else ""))
    except ValueError:
        return None


def _label(query: Query, row: Sequence[str], keys: Sequence[int]) -> str:
    ranks = (query.headings[key].role is Role.RANK for key in keys)
    parts = (
        f"#{row[k]}" if rank else row[k] or "(empty)" for k, rank in zip(keys, ranks, strict=True)
    )
    label = printable(" ".join(parts)) or "all"
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"


def _value(text: str) -> float | None:
    return float(text) if text and math.isfinite(float(text)) else None
