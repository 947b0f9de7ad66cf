"""What an action takes from each partition. The caller merges those partial results."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, Protocol

from keyfold.files.hadoop import decode
from keyfold.files.parts import write_part
from keyfold.frozen import frozen
from keyfold.plan.statistics import StatCounter
from keyfold.plan.steps import Function, Rows

_LINES_PER_WRITE = 256


class Action(Protocol):
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        """Give the action its Python meaning on one partition."""


@frozen
class Collect:
    limit: int | None = None

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        return rows if self.limit is None else islice(rows, self.limit)


@frozen
class Count:
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        yield sum(1 for _ in rows)


@frozen
class Sum:
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        yield sum(rows)


@frozen
class Stats:
    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        yield StatCounter(rows)


@frozen
class CountByValue:
    """Gives pairs of row and count."""

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        return Counter(rows).items()


@frozen
class Reduce:
    """Gives nothing for an empty partition."""

    function: Function

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        for first in rows:
            return Aggregate(first, self.function, self.function).apply(index, rows)
        return ()


@frozen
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


@frozen
class Top:
    """Gives the best rows, best first, and equal ones in input order."""

    count: int
    key: Function | None
    largest: bool

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        return (heapq.nlargest if self.largest else heapq.nsmallest)(self.count, rows, self.key)


@frozen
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
