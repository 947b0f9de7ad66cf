"""Notice a last row that is no data: a spreadsheet's totals, or the end of a code fence."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from keyfold.expr.framing import decode
from keyfold.expr.numbers import take_apart
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.rows import Cutter, Row

_FENCE = "```"
_TOTALS = re.compile(
    r"\b(?:(?:grand )?total[se]?(?: général)?|totaal|sum(?:me|a)?|(?:ins)?gesamt(?:summe|ergebnis)?"
    r"|итого|всего|合[计計]|[总總総][计計])\b:?"
)


class Footer(NamedTuple):
    text: str
    is_passed_over: bool
    note: str


def find_footer(body: Head, cutter: Cutter) -> Footer | None:
    if not cutter.rows:
        return None
    tail = body.tail()
    end = len(tail.rstrip(f"{cutter.filler}\r\n".encode()))
    tail = tail[max(tail.rfind(b"\n", 0, end), tail.rfind(b"\r", 0, end)) + 1 :]
    text = decode(tail)
    if not (text.startswith(_FENCE) or _TOTALS.search(text.lower())):
        return None
    last = next(cutter.cut(tail), None)
    if last and last.text == _FENCE:
        return Footer(last.text, True, "the last line is passed over as the end of a code fence")
    labels = [n for n, cell in enumerate(last.cells if last else []) if _is_label(cell)]
    if not last or not labels:
        return None

    above = list(cutter.cut(body.data))[: -1 if body.is_whole else None]
    if not above or last.cells[labels[0]] in _column(above, labels[0]):
        return None  # It is a key like any other.
    if _adds_up(last, above, is_all=body.is_whole):
        return Footer(last.text, True, "the last row is passed over as totals")
    return Footer(last.text, False, "the last row is counted, since it is not the others' total")


def _is_label(cell: str) -> bool:
    return bool(_TOTALS.fullmatch(cell.lower()))


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row.cells[column] for row in rows if column < len(row.cells)]


def _adds_up(last: Row, above: Sequence[Row], *, is_all: bool) -> bool:
    """Say whether some cell is its column's sum; or, of a long column, more than that so far."""
    for column, cell in enumerate(last.cells):
        for point in ".,":
            if total := take_apart(cell, point):
                written = (take_apart(text, point) for text in _column(above, column))
                values = [number.value for number in written if number]
                summed = sum(values, Decimal())
                rounding = Decimal(5).scaleb(-1 - len(total.fraction or ""))
                if values and abs(summed - total.value) <= rounding:
                    return True
                if not is_all and abs(total.value) > abs(summed) > 0:
                    return True
    return False
