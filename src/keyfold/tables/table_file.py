"""One input file as a table: its layout is found, and selectors become expressions on its rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice

from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.cells import Shape, cell, cells, characters, decoded, has_content
from keyfold.expr.dates import DateSpelling, date, date_part, epoch_date
from keyfold.expr.fold import Fold, Grouping
from keyfold.expr.framing import BLANKS, LINES, Framing, Rows, decode
from keyfold.expr.nodes import RECORD, SOURCE_NAME, Expr
from keyfold.expr.numbers import NumberSpelling, is_missing, number
from keyfold.files.blocks import Split
from keyfold.plan.fold import Scan
from keyfold.tables.date_spelling import Unsettled, settle_dates
from keyfold.tables.head import Head
from keyfold.tables.layout import Layout, LayoutFinder, names_in
from keyfold.tables.number_spelling import settle_numbers
from keyfold.tables.options import Settings
from keyfold.tables.rows import (
    FIRST_ROWS,
    Kind,
    Row,
    cut_rows,
    end_of_line,
    filler_of,
    first_rows,
    kind_of,
)
from keyfold.tables.selectors import Columns, Selector
from keyfold.tables.separator import find_separator

EPOCHS = {"epoch": 1, "epoch-ms": 1000}
_NEEDS_DAY = ("day", "hour", "weekday", "hourofday")


class TableFile:
    def __init__(
        self,
        head: Head,
        settings: Settings,
        arguments: Sequence[str],
        known_header: list[str] | None,
        *,
        needs_cells: bool,
    ) -> None:
        """`arguments` are all the columns that options name. An earlier file's header may recur."""
        self.name = head.source.name
        self._settings = settings
        self._arguments = arguments
        self._known_header = known_header
        self._rows: Rows | None = None
        self._last_used = -1
        self._spellings: dict[Selector, NumberSpelling] = {}
        self._first_values: dict[Selector, list[str]] = {}
        if needs_cells:
            head.require_table()
            self._rows = Rows(settings.sep) if settings.sep else find_separator(head.data)
        self._first_line = head.lines_before + 1
        self.layout = self._find_layout(head.data)
        self._top = head
        passed = self.layout.last_passed
        self._head = head.after(end_of_line(head.data, passed.stop) if passed else 0)

    @property
    def is_empty(self) -> bool:
        return not self.layout.data and self._head.is_whole

    @cached_property
    def columns(self) -> Columns:
        width = max([self.layout.width, *(len(row.cells) for row in self.layout.data)])
        is_blank = self.is_empty and not self.layout.header
        return Columns(self.layout.names, None if is_blank else width, self.name)

    @property
    def filled_width(self) -> int:
        """The number of columns, not counting empty ones at the end of every row."""
        rows = [row.cells for row in (self.layout.header, *self.layout.data) if row]
        filled = (
            n for n in range(self.layout.width, 1, -1) if any(any(r[n - 1 : n]) for r in rows)
        )
        return next(filled, min(self.layout.width, 2) if rows else 2)

    def select(self, arguments: Iterable[str]) -> list[Selector]:
        return [selector for written in arguments for selector in self.columns.select(written)]

    def will_read(self, selectors: Iterable[Selector]) -> None:
        """Name all the columns that rows must have, before asking for any."""
        self._last_used = max(
            (one.column for one in selectors if one.column is not None), default=-1
        )

    @property
    def note(self) -> str | None:
        """Say what was taken for granted."""
        layout, line = self.layout, self._top.line_at
        parts = []
        if layout.titles:
            last = line(layout.titles[-1].start)
            lines = (
                f"lines {self._first_line} to {last} are"
                if last > self._first_line
                else f"line {last} is"
            )
            parts.append(f"{lines} passed over as a title")
        if layout.header and not self._settings.header:
            parts.append(f"line {line(layout.header.start)} is the header")
        if layout.units:
            parts.append(f"line {line(layout.units.start)} is passed over as units")
        is_unsure = self._rows and self._settings.header is None and not layout.has_values
        if is_unsure and not layout.header and layout.data:
            parts.append(
                "all columns are text, so no header is assumed (add --header if there is one)"
            )
        return "; ".join(parts) or None

    def scan(self, filters: Sequence[Expr], groupings: Sequence[Grouping]) -> Scan:
        framing: Framing = self._rows or LINES
        content = has_content(RECORD, filler_of(self._rows) if self._rows else " \t")
        fold = Fold(framing, (content, *filters), tuple(groupings))
        return Scan(Split(self._head.source), fold, self._head.lines_before)

    def text(self, selector: Selector) -> Expr:
        return SOURCE_NAME if selector.is_file else decoded(self._written(selector))

    def key(self, selector: Selector) -> Expr:
        if selector.part and not selector.is_file:
            return date_part(self.date(selector), selector.part)
        return self.text(selector)

    def number(self, selector: Selector) -> Expr:
        if selector.part:
            raise UsageError(f"{selector.written} can be a key, but not a value")
        return number(self._written(selector), self.number_spelling(selector))

    def number_spelling(self, selector: Selector) -> NumberSpelling:
        if selector not in self._spellings:
            settings, separator = self._settings, self._rows.separator if self._rows else ""
            others = (text for row in self.layout.data for text in row.cells)
            with self._settling(selector):
                self._spellings[selector] = settle_numbers(
                    self._telling_values(selector),
                    others,
                    settings.decimal,
                    settings.missing,
                    separator,
                )
        return self._spellings[selector]

    def date(self, selector: Selector) -> Expr:
        pattern, missing = self.date_pattern(selector), self._settings.missing
        if pattern in EPOCHS:
            ticks = number(self._written(selector), NumberSpelling(missing=missing))
            return epoch_date(ticks, EPOCHS[pattern])
        spelling = DateSpelling(pattern, missing)
        fields = spelling.grammar.groupindex
        lacks_month = selector.part != "year" and not fields.keys() & {"month", "month_name"}
        if selector.part and (lacks_month or (selector.part in _NEEDS_DAY and "day" not in fields)):
            raise KeyfoldError(f"{self.name}: dates like {pattern} have no {selector.part}")
        return date(self._written(selector), spelling)

    def date_pattern(self, selector: Selector) -> str:
        with self._settling(selector):
            return self._settings.date_format or settle_dates(
                _unique(self._value(row, selector) for row in self._all_rows()),
                self._settings.missing,
                order_matters=selector.part not in ("year", "hourofday"),
            )

    def first_values(self, selector: Selector) -> list[str]:
        """Give the first values of a column that are not missing."""
        if selector not in self._first_values:
            values = (self._value(row, selector) for row in self._all_rows())
            present = (value for value in values if not is_missing(value, self._settings.missing))
            self._first_values[selector] = list(islice(present, FIRST_ROWS))
        return self._first_values[selector]

    def _find_layout(self, data: bytes) -> Layout:
        settings = self._settings
        rows = first_rows(self._cut(data))
        if not self._rows:
            # In lines without cells, the ranges of characters are the columns.
            columns = Columns(None, 0, self.name)
            spans = [one.span for written in self._arguments for one in columns.select(written)]
            rows = [
                row._replace(
                    cells=[row.text[slice(*span)].strip() for span in spans if span] or [""]
                )
                for row in rows
            ]
        is_aligned = bool(self._rows and self._rows.separator == BLANKS)
        finder = LayoutFinder(rows, settings.missing, is_aligned=is_aligned)
        titles = bool(self._rows) and settings.skip is None
        return finder.find(settings.header, self._is_header, titles=titles)

    def _is_header(self, row: Row) -> bool:
        if not self._rows:
            return False
        names = names_in(row)
        if self._known_header and sorted(map(str.casefold, names)) == sorted(
            map(str.casefold, self._known_header)
        ):
            return True
        return Columns(names, len(names), self.name).has_all(self._arguments)

    @cached_property
    def _shape(self) -> Shape:
        assert self._rows
        layout, least = self.layout, self._last_used + 1
        counts = [len(row.cells) for row in layout.data]
        if (
            self._rows.separator == BLANKS
            and layout.has_values
            and 2 * counts.count(layout.width) > len(counts)
        ):
            least = max(
                least, layout.width
            )  # In a short row, no one can tell which cell is absent.
        if self._rows.separator != ",":
            return Shape(self._rows, least)
        # A split number shifts its neighbours, so it shows where a run of numbers should end.
        numeric = [self._starts_with_digits(column) for column in range(layout.width)] + [False]
        ends = [
            column for column in range(layout.width) if numeric[column] and not numeric[column + 1]
        ]
        return Shape(self._rows, least, layout.width, tuple(ends))

    def _starts_with_digits(self, column: int) -> bool:
        texts = (row.cells[column] for row in self.layout.data if len(row.cells) > column)
        regular = [
            row.cells[column] for row in self.layout.data if len(row.cells) == self.layout.width
        ]
        return any(kind_of(text, frozenset()) is Kind.VALUE for text in regular or texts)

    def _written(self, selector: Selector) -> Expr:
        text = (
            RECORD if selector.column is None else cell(cells(RECORD, self._shape), selector.column)
        )
        return characters(text, *selector.span) if selector.span else text

    def _cut(self, data: bytes) -> Iterator[Row]:
        if self._rows:
            return cut_rows(data, self._rows)
        lines = ((start, stop, decode(data[start:stop])) for start, stop in LINES.spans(data))
        return (Row(*line, []) for line in lines if line[2].strip(" \t"))

    def _all_rows(self) -> Iterator[Row]:
        return self._cut(self._head.data)

    def _telling_values(self, selector: Selector) -> Iterator[str]:
        """Yield a column's values, for as long as they could tell how it writes numbers."""
        first = self.first_values(selector)
        yield from _unique(first)
        data = self._head.data
        in_cell = rb'"[^",\n0-9]*[0-9.]+,[0-9]' if self._rows == Rows(",") else rb",[0-9]"
        if any("." in text for text in first) or re.search(in_cell, data):
            rows = self._all_rows() if b'"' in data else self._cut(_one_line_of_each_look(data))
            yield from _unique(self._value(row, selector) for row in rows)

    @staticmethod
    def _value(row: Row, selector: Selector) -> str:
        if selector.column is not None and selector.column >= len(row.cells):
            return ""
        text = row.text if selector.column is None else row.cells[selector.column]
        return text[slice(*selector.span)].strip(" \t") if selector.span else text

    @contextmanager
    def _settling(self, selector: Selector) -> Iterator[None]:
        try:
            yield
        except Unsettled as doubt:
            row = next(row for row in self._all_rows() if self._value(row, selector) == doubt.cell)
            raise KeyfoldError(
                f"{self.name}, line {self._head.line_at(row.start)}: {doubt}"
            ) from None


def _unique(texts: Iterable[str]) -> Iterator[str]:
    seen: set[str] = set()
    for text in texts:
        if text not in seen:
            seen.add(text)
            yield text


def _one_line_of_each_look(data: bytes) -> bytes:
    looks = data.translate(bytes.maketrans(b"23456789", b"1" * 8)).splitlines()
    return b"\n".join(dict(zip(looks, data.splitlines(), strict=True)).values())
