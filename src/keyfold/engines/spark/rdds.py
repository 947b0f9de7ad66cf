"""The RDD engine on Spark: each stage of a plan becomes a Spark RDD of the same tasks."""

from __future__ import annotations

import itertools
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from keyfold.engines.local.rdds.engine import TABLES_PER_TASK, Settings
from keyfold.engines.local.rdds.stages import Stage
from keyfold.engines.protocol import Shared
from keyfold.engines.spark.calls import Call, Need, Receipt, StageWork, address, unpack_rows
from keyfold.engines.spark.cluster import Cluster, SparkRdd
from keyfold.engines.spark.compiling import SparkCompiler
from keyfold.engines.spark.feeds import Feed, Feeds, FeedSurvey, Kept, Plan
from keyfold.engines.spark.hadoop import falling_back_on_hadoop
from keyfold.engines.spark.saving import Encode, is_for_sparks_writer, save_with_spark
from keyfold.engines.spark.shipping import Broadcast, Shipper
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured, capture
from keyfold.plan.nodes import Node, Shuffle, lineage


class SparkEngine:
    def __init__(self, master: str | None, conf: Mapping[str, str], settings: Settings) -> None:
        was_warm = Cluster.is_running()
        self.cluster = cluster = Cluster.connect(master, conf)
        # Only now is it known that PySpark is installed.
        from pyspark.accumulators import AddingAccumulatorParam

        self._settings = settings
        self._feeds = Feeds(cluster)
        self._shipper = Shipper(cluster)
        self._compiler = SparkCompiler(self._feeds, self._shipper, settings, conf)
        self._numbers = itertools.count()
        self._one_job = threading.RLock()
        self._accumulators: dict[int, Callable[[Any], None]] = {}
        self._receipts = cluster.context.accumulator([], AddingAccumulatorParam([]))
        self._finished: set[tuple[int, int, int]] = set()
        self._cleanups = ExitStack()
        if not was_warm:
            self._cleanups.callback(cluster.stop)
        self._cleanups.enter_context(cluster.in_use())
        self._cleanups.enter_context(falling_back_on_hadoop(master, conf))
        self._cleanups.callback(self._shipper.close)

    def run(
        self, node: Node, action: Captured[Action], partitions: Sequence[int]
    ) -> list[list[Any]]:
        rows: dict[int, list[Any]] = {index: [] for index in partitions}
        with self._job():
            is_whole = list(partitions) == list(range(node.partitions))
            if is_whole and (answer := self._compiler.answer(node, action)) is not None:
                return answer
            if not rows:
                return []
            if save := is_for_sparks_writer(action):
                rdd, _ = self._build(node, capture(Encode(save)), list(rows))
                save_with_spark(self.cluster, rdd, save)
            else:
                for parcel in self.cluster.collect(*self._build(node, action, list(rows))):
                    rows[parcel[0]] += unpack_rows(parcel)
        return [rows[index] for index in partitions]

    def explain(self, node: Node) -> str:
        with self._one_job:
            return self._compiler.explain(node)

    def persist(self, node: Node, checkpoint: str | None = None) -> None:
        if checkpoint or node not in self._feeds.kept:
            self._feeds.kept[node] = Kept(checkpoint)

    def unpersist(self, node: Node) -> None:
        with self._job():
            if (kept := self._feeds.kept.get(node)) and not kept.checkpoint:
                del self._feeds.kept[node]
                self._compiler.originals.forget(node)
                if kept.feed:
                    kept.feed.rdd.unpersist()

    def is_stored(self, node: Node) -> bool:
        if not (kept := self._feeds.kept.get(node)):
            return False
        tasks = ((kept.stage, 0, index) for index in range(node.partitions))
        return self._compiler.originals.was_skipped(node) or self._finished.issuperset(tasks)

    def forget_shuffles(self, node: Node) -> None:
        with self._one_job:
            for ancestor in lineage(node):
                self._feeds.shuffled.pop(ancestor, None)

    def share(self, value: Captured[Any]) -> Shared:
        return self._shipper.share(value)

    def unshare(self, shared: Shared) -> None:
        assert isinstance(shared, Broadcast)
        self._shipper.unshare(shared.name)

    def accumulate(self, accumulator: int, add: Callable[[Any], None]) -> None:
        self._accumulators[accumulator] = add

    def add_file(self, path: str) -> str:
        return self._shipper.add_file(path)

    def stop(self) -> None:
        self._cleanups.close()

    @contextmanager
    def _job(self) -> Iterator[None]:
        with self._one_job:
            try:
                with self.cluster.calling():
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
                for accumulator, tally in receipt.tallies:
                    if accumulator in self._accumulators:
                        self._accumulators[accumulator](tally)

    def _build(
        self, node: Node, action: Captured[Action], partitions: Sequence[int]
    ) -> tuple[SparkRdd, Sequence[int] | None]:
        """Give the RDD of an action's parcels, and which of its partitions to run, if not all."""
        # A stack and not recursion: an iterative program's lineage can be very long.
        plans = [Plan(Stage([(node, index) for index in partitions], action))]
        while True:
            plan = plans[-1]
            survey = FeedSurvey(plan, self._feeds, self._compiler)
            if survey.earlier:
                plans.append(survey.earlier)
                continue
            goal = plan.stage.goal
            for read in dict.fromkeys(read for read, _ in plan.stage.inputs):
                self._compiler.before_python(read, None if plan.fills else goal)  # type: ignore[arg-type]
            number = next(self._numbers)
            calls = list(zip(_calls(plan.stage, survey), survey.needs, strict=True))
            sides = [
                self._tasks(number, list(side), survey.feeds)
                for _, side in itertools.groupby(calls, lambda each: each[0].side)
            ]
            if len(plans) == 1:
                return sides[0]
            self._keep(plans.pop(), number, self.cluster.union([rdd for rdd, _ in sides]))

    def _keep(self, plan: Plan, number: int, rdd: SparkRdd) -> None:
        from pyspark import StorageLevel

        cluster, goal = self.cluster, plan.stage.goal
        if isinstance(goal, Shuffle):
            moved = cluster.exchange(rdd, goal.partitions)
            self._feeds.shuffled[goal] = Feed(moved, goal.partitions)
        elif plan.fills:
            kept = self._feeds.kept[plan.fills]
            rdd.persist(StorageLevel.MEMORY_AND_DISK)
            if kept.checkpoint:
                cluster.context.setCheckpointDir(kept.checkpoint)
                rdd.checkpoint()
                cluster.run(rdd.count)
            kept.feed, kept.stage = Feed(rdd, plan.fills.partitions), number

    def _tasks(
        self, number: int, tasks: list[tuple[Call, list[Need]]], feeds: Mapping[int, Feed]
    ) -> tuple[SparkRdd, Sequence[int] | None]:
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
        if all(needs == [(feed, call.partition)] for call, needs in tasks):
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


def _calls(stage: Stage, survey: FeedSurvey) -> list[Call]:
    sides = [0] * len(stage.inputs)
    if isinstance(stage.goal, Shuffle):
        parents = enumerate(stage.goal.parents)
        sides = [side for side, parent in parents for _ in range(parent.partitions)]
    tasks = zip(stage.inputs, survey.readers, sides, strict=True)
    return [Call(index, reader, stage.sink(index), side) for (_, index), reader, side in tasks]
