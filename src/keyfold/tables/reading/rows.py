"""Cut the head of a file into rows and cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from keyfold.expr.cells import split_row
from keyfold.expr.framing import BLANKS, LINES, Framing, Rows, Span, decode
from keyfold.expr.nodes import BadRecord

FIRST_ROWS = 100  # These settle the separator and the header.

# A mark with a word joined to it may be a key, as in `#tag`.
_COMMENT = re.compile(r"\s*(?:#+|//|%+|;;)(?:\s|$)|##|\"?(?i:sep)=|```")


class Row(NamedTuple):
    start: int
    end: int  # After its line end.
    text: str
    cells: list[str]  # None at all if the row cannot be cut.
    follows_gap: bool = False  # An empty row stands above it.

    @property
    def is_comment(self) -> bool:
        return is_comment(self.text)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Cutter:
    """Cells lie between separators or, in lines that have none, in ranges of characters."""

    rows: Rows | None
    spans: tuple[Span, ...] = ()

    @property
    def framing(self) -> Framing:
        return self.rows or LINES

    @property
    def separator(self) -> str:
        return self.rows.separator if self.rows else ""

    @property
    def is_aligned(self) -> bool:
        return self.separator == BLANKS

    @cached_property
    def filler(self) -> str:
        return filler_of(self.rows) if self.rows else " \t"

    def cut(self, data: bytes) -> Iterator[Row]:
        """Yield the rows that have content."""
        filler, end = self.filler, 0
        for start, stop in self.framing.spans(data):
            text = decode(data[start:stop])
            if text.strip(filler):
                follows_gap = start > end
                end = min(len(data), stop + (2 if data.startswith(b"\r\n", stop) else 1))
                yield Row(start, end, text, self._cells(text), follows_gap)

    def first_rows(self, data: bytes) -> list[Row]:
        """Take all the comments at the top, however many, and some rows after them."""
        rows = self.cut(data)
        comments: list[Row] = []
        for row in rows:
            if not row.is_comment:
                return [*comments, row, *islice(rows, FIRST_ROWS - 1)]
            comments.append(row)
        return comments

    def _cells(self, text: str) -> list[str]:
        if not self.rows:
            return [text[start:stop].strip(" \t") for start, stop in self.spans]
        try:
            return split_row(text, self.rows)
        except BadRecord:
            return []


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def filler_of(rows: Rows) -> str:
    """Give what a row may consist of and still be no row."""
    separator = rows.separator if rows.separator.isascii() else ""
    return " \t" + separator + ('"' if rows.quoting else "")


def usual_width(rows: Sequence[Row]) -> int:
    """Find the commonest number of cells above one. Titles come first, so later rows win a tie."""
    counts = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    return max(counts, key=counts.__getitem__, default=1)
