"""Settle how a column writes its numbers: its decimal mark, and its unit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain

from keyfold.expr.numbers import NumberSpelling, Written, take_apart
from keyfold.tables.reading.date_spelling import Unsettled

Readings = dict[str, Written]  # By the decimal mark that each assumes.

_spelling = lru_cache(NumberSpelling)  # Each works out its missing values once.


def settle_numbers(
    cells: Iterator[str],
    point: str | None,
    missing: frozenset[str],
    *,
    is_continental: bool,
    has_marks: Callable[[], bool],
    other_cells: Iterable[str],
) -> NumberSpelling:
    """The first number gives the unit, and the first that reads only one way gives the mark.

    `point` is the user's word on the mark. A continental file has semicolons between its cells, as
    spreadsheets write where the comma is the decimal mark. `other_cells` count only in a doubt.
    """
    sentinels = _spelling(point or ".", True, "", missing).missing_values

    def numbers(texts: Iterable[str]) -> Iterator[tuple[str, Readings]]:
        for text in texts:
            readings = {} if text in missing else _readings(text)
            if readings and not (sentinels and sentinels & {r.value for r in readings.values()}):
                yield text, readings

    if not (first := next(numbers(cells), None)):
        return _spelling(point or ".", bool(point), "", missing)
    unit = next(iter(first[1].values())).unit
    if point:
        return _spelling(point, True, unit, missing)
    if len(first[1]) > 1 and not has_marks():
        return _spelling(".", False, unit, missing)

    doubtful = None
    for text, readings in chain([first], numbers(c for c in cells if "." in c or "," in c)):
        if len(readings) == 1:
            return _spelling(next(iter(readings)), True, unit, missing)
        if readings["."].value != readings[","].value:
            doubtful = doubtful or text
    point = doubtful and _by_other_columns(doubtful, other_cells, is_continental)
    return _spelling(point or ".", bool(point), unit, missing)


def _readings(text: str) -> Readings:
    return {point: written for point in ".," if (written := take_apart(text, point))}


def _by_other_columns(doubtful: str, cells: Iterable[str], is_continental: bool) -> str | None:
    """Find the mark of a column of the likes of 1,250. With no reason for doubt, 1.250 is 1.25."""
    points = {
        point
        for readings in map(_readings, cells)
        for point, written in readings.items()
        if len(readings) == 1 and written.fraction
    }
    suggests_comma = is_continental or "," in doubtful
    if points == {"."} or (points == {","} and suggests_comma):
        return points.pop()
    if not points and not suggests_comma:
        return None
    values = " or ".join(f"{written.value:f}" for written in _readings(doubtful).values())
    raise Unsettled(doubtful, f"could be {values}; add --decimal . or --decimal ,")
