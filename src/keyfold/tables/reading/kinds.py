"""What kind of thing a cell holds, by its look alone."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from functools import lru_cache

from keyfold.expr.numbers import Written, is_missing, take_apart
from keyfold.tables.reading.date_spelling import date_patterns

# A text's outline has a 1 for each digit. A column has few outlines, so their kinds are cached.
OUTLINE = bytes.maketrans(b"0123456789", b"1" * 10)


class Kind(IntEnum):
    MISSING = auto()
    NUMBER = auto()
    DATE = auto()
    TIME = auto()
    WORD = auto()


VALUES = (Kind.NUMBER, Kind.DATE, Kind.TIME)


def kind_of(cell: str, missing: frozenset[str] = frozenset()) -> Kind:
    """A number that stands for no value, such as -999, still looks like a number."""
    return kind_of_outline(missing, outline_of(cell))


@lru_cache(maxsize=1 << 12)
def kind_of_outline(missing: frozenset[str], outline: str) -> Kind:
    if is_missing(outline):
        return Kind.MISSING
    if "1" in outline:
        if any_number(outline):
            return Kind.NUMBER
        if re.fullmatch(r"11?(:11){1,2}([.,]1+)?( ?[AaPp][Mm])?", outline):
            return Kind.TIME
        if re.match(r"11?([-/.])(11?|[A-Za-z]{3})\1(11)($|[ T,])", outline) or any(
            date_patterns(outline)
        ):
            return Kind.DATE
    return Kind.MISSING if outline in map(outline_of, missing) else Kind.WORD


def valued_kind(column: Sequence[str], kind: Callable[[str], Kind]) -> Kind | None:
    """Name a column's values, if its later half has at least as many of them as of words."""
    body = column[len(column) // 2 :]
    if not re.search("[0-9]", "".join(body)):
        return None
    kinds = [*map(kind, body)]
    is_valued = sum(map(kinds.count, VALUES)) >= max(kinds.count(Kind.WORD), 1)
    return max(VALUES, key=kinds.count) if is_valued else None


def any_number(text: str) -> Written | None:
    """Read a number with whichever decimal mark fits."""
    return take_apart(text, ".") or take_apart(text, ",")


def outline_of(text: str) -> str:
    return text.translate(OUTLINE)  # The table maps code points as it does bytes.
