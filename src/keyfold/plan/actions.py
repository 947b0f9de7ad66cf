"""What an action takes from each partition. The caller merges those partial results."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from keyfold.files.hadoop import decode
from keyfold.files.parts import write_part
from keyfold.plan.statistics import StatCounter
from keyfold.plan.steps import Function, Rows

_LINES_PER_WRITE = 256


class Action(Protocol):
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        """Give the action its Python meaning on one partition."""


@dataclass(frozen=True)
class Collect:
    limit: int | None = None

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        return rows if self.limit is None else islice(rows, self.limit)


@dataclass(frozen=True)
class Count:
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        yield sum(1 for _ in rows)


@dataclass(frozen=True)
class Sum:
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        yield sum(rows)


@dataclass(frozen=True)
class Stats:
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        yield StatCounter(rows)


@dataclass(frozen=True)
class CountByValue:
    """Gives pairs of row and count."""

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        return Counter(rows).items()


@dataclass(frozen=True)
class Reduce:
    """Gives nothing for an empty partition."""

    function: Function

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        for first in rows:
            return Aggregate(first, self.function, self.function).apply(index, rows)
        return ()


@dataclass(frozen=True)
class Aggregate:
    """Also `fold`, whose two functions are the same."""

    zero: Any
    merge_value: Function
    merge_combiners: Function

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        state, merge = self.zero, self.merge_value
        for row in rows:
            state = merge(state, row)
        yield state


@dataclass(frozen=True)
class Top:
    """Gives the best rows, best first, and equal ones in input order."""

    count: int
    key: Function | None
    largest: bool

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        return (heapq.nlargest if self.largest else heapq.nsmallest)(self.count, rows, self.key)


@dataclass(frozen=True)
class SaveChunks:
    """Writes a part file of rows that are already bytes, each of them whole lines."""

    folder: str
    compression: str | None

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        write_part(self.folder, index, self.chunks(rows), self.compression)
        return ()

    def chunks(self, rows: Iterator[Any]) -> Iterator[bytes]:
        return rows


class SaveAsText(SaveChunks):
    def chunks(self, rows: Iterator[Any]) -> Iterator[bytes]:
        while lines := [
            row if isinstance(row, str) else decode(row) if isinstance(row, bytes) else str(row)
            for row in islice(rows, _LINES_PER_WRITE)
        ]:
            yield "\n".join([*lines, ""]).encode()
