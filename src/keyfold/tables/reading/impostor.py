"""Tell a header from a bad first row, such as `Oslo,error`, which also has a word over numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from keyfold.tables.reading.kinds import Kind, kind_of, outline_of
from keyfold.tables.reading.layout import Layout, is_year
from keyfold.tables.reading.rows import Cutter, Row

# Under `word,count`, the word "word" is just another key.
_USUAL_NAMES = {"n", "count", "freq", "frequency", "value", "amount", "total", "sum", "rank"}
_KEYS, _MENTIONS = 3, 50  # So many cells are looked for in the head, in so many places each.


class Suspect:
    """A line that is a header by its look alone: neither the options nor other files name it."""

    def __init__(
        self, layout: Layout, head: bytes, cutter: Cutter, missing: frozenset[str]
    ) -> None:
        self._layout = layout
        self._head = head
        self._cutter = cutter
        self._missing = missing
        self._keys: dict[int, str] = {}  # Its cells over texts,
        self._values: dict[int, str] = {}  # those over their own kind of value,
        self._labels: dict[int, str] = {}  # and those over another.
        for column, cell in enumerate(layout.names or ()):
            own, below = kind_of(cell, missing), layout.valued.get(column)
            if own is not Kind.MISSING:
                group = self._values if own is below else self._labels if below else self._keys
                group[column] = cell
        # A last column may be the same in every line, as the `eor` that marks a record's end is.
        last = max(self._labels, default=0)
        self._keys = {n: key for n, key in self._keys.items() if n < last or not last}
        self._has_usual_name = any(label.lower() in _USUAL_NAMES for label in self._labels.values())

    @property
    def is_row(self) -> bool:
        """A row has one bad value, or the same one in several cells, or good ones beside them."""
        has_names = self._has_usual_name or (len({*self._labels.values()}) > 1 and not self._values)
        return not has_names and (self._has_key_of_a_row() or self._has_label_of_a_row())

    @property
    def may_be_row(self) -> bool:
        labels = [*self._labels.values()]
        is_garbled = len(labels) == 1 and not any(map(str.isalpha, labels[0]))
        return not self._has_usual_name and (
            (is_garbled and kind_of(labels[0]) is Kind.WORD)
            or not all(map(is_year, self._values.values()))
            or any(self._is_written_as_below(*key) for key in self._keys.items())
        )

    def _has_key_of_a_row(self) -> bool:
        """Numbers can be names, as in `2022,2023,change`, but hardly a first and only one."""
        for column, cell in self._values.items():
            is_key = self._layout.valued[column] is not Kind.NUMBER or [*self._values] == [0]
            if is_key and self._is_written_as_below(column, cell):
                return True
        return any(self._recurs(*key) for key in islice(self._keys.items(), _KEYS))

    def _has_label_of_a_row(self) -> bool:
        """Its word stands for a value in a row with another key, too."""
        first = (self._layout.names or [""])[0].casefold()
        return any(
            row.cell(column) == label and row.cells[0].lstrip("\ufeff#").casefold() != first
            for column, label in self._labels.items()
            for row in self._layout.data
        )

    def _is_written_as_below(self, column: int, cell: str) -> bool:
        below = (outline_of(row.cell(column)) for row in self._layout.data if self._is_data(row))
        return outline_of(cell) in below

    def _recurs(self, column: int, key: str) -> bool:
        """Far down, it must come twice: a long list of words has any name once."""

        def count(rows: Iterable[Row]) -> int:
            return sum(row.cell(column) == key and self._is_data(row) for row in rows)

        return count(self._layout.data) > 0 or count(self._rows_that_mention(key)) > 1

    def _rows_that_mention(self, text: str) -> Iterator[Row]:
        mentions = re.compile(re.escape(text.encode()) + rb"(?!\w).*")
        for found in islice(mentions.finditer(self._head, self._layout.data_start), _MENTIONS):
            start = self._head.rfind(b"\n", 0, found.start()) + 1
            yield from self._cutter.cut(self._head[start : found.end()])

    def _is_data(self, row: Row) -> bool:
        """The header of a file that was joined to this one has the key too, but no values."""
        kinds = ((kind_of(row.cell(n), self._missing), n) for n in self._labels)
        return any(kind is self._layout.valued[n] for kind, n in kinds)
