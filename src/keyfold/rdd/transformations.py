"""The methods of `RDD` that work on partitions as they are, or rearrange them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, count, cycle
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from keyfold.plan import nodes
from keyfold.plan.actions import Count
from keyfold.plan.steps import Function, Rows, StepKind
from keyfold.rdd.lineage import Lineage, require_positive

if TYPE_CHECKING:
    from keyfold.rdd.rdd import RDD


class Transformations(Lineage):
    def map(self, f: Function, preservesPartitioning: bool = False) -> RDD[Any]:
        return self._then(StepKind.MAP, f, preservesPartitioning)

    def flatMap(self, f: Function, preservesPartitioning: bool = False) -> RDD[Any]:
        return self._then(StepKind.FLAT_MAP, f, preservesPartitioning)

    def filter(self, f: Function) -> RDD[Any]:
        return self._then(StepKind.FILTER, f, keeps_keys=True)

    def mapPartitions(self, f: Function, preservesPartitioning: bool = False) -> RDD[Any]:
        return self._then(StepKind.MAP_PARTITIONS, f, preservesPartitioning)

    def mapPartitionsWithIndex(self, f: Function, preservesPartitioning: bool = False) -> RDD[Any]:
        return self._then(StepKind.MAP_PARTITIONS_WITH_INDEX, f, preservesPartitioning)

    def mapPartitionsWithSplit(self, f: Function, preservesPartitioning: bool = False) -> RDD[Any]:
        warnings.warn("use mapPartitionsWithIndex instead", FutureWarning, stacklevel=2)
        return self.mapPartitionsWithIndex(f, preservesPartitioning)

    def keyBy(self, f: Function) -> RDD[Any]:
        return self._then(StepKind.KEY_BY, f)

    def keys(self) -> RDD[Any]:
        return self.map(itemgetter(0))

    def values(self) -> RDD[Any]:
        return self.map(itemgetter(1))

    def mapValues(self, f: Function) -> RDD[Any]:
        return self._then(StepKind.MAP_VALUES, f, keeps_keys=True)

    def flatMapValues(self, f: Function) -> RDD[Any]:
        return self._then(StepKind.FLAT_MAP_VALUES, f, keeps_keys=True)

    def glom(self) -> RDD[Any]:
        """Turn each partition into one list."""
        return self._then(StepKind.MAP_PARTITIONS, _as_one_list, name="glom")

    def pipe(
        self, command: str, env: Mapping[str, str] | None = None, checkCode: bool = False
    ) -> RDD[Any]:
        """Send each partition through a command, a line for each row."""
        from keyfold.rdd.piping import pipe_rows

        piping = partial(pipe_rows, command, dict(env or {}), checkCode)
        return self._then(StepKind.MAP_PARTITIONS, piping, name="pipe")

    def union(self, other: RDD[Any]) -> RDD[Any]:
        return self.ctx.union([self, other])

    def __add__(self, other: RDD[Any]) -> RDD[Any]:
        return self.union(other) if isinstance(other, Lineage) else NotImplemented

    def cartesian(self, other: RDD[Any]) -> RDD[Any]:
        return self._derive(nodes.Cartesian(self._node(), other._node()))

    def zip(self, other: RDD[Any]) -> RDD[Any]:
        """Pair rows by position. The partitions of both RDDs must have equal lengths."""
        if self.getNumPartitions() != other.getNumPartitions():
            raise ValueError("zip needs two RDDs with equally many partitions")
        return self._derive(nodes.Zip(self._fresh_node(), other._fresh_node()))

    def zipWithIndex(self) -> RDD[Any]:
        """Number the rows from 0. With several partitions, this counts them at once."""
        lengths = self._run(Count()) if self.getNumPartitions() > 1 else []
        starts = list(accumulate(lengths, initial=0))
        return self.mapPartitionsWithIndex(partial(_number_rows, starts, 1))

    def zipWithUniqueId(self) -> RDD[Any]:
        partitions = self.getNumPartitions()
        return self.mapPartitionsWithIndex(partial(_number_rows, range(partitions), partitions))

    def repartition(self, numPartitions: int) -> RDD[Any]:
        return self.coalesce(numPartitions, shuffle=True)

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[Any]:
        """Join neighbouring partitions, or with `shuffle` deal the rows out evenly."""
        require_positive(numPartitions)
        if not shuffle:
            return self._derive(nodes.Coalesce(self._node(), numPartitions))
        dealt = self.mapPartitionsWithIndex(partial(_deal_rows, numPartitions))
        return dealt.partitionBy(numPartitions).values()


def _as_one_list(rows: Rows) -> Iterator[list[Any]]:
    yield list(rows)


def _number_rows(starts: Sequence[int], step: int, index: int, rows: Rows) -> Rows:
    return zip(rows, count(starts[index], step))


def _deal_rows(partitions: int, index: int, rows: Rows) -> Rows:
    return zip(cycle((index + turn) % partitions for turn in range(partitions)), rows)
