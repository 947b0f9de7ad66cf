"""Find a table's header, what stands above it, and where its data starts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from keyfold.expr.cells import replace_undecoded
from keyfold.tables.rows import Kind, Row, is_comment, kind_of, usual_width

_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|.*[°%/$€£²³].*|deg.*|[mck]?[mgsl]|[cfkhvw]|[hk]?pa|kwh?|mb|mph|kts?|ppm|in"
    r"|min|sec|hours|days|years|units?|mj|usd|eur|celsius|fahrenheit|percent"
)


def names_in(header: Row) -> list[str]:
    first, *rest = (replace_undecoded(cell) for cell in header.cells or [""])
    return [first.lstrip("#").lstrip() or first, *rest]


@dataclass(frozen=True)
class Layout:
    width: int
    titles: Sequence[Row]
    header: Row | None
    units: Row | None
    data: Sequence[Row]
    has_values: bool  # Some column holds numbers or dates.

    @property
    def names(self) -> list[str] | None:
        return names_in(self.header) if self.header else None

    @property
    def last_passed(self) -> Row | None:
        return self.units or self.header or (self.titles[-1] if self.titles else None)


class LayoutFinder:
    def __init__(self, rows: Sequence[Row], missing: frozenset[str], *, is_aligned: bool) -> None:
        self._rows = rows
        self._missing = missing
        self._is_aligned = is_aligned  # Blanks separate the cells, so a title looks like a row.
        self._width = usual_width([row for row in rows if not is_comment(row)])
        self._valued = self._valued_columns()

    def find(self, header: bool | None, is_named: Callable[[Row], bool], *, titles: bool) -> Layout:
        """`header` is the user's word on it. Without `titles`, the table starts at the first row."""
        rows = self._rows
        start = self._skip_titles() if titles else 0
        place = None
        if header is not False:
            named = (n for n, row in enumerate(rows if titles else rows[:1]) if is_named(row))
            place = next(named, None)
            if place is None:
                place = self._guess_header(start) if titles else self._guess_first()
            if place is None and header and start < len(rows):
                place = start
        if place is None:
            return Layout(self._width, rows[:start], None, None, rows[start:], bool(self._valued))

        names, below = rows[place], rows[place + 1 :]
        units = below[0] if below and self._is_units(below[0]) else None
        width = len(names.cells) if len(names.cells) > 1 or not below else self._width
        return Layout(width, rows[:place], names, units, below[bool(units) :], bool(self._valued))

    def _valued_columns(self) -> list[int]:
        """Find the columns that hold mostly numbers or dates, under a first row that may not."""
        full = [row for row in self._rows if len(row.cells) >= self._width]
        body = full[len(full) // 2 :][:20]
        columns = []
        for column in range(self._width):
            kinds = Counter(kind_of(row.cells[column], self._missing) for row in body)
            if kinds[Kind.VALUE] >= max(kinds[Kind.WORD], 1):
                columns.append(column)
        return columns

    def _kinds(self, row: Row) -> list[Kind]:
        cells = (row.cells[column] for column in self._valued if column < len(row.cells))
        return [kind_of(cell, self._missing) for cell in cells]

    def _is_data(self, row: Row) -> bool:
        kinds = self._kinds(row)
        return Kind.VALUE in kinds and Kind.WORD not in kinds and not is_comment(row)

    def _is_lone_title(self, row: Row) -> bool:
        """A spreadsheet pads a title with separators, to the width of the table."""
        return self._width > 1 and not any(row.cells[1:])

    def _skip_titles(self) -> int:
        """Give the place of the first row that could belong to the table."""
        is_ragged = (
            sum(len(row.cells) == self._width for row in self._rows[-20:])
            < min(len(self._rows), 20) * 0.8
            and len(self._rows) >= 20
        )
        for place, row in enumerate(self._rows):
            count = len(row.cells)
            is_prose = self._is_aligned and count > self._width and Kind.WORD in self._kinds(row)
            fits = count >= self._width and not is_prose
            if not is_comment(row) and (fits or is_ragged or not count or self._is_data(row)):
                return place
        return len(self._rows)

    def _guess_first(self) -> int | None:
        return 0 if self._rows and Kind.WORD in self._kinds(self._rows[0]) else None

    def _guess_header(self, start: int) -> int | None:
        rows, found = self._rows, None
        for place, row in enumerate(rows[start:], start):
            is_full = len(row.cells) >= self._width
            is_prose = self._is_aligned and len(row.cells) != self._width
            if self._is_data(row) and is_full:
                break
            if Kind.WORD in self._kinds(row) and is_full and not is_prose and not is_comment(row):
                # A later line takes over only from what is evidently no header.
                if found is None or row.follows_gap or self._is_worse(rows[found], row):
                    found = place
        if found is None and start and not self._is_aligned:
            # A header may be narrower than its rows, or be written as a comment.
            above = rows[start - 1]
            kinds = {kind_of(cell, self._missing) for cell in above.cells}
            is_close = len(above.cells) == self._width or not is_comment(above)
            if len(above.cells) > 1 and kinds == {Kind.WORD} and self._valued and is_close:
                return None if rows[min(start, len(rows) - 1)].follows_gap else start - 1
        return found

    def _is_worse(self, earlier: Row, later: Row) -> bool:
        """Say whether a row is a title, by the gaps in it that the header below has not."""
        filled, more = (sum(map(bool, row.cells)) for row in (earlier, later))
        is_label = earlier.cells[0].endswith(":") or earlier.cells[0].startswith("#")
        return (filled < more and (filled < self._width - 1 or self._is_lone_title(earlier))) or (
            is_label and not self._is_units(later)
        )

    def _is_units(self, row: Row) -> bool:
        words = {
            column: cell
            for column, cell in enumerate(row.cells)
            if kind_of(cell, self._missing) is not Kind.MISSING
        }
        if not self._valued or any(
            kind_of(cell, self._missing) is Kind.VALUE for cell in words.values()
        ):
            return False
        over_text = [cell for column, cell in words.items() if column not in self._valued]
        over_values = [cell for column, cell in words.items() if column in self._valued]
        is_sparse = len(words) < self._width and not over_text
        return bool(over_values) and (is_sparse or all(map(_UNIT.fullmatch, words.values())))
