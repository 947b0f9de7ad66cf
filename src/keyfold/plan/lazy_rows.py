"""Rows held as columns, and made only as they are read.

A million tuples are slow to allocate, to pickle and to search for cycles. One at a time is not.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

from keyfold.frozen import frozen

Column = Sequence[Any]


@frozen(eq=False)
class Zipped(Sequence[Any]):
    """Tuples, named tuples or lists, with a column for each of their places."""

    kind: type
    members: tuple[Column, ...]  # At least one.

    def __len__(self) -> int:
        return len(self.members[0])

    def __iter__(self) -> Iterator[Any]:
        rows = zip(*self.members, strict=True)
        if self.kind is tuple:
            return rows
        return map(list, rows) if self.kind is list else starmap(self.kind, rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Zipped(self.kind, tuple(member[index] for member in self.members))
        return next(iter(take(self, [index])))


def take(column: Column, rows: Sequence[int]) -> Column:
    if isinstance(column, Zipped):
        return Zipped(column.kind, tuple(take(member, rows) for member in column.members))
    return [column[row] for row in rows]
