"""What has been kept for each key of a compiled stage, by kernels and by Python."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from itertools import count
from typing import Any

from keyfold.expr.fold import Merge, Top
from keyfold.plan.compiled.tallies import FIRST, Kept
from keyfold.plan.lazy_rows import Column, take


class Table:
    """A column of keys, and one for each thing that is kept. The first of those is `FIRST`."""

    def __init__(self, kept: Sequence[Kept]) -> None:
        self.keys: list[Any] = []
        self.columns: dict[Kept, list[Any]] = {one: [] for one in kept}
        self._places: dict[Any, int] = {}

    def add(self, keys: Column, columns: Sequence[Column], *, are_distinct: bool = False) -> None:
        """Merge rows in. Their keys may repeat."""
        if len(keys) > 2 * len(self.keys) and (are_distinct or len(set(keys)) == len(keys)):
            # Often these are all the keys, or all but those of a few declined lines.
            fewer = self.keys, list(self.columns.values())
            self.keys, self._places = list(keys), {}
            self.columns = dict(zip(self.columns, map(list, columns), strict=True))
            keys, columns = fewer
        if not keys:
            return
        self._places = self._places or dict(zip(self.keys, count()))
        places: list[Any] = list(map(self._places.get, keys))
        if None in places:
            rows = self._add_new(keys, columns, places)
            keys, places, *columns = (_take(column, rows) for column in (keys, places, *columns))
        firsts = self.columns[FIRST]
        for place, first, key in zip(places, columns[0], keys, strict=True):
            if first < firsts[place]:  # Of equal keys such as 1 and 1.0, the first is kept.
                firsts[place], self.keys[place] = first, key
        for (kept, states), values in list(zip(self.columns.items(), columns, strict=True))[1:]:
            _merge(kept, states, zip(places, values, strict=True))

    def in_order(self, results: Column) -> tuple[Column, Column]:
        """Give the keys, and a column that goes with them, as the keys first appeared."""
        firsts = self.columns[FIRST]
        if firsts == sorted(firsts):  # As a kernel gives them.
            return self.keys, results
        order = sorted(range(len(firsts)), key=firsts.__getitem__)
        return take(self.keys, order), take(results, order)

    def _add_new(self, keys: Column, columns: Sequence[Column], places: list[Any]) -> list[int]:
        """Append a row for each new key, find the places of the other rows, and list those."""
        unseen = [row for row, place in enumerate(places) if place is None]
        new = dict(zip(_take(keys, unseen), unseen, strict=True))
        added = unseen if len(new) == len(unseen) else list(new.values())
        self._places.update(zip(new, count(len(self.keys))))
        self.keys += _take(keys, added)
        for states, values in zip(self.columns.values(), columns, strict=True):
            states += _take(values, added)
        if added is not unseen:
            for row in set(unseen).difference(added):
                places[row] = self._places[keys[row]]
        return [row for row, place in enumerate(places) if place is not None]


def _take(column: Column, rows: list[int]) -> Any:
    return column if len(rows) == len(column) else take(column, rows)


def _merge(kept: Kept, states: list[Any], updates: zip[tuple[Any, Any]]) -> None:
    if isinstance(kept, Top):
        for place, best in updates:
            states[place] = heapq.nlargest(kept.n, states[place] + best)
    elif kept.merge is Merge.SUM:
        for place, value in updates:
            states[place] += value
    elif kept.merge is Merge.MIN:
        for place, value in updates:
            if value < states[place]:
                states[place] = value
    else:
        for place, value in updates:
            if value > states[place]:
                states[place] = value
