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
_ODD_SPACES = ("\r", "\v", "\f", "\0", "\x1c", "\x1d", "\x1e", "\x1f")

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
    rows = _cut(text, cutter)
    if len(rows) <= has_header or len(set(map(len, rows))) > 1:
        return None
    columns = list(zip(*rows, strict=True))
    if columns and not all(map(str.strip, columns[0][has_header:], repeat(cutter.filler + RULE))):
        return None  # It may be a row of bare separators, or of dashes.
    looks = tuple(_look(column, missing, has_header) for column in columns)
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
        return (*_ODD_SPACES, *MARKS, '"')
    earlier = MARKS[: MARKS.index(cutter.separator)] if cutter.separator in MARKS else ()
    return ("\r", *earlier, ' "', *(['\t"'] if cutter.separator != "\t" else []))


def _cut(text: str, cutter: Cutter) -> Sequence[Sequence[str]]:
    lines, separator = text.split("\n"), cutter.separator
    if not cutter.rows:
        is_plain = all(map(str.strip, lines))
        return [[line[a:b] for a, b in cutter.spans] for line in lines] if is_plain else []
    if cutter.is_aligned:
        return list(map(str.split, lines)) if text.isascii() and lines[0].strip() else []
    if '"' not in text or not cutter.rows.quoting:
        rows = [line.split(separator) for line in lines]
    else:
        try:
            rows = list(csv.reader(lines, delimiter=separator, strict=True))
        except csv.Error:
            return []
    return rows if len(rows) == len(lines) and len(rows[0]) > 1 else []


def _look(column: Sequence[str], missing: frozenset[str], has_header: bool) -> Look | None:
    if "1" not in "".join(column):
        return None, False
    kind_by_cell = {cell: kind_of_outline(cell.strip(" \t"), missing) for cell in set(column)}
    kinds = list(map(kind_by_cell.__getitem__, column))
    valued, present = valued_kind(kinds), set(kinds[has_header:])
    if valued and not present <= {valued, Kind.MISSING}:
        return None
    return valued, Kind.NUMBER in present
