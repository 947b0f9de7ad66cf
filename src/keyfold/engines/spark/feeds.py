"""Follows a stage back to the Spark RDDs that feed it: shuffles, caches and Hadoop's files."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from keyfold.engines.local.compiled.compiler import Compiler
from keyfold.engines.local.rdds.readers import Reader
from keyfold.engines.local.rdds.stages import Stage, Survey
from keyfold.engines.spark.calls import Need, pack_rows, read_fed, read_fed_shuffle
from keyfold.engines.spark.cluster import Cluster, SparkRdd
from keyfold.engines.spark.hadoop import as_glob
from keyfold.files.hadoop import needs_hadoop
from keyfold.files.sources import Source
from keyfold.plan.actions import Collect
from keyfold.plan.captured import capture
from keyfold.plan.nodes import Node, Shuffle, TextFile, WholeTextFiles, even_slices

ALL_ROWS = capture(Collect())


@dataclass(frozen=True, eq=False)
class Feed:
    """An RDD of parcels."""

    rdd: SparkRdd
    partitions: int

    @property
    def number(self) -> int:
        return id(self)


@dataclass
class Kept:
    """A persisted node. Spark computes each partition when it is first needed."""

    checkpoint: str | None
    feed: Feed | None = None
    stage: int | None = None


@dataclass
class Feeds:
    """What an engine has built. Spark frees each RDD's files once its node has gone."""

    cluster: Cluster
    kept: WeakKeyDictionary[Node, Kept] = field(default_factory=WeakKeyDictionary)
    shuffled: WeakKeyDictionary[Node, Feed] = field(default_factory=WeakKeyDictionary)
    rows: WeakKeyDictionary[Node, Feed | None] = field(default_factory=WeakKeyDictionary)

    def rows_of(self, node: Node) -> Feed | None:
        """Give the feed that has a node's own rows, if Spark has to read them or has made them."""
        if isinstance(node, TextFile | WholeTextFiles) and node not in self.rows:
            self.rows[node] = self._read_with_spark(node)
        return self.rows.get(node)

    def _read_with_spark(self, node: TextFile | WholeTextFiles) -> Feed | None:
        if not any(map(needs_hadoop, sources := sources_of(node))):
            return None
        cluster, paths = self.cluster, ",".join(as_glob(source.path) for source in sources)
        with cluster.calling():
            context = cluster.context
            read = context.textFile if isinstance(node, TextFile) else context.wholeTextFiles
            rdd = read(paths, node.min_partitions, node.use_unicode)
            return Feed(cluster.apply(rdd, pack_rows), rdd.getNumPartitions())


def sources_of(node: TextFile | WholeTextFiles) -> list[Source]:
    if isinstance(node, TextFile):
        return [split.source for split in node.splits if not split.start]
    return [source for bundle in node.bundles for source in bundle]


@dataclass(frozen=True)
class Plan:
    """A stage, and the persisted node whose cache it fills, if that is what it is for."""

    stage: Stage
    fills: Node | None = None


class FeedSurvey(Survey):
    """Gives the embedded engine's readers, except where rows come through Spark."""

    def __init__(self, plan: Plan, feeds: Feeds, compiler: Compiler) -> None:
        super().__init__(Stage([], plan.stage.goal), {}, {}, compiler)
        self._feeds = feeds
        self.earlier: Plan | None = None  # Has to be built first.
        self.feeds: dict[int, Feed] = {}
        self.needs: list[list[Need]] = []  # For each of the stage's inputs.
        for node, index in plan.stage.inputs:
            self.needs.append([])
            self.readers.append((self._compute if plan.fills else self._read)(node, index))
            if self.earlier:
                return

    def _read(self, node: Node, index: int) -> Reader:
        if not (kept := self._feeds.kept.get(node)):
            return self._compute(node, index)
        if not kept.feed:
            self.earlier = self.earlier or Plan(Stage(_all_of(node), ALL_ROWS), node)
            return partial(read_fed, [])
        return partial(read_fed, [self._need(kept.feed, index)])

    def _compute(self, node: Node, index: int) -> Reader:
        if not (feed := self._feeds.rows_of(self._compiler.stand_in(node))):
            return super()._compute(node, index)
        # Hadoop may split some files otherwise than we do.
        own = [index]
        if feed.partitions != node.partitions:
            own = list(even_slices(range(feed.partitions), node.partitions)[index])
        return partial(read_fed, [self._need(feed, partition) for partition in own])

    def _read_shuffle(self, node: Shuffle, index: int) -> Reader:
        if not (feed := self._feeds.shuffled.get(node)):
            self.earlier = self.earlier or Plan(Stage(_all_of(*node.parents), node))
            return partial(read_fed, [])
        return partial(read_fed_shuffle, self._need(feed, index), len(node.parents), node.combiner)

    def _need(self, feed: Feed, partition: int) -> Need:
        self.feeds[feed.number] = feed
        if (need := (feed.number, partition)) not in self.needs[-1]:
            self.needs[-1].append(need)
        return need


def _all_of(*nodes: Node) -> list[tuple[Node, int]]:
    return [(node, index) for node in nodes for index in range(node.partitions)]
