"""Find a table's header, the titles above it, the units under it, and where its data starts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from keyfold.expr.cells import replace_undecoded
from keyfold.tables.reading.kinds import VALUES, Kind, kind_of, valued_kind
from keyfold.tables.reading.rows import FIRST_ROWS, Row, usual_width

_UNIT = (
    r"(?i)[(\[].*[)\]]|.*[°%/$€£²³℃].*|deg.*|[mck]?[mgsl]|[cfkhvw]|[hk]?pa|kwh?|mb|mph|kts?|ppm|in"
    r"|min|sec|hours|days|years|units?|pcs|mj|usd|eur|celsius|fahrenheit|percent|utc|.*yyyy.*"
)
_FAILED_NUMBER = r"(?i)[-+]?inf(inity)?|#[A-Z/0]+[!?]|[-+－]?[０-９][０-９.．]*"
RULE = "-=+:| \t"  # What the line under a header is drawn with.


class Layout(NamedTuple):
    width: int
    titles: Sequence[Row]
    header: Row | None
    names: list[str] | None
    units: Row | None
    data: Sequence[Row]
    valued: Mapping[int, Kind]  # The columns that hold numbers or dates.
    is_in_doubt: bool = False  # Whether its first line is a header was a close call.

    @property
    def has_values(self) -> bool:
        return bool(self.valued)

    @property
    def numbers(self) -> list[int]:
        return [column for column, kind in self.valued.items() if kind is Kind.NUMBER]

    @property
    def starts_with_years(self) -> bool:
        """Say whether the first row is one such as `city,2022,2023`, and was taken for data."""
        cells = self.data[0].cells[1:] if self.data and not self.header else []
        years = [int(cell) for cell in cells if is_year(cell)]
        return len(years) == len(cells) > 1 and years == sorted(set(years))

    @property
    def data_start(self) -> int:
        passed = [row for row in (*self.titles, self.header, self.units) if row]
        return passed[-1].end if passed else 0

    @property
    def lookalikes(self) -> list[Row]:
        """The rows that are passed over although they could be the table's."""
        rows = (row for row in (*self.titles, self.units) if row and row.text.strip(RULE))
        return [
            row
            for row in rows
            # With no header under it, a title is less evidently one.
            if len(row.cells) == self.width or not (self.header or (self.data and row.is_comment))
        ]

    @property
    def filled_width(self) -> int:
        """The number of columns, not counting empty ones at the end of every row."""
        rows = [self.names or [], *(row.cells[: self.width] for row in self.data)]
        filled = max((n for cells in rows for n, cell in enumerate(cells, 1) if cell), default=2)
        return max(filled, min(self.width, 2))


