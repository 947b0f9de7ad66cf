"""One column's values in the head of a file, and the questions that they settle."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from keyfold.errors import KeyfoldError
from keyfold.expr.framing import decode
from keyfold.expr.numbers import NumberSpelling, is_missing
from keyfold.tables.options import Settings
from keyfold.tables.reading.date_spelling import Unsettled, date_patterns, settle_dates
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.kinds import Kind, any_number, kind_of
from keyfold.tables.reading.number_spelling import settle_numbers
from keyfold.tables.reading.rows import FIRST_ROWS, Cutter, Row
from keyfold.tables.reading.selectors import Selector

_FEW_ROWS = 20  # Most questions are settled by then.


class Contents(NamedTuple):
    kind: Kind  # Of most values. It is MISSING if there are none.
    is_uniform: bool  # All are of that kind, and numbers have one unit: 17 and 17B are codes.


@dataclass(frozen=True)
class Column:
    body: Head  # From the first row of data.
    cutter: Cutter
    selector: Selector
    settings: Settings

    def first_value(self) -> str | None:
        return next(self._present(), None)

    def has_values(self) -> bool:
        return self.first_value() is not None

    def contents(self) -> Contents:
        values = list(islice(self._present(), FIRST_ROWS))
        kinds = Counter(map(kind_of, values))
        kind = max(kinds, key=lambda k: (kinds[k], k is not Kind.WORD), default=Kind.MISSING)
        if kind is Kind.TIME:  # Only those of a 24-hour clock, with all digits, sort as text.
            return Contents(kind, all(re.fullmatch("[0-9]{2}:[0-9:.,]+", text) for text in values))
        numbers = map(any_number, set(values)) if kind is Kind.NUMBER else ()
        return Contents(kind, len(kinds) <= 1 and len({n.unit for n in numbers if n}) <= 1)

    def starts_with_date(self) -> bool:
        return any(date_patterns(self.first_value() or ""))

    def number_spelling(self) -> NumberSpelling:
        settings = self.settings
        with self._naming_the_line():
            return settle_numbers(
                self._distinct(),
                settings.decimal,
                settings.missing,
                is_continental=self.cutter.separator == ";",
                has_marks=self._may_have_marks,
                other_cells=self._other_cells(),
            )

    def date_pattern(self) -> str:
        order_matters = self.selector.part not in ("year", "hourofday")
        with self._naming_the_line():
            return self.settings.date_format or settle_dates(
                self._distinct(), self.settings.missing, order_matters=order_matters
            )

    def _may_have_marks(self) -> bool:
        """Rule out decimal commas and thousands marks by a search, which beats cutting."""
        data, separator = self.body.data, self.cutter.separator
        signs = {b".": rb"\.[0-9]" if separator == ";" else rb"\.[0-9]{3}\.[0-9]"}
        if separator == "," and self.selector.column is not None:
            signs[b'"'] = rb'"[^",\n]{1,24}+,(?<=[0-9],)[0-9]'
        else:
            signs[b","] = rb",[0-9]"
        return any(byte in data and re.search(sign, data) for byte, sign in signs.items())

    def _other_cells(self) -> Iterator[str]:
        for row in islice(self.cutter.cut(self.body.data), FIRST_ROWS):
            yield from row.cells

    def _present(self) -> Iterator[str]:
        missing = self.settings.missing
        return (text for text in self._texts() if not is_missing(text, missing))

    def _distinct(self) -> Iterator[str]:
        seen = set()
        for text in self._texts():
            if text not in seen:
                seen.add(text)
                yield text

    def _texts(self) -> Iterator[str]:
        rows, end = self.cutter.cut(self.body.data), 0
        for row in islice(rows, _FEW_ROWS):
            end = row.end
            yield self._text(row)
        rest, column = self.body.data[end:], self.selector.column
        if column is None or self.selector.span or b'"' in rest:
            yield from map(self._text, rows)
        else:
            yield from chain.from_iterable(_unquoted_cells(rest, self.cutter, column))

    def _text(self, row: Row) -> str:
        column, span = self.selector.column, self.selector.span
        if column is not None and column >= len(row.cells):
            return ""
        text = row.text if column is None else row.cells[column]
        return text[slice(*span)].strip(" \t") if span else text

    @contextmanager
    def _naming_the_line(self) -> Iterator[None]:
        try:
            yield
        except Unsettled as doubt:
            rows = self.cutter.cut(self.body.data)
            start = next((row.start for row in rows if self._text(row) == doubt.cell), 0)
            place = f"{self.body.source.name}, line {self.body.line_at(start)}"
            raise KeyfoldError(f"{place}: {doubt}") from None


def _unquoted_cells(data: bytes, cutter: Cutter, column: int) -> Iterator[list[str]]:
    """Cut out one column, in growing batches, at a tenth of the cost of making rows."""
    separator = None if cutter.is_aligned else cutter.separator.encode()
    start, size = 0, 1 << 11
    while start < len(data):
        stop = data.find(b"\n", start + size) + 1 or len(data)
        rows = (line.split(separator, column + 1) for line in data[start:stop].splitlines())
        cells = dict.fromkeys(row[column] for row in rows if len(row) > column)
        yield [decode(cell).strip(" \t") for cell in cells]
        start, size = stop, 2 * size
