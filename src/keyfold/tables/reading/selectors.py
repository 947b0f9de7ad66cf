"""Read the COLUMN and KEY arguments against a file's header."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from keyfold.errors import UsageError
from keyfold.expr.cells import canonical
from keyfold.expr.dates import CYCLES
from keyfold.tables.reading.rows import Row

DATE_PARTS = ("year", "month", "day", "hour", *CYCLES)


class Selector(NamedTuple):
    written: str
    column: int | None = None  # From zero. None stands for the whole line.
    span: tuple[int, int] | None = None
    part: str | None = None  # Of a date; or "file", which reads nothing from the row.

    @property
    def is_file(self) -> bool:
        return self.part == "file"

    def text_in(self, row: Row) -> str:
        text = row.text if self.column is None else row.cell(self.column)
        return text[slice(*self.span)].strip(" \t") if self.span else text


WHOLE_LINE = Selector("line")


def reads_cells(written: str) -> bool:
    return not all(piece.strip().startswith(":") for piece in written.split(","))


def spans_in(arguments: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """List the ranges of characters that some arguments take from the whole line."""
    selectors = (one for written in arguments for one in Columns(None, 0, "").select(written))
    return tuple(selector.span for selector in selectors if selector.span)


class Columns:
    """The columns of one file."""

    def __init__(
        self, header: Sequence[str] | None, width: int | None, file: str, how: str = ""
    ) -> None:
        """A file with no width has no rows, and so any column will do. `how` it was cut."""
        self._header = header or ()
        self._places: dict[tuple[str, bool], list[int]] = {}
        for place, name in enumerate(self._header):
            for ignore_case in (False, True):
                self._places.setdefault(_as_compared(name, ignore_case), []).append(place)
        self._width = width or 0
        self._takes_any = width is None
        self._file = file
        self._how = how

    def select(self, written: str) -> list[Selector]:
        """Read an argument, which may be a list."""
        base, _, suffix = written.rpartition(":")
        is_one = self._named(written) or (self._named(base) and "," not in suffix)
        return [self.select_one(piece) for piece in ([written] if is_one else written.split(","))]

    def select_one(self, written: str) -> Selector:
        written = written.strip()
        if places := self._named(written):
            if len(places) > 1:
                numbers = " and ".join(str(place + 1) for place in places)
                raise UsageError(
                    f"{self._file}: columns {numbers} are named {written!r}; use a number"
                )
            return Selector(written, places[0])
        if written == ":file":
            return Selector(written, part="file")
        base, colon, suffix = written.rpartition(":")
        if colon:
            inner = self.select_one(base) if base else WHOLE_LINE
            return _with_suffix(inner, suffix)._replace(written=written)
        if self._takes_any:
            return Selector(written, 0)
        if not written.isdecimal() or not 1 <= int(written) <= self._width:
            raise UsageError(f"{self._file} has no column {written!r}{self._advice(written)}")
        return Selector(written, int(written) - 1)

    def are_named_by(self, arguments: Sequence[str]) -> bool:
        """Say whether the arguments need a header, and this one has all that they name."""
        by_number = Columns(None, self._width, self._file)
        return not by_number._has_all(arguments) and self._has_all(arguments)

    def name(self, selector: Selector) -> str | None:
        """Give the header's name for a selector's column, if there is one."""
        place = selector.column
        if place is None or place >= len(self._header):
            return None
        return self._header[place] or None

    def listing(self) -> str:
        if not self._header:
            return f"1 to {self._width}" if self._width > 1 else "only 1"
        return ", ".join(f"{place} {name}" for place, name in enumerate(self._header, 1))

    def _has_all(self, arguments: Sequence[str]) -> bool:
        try:
            return all(map(self.select, arguments))
        except UsageError:
            return False

    def _named(self, name: str) -> list[int]:
        """Find the columns of a name. Case counts only where it tells two apart."""
        exact, loose = (self._places.get(_as_compared(name, loosely)) for loosely in (False, True))
        return (exact or loose or []) if name.strip() else []

    def _advice(self, written: str) -> str:
        from difflib import get_close_matches

        names = {name.casefold(): name for name in self._header}
        close = get_close_matches(written.casefold(), names, 1)
        guess = f" (did you mean {names[close[0]]!r}?)" if close else ""
        unnamed = "" if self._header or written.isdecimal() else " (it has no header)"
        return f"{guess}{unnamed}; its columns are {self.listing()}{self._how}"


def _as_compared(name: str, ignore_case: bool) -> tuple[str, bool]:
    return canonical(" ".join(name.split()), ignore_case), ignore_case


def _with_suffix(selector: Selector, suffix: str) -> Selector:
    if suffix.lower() in DATE_PARTS and not selector.part:
        return selector._replace(part=suffix.lower())
    found = re.fullmatch(r"([1-9][0-9]{0,7})(?:-([0-9]{1,8}))?", suffix)
    if found and not (selector.span or selector.part):
        first, last = int(found[1]), int(found[2] or found[1])
        if first <= last:
            return selector._replace(span=(first - 1, last))
    raise UsageError(
        f":{suffix} is neither a range of characters from 1, such as :3-5,"
        f" nor one of {' '.join(':' + part for part in DATE_PARTS)}"
    )
