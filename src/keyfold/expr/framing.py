"""How bytes are cut into records: lines, table rows or words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from keyfold.files.blocks import Boundary
from keyfold.frozen import frozen

LINE_ENDS = b"\n\r"
BLANKS = " "  # As a separator, this stands for any run of spaces and tabs.
LONGEST_ROW = 16 << 20

Span = tuple[int, int]


def decode(record: bytes) -> str:
    """Bytes that are not UTF-8 become lone surrogates, which matter only where they are used."""
    return record.decode(errors="surrogateescape")


def is_decoded(text: str) -> bool:
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


@frozen
class Runs:
    """Each run of bytes between line ends and `others` is a record. None is empty."""

    others: bytes = b""
    longest: int | None = None

    @cached_property
    def boundary(self) -> Boundary:
        return Boundary(self.others, self.longest)

    @cached_property
    def _run(self) -> re.Pattern[bytes]:
        return re.compile(rb"[^\n\r%s]+" % re.escape(self.others))

    def spans(self, data: bytes) -> Iterator[Span]:
        return map(re.Match.span, self._run.finditer(data))

    def complete(self, data: bytes) -> int:
        """Say how much of the data is whole records."""
        return len(data)

    def __str__(self) -> str:
        return "words" if self.others else "lines"


@frozen
class Lines:
    """Every line is a record, or every piece of one between `others`. Blocks hold whole lines."""

    others: bytes = b""
    keeps_empty: bool = True

    boundary = Boundary()

    def spans(self, data: bytes) -> Iterator[Span]:
        if not self.keeps_empty:
            return Runs(self.others).spans(data)
        closed = data if data[-1:] in LINE_ENDS else data + b"\n"
        others = re.escape(self.others)
        pieces = re.finditer(rb"([^\n\r%s]*)(?:\r\n?|[\n%s])" % (others, others), closed)
        return (piece.span(1) for piece in pieces)

    def complete(self, data: bytes) -> int:
        return len(data)

    def __str__(self) -> str:
        return "words" if self.others else "lines"


@frozen
class Rows:
    """Each line that is not empty is a record, but a quoted cell may hold line ends."""

    separator: str

    boundary = Boundary(longest=LONGEST_ROW)

    @cached_property
    def quoting(self) -> bool:
        return len(self.separator.encode()) == 1

    @cached_property
    def blanks(self) -> str:
        """What is trimmed from around a cell."""
        return " " if self.separator == "\t" else " \t"

    @cached_property
    def cell_pattern(self) -> str:
        """Matches a cell: its quoted part if it has one, and then the rest."""
        is_blank = self.separator == BLANKS
        separators = self.blanks if is_blank else re.escape(self.separator)
        opening = '"' if is_blank else f'[{self.blanks}]*"'
        return rf'(?:{opening}([^"]*(?:""[^"]*)*)"(?!")|(?!{opening}))([^{separators}\r\n]*)'

    @cached_property
    def _row(self) -> re.Pattern[bytes]:
        separator = f"[{self.blanks}]" if self.separator == BLANKS else re.escape(self.separator)
        row = rf"{self.cell_pattern}(?:{separator}{self.cell_pattern})*(?![^\r\n])"
        return re.compile(rf"[\r\n]*(?=[^\r\n])({row})".encode())

    def spans(self, data: bytes) -> Iterator[Span]:
        """Yield the rows, as far as one whose quote is never closed."""
        if not self.quoting or b'"' not in data:
            yield from LINES.spans(data)
            return
        stop = 0
        while row := self._row.match(data, stop):
            yield row.span(1)
            stop = row.end()

    def complete(self, data: bytes) -> int:
        if b'"' not in data:
            return len(data)
        stop = max((stop for _, stop in self.spans(data)), default=0)
        return len(data) - len(data[stop:].lstrip(LINE_ENDS))

    def __str__(self) -> str:
        return f"rows split at {'blanks' if self.separator == BLANKS else repr(self.separator)}"


Framing = Runs | Lines | Rows

LINES = Runs(longest=LONGEST_ROW)
