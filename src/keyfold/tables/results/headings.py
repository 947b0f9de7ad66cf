"""The names of a result's columns. They are known before the scan, and so is a bad --sort."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from keyfold.errors import UsageError


class Role(Enum):
    KEY = auto()
    RANK = auto()
    MEASURE = auto()  # In the unit of a value column.
    TALLY = auto()  # A number of rows or of values.
    TEXT = auto()


class Heading(NamedTuple):
    name: str
    role: Role
    aliases: tuple[str, ...] = ()  # Other words by which --sort knows it.
    subject: str = ""  # The value column that it is about, or the date part that it is.


def made_distinct(headings: Sequence[Heading]) -> list[Heading]:
    """Make the names differ, even when case is ignored."""
    distinct: dict[str, Heading] = {}
    for heading in headings:
        name = heading.name
        while name.casefold() in distinct:
            name += "_"
        distinct[name.casefold()] = heading._replace(name=name)
    return list(distinct.values())


def find_columns(headings: Sequence[Heading], written: str) -> Iterator[int]:
    """Yield the places of the columns that a name, a number from 1 or a list stands for."""
    wanted, columns = written.strip().casefold(), list(enumerate(headings))
    places = (
        [place for place, heading in columns if heading.name.casefold() == wanted]
        or [place for place, _ in columns if str(place + 1) == wanted]
        or [place for place, heading in columns if wanted in map(str.casefold, heading.aliases)]
    )
    if places:
        yield from places
    elif "," in written:
        for piece in written.split(","):
            yield from find_columns(headings, piece)
    else:
        names = ", ".join(heading.name for heading in headings)
        raise UsageError(f"cannot sort by {written!r}; the result has {names}")
