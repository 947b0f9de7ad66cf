"""The Python meaning of a fold."""

from __future__ import annotations

import decimal
import operator
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from keyfold.expr.evaluate import evaluator
from keyfold.expr.fold import Bad, Fold, Grouping, Merge, Top
from keyfold.expr.framing import decode
from keyfold.expr.nodes import BadRecord
from keyfold.expr.numbers import EXACT

_MERGES: dict[Merge, Callable[[Any, Any], Any]] = {
    Merge.SUM: operator.add,
    Merge.MIN: min,
    Merge.MAX: max,
}
_SPARE_CANDIDATES = 16


class PythonFolder:
    """Takes the records that the kernel declines, and small inputs."""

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
        self._top, self._bunches = grouping.top, grouping.bunches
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
        if self._bunches:
            state += kept[-1]
            self.size += 1
        elif not self._top:
            for index, value in enumerate(kept):
                if value is not None:
                    old = state[index]
                    state[index] = value if old is None else self._merges[index](old, value)
        elif kept[0] is not None:
            state.append(kept)
            self.size += 1
            if len(state) > 2 * self._top.n + _SPARE_CANDIDATES:
                self.size -= len(state)
                state[:] = _best(self._top, state)
                self.size += len(state)

    def take_rows(self) -> list[tuple[Any, ...]]:
        states, self._states, self.size = self._states, {}, 0
        if self._top:
            return [
                (*key, *kept) for key, some in states.items() for kept in _best(self._top, some)
            ]
        if self._bunches:
            return [(*key, min(v), max(v), len(v), v) for key, v in states.items() if v]
        return [(*key, *state) for key, state in states.items()]


def _best(top: Top, candidates: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    value = operator.itemgetter(0)
    if top.label:
        candidates.sort(key=operator.itemgetter(1))
    candidates.sort(key=value, reverse=True)
    if top.distinct:
        candidates = [next(equals) for _, equals in groupby(candidates, value)]
    return candidates[: top.n]
