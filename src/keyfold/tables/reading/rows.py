"""Cut the head of a file into rows and cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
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

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Cutter:
    """Cells lie between separators or, in lines that have none, in ranges of characters."""

    def __init__(self, rows: Rows | None, spans: tuple[Span, ...] = ()) -> None:
        self.rows = rows
        self.framing: Framing = rows or LINES
        self.separator = rows.separator if rows else ""
        self.is_aligned = self.separator == BLANKS
        self.filler = filler_of(rows) if rows else " \t"
        self._spans = spans
        self._first_cells: dict[str, list[str]] = {}  # The first rows are asked for many times.

    def cut(self, data: bytes) -> Iterator[Row]:
        """Yield the rows that have content."""
        filler, end = self.filler, 0
        for start, stop in self.framing.spans(data):
            text = decode(data[start:stop])
            if text.strip(filler):
                follows_gap = start > end
                end = min(len(data), stop + (2 if data.startswith(b"\r\n", stop) else 1))
                cells = self._first_cells.get(text) or self._cells(text)
                yield Row(start, end, text, cells, follows_gap)

    def columns(self, lines: str) -> list[list[str]] | None:
        """Cut lines all at once, at a tenth of the cost, if they are rows and equally wide."""
        lines = lines.replace("\r\n", "\n") if "\r" in lines else lines
        lines = lines if lines.endswith("\n") else f"{lines}\n"
        if "\r" in lines or "\0" in lines:
            return None
        if not self.rows:
            texts = lines.split("\n")[:-1]
            return [[text[a:b].strip(" \t") for text in texts] for a, b in self._spans]
        # With a cell of its own for each line end, they are one long row.
        separator, count = self.separator, lines.count("\n")
        cells = self._cells(lines.replace("\n", f"{separator}\0{separator}")[: -len(separator)])
        step, extra = divmod(len(cells), count)
        if step < 2 or extra or cells[step - 1 :: step].count("\0") != count:
            return None
        return [cells[column::step] for column in range(step - 1)]

    def first_rows(self, data: bytes) -> list[Row]:
        """Take all the comments at the top, however many, and some rows after them."""
        rows = self.cut(data)
        first: list[Row] = []
        for row in rows:
            first.append(row)
            if not row.is_comment:
                break
        first += islice(rows, FIRST_ROWS - 1)
        self._first_cells = {row.text: row.cells for row in first}
        return first

    def _cells(self, text: str) -> list[str]:
        if not self.rows:
            return [text[start:stop].strip(" \t") for start, stop in self._spans]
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
