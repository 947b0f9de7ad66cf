"""The first rows of a file, cut into cells, and what kind of thing each cell holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from keyfold.expr.cells import split_row
from keyfold.expr.framing import Rows, decode
from keyfold.expr.nodes import BadRecord
from keyfold.expr.numbers import is_missing, take_apart
from keyfold.tables.date_spelling import date_patterns

FIRST_ROWS = 100  # These settle the separator and the header.


class Row(NamedTuple):
    start: int
    stop: int
    text: str
    cells: list[str]
    follows_gap: bool = False  # An empty row stands above it.


class Kind(Enum):
    MISSING = auto()
    VALUE = auto()  # A number, a date or a time.
    WORD = auto()


def cut_rows(data: bytes, rows: Rows) -> Iterator[Row]:
    """Yield the rows that have content. One that cannot be cut has no cells."""
    filler, expected = filler_of(rows), 0
    for start, stop in rows.spans(data):
        text = decode(data[start:stop])
        if text.strip(filler):
            try:
                cells = split_row(text, rows)
            except BadRecord:
                cells = []
            yield Row(start, stop, text, cells, follows_gap=start > expected)
            expected = end_of_line(data, stop)


def first_rows(rows: Iterator[Row]) -> list[Row]:
    """Take all the comments at the top, however many, and some rows after them."""
    comments = []
    for row in rows:
        if not is_comment(row):
            return [*comments, row, *islice(rows, FIRST_ROWS)]
        comments.append(row)
    return comments


def filler_of(rows: Rows) -> str:
    """What a row may consist of and still be no row."""
    return " \t" + (
        rows.separator + '"' if rows.quoting else rows.separator * rows.separator.isascii()
    )


def usual_width(rows: Sequence[Row]) -> int:
    """The most common number of cells above one. A tie goes to the later rows: titles come first."""
    counts = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    return max(counts, key=counts.__getitem__, default=1)


def is_comment(row: Row) -> bool:
    return bool(re.match(r"\s*(#+|//|%+|;;)(\s|$)", row.text)) or row.text[:4].lower() == "sep="


def end_of_line(data: bytes, stop: int) -> int:
    return stop + (
        2 if data[stop : stop + 2] == b"\r\n" else data[stop : stop + 1] in (b"\r", b"\n")
    )


def kind_of(cell: str, missing: frozenset[str]) -> Kind:
    return Kind.MISSING if cell in missing else _kind(cell)


@lru_cache(maxsize=1 << 12)
def _kind(cell: str) -> Kind:
    if is_missing(cell):
        return Kind.MISSING
    if not re.search("[0-9]", cell):
        return Kind.WORD
    is_time = re.fullmatch("[0-9]{1,2}(:[0-9]{2}){1,2}", cell)
    is_value = (
        is_time or take_apart(cell) or take_apart(cell, ",") or next(date_patterns(cell), None)
    )
    return Kind.VALUE if is_value else Kind.WORD
