"""Tell in microseconds that two files have the same layout, for folders of thousands of them.

Only plain tables are vouched for: no titles, no gaps, every row as wide as the first, and one kind
of thing in each column. Nothing else about such a table can sway `separator` or `layout`.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from keyfold.expr.framing import decode
from keyfold.tables.reading.kinds import OUTLINE, Kind, kind_of_outline
from keyfold.tables.reading.rows import FIRST_ROWS, Cutter, is_comment
from keyfold.tables.reading.separator import MARKS

_FIRST_LINES = re.compile(rb"(?:[^\n]*+\n){0,%d}+" % FIRST_ROWS)
_ODD_SPACES = ("\r", "\v", "\f", "\0", "\x1c", "\x1d", "\x1e", "\x1f")


class Likeness(NamedTuple):
    header: bytes
    kinds: tuple[Kind, ...]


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
    columns = list(zip(*rows[has_header:], strict=True))
    if columns and not all(cell.strip(cutter.filler) for cell in set(columns[0])):
        return None  # It may be a row of bare separators.
    kinds = []
    for column in columns:
        if not (kind := _one_kind(column, missing)):
            return None
        kinds.append(kind)
    return Likeness(opening.partition(b"\n")[0] if has_header else b"", tuple(kinds))


def _opening(data: bytes) -> bytes:
    found = _FIRST_LINES.match(data)
    lines = found[0] if found else b""
    if len(lines) < len(data) and lines.count(b"\n") < FIRST_ROWS:
        lines = data  # The last line is unended.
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


def _one_kind(column: Sequence[str], missing: frozenset[str]) -> Kind | None:
    if "1" not in "".join(column):
        return Kind.WORD
    kinds = {kind_of_outline(cell.strip(" \t"), missing) for cell in set(column)} - {Kind.MISSING}
    ends = {kind_of_outline(column[end].strip(" \t"), missing) for end in (0, -1)}
    return kinds.pop() if len(kinds) == 1 and kinds == ends else None
