"""The RDD engine on Spark: each stage of a plan becomes a Spark RDD of the same tasks."""

from __future__ import annotations

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from keyfold.engines.local.rdds.staged import TABLES_PER_TASK, Settings, StagedEngine
from keyfold.engines.local.rdds.stages import Stage
from keyfold.engines.protocol import Shared
from keyfold.engines.spark.calls import Call, Need, Receipt, StageWork, address, unpack_rows
from keyfold.engines.spark.cluster import Cluster, SparkRdd
from keyfold.engines.spark.compiling import SparkCompiler
from keyfold.engines.spark.feeds import Feed, Feeds, FeedSurvey
from keyfold.engines.spark.hadoop import falling_back_on_hadoop
from keyfold.engines.spark.saving import Encode, is_for_sparks_writer, save_with_spark
from keyfold.engines.spark.shipping import Shipper
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured, capture
from keyfold.plan.handles import Handle
from keyfold.plan.nodes import Node, Shuffle

_Tasks = tuple[SparkRdd, Sequence[int] | None]  # With the partitions to run, unless that is all.


class SparkEngine(StagedEngine[FeedSurvey]):
    def __init__(self, master: str | None, conf: Mapping[str, str], settings: Settings) -> None:
        was_warm = Cluster.is_running()
        self.cluster = cluster = Cluster.connect(master, conf)
        # Only now is it known that PySpark is installed.
        from pyspark.accumulators import AddingAccumulatorParam

        self._settings = settings
        self._feeds = Feeds(cluster)
        self._shipper = Shipper(cluster)
        super().__init__(self._feeds, SparkCompiler(self._feeds, self._shipper, settings, conf))
        self._receipts = cluster.context.accumulator([], AddingAccumulatorParam([]))
        self._finished: set[tuple[int, int, int]] = set()
        self._cleanups = ExitStack()
        if not was_warm:
            self._cleanups.callback(cluster.stop)
        self._cleanups.enter_context(cluster.in_use())
        self._cleanups.enter_context(falling_back_on_hadoop(master, conf))
        self._cleanups.callback(self._shipper.close)

    def is_stored(self, node: Node) -> bool:
        if (cache := self._feeds.caches.get(node)) is None:
            return False
        done = sum((feed.stage, 0, index) in self._finished for index, feed in cache.items())
        return done == node.partitions or self._compiler.originals.was_skipped(node)

    def suits_one_task(self, node: Node, stages: int) -> bool:
        return False  # Spark does not say how large a shuffle is.

    def share(self, value: Captured[Any]) -> Shared:
        return self._shipper.share(value)

    def unshare(self, shared: Shared) -> None:
        assert isinstance(shared, Handle)
        self._shipper.unshare(shared)

    def add_file(self, path: str) -> str:
        return self._shipper.add_file(path)

    def stop(self) -> None:
        self._cleanups.close()

    @contextmanager
    def _job(self) -> Iterator[None]:
        with self._one_job:
            try:
                with self.cluster.calling(), super()._job():
                    yield
            finally:
                self._settle_receipts()

    def _settle_receipts(self) -> None:
        """Count each task once, however often Spark ran it, and show what it printed."""
        arrived: list[Receipt] = self._receipts.value
        receipts = [arrived.pop() for _ in range(len(arrived))]
        for receipt in sorted(receipts, key=lambda receipt: receipt.task):
            if receipt.task not in self._finished:
                self._finished.add(receipt.task)
                sys.stdout.write(receipt.stdout.decode(errors="replace"))
                sys.stderr.write(receipt.stderr.decode(errors="replace"))
                self._add_tallies(receipt.tallies)

    def _run_in_python(
        self, node: Node, action: Captured[Action], partitions: Sequence[int]
    ) -> list[list[Any]]:
        rows: dict[int, list[Any]] = {index: [] for index in partitions}
        if not rows:
            return []
        save = is_for_sparks_writer(action)
        stage = Stage([(node, index) for index in rows], capture(Encode(save)) if save else action)
        survey = self._announce(self._make_ready(stage))
        [(rdd, chosen)] = self._build(next(self._numbers), survey)
        if save:
            save_with_spark(self.cluster, rdd, save)
        else:
            for parcel in self.cluster.collect(rdd, chosen):
                rows[parcel[0]] += unpack_rows(parcel)
        return [rows[index] for index in partitions]

    def _survey(self, stage: Stage) -> FeedSurvey:
        return FeedSurvey(stage, self._feeds, self._compiler)

    def _shuffle(self, shuffle: Shuffle, survey: FeedSurvey) -> Feed:
        sides = self.cluster.union([rdd for rdd, _ in self._build(next(self._numbers), survey)])
        return Feed(self.cluster.exchange(sides, shuffle.partitions), shuffle.partitions)

    def _fill(self, survey: FeedSurvey, checkpoint: str | None) -> list[Feed]:
        from pyspark import RDD, StorageLevel

        [(rdd, _)] = self._build(number := next(self._numbers), survey)
        rdd.persist(StorageLevel.MEMORY_AND_DISK)
        if checkpoint:
            self.cluster.context.setCheckpointDir(checkpoint)
            rdd.checkpoint()
            self.cluster.run(rdd.count)
            # The JVM has let go of its ancestors, but PySpark's object would hold on to them.
            rdd = RDD(rdd._jrdd, rdd.ctx, rdd._jrdd_deserializer)
        return [Feed(rdd, len(survey.readers), number)] * len(survey.readers)

    def _drop_cache(self, node: Node) -> None:
        for feed in {*self._feeds.caches[node].values()}:
            feed.rdd.unpersist()
        super()._drop_cache(node)

    def _build(self, number: int, survey: FeedSurvey) -> list[_Tasks]:
        """Give an RDD of parcels for each of the sides of a stage."""
        calls = zip(_calls(survey), survey.needs, strict=True)
        sides = itertools.groupby(calls, lambda each: each[0].side)
        return [self._tasks(number, list(side), survey.feeds) for _, side in sides]

    def _tasks(
        self, number: int, tasks: list[tuple[Call, set[Need]]], feeds: Mapping[int, Feed]
    ) -> _Tasks:
        cluster, calls = self.cluster, [call for call, _ in tasks]
        memory = cluster.task_memory // TABLES_PER_TASK
        work = StageWork(number, memory, self._shipper.surroundings(self._settings.preparation()))
        shared = self._receipts, self._shipper.broadcasts_in(calls)
        readers: dict[int, dict[int, list[int]]] = defaultdict(dict)  # By feed and its partition.
        for place, (_, needs) in enumerate(tasks):
            for feed, partition in needs:
                readers[feed].setdefault(partition, []).append(place)
        if not readers:
            return cluster.apply(cluster.spread(calls), work.unfed, *shared), None

        feed = next(iter(readers))
        if all(needs == {(feed, call.partition)} for call, needs in tasks):
            work = replace(work, calls={call.partition: call for call in calls})
            rdd = cluster.apply(feeds[feed].rdd, partial(work.fed, feed), *shared)
            return rdd, None if len(calls) == feeds[feed].partitions else list(work.calls)
        # A union, product, zip or coalesce. Only a shuffle brings any partitions to any task.
        addressed = [
            cluster.apply(feeds[feed].rdd, partial(address, feed, own))
            for feed, own in readers.items()
        ]
        routed = cluster.exchange(cluster.union(addressed), len(calls))
        work = replace(work, calls=dict(enumerate(calls)))
        return cluster.apply(routed, work.routed, *shared), None


def _calls(survey: FeedSurvey) -> list[Call]:
    stage = survey.stage
    sides = [0] * len(stage.inputs)
    if isinstance(stage.goal, Shuffle):
        parents = enumerate(stage.goal.parents)
        sides = [side for side, parent in parents for _ in range(parent.partitions)]
    tasks = zip(stage.inputs, survey.readers, sides, strict=True)
    return [Call(index, reader, stage.sink(index), side) for (_, index), reader, side in tasks]
