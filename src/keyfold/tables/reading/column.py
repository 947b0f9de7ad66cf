"""One column's values in the head of a file, and the questions that they settle."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from keyfold.errors import KeyfoldError
from keyfold.expr.cells import quoted
from keyfold.expr.framing import decode
from keyfold.expr.numbers import NumberSpelling, is_missing
from keyfold.tables.options import Settings
from keyfold.tables.reading.date_spelling import date_patterns, settle_dates
from keyfold.tables.reading.evidence import Doubt
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.kinds import Kind, any_number, kind_of
from keyfold.tables.reading.number_spelling import settle_numbers
from keyfold.tables.reading.rows import FIRST_ROWS, Cutter
from keyfold.tables.reading.selectors import Selector

_FEW_ROWS = 20  # Most questions are settled by then.
_LARGEST_BATCH = 1 << 15  # Bytes.


class Contents(NamedTuple):
    kind: Kind  # Of most values. It is MISSING if there are none.
    is_uniform: bool  # All are of that kind, and numbers have one unit: 17 and 17B are codes.
    unit: str = ""

    @staticmethod
    def joined(parts: set[Contents]) -> Contents:
        """Describe a column that is spread over several files."""
        held = {part for part in parts if part.kind is not Kind.MISSING} or parts
        return min(held) if len(held) == 1 else Contents(min(held).kind, is_uniform=False)


class Column(NamedTuple):
    body: Head  # From the first row of data.
    cutter: Cutter
    selector: Selector
    settings: Settings
    name: str | None = None  # Given if the header recurs among the rows.

    def first_value(self) -> str | None:
        return next(self._present(), None)

    def contents(self) -> Contents:
        values = list(islice(self._present(), FIRST_ROWS))
        kinds = Counter(map(kind_of, values))
        kind = max(kinds, key=lambda k: (kinds[k], k is not Kind.WORD), default=Kind.MISSING)
        if kind is Kind.TIME:  # Only those of a 24-hour clock, with all digits, sort as text.
            return Contents(kind, all(re.fullmatch("[0-9]{2}:[0-9:.,]+", text) for text in values))
        numbers = map(any_number, values) if kind is Kind.NUMBER else ()
        units = {number.unit for number in numbers if number}
        return Contents(kind, len(kinds) <= 1 and len(units) <= 1, min(units, default=""))

    def is_padded(self) -> bool:
        """Say whether zeros tell codes apart, as in 007."""
        return any(re.match("0[0-9]", text) for text in islice(self._present(), FIRST_ROWS))

    def starts_with_date(self) -> bool:
        return any(date_patterns(self.first_value() or ""))

    def number_spelling(self, *, is_wary: bool = False) -> tuple[NumberSpelling, Doubt | None]:
        return settle_numbers(
            self._distinct(),
            self.settings.decimal,
            self.settings.missing,
            is_continental=is_wary or self.cutter.separator == ";",
            has_marks=lambda: is_wary or self._may_have_marks(),
            other_cells=self._other_cells(),
            is_whole=self.body.is_whole,
        )

    def wary_number_spelling(self) -> tuple[NumberSpelling, Doubt | None]:
        """Take no point for granted, since another file has decimal commas."""
        return self.number_spelling(is_wary=True)

    def date_patterns(self) -> tuple[tuple[str, ...], Doubt | None]:
        return settle_dates(self._distinct(), self.settings.missing)

    def refusal(self, doubt: Doubt) -> KeyfoldError:
        rows = self.cutter.cut(self.body.data)
        start = next((row.start for row in rows if self.selector.text_in(row) == doubt.cell), 0)
        place = f"{self.body.source.name}, line {self.body.line_at(start)}"
        return KeyfoldError(f"{place}: {quoted(doubt.cell)} {doubt.reason}")

    def _may_have_marks(self) -> bool:
        """Rule out decimal commas and thousands marks by a search, which beats cutting."""
        data, separator = self.body.data, self.cutter.separator
        signs = {b".": rb"\.[0-9]" if separator == ";" else rb"\.[0-9]{3}\.[0-9]"}
        if separator == "," and self.selector.column is not None:
            signs[b'"'] = rb'"[^",\n]{1,24}+,(?<=[0-9],)[0-9]'
        else:
            signs[b","] = rb",[0-9]"
        if not any(byte in data and re.search(sign, data) for byte, sign in signs.items()):
            return False
        column, kept = self.selector.column, f".,\r\n{separator}".encode()
        if column is None or len(separator.encode()) > 1 or self.cutter.is_aligned or b'"' in data:
            return True
        # They may all be another column's. Lines with nothing else left in them are few.
        bare = set(data.translate(None, bytes(set(range(256)) - set(kept))).splitlines())
        return any(row.cell(column) for row in self.cutter.cut(b"\n".join(bare)))

    def _other_cells(self) -> Iterator[str]:
        for row in islice(self.cutter.cut(self.body.data), FIRST_ROWS):
            yield from row.cells

    def _present(self) -> Iterator[str]:
        missing = self.settings.missing
        return (text for text in self._distinct() if not is_missing(text, missing))

    def _distinct(self) -> Iterator[str]:
        """Every question goes by these, since batches may or may not repeat a text."""
        seen = {self.name}
        for text in chain.from_iterable(self._batches()):
            if text not in seen:
                seen.add(text)
                yield text

    def _batches(self) -> Iterator[Sequence[str]]:
        """Yield the texts a row at a time, and then ever more at once."""
        data, cutter, selector = self.body.data, self.cutter, self.selector
        if self.settings.skip_bad:  # The first value settles much, so it must not be the odd one.
            yield _usual_first([*map(selector.text_in, islice(cutter.cut(data), _FEW_ROWS))])
        rows, start, size = cutter.cut(data), 0, 1 << 11
        for row in islice(rows, _FEW_ROWS):
            start = row.end
            yield [selector.text_in(row)]
        if selector.column is None or selector.span or b'"' in data:  # A row may span lines.
            yield from ([selector.text_in(row)] for row in rows)
            return
        while start < len(data):
            stop = data.find(b"\n", start + size) + 1 or len(data)
            columns = cutter.columns(decode(data[start:stop])) or []
            if selector.column < len(columns):
                yield columns[selector.column]
            else:
                yield [*map(selector.text_in, cutter.cut(data[start:stop]))]
            start, size = stop, min(2 * size, _LARGEST_BATCH)


def _usual_first(texts: list[str]) -> list[str]:
    """Sort texts by how many are written in the same way."""
    looks = {
        text: (
            re.sub("[-+0-9]", "", text),
            *(date_patterns(text) if kind_of(text) is Kind.DATE else ()),
        )
        for text in texts
    }
    counts = Counter(looks[text] for text in texts)
    return sorted(texts, key=lambda text: -counts[looks[text]])
