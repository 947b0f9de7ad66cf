"""Sorting and folding by key within a memory limit.

Both give the same rows in the same order however often they spill, so the limit shows only in
the speed.
"""

import heapq
from collections.abc import Iterator
from itertools import chain, count
from operator import itemgetter
from typing import Any

from keyfold.engines.local.rdds.memory import estimate_size, remaining, stretches, until_full
from keyfold.engines.local.rdds.store import Spool, Stored
from keyfold.frozen import frozen
from keyfold.plan.ordering import sorted_by
from keyfold.plan.steps import Function, Rows

_FAN_IN = 32  # Runs merged at once.
_BUCKET_BITS = 4
_HASH_BITS = 64
_GOLDEN_RATIO = 0x9E3779B97F4A7C15

# A key, its position in the input, whether the last item is a state or else a value, and that.
_Entry = tuple[Any, int, bool, Any]


@frozen
class Spiller:
    folder: str
    limit: int  # Bytes for each table or sort. A task may fill a few of them at once.

    def loads(self, rows: Rows) -> Iterator[list[Any]]:
        """Cut rows into lists that fit in memory. Each is emptied when the next is asked for."""
        rows = iter(rows)
        while load := self._load(rows):
            yield load
            load.clear()

    def sort(self, rows: Rows, key: Function, descending: bool) -> Iterator[Any]:
        """Sort stably."""
        rows = iter(rows)
        load = self._load(rows)
        if not (rest := remaining(rows)):
            return _sorted(load, key, descending)
        spool, runs = Spool(self.folder), []
        while load:
            runs.append(spool.store(_sorted(load, key, descending)))
            load.clear()
            load = self._load(rest)
        return _merge(runs, key, descending, spool)

    def fold(self, pairs: Rows, create: Function, merge: Function) -> Rows:
        """Fold each key's values in input order. Keys come out as they first appeared."""
        pairs, table = iter(pairs), dict[Any, Any]()
        find, absent = table.get, object()
        for key, value in until_full(pairs, table, self.limit):
            state = find(key, absent)
            table[key] = create(value) if state is absent else merge(state, value)
        if not (rest := remaining(pairs)):
            return table.items()
        values = ((key, at, False, value) for at, (key, value) in enumerate(rest, len(table)))
        entries = chain(_drain(table, count()), values)
        return map(itemgetter(0, 3), self._fold_apart(entries, create, merge, 0))

    def _load(self, rows: Iterator[Any]) -> list[Any]:
        load: list[Any] = []
        for stretch in stretches(rows, load, self.limit):
            load += stretch
        return load

    def _fold_apart(
        self, entries: Iterator[_Entry], create: Function, merge: Function, used_bits: int
    ) -> Iterator[_Entry]:
        """Spread entries over buckets on disk, fold each bucket, and restore the order."""
        scattered, folded = Spool(self.folder), Spool(self.folder)
        buckets: list[list[Stored]] = [[] for _ in range(1 << _BUCKET_BITS)]
        used_bits += _BUCKET_BITS
        shift, mask = _HASH_BITS - used_bits, len(buckets) - 1
        for load in Spiller(self.folder, self.limit // 4).loads(entries):
            # Multiplied, because the keys of one partition share the low bits of their hashes.
            places = [hash(entry[0]) * _GOLDEN_RATIO >> shift & mask for entry in load]
            scatter(load, places, buckets, scattered)
        runs = [
            folded.store(self._fold_bucket(chain.from_iterable(bucket), create, merge, used_bits))
            for bucket in buckets
        ]
        scattered.remove()
        return _merge(runs, itemgetter(1), False, folded)

    def _fold_bucket(
        self, entries: Iterator[_Entry], create: Function, merge: Function, used_bits: int
    ) -> Iterator[_Entry]:
        table: dict[Any, Any] = {}
        positions: list[int] = []
        limit = self.limit
        while True:
            for key, position, is_state, value in until_full(entries, table, limit):
                if key in table:
                    table[key] = merge(table[key], value)
                else:
                    table[key] = value if is_state else create(value)
                    positions.append(position)
            if not (rest := remaining(entries)):
                return _drain(table, positions)
            entries = rest
            # One key's state has to fit, and no more bits will part keys with equal hashes.
            if len(table) > 1 and used_bits < _HASH_BITS:
                entries = chain(_drain(table, positions), rest)
                return self._fold_apart(entries, create, merge, used_bits)
            limit = 2 * estimate_size(table)  # Or it would be measured again every few rows.


def scatter(rows: Rows, places: list[int], buckets: list[list[Stored]], spool: Spool) -> None:
    """Store each row in the bucket at its place."""
    piles: list[list[Any]] = [[] for _ in buckets]
    for row, place in zip(rows, places, strict=True):
        piles[place].append(row)
    for bucket, pile in zip(buckets, piles, strict=True):
        if pile:
            bucket.append(spool.store(pile))


def _sorted(load: list[Any], key: Function, descending: bool) -> Iterator[Any]:
    return _holding(load, iter(sorted_by(load, [key(row) for row in load], descending)))


def _holding(load: list[Any], rows: Iterator[Any]) -> Iterator[Any]:
    """Keep a load until its rows are read. They are freed faster in the order they were made."""
    yield from rows


def _drain(table: dict[Any, Any], positions: Rows) -> Iterator[_Entry]:
    for (key, state), position in zip(table.items(), positions, strict=False):
        yield key, position, True, state
    table.clear()


def _merge(runs: list[Stored], key: Function, descending: bool, spool: Spool) -> Iterator[Any]:
    while len(runs) > _FAN_IN:
        groups = (runs[start : start + _FAN_IN] for start in range(0, len(runs), _FAN_IN))
        runs = [spool.store(heapq.merge(*group, key=key, reverse=descending)) for group in groups]
    yield from heapq.merge(*runs, key=key, reverse=descending)
    spool.remove()
