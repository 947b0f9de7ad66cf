"""Notice a row that is no data: a spreadsheet's totals, or the end of a code fence.

One is passed over only if the whole table lies in the head. Of a pipe or an archive no more can be
seen beforehand, and how a table is stored must not change the result.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from keyfold.expr.framing import decode
from keyfold.expr.numbers import take_apart
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.kinds import any_number
from keyfold.tables.reading.rows import Cutter, Row

_FENCE = "```"
_LAST_LINES = 5  # Totals may have notes under them.
_TOTALS = re.compile(
    r"\b(?:(?:grand )?total[se]?(?: général)?|totaal|sum(?:me|a)?|(?:ins)?gesamt(?:summe|ergebnis)?"
    r"|итого|всего|合[计計]|[总總総][计計])\b:?"
)


class Footer(NamedTuple):
    row: Row
    label: int | None  # The column that says "Total". A fence has none.
    is_passed_over: bool


def find_footer(body: Head, cutter: Cutter) -> Footer | None:
    if not cutter.rows:
        return None
    tail = body.tail()
    last_lines = tail.rstrip(f"{cutter.filler}\r\n".encode()).rsplit(b"\n", _LAST_LINES)
    ending = decode(b"\n".join(last_lines[-_LAST_LINES:]))
    if not (ending.endswith(_FENCE) or _TOTALS.search(ending.lower())):
        return None
    rows = list(cutter.cut(body.data))
    lines = [] if body.is_whole else tail.splitlines()[1:]
    rows += (row for line in lines[-2 * _LAST_LINES :] for row in cutter.cut(line))
    if body.is_whole and rows and rows[-1].text == _FENCE:
        return Footer(rows[-1], None, is_passed_over=True)
    for place in reversed(range(1, len(rows))[-_LAST_LINES:]):
        row, above, below = rows[place], rows[:place], rows[place + 1 :]
        label = next((n for n, cell in enumerate(row.cells) if _is_label(cell)), None)
        # A label that recurs is a key like any other.
        if label is not None and row.cells[label] not in _column([*above, *below], label):
            is_last = not any(any_number(cell) for each in below for cell in each.cells)
            return Footer(row, label, body.is_whole and is_last and _adds_up(row, above))
    return None


def _is_label(cell: str) -> bool:
    return bool(_TOTALS.fullmatch(cell.lower()))


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row.cell(column) for row in rows]


def _adds_up(totals: Row, above: Sequence[Row]) -> bool:
    """Every number must be its column's sum. Zeros prove nothing, and nor does a single row."""
    numbers = {n: number for n, cell in enumerate(totals.cells) if (number := any_number(cell))}
    is_telling = len(above) > 1 and any(number.value for number in numbers.values())
    return is_telling and all(
        any(_is_sum(totals.cells[n], _column(above, n), point) for point in ".,") for n in numbers
    )


def _is_sum(cell: str, column: Sequence[str], point: str) -> bool:
    if not (total := take_apart(cell, point)):
        return False
    written = (take_apart(text, point) for text in column)
    summed = sum((number.value for number in written if number), Decimal())
    return abs(summed - total.value) <= Decimal(5).scaleb(-1 - len(total.fraction or ""))
