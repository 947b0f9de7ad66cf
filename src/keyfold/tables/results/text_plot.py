"""Draw a chart in characters, for a terminal."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import cycle, pairwise

from keyfold.tables.results.chart import Chart, Panel, Point
from keyfold.tables.results.table import padded, shortened, width_of

_HEIGHT = 15
_MARKERS = "●○×+◆◇■□▲△"
_SHADES = "█▒░▓"


def plot_lines(chart: Chart) -> Iterator[str]:
    width = max(40, min(shutil.get_terminal_size().columns, 120))
    for panel in chart.panels:
        yield ""
        yield chart.title_of(panel)
        if not any(panel.series.values()):
            yield "(nothing to draw)"
        else:
            yield from _lines(panel, width) if chart.is_line else _bars(panel, chart.labels, width)
    if chart.remark:
        yield f"({chart.remark})"


def _bars(panel: Panel, labels: Sequence[str], width: int) -> Iterator[str]:
    values = {name: {p.place: p.value for p in points} for name, points in panel.series.items()}
    every = [value for series in values.values() for value in series.values()]
    low, high = min(0, *every), max(0, *every)
    label_width, number_width = max(map(width_of, labels)), max(map(len, map(shortened, every)))
    name_width = max(map(width_of, values)) + 1 if len(values) > 1 else 0
    room = max(10, width - label_width - name_width - number_width - 4)
    zero = round(_share(0, low, high) * room)
    for place, label in enumerate(labels):
        for shade, (name, series) in zip(cycle(_SHADES), values.items(), strict=False):
            value = series.get(place)
            start, stop = sorted([zero, round(_share(value or 0, low, high) * room)])
            number = "" if value is None else shortened(value)
            heading = f"{padded(label, label_width)} {name if name_width else '':{name_width}}"
            bar = " " * start + shade * (stop - start)
            yield f"{heading}{number:>{number_width}} │{bar}".rstrip()
            label = ""


def _lines(panel: Panel, width: int) -> Iterator[str]:
    every = [point for points in panel.series.values() for point in points]
    low, high = min(p.value for p in every), max(p.value for p in every)
    first, last = min(every, key=_time), max(every, key=_time)
    ticks = {0: high, _HEIGHT // 2: low / 2 + high / 2, _HEIGHT - 1: low}
    margin = max(len(shortened(value)) for value in ticks.values())
    room = width - margin - 3
    grid = [[" "] * room for _ in range(_HEIGHT)]

    def cell(point: Point) -> tuple[int, int]:
        column = round(_share(_time(point), _time(first), _time(last)) * (room - 1))
        return round((1 - _share(point.value, low, high)) * (_HEIGHT - 1)), column

    traces = [list(map(cell, points)) for points in panel.series.values()]
    for trace in traces:
        for row, column in _between(trace):
            grid[row][column] = "·"
    for marker, trace in zip(_MARKERS, traces, strict=False):
        for row, column in trace:
            grid[row][column] = marker
    for row, marks in enumerate(grid):
        axis = f"{shortened(ticks[row]):>{margin}} ┤" if row in ticks else f"{'':{margin}} │"
        yield (axis + "".join(marks)).rstrip()
    yield f"{'':{margin}} └{'─' * room}"
    yield f"{'':{margin}}  {first.label}{last.label:>{max(0, room - len(first.label))}}"
    legend = (f"{marker} {name}" for marker, name in zip(_MARKERS, panel.series, strict=False))
    yield f"{'':{margin}}  {'   '.join(legend)}"


def _between(trace: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield the cells on the way from each one to the next."""
    for (row, column), (to_row, to_column) in pairwise(trace):
        steps = max(abs(to_row - row), abs(to_column - column))
        for share in (step / steps for step in range(1, steps)):
            yield round(row + (to_row - row) * share), round(column + (to_column - column) * share)


def _time(point: Point) -> float:
    place = point.place
    return (place - datetime.min).total_seconds() if isinstance(place, datetime) else place


def _share(value: float, low: float, high: float) -> float:
    """Halving first keeps the difference of two huge numbers finite."""
    return (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5
