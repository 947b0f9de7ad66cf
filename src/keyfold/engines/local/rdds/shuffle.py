"""The two sides of a shuffle: combine and scatter, then gather and combine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from keyfold.engines.local.rdds.memory import until_full
from keyfold.engines.local.rdds.spill import Spiller, scatter
from keyfold.engines.local.rdds.store import UNPICKLED_GROWTH, LargeGroup, Spool, Stored
from keyfold.engines.local.rdds.workspace import Workspace
from keyfold.plan.captured import Captured
from keyfold.plan.combiners import Cogroup, Combiner, Distinct, GroupByKey
from keyfold.plan.partitioners import Partitioner
from keyfold.plan.steps import Rows, identity

Buckets = list[list[Stored]]  # What one task has for each partition of the shuffle.
_Part = list[Any] | Stored  # Some of a key's values.

_LOADED = frozenset([list, tuple])
_SCATTER_BYTES = 16 << 20
_LARGE_SHARE = 256  # Values that are more than one part in so many of a table travel apart.


def write_shuffle(
    partitioner: Captured[Partitioner],
    combiner: Captured[Combiner | None],
    rows: Rows,
    space: Workspace,
) -> Buckets:
    pairs: Rows
    match combiner.copy():
        case None:
            pairs = ((key, value) for key, value in rows)
        case GroupByKey() | Cogroup():
            pairs = chain.from_iterable(_gather_parts(iter(rows), space))
        case Distinct():
            pairs = space.spiller.fold(((row, None) for row in rows), identity, _keep_first)
        case folding:
            pairs = space.spiller.fold(rows, folding.create, folding.merge_value)
    return scatter_pairs(pairs, partitioner.copy(), space)


def scatter_pairs(pairs: Rows, partitioner: Partitioner, space: Workspace) -> Buckets:
    buckets: Buckets = [[] for _ in range(partitioner.partitions)]
    spool = space.new_spool()
    spiller = Spiller(space.spiller.folder, min(space.spiller.limit // 2, _SCATTER_BYTES))
    for load in spiller.loads(pairs):
        scatter(load, space.locate(partitioner, [pair[0] for pair in load]), buckets, spool)
    return buckets


def read_shuffle(
    sides: Sequence[Sequence[Stored]], combiner: Captured[Combiner | None], space: Workspace
) -> Iterator[Any]:
    """Read one partition, given what the tasks of each parent wrote for it."""
    pairs, spiller = _read(sides[0]), space.spiller
    match combiner.copy():
        case None:
            return pairs
        case GroupByKey():
            groups = spiller.fold(pairs, identity, _extend)
            return ((key, _load(group, spiller.limit)) for key, group in groups)
        case Cogroup():
            return _cogroup(sides, spiller)
        case Distinct():
            return (key for key, _ in spiller.fold(pairs, identity, _keep_first))
        case folding:
            return iter(spiller.fold(pairs, identity, folding.merge_combiners))


class _Parts(list[_Part]):
    """One key's values while they are gathered, once some of them are stored apart."""


def _read(runs: Sequence[Stored]) -> Iterator[Any]:
    return chain.from_iterable(batch for run in runs for batch in run.batches())


def _gather_parts(pairs: Iterator[Any], space: Workspace) -> Iterator[Rows]:
    """Group one memory load after another, so that each key is sent once for many values."""
    spool = space.new_spool()
    while True:
        table: defaultdict[Any, Any] = defaultdict(list)
        for key, value in until_full(pairs, table, space.spiller.limit):
            table[key].append(value)
        if not table:
            return
        _store_large_parts(table, spool)
        yield table.items()
        table.clear()


def _store_large_parts(table: dict[Any, Any], spool: Spool) -> None:
    """Let the reduce side handle a frequent key's values without loading them."""
    large = sum(map(len, table.values())) // _LARGE_SHARE
    for key in [key for key, values in table.items() if len(values) > large]:
        table[key] = spool.store(table[key])


def _cogroup(sides: Sequence[Sequence[Stored]], spiller: Spiller) -> Iterator[Any]:
    width = len(sides)

    def start(tagged: tuple[int, _Part]) -> list[Any]:
        groups: list[Any] = [()] * width
        groups[tagged[0]] = tagged[1]
        return groups

    def add(groups: list[Any], tagged: tuple[int, _Part]) -> list[Any]:
        side, part = tagged
        groups[side] = _extend(groups[side], part) if groups[side] else part
        return groups

    tagged = ((key, (side, part)) for side, runs in enumerate(sides) for key, part in _read(runs))
    for key, groups in spiller.fold(tagged, start, add):
        if not _LOADED.issuperset(map(type, groups)):
            groups = [_load(group, spiller.limit // width) for group in groups]
        yield key, tuple(groups)


def _extend(group: Any, part: _Part) -> _Part | _Parts:
    if type(group) is list and type(part) is list:
        group += part
        return group
    parts = group if type(group) is _Parts else _Parts([group])
    parts.append(part)
    return parts


def _load(group: Any, limit: int) -> Any:
    """Give a key's values as a list, unless the stored ones would not fit."""
    if type(group) in _LOADED:
        return group
    parts = group if type(group) is _Parts else [group]
    stored = sum(part.size for part in parts if type(part) is Stored)
    values = LargeGroup(parts)
    return values if stored * UNPICKLED_GROWTH > limit else list(values)


def _keep_first(first: Any, _: Any) -> Any:
    return first
