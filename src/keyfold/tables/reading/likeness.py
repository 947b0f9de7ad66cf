"""Tell in microseconds that two files have the same layout, for folders of thousands of them.

Only plain tables are vouched for: no titles, no gaps, every row as wide as the first, and no words
among the values. Nothing else about such a table can sway its separator or its layout.
"""

from __future__ import annotations

import re
from functools import partial

from keyfold.expr.framing import decode
from keyfold.tables.reading.kinds import OUTLINE, VALUES, Kind, kind_of_outline, valued_kind
from keyfold.tables.reading.layout import RULE
from keyfold.tables.reading.rows import FIRST_ROWS, Cutter, is_comment
from keyfold.tables.reading.separator import rivals_of

_FIRST_LINES = re.compile(rb"(?:.*+\n){%d}+|(?s:.*)" % FIRST_ROWS)

# The header's line; and for each column, the kind of its values and whether any is a number.
Likeness = tuple[bytes, list[tuple[Kind | None, bool]]]


def likeness(
    data: bytes, cutter: Cutter, missing: frozenset[str], *, has_header: bool
) -> Likeness | None:
    """Describe a plain table. If it is any other, or there is doubt, give None."""
    opening = _FIRST_LINES.match(data)[0]  # type: ignore[index]
    text = decode(opening.translate(OUTLINE))
    columns = cutter.columns(text)
    if columns is None or is_comment(text) or (has_header and "\n" not in text.rstrip()):
        return None
    if any(map(text.__contains__, rivals_of(cutter.separator, len(columns)))):
        return None
    kind_of = partial(kind_of_outline, missing)
    looks: list[tuple[Kind | None, bool]] = []
    is_full = False  # Every row has a value, so none is only separators or dashes.
    for column in columns:
        if "1" not in "".join(column):
            looks.append((None, False))
            continue
        kinds = set(map(kind_of, set(column[has_header:])))
        if len(kinds) == 1 and (only := min(kinds)) in VALUES:
            looks.append((only, only is Kind.NUMBER))
            is_full = True
            continue
        valued = valued_kind(column, kind_of)
        if valued and kinds - {valued, Kind.MISSING}:
            return None
        looks.append((valued, Kind.NUMBER in kinds))
    lines = () if is_full else text.splitlines() or [""]
    if not all(line.strip(cutter.filler + RULE) for line in lines):
        return None
    return opening.partition(b"\n")[0].removesuffix(b"\r") if has_header else b"", looks