class LayoutFinder:
    """Judges a file's first rows against the later ones among them, which are surely data."""

    def __init__(self, rows: Sequence[Row], missing: frozenset[str], *, is_aligned: bool) -> None:
        self._rows = rows
        self._missing = missing
        self._is_aligned = is_aligned  # Blanks separate the cells, so a title looks like a row.
        table = [row for row in rows if not row.is_comment]
        self._body = table[len(table) // 2 :]
        self._width = usual_width(table if usual_width(self._body) == 1 else table[-20:])
        self._valued = self._valued_columns([r for r in table if len(r.cells) >= self._width])

    def find(
        self, has_header: bool | None, is_named: Callable[[list[str]], bool], *, has_titles: bool
    ) -> Layout:
        """`has_header` is the user's word, and `is_named` knows a header by its names."""
        rows = self._rows
        start = self._count_titles() if has_titles else 0
        # Of thousands of comments, only the last ones can head the table.
        top = self._top(start)[-2 * FIRST_ROWS :] if has_titles else range(min(1, len(rows)))
        place = None
        if has_header is not False:
            # A small table of details may stand above the one that the options name.
            later = range(top.stop, min(len(rows), top.stop + 10)) if has_titles else ()
            guesses = (
                self._named_header(top, is_named),
                self._named_header(filter(self._starts_block, later), is_named),
                self._evident_header(top),
            )
            fallback = start if has_header and start < len(rows) else None
            place = next((guess for guess in guesses if guess is not None), fallback)
        if place is None:
            return Layout(self._width, rows[:start], None, None, None, rows[start:], self._valued)
        names, below = self._names(place), rows[place + 1 :]
        units = below[0] if below and self._is_units(below[0]) else None
        data = below[1:] if units else below
        return Layout(len(names), rows[:place], rows[place], names, units, data, self._valued)

    # What the columns hold

    def _valued_columns(self, full_rows: Sequence[Row]) -> dict[int, Kind]:
        columns = islice(zip(*(row.cells for row in full_rows), strict=False), self._width)
        kinds = (valued_kind(column, self._kind) for column in columns)
        return {place: kind for place, kind in enumerate(kinds) if kind}

    def _kind(self, cell: str) -> Kind:
        return kind_of(cell, self._missing)

    def _over_values(self, row: Row) -> list[tuple[Kind, Kind]]:
        """Pair the kinds of a row's cells with those of the valued columns that they stand in."""
        columns = ((n, kind) for n, kind in self._valued.items() if n < len(row.cells))
        return [(self._kind(row.cells[n]), kind) for n, kind in columns]

    def _has_labels(self, row: Row) -> bool:
        """Say whether a row has a word where values belong, or a date where numbers do."""
        pairs = self._over_values(row)
        return any(own is Kind.WORD or (own, of) == (Kind.DATE, Kind.NUMBER) for own, of in pairs)

    def _is_data(self, row: Row) -> bool:
        has_values = any(own in VALUES for own, _ in self._over_values(row))
        is_remark = row.is_comment and len(row.cells) != self._width  # `#` is a fine key.
        return has_values and not is_remark and not self._has_labels(row)

    @cached_property
    def _first_data(self) -> int:
        return next((n for n, row in enumerate(self._rows) if self._is_data(row)), len(self._rows))

    # Titles

    def _count_titles(self) -> int:
        places = range(len(self._rows))
        return next((place for place in places if not self._is_title(place)), len(places))

    def _is_title(self, place: int) -> bool:
        row, count = self._rows[place], len(self._rows[place].cells)
        if self._is_data(row):
            return False
        if row.is_comment or not count:
            return row.is_comment
        is_lone = self._width > 1 and not any(row.cells[1:])  # Spreadsheets pad with separators.
        if is_lone and (self._precedes_gap(place) or self._has_labels(row)):
            return True
        if count == self._width or self._is_ragged:
            return False
        if self._is_aligned and not self._valued:  # Lines of a log are of any length.
            return self._precedes_gap(place)
        # `New York 5` is a bad row among the likes of `Oslo 3`, and is not to be lost as a title.
        ends_like_row = self._kind(row.cells[-1]) is self._valued.get(self._width - 1)
        is_prose = self._is_aligned and self._has_labels(row)
        return count < self._width or (
            is_prose and (self._precedes_gap(place) or not ends_like_row)
        )

    @property
    def _is_ragged(self) -> bool:
        usual = sum(len(row.cells) == self._width for row in self._body)
        return usual < 0.8 * len(self._body)

    def _precedes_gap(self, place: int) -> bool:
        return any(map(self._starts_block, range(place + 1, len(self._rows))[:1]))

    def _starts_block(self, place: int) -> bool:
        """An empty row sets things apart, unless there is one after every row."""
        gaps = [row.follows_gap for row in self._rows[place : place + 2]]
        return gaps[0] and gaps[1:] != [True]

    # The header

    def _top(self, start: int) -> range:
        """Give the places where a header may be: down to the first row that is no preamble."""
        for place, row in enumerate(self._rows[start:], start):
            is_like_data = self._is_data(row) or not self._valued
            if is_like_data and len(row.cells) >= self._width and not self._is_detail(row):
                # Among texts, or under numbers for names, a header looks like any row.
                return range(min(len(self._rows), place + (1 if self._valued else 5)))
        return range(len(self._rows))

    def _is_detail(self, row: Row) -> bool:
        """Say whether a row is one such as `Exported:,2024-01-05`, in a body that has none."""
        return any(own and not usual for own, usual in zip(_traits(row), self._traits, strict=True))

    @cached_property
    def _traits(self) -> list[bool]:
        rows = [_traits(row) for row in self._body if len(row.cells) >= self._width]
        return [any(row[n] for row in rows) for n in (0, 1)]

    def _named_header(
        self, top: Iterable[int], is_named: Callable[[list[str]], bool]
    ) -> int | None:
        """Take the row that has the names. A title may mention them too, but fits less well."""
        named = [place for place in top if self._fits(place) and is_named(self._names(place))]
        return min(named, key=self._misfit, default=None)

    def _misfit(self, place: int) -> tuple[bool, bool, int]:
        row = self._rows[place]
        return len(self._names(place)) != self._width, row.is_comment, -row.filled

    def _fits(self, place: int) -> bool:
        """Between blanks, a name of two words would shift all those after it."""
        count = len(self._names(place))
        below = (len(row.cells) for row in self._rows[place + 1 :])
        return not self._is_aligned or count <= self._width or count in below

    def _evident_header(self, top: range) -> int | None:
        """Take the first row with labels over the values, unless a later one shows it a title."""
        found = None
        for place in filter(self._could_be_header, top):
            if found is None or self._supersedes(place, found):
                found = place
        return found

    def _could_be_header(self, place: int) -> bool:
        row, names = self._rows[place], self._names(place)
        if self._first_data < place and not self._is_all_words(row):
            return False  # It is a bad row.
        if any(re.fullmatch(_FAILED_NUMBER, names[n]) for n in self._valued if n < len(names)):
            return False
        if len(names) == self._width:
            is_lone = self._width > 1 and not any(names[1:])
            has_labels = self._has_labels(row._replace(cells=names))
            is_apart = row.is_comment and (self._is_aligned or not self._heads_data(place))
            return has_labels and not is_lone and not is_apart
        if self._is_aligned or row.is_comment or len(names) < 2:
            return False
        if len(names) > self._width:  # The rows leave their last cells out.
            return self._has_labels(row)
        return self._is_all_words(row) and self._heads_data(place)  # They have extra cells.

    def _is_all_words(self, row: Row) -> bool:
        return all(self._kind(cell) is Kind.WORD for cell in row.cells if cell) and row.filled > 1

    def _heads_data(self, place: int) -> bool:
        below = self._rows[place + 1 : place + 2]
        return any(map(self._is_data, below)) and not self._precedes_gap(place)

    def _supersedes(self, later: int, earlier: int) -> bool:
        above, row = self._rows[earlier], self._rows[later]
        if self._is_units(row) or not self._is_all_words(row):
            return False
        # Names of groups of columns leave gaps, or repeat. A first column may have no name.
        names, more = ({cell for cell in each.cells[1:] if cell} for each in (above, row))
        return len(names) < len(more) or self._is_detail(above) or self._starts_block(later)

    def _names(self, place: int) -> list[str]:
        row = self._rows[place]
        cells = row.cells or [""]
        if self._is_aligned and len(cells) > self._width:
            text = row.text.strip().lstrip("#").strip()
            choices = (text.split(), re.split(r"\s{2,}|\t", text))
            cells = next((names for names in choices if len(names) == self._width), cells)
        elif len(cells) == self._width - 1 and self._has_row_names(place):
            cells = ["", *cells]
        first, *rest = map(replace_undecoded, cells)
        return [first.lstrip("#").lstrip() or first, *rest]

    def _has_row_names(self, place: int) -> bool:
        """R writes a quoted name before each row, and none for that column in the header."""
        rows = self._rows[place + 1 :]
        is_quoted = all(row.text.startswith('"') for row in self._rows[place:])
        is_even = all(len(row.cells) == self._width and row.cells[-1] for row in rows)
        return is_quoted and is_even and len({row.cells[0] for row in rows}) == len(rows) > 0

    # Units

    def _is_units(self, row: Row) -> bool:
        if "--" in row.text and not row.text.strip(RULE):
            return True
        kinds = [self._kind(cell) for cell in row.cells]
        if not self._valued or any(kind in VALUES for kind in kinds):
            return False
        words = {n: row.cells[n] for n, kind in enumerate(kinds) if kind is Kind.WORD}
        if not words:  # A dash stands for no unit.
            return set(row.cells) == {"", "-"} and self._width > 2
        if words.keys().isdisjoint(self._valued):
            return False
        is_sparse = len(words) < self._width > 2 and words.keys() <= self._valued.keys()
        return is_sparse or all(re.fullmatch(_UNIT, word) for word in words.values())


def is_year(cell: str) -> bool:
    return bool(re.fullmatch("(19|20)[0-9]{2}", cell))


def _traits(row: Row) -> tuple[bool, bool]:
    """Say whether a row is padded, as `Station,17,,,` is, and whether it starts with a label."""
    return len(row.cells) > 2 and not any(row.cells[2:]), row.cells[0].endswith(":")
