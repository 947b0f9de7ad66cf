"""Settle how a column writes its numbers: its decimal mark, and its unit."""

from __future__ import annotations

from collections.abc import Iterable

from keyfold.expr.numbers import NumberSpelling, Written, take_apart
from keyfold.tables.date_spelling import Unsettled


def settle_numbers(
    cells: Iterable[str],
    other_cells: Iterable[str],
    point: str | None,
    missing: frozenset[str],
    separator: str,
) -> NumberSpelling:
    """`point` is the user's word on the decimal mark. The other columns count only in a doubt."""
    sentinels = NumberSpelling(point or ".", True, missing=missing).missing_values
    unit, doubtful = None, None
    for cell in cells:
        readings = _readings(cell)
        if cell in missing or not readings or any(r.value in sentinels for r in readings.values()):
            continue
        if unit is None:
            unit = next(iter(readings.values())).unit
        if len(readings) == 1:
            point = point or next(iter(readings))
        elif readings["."].value != readings[","].value and (not doubtful or "," in cell):
            doubtful = cell
        if point:
            return NumberSpelling(point, True, unit, missing)
    if doubtful:
        return NumberSpelling(*_resolve(doubtful, other_cells, separator), unit or "", missing)
    return NumberSpelling(point or ".", bool(point), unit or "", missing)


def _readings(cell: str) -> dict[str, Written]:
    return {point: written for point in ".," if (written := take_apart(cell, point))}


def _resolve(doubtful: str, other_cells: Iterable[str], separator: str) -> tuple[str, bool]:
    """Choose a decimal mark for a column of the likes of 1,250 or 1.250, and say if it is sure."""
    elsewhere = {
        point
        for readings in map(_readings, other_cells)
        for point, written in readings.items()
        if len(readings) == 1 and written.fraction
    }
    is_continental = separator == ";"  # Spreadsheets use it where the comma is the decimal mark.
    if elsewhere == {"."} or (elsewhere == {","} and (is_continental or "," in doubtful)):
        return elsewhere.pop(), True
    if "," not in doubtful and not elsewhere and not is_continental:
        return ".", False
    values = " or ".join(f"{written.value:f}" for written in _readings(doubtful).values())
    raise Unsettled(doubtful, f"could be {values}; add --decimal . or --decimal ,")
