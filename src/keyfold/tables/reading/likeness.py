"""Tell in microseconds that two files have the same layout, for folders of thousands of them.

Only plain tables are vouched for: no titles, no gaps, every row as wide as the first, and no words
among the values. Nothing else about such a table can sway its separator or its layout.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from keyfold.expr.framing import decode
from keyfold.tables.reading.kinds import OUTLINE, Kind, kind_of_outline, valued_kind
from keyfold.tables.reading.layout import RULE
from keyfold.tables.reading.rows import FIRST_ROWS, Cutter, is_comment
from keyfold.tables.reading.separator import MARKS

_FIRST_LINES = re.compile(rb"(?:[^\n]*+\n){%d}" % FIRST_ROWS)

Look = tuple[Kind | None, bool]  # The kind of a column's values, and whether any is a number.


class Likeness(NamedTuple):
    header: bytes
    columns: tuple[Look | None, ...]


def likeness(
    data: bytes, cutter: Cutter, missing: frozenset[str], *, has_header: bool
) -> Likeness | None:
    """Describe a plain table. If it is any other, or there is doubt, give None."""
    opening = _opening(data)
    text = decode(opening.translate(OUTLINE))
    if not text or is_comment(text) or any(map(text.__contains__, _rivals(cutter))):
        return None
    columns = _columns(text, cutter)
    if columns is None or text.count("\n") < has_header:
        return None
    firsts = set(columns[0][has_header:]) if columns else ()
    if not all(map(str.strip, firsts, repeat(cutter.filler + RULE))):
        return None  # It may be a row of bare separators, or of dashes.
    looks = tuple([_look(column, missing, has_header) for column in columns])
    header = opening[: opening.find(b"\n")] if has_header else b""
    return None if None in looks else Likeness(header, looks)


def _opening(data: bytes) -> bytes:
    found = _FIRST_LINES.match(data)
    lines = found[0] if found else data
    return lines.replace(b"\r\n", b"\n").removesuffix(b"\n")


def _rivals(cutter: Cutter) -> tuple[str, ...]:
    """List what would make the rules, or the quick cutting here, go another way."""
    if not cutter.rows:
        return ("\r",)
    if cutter.is_aligned:
        return ("\r", "\0", *MARKS, '"')
    earlier = MARKS[: MARKS.index(cutter.separator)] if cutter.separator in MARKS else ()
    return ("\r", "\0", *earlier, ' "', *(['\t"'] if cutter.separator != "\t" else []))


def _columns(text: str, cutter: Cutter) -> Sequence[Sequence[str]] | None:
    """Cut lines into columns, if each is a row and all are equally wide."""
    count, separator = text.count("\n") + 1, cutter.separator
    if not cutter.rows:
        lines = text.split("\n")
        columns = [[line[start:stop] for line in lines] for start, stop in cutter.spans]
        return columns if all(map(str.strip, lines)) else None
    if '"' in text and cutter.rows.quoting:
        try:
            rows = list(csv.reader(text.split("\n"), delimiter=separator, strict=True))
            return list(zip(*rows, strict=True)) if len(rows) == count and rows[0][1:] else None
        except (csv.Error, ValueError):
            return None
    # With a cell of its own for each line end, one split does for all the rows.
    marked = f"{text}\n".replace("\n", f"{separator}\0{separator}")
    if cutter.is_aligned:
        cells = list(filter(None, marked.split(" ")))
    else:
        cells = marked.split(separator)[:-1]
    step = len(cells) // count
    is_even = step > 2 and len(cells) == step * count and set(cells[step - 1 :: step]) == {"\0"}
    return [cells[column::step] for column in range(step - 1)] if is_even else None


def _look(column: Sequence[str], missing: frozenset[str], has_header: bool) -> Look | None:
    if "1" not in "".join(column):
        return None, False
    kinds = {cell: kind_of_outline(cell.strip(" \t"), missing) for cell in set(column[has_header:])}
    present = set(kinds.values())
    if len(present) == 1:
        valued = valued_kind([*present])
    else:
        valued = valued_kind([kinds.get(cell, Kind.WORD) for cell in column])
    if valued and not present <= {valued, Kind.MISSING}:
        return None
    return valued, Kind.NUMBER in present
