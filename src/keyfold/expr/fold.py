"""A fold: which records count, their keys, and what is kept for each key."""

from __future__ import annotations

import decimal
import heapq
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from keyfold.expr.evaluate import evaluator
from keyfold.expr.flow import Flow
from keyfold.expr.framing import Framing, decode
from keyfold.expr.nodes import POSITION, BadRecord, Expr
from keyfold.expr.numbers import EXACT


class Merge(Enum):
    """How two values of a slot become one. The values are SQL's names for the same."""

    SUM = "sum"
    MIN = "min"
    MAX = "max"


@dataclass(frozen=True)
class Slot:
    """One number for each key. Missing values leave it as it is; a sum starts at zero."""

    merge: Merge
    value: Expr

    def __str__(self) -> str:
        return f"{self.merge.value}({self.value})"


@dataclass(frozen=True)
class Top:
    """The `n` largest values of each key. Of equal values, the earliest are kept."""

    value: Expr
    n: int
    label: Expr | None = None  # Text that is kept with each value, along with its position.

    @property
    def columns(self) -> tuple[Expr, ...]:
        return (self.value, POSITION, self.label) if self.label else (self.value,)

    def __str__(self) -> str:
        return f"top {self.n} of {self.value}" + (f" with {self.label}" if self.label else "")


@dataclass(frozen=True)
class Grouping:
    """Gives a row for each key or, if it has a top, a row for each value kept."""

    keys: tuple[Expr, ...]
    slots: tuple[Slot, ...] = ()
    top: Top | None = None
    # A kernel gives its rows in the order of the first slot. Python objects that are made in
    # their final order are several times faster to go through.
    is_sorted: bool = False

    @property
    def columns(self) -> tuple[Expr, ...]:
        kept = self.top.columns if self.top else (slot.value for slot in self.slots)
        return (*self.keys, *kept)


@dataclass(frozen=True)
class Fold:
    framing: Framing
    filters: tuple[Expr, ...]  # Tried in order. Nothing else is computed for a record they drop.
    groupings: tuple[Grouping, ...]
    flow: Flow | None = None  # With one, the groupings take the entries that it emits.
    checks: tuple[Expr, ...] = ()  # Computed for each entry, only because they may fail.

    def describe(self) -> Iterator[str]:
        yield f"cut into {self.framing}"
        for condition in self.filters:
            yield f"keep if {condition}"
        for grouping in self.groupings:
            yield f"by {', '.join(map(str, grouping.keys))}" if grouping.keys else "over all"
            for kept in [grouping.top] if grouping.top else grouping.slots:
                yield f"  {kept}"


_MERGES: dict[Merge, Callable[[Any, Any], Any]] = {
    Merge.SUM: operator.add,
    Merge.MIN: min,
    Merge.MAX: max,
}


class Bad(NamedTuple):
    position: int
    record: bytes
    reason: str


class PythonFolder:
    """The meaning of a fold. It takes the records that the kernel declines, and small inputs."""

    def __init__(self, fold: Fold) -> None:
        columns = tuple(column for grouping in fold.groupings for column in grouping.columns)
        self._evaluate = evaluator(fold.filters, columns)
        self._tables: list[_PythonTable] = []
        start = 0
        for grouping in fold.groupings:
            self._tables.append(_PythonTable(grouping, start))
            start += len(grouping.columns)

    @property
    def size(self) -> int:
        return sum(table.size for table in self._tables)

    def add(
        self, records: Iterable[tuple[int, bytes]], source: str, stop_at_bad: bool
    ) -> list[Bad]:
        """Fold records, given with their positions, and hand back the bad ones."""
        bad = []
        with decimal.localcontext(EXACT):
            for position, record in records:
                try:
                    values = self._evaluate(decode(record), position, source)
                except BadRecord as fault:
                    bad.append(Bad(position, record, str(fault)))
                    if stop_at_bad:
                        break
                    continue
                if values is not None:
                    for table in self._tables:
                        table.add(values)
        return bad

    def take_rows(self) -> list[list[tuple[Any, ...]]]:
        """Give each grouping's rows, and start afresh."""
        return [table.take_rows() for table in self._tables]


class _PythonTable:
    def __init__(self, grouping: Grouping, start: int) -> None:
        self.size = 0
        self._top = grouping.top
        self._keys = slice(start, start + len(grouping.keys))
        self._kept = slice(self._keys.stop, start + len(grouping.columns))
        self._merges = [_MERGES[slot.merge] for slot in grouping.slots]
        self._empty: list[Any] = [0 if slot.merge is Merge.SUM else None for slot in grouping.slots]
        self._states: dict[tuple[Any, ...], list[Any]] = {}

    def add(self, values: tuple[Any, ...]) -> None:
        key, kept = values[self._keys], values[self._kept]
        if (state := self._states.get(key)) is None:
            state = self._states[key] = self._empty.copy()
            self.size += 1
        if not self._top:
            for index, value in enumerate(kept):
                if value is not None:
                    old = state[index]
                    state[index] = value if old is None else self._merges[index](old, value)
        elif kept[0] is not None:
            item = (kept[0], -kept[1] if self._top.label else 0, kept)
            if len(state) < self._top.n:
                heapq.heappush(state, item)
                self.size += 1
            else:
                heapq.heappushpop(state, item)

    def take_rows(self) -> list[tuple[Any, ...]]:
        states, self._states, self.size = self._states, {}, 0
        if self._top:
            return [(*key, *kept) for key, heap in states.items() for *_, kept in heap]
        return [(*key, *state) for key, state in states.items()]
