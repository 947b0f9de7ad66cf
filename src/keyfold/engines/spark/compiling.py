"""Compiled stages on Spark: executors run the kernel on their splits, and reducers merge tables."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from keyfold.engines.local.compiled.compiler import Compiler, Goal, Host
from keyfold.engines.local.compiled.results import shuffle_results
from keyfold.engines.local.compiled.splits import (
    Abandoned,
    Folded,
    finish_tables,
    most_keys,
    tabulate,
)
from keyfold.engines.local.compiled.table import Table
from keyfold.engines.local.rdds.staged import Settings
from keyfold.engines.local.resources import Resources
from keyfold.engines.spark.calls import pack_rows
from keyfold.engines.spark.feeds import Feed, Feeds, sources_of
from keyfold.engines.spark.shipping import Shipper, Surroundings
from keyfold.engines.spark.sizing import share_out, task_size
from keyfold.expr.refusal import Refusal
from keyfold.files.blocks import Split
from keyfold.files.hadoop import needs_hadoop
from keyfold.frozen import frozen
from keyfold.plan.captured import Captured, capture
from keyfold.plan.compiled.chains import source_of
from keyfold.plan.compiled.shortcuts import Shortcut
from keyfold.plan.compiled.stage import CompiledStage
from keyfold.plan.nodes import Collection, Node, Shuffle


@frozen
class _Shuffled(Folded):
    """Its parts stay on the cluster."""

    feed: Feed


class _Counts(NamedTuple):
    declined: int
    lines: int


class SparkCompiler(Compiler):
    """If any task abandons a stage, its job ends, and all of the stage runs again in Python."""

    def __init__(
        self, feeds: Feeds, shipper: Shipper, settings: Settings, conf: Mapping[str, str]
    ) -> None:
        host = Host(
            Resources(1, feeds.cluster.task_memory),
            os.path.abspath(settings.temporary_folder or tempfile.gettempdir()),
            is_checkpoint=feeds.checkpoints.__contains__,
            is_cached=feeds.caches.__contains__,
            run_in_python=lambda *stage: None,  # Spark's tasks meet the exception soon enough.
            report=settings.explain,
        )
        super().__init__(host, settings.least_compiled)
        self._feeds = feeds
        self._shipper = shipper
        self._prepare = settings.preparation
        self._conf = conf

    def _require_worthwhile(self, node: Node) -> None:
        super()._require_worthwhile(node)
        if any(map(needs_hadoop, sources_of(source_of(node)))):
            raise Refusal("its lines come from Spark's own reader")

    def _fold_splits(self, shortcut: Shortcut, goal: Goal) -> Folded:
        from pyspark import StorageLevel

        cluster, splits = self._feeds.cluster, shortcut.source.splits
        shuffle = replace(goal, parents=()) if isinstance(goal, Shuffle) else None
        surroundings = self._shipper.surroundings(self._prepare())
        work = _Work(capture(shortcut.stage), shuffle, cluster.task_memory, surroundings)
        attached = self._shipper.broadcasts_in(work)
        shares = share_out(splits, task_size(splits, cluster.parallelism, self._conf))
        bundles = [(splits[s.start : s.stop], (s.start, len(splits) - s.stop)) for s in shares]
        tables = cluster.apply(cluster.spread(bundles or [([], (0, 0))]), work.fold, attached)
        if not shuffle:
            return work.merged(cluster.collect(tables))
        merged = cluster.apply(cluster.exchange(tables, shuffle.partitions), work.reduce, attached)
        merged.persist(StorageLevel.MEMORY_AND_DISK)
        counts = cluster.collect(cluster.apply(merged, _only_counts))
        feed = Feed(cluster.apply(merged, _only_parcels), shuffle.partitions)
        return _Shuffled({}, *_total(counts), feed)

    def _pairs(self, shuffle: Shuffle, stage: CompiledStage, folded: Folded) -> Node:
        assert isinstance(folded, _Shuffled)
        stand_in = Collection((capture(()),) * shuffle.partitions, 0)
        self._feeds.rows[stand_in] = folded.feed
        return stand_in


@frozen
class _Work:
    stage: Captured[CompiledStage]
    shuffle: Shuffle | None  # Without one, the driver merges, as it does for any action.
    memory: int
    surroundings: Surroundings

    def fold(self, index: int, bundles: Iterator[Any], attached: Any) -> Iterator[tuple[int, Any]]:
        self.surroundings.enter(attached)
        splits: list[Split]
        [(splits, others)] = bundles
        tables, *counts = tabulate(self.stage.copy(), splits, Resources(1, self.memory), others)
        yield 0, _Counts(*counts)
        for split, table in tables.items():
            for partition, rows in self._rows_by_partition(table.keys).items():
                columns = (table.keys, *table.columns.values())
                yield partition, (split, *([column[row] for row in rows] for column in columns))

    def reduce(self, index: int, items: Iterator[Any], attached: Any) -> Iterator[Any]:
        self.surroundings.enter(attached)
        assert self.shuffle
        folded = self.merged(items)
        yield _Counts(folded.declined, folded.lines)
        own = shuffle_results(replace(self.shuffle, partitions=1), self.stage.copy(), folded)
        yield from pack_rows(index, own.slices[0].copy())

    def merged(self, items: Iterable[tuple[int, Any]]) -> Folded:
        stage, counts = self.stage.copy(), []
        tables = defaultdict[int, Table](lambda: Table(stage.kept))
        room = most_keys(stage, self.memory)
        for _, item in items:
            if isinstance(item, _Counts):
                counts.append(item)
                continue
            split, keys, *columns = item
            room += len(tables[split].keys)
            tables[split].add(keys, columns)
            if (room := room - len(tables[split].keys)) < 0:
                raise Abandoned("its keys do not fit in memory")
        return Folded(finish_tables(stage, tables), *_total(counts))

    def _rows_by_partition(self, keys: list[Any]) -> dict[int, list[int]]:
        places = self.shuffle.partitioner.copy().locate(keys) if self.shuffle else [0] * len(keys)
        rows = defaultdict(list)
        for row, place in enumerate(places):
            rows[place].append(row)
        return rows


def _total(counts: list[_Counts]) -> _Counts:
    return _Counts(sum(each.declined for each in counts), sum(each.lines for each in counts))


def _only_counts(index: int, items: Iterator[Any]) -> Iterator[_Counts]:
    return (item for item in items if isinstance(item, _Counts))


def _only_parcels(index: int, items: Iterator[Any]) -> Iterator[Any]:
    return (item for item in items if not isinstance(item, _Counts))
