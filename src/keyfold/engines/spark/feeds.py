"""Follows a stage back to the Spark RDDs that feed it: shuffles, caches and Hadoop's files."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from keyfold.engines.local.compiled.compiler import Compiler
from keyfold.engines.local.rdds.readers import Reader
from keyfold.engines.local.rdds.stages import Shelf, Stage, Survey
from keyfold.engines.spark.calls import Need, pack_rows, read_fed, read_fed_shuffle
from keyfold.engines.spark.cluster import Cluster, SparkRdd
from keyfold.engines.spark.hadoop import as_glob
from keyfold.files.hadoop import needs_hadoop
from keyfold.files.sources import Source
from keyfold.frozen import frozen
from keyfold.plan.nodes import Node, Shuffle, TextFile, WholeTextFiles, even_slices


@frozen(eq=False)
class Feed:
    """An RDD of parcels."""

    rdd: SparkRdd
    partitions: int
    stage: int | None = None  # Whose tasks make it, if it is a cache.

    @property
    def number(self) -> int:
        return id(self)


class Feeds(Shelf[Feed, Feed]):
    """What an engine has built. Spark frees each RDD's files once its node has gone."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self.cluster = cluster
        self.rows = WeakKeyDictionary[Node, Feed | None]()

    def stage_to_fill(self, node: Node, indexes: Sequence[int]) -> Stage:
        """A cache is one RDD, of which Spark computes each partition when it is first needed."""
        return super().stage_to_fill(node, range(node.partitions))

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


class FeedSurvey(Survey[Feed, Feed]):
    """Gives the embedded engine's readers, except where rows come through Spark."""

    def __init__(self, stage: Stage, feeds: Feeds, compiler: Compiler) -> None:
        self._feeds = feeds
        self.feeds: dict[int, Feed] = {}
        self.needs: list[set[Need]] = []  # For each of the stage's inputs.
        super().__init__(stage, feeds, compiler)

    def _follow(self, node: Node, index: int) -> Reader:
        self.needs.append(set())
        return super()._follow(node, index)

    def _compute(self, node: Node, index: int, depth: int) -> Reader:
        if not (feed := self._feeds.rows_of(self._compiler.stand_in(node))):
            return super()._compute(node, index, depth)
        # Hadoop may split some files otherwise than we do.
        own = [index]
        if feed.partitions != node.partitions:
            own = list(even_slices(range(feed.partitions), node.partitions)[index])
        return partial(read_fed, [self._need(feed, partition) for partition in own])

    def _read_cached(self, feed: Feed, index: int) -> Reader:
        return partial(read_fed, [self._need(feed, index)])

    def _read_shuffled(self, node: Shuffle, feed: Feed, index: int) -> Reader:
        return partial(read_fed_shuffle, self._need(feed, index), len(node.parents), node.combiner)

    def _need(self, feed: Feed, partition: int) -> Need:
        self.feeds[feed.number] = feed
        self.needs[-1].add(need := (feed.number, partition))
        return need
