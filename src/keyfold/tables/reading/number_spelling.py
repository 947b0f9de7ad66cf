"""Settle how a column writes its numbers: its decimal mark, and its unit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain

from keyfold.expr.numbers import NumberSpelling, Written, take_apart, two_readings
from keyfold.tables.reading.evidence import Doubt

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
    is_whole: bool,
) -> tuple[NumberSpelling, Doubt | None]:
    """The first number gives the unit, and the first that reads only one way gives the mark.

    `point` is the user's word on the mark. A continental file has a reason to suspect decimal
    commas, such as semicolons between its cells. `other_cells` count only in a doubt.
    """
    sentinels = _spelling(point or ".", True, "", missing).missing_values

    def numbers(texts: Iterable[str]) -> Iterator[tuple[str, Readings]]:
        for text in texts:
            readings = {} if text in missing else _readings(text)
            if readings and not (sentinels and sentinels & {r.value for r in readings.values()}):
                yield text, readings

    first = next(numbers(cells), None)
    unit = next(iter(first[1].values())).unit if first else ""
    if point:
        return _spelling(point, True, unit, missing), None
    unsettled = _spelling(".", False, unit, missing, is_continental)
    doubtful = None
    if first and (len(first[1]) == 1 or has_marks()):
        for text, readings in chain([first], numbers(c for c in cells if "." in c or "," in c)):
            if len(readings) == 1:
                return _spelling(next(iter(readings)), True, unit, missing), None
            if readings["."].value != readings[","].value:
                doubtful = doubtful or text
    if not doubtful and (is_whole or not is_continental):  # Else one may come after the head.
        return unsettled, None
    # With no reason for doubt, 1.250 is 1.25.
    points, suggests_comma = _points_in(other_cells), is_continental or "," in (doubtful or "")
    if points == {"."} or (points == {","} and suggests_comma):
        return _spelling(points.pop(), True, unit, missing), None
    if doubtful and (points or suggests_comma):
        return unsettled, Doubt(doubtful, two_readings(doubtful))
    return unsettled, None


@lru_cache(maxsize=1 << 12)
def _readings(text: str) -> Readings:
    return {point: written for point in ".," if (written := take_apart(text, point))}


def _points_in(cells: Iterable[str]) -> set[str]:
    return {
        point
        for readings in map(_readings, cells)
        for point, written in readings.items()
        if len(readings) == 1 and written.fraction
    }
