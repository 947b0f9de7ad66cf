"""Find what separates a file's cells."""

from __future__ import annotations

import re
from itertools import dropwhile, islice

from keyfold.expr.framing import BLANKS, Rows
from keyfold.tables.rows import FIRST_ROWS, Row, cut_rows, is_comment, usual_width

_CANDIDATES = ("\t", ";", "|", ",", BLANKS)


def find_separator(data: bytes) -> Rows:
    """Take the first that splits the rows evenly. With none, a tab leaves each line one cell."""
    data = data[: max(1 << 16, 4 * data.find(b"\n"))]
    tables = {}
    for separator in _CANDIDATES:
        if separator.encode() in data and (table := _table(data, separator)):
            tables[separator] = table
            if len(table) > 1:
                return Rows(BLANKS if _has_decimal_commas(data, separator) else separator)
    return Rows(next(iter(tables), "\t"))


def _table(data: bytes, separator: str) -> list[Row]:
    """Give the rows that a separator splits, if they are most of those under any title."""
    rows = list(islice(dropwhile(is_comment, cut_rows(data, Rows(separator))), FIRST_ROWS))
    width = usual_width(rows)
    under_title = list(dropwhile(lambda row: len(row.cells) < 2, rows))
    split = [row for row in under_title if len(row.cells) >= 2]
    is_even = sum(len(row.cells) == width for row in split) >= 0.6 * len(under_title)
    if width < 2 or not (is_even or len(split) >= 0.9 * len(under_title)):
        return []
    # A few rows with a separator, after many without, are no table.
    return split if len(rows) - len(under_title) <= max(3 * len(split), len(rows) // 2) else []


def _has_decimal_commas(data: bytes, separator: str) -> bool:
    """Say whether the commas are those of numbers in blank-separated columns, as in `Ulm 1,5`."""
    if separator != ",":
        return False
    rows = _table(data, BLANKS)
    with_commas = [row for row in rows if "," in row.text]
    cells = (cell for row in with_commas for cell in row.cells if "," in cell)
    return (
        len({len(row.cells) for row in rows}) == 1
        and len({row.text.count(",") for row in rows}) > 1
        and len(with_commas) >= len(_table(data, ","))
        and all(re.fullmatch(r"[-+]?[0-9.]+,[0-9]+\S{0,3}", cell) for cell in cells)
    )
