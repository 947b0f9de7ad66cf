"""The methods of `RDD` that bring equal keys together."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from keyfold.plan import combiners
from keyfold.plan.captured import capture
from keyfold.plan.combiners import Combiner
from keyfold.plan.nodes import Node, Shuffle
from keyfold.plan.partitioners import HashPartitioner, Partitioner, portable_hash
from keyfold.plan.steps import Function, Rows, StepKind
from keyfold.rdd.transformations import Transformations

if TYPE_CHECKING:
    from keyfold.rdd.rdd import RDD

T = TypeVar("T")


class ResultIterable(Generic[T]):
    """The values of one key. It has a length, and can be iterated over many times."""

    __slots__ = ("data",)
    only_wraps_values = True  # For the compiler, which may have no need of them.

    def __init__(self, data: Any) -> None:
        self.data: Collection[T] = data

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (self.data,)


class Pairs(Transformations):
    def partitionBy(
        self, numPartitions: int | None, partitionFunc: Function = portable_hash
    ) -> RDD[Any]:
        partitioner = HashPartitioner(self._reduce_partitions(numPartitions), partitionFunc)
        if self.partitioner == partitioner:
            return cast("RDD[Any]", self)
        return self._shuffle([self._fresh_node()], partitioner, None)

    def combineByKey(
        self,
        createCombiner: Function,
        mergeValue: Function,
        mergeCombiners: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> RDD[Any]:
        combiner = combiners.CombineByKey(createCombiner, mergeValue, mergeCombiners)
        return self._combine(combiner, numPartitions, partitionFunc)

    def reduceByKey(
        self,
        func: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> RDD[Any]:
        return self._combine(combiners.ReduceByKey(func), numPartitions, partitionFunc)

    def aggregateByKey(
        self,
        zeroValue: Any,
        seqFunc: Function,
        combFunc: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> RDD[Any]:
        """Fold each key's values, from a copy of the zero in each partition that has the key."""
        combiner = combiners.AggregateByKey(zeroValue, seqFunc, combFunc)
        return self._combine(combiner, numPartitions, partitionFunc)

    def foldByKey(
        self,
        zeroValue: Any,
        func: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> RDD[Any]:
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def groupByKey(
        self, numPartitions: int | None = None, partitionFunc: Function = portable_hash
    ) -> RDD[Any]:
        groups = self._combine(combiners.GroupByKey(), numPartitions, partitionFunc)
        return groups.mapValues(ResultIterable)

    def groupBy(
        self, f: Function, numPartitions: int | None = None, partitionFunc: Function = portable_hash
    ) -> RDD[Any]:
        return self.keyBy(f).groupByKey(numPartitions, partitionFunc)

    def distinct(self, numPartitions: int | None = None) -> RDD[Any]:
        rows = self._combine(combiners.Distinct(), numPartitions, portable_hash)
        rows.partitioner = None  # That would speak of the rows' first items.
        return rows

    def cogroup(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._cogroup([other], numPartitions).mapValues(_as_iterables)

    def groupWith(self, other: RDD[Any], *others: RDD[Any]) -> RDD[Any]:
        return self._cogroup([other, *others], None).mapValues(_as_iterables)

    def join(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._join("join", other, numPartitions, (), ())

    def leftOuterJoin(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._join("leftOuterJoin", other, numPartitions, (), (None,))

    def rightOuterJoin(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._join("rightOuterJoin", other, numPartitions, (None,), ())

    def fullOuterJoin(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._join("fullOuterJoin", other, numPartitions, (None,), (None,))

    def subtractByKey(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self._cogroup([other], numPartitions).flatMapValues(_unmatched)

    def subtract(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return self.map(_as_key).subtractByKey(other.map(_as_key), numPartitions).keys()

    def intersection(self, other: RDD[Any]) -> RDD[Any]:
        """Keep one of each row that both RDDs have."""
        return self.map(_as_key)._cogroup([other.map(_as_key)], None).filter(_is_in_both).keys()

    def _combine(self, combiner: Combiner, partitions: int | None, by: Function) -> RDD[Any]:
        partitioner = HashPartitioner(self._reduce_partitions(partitions), by)
        return self._shuffle([self._fresh_node()], partitioner, combiner)

    def _cogroup(self, others: Sequence[RDD[Any]], partitions: int | None) -> RDD[Any]:
        # The default is the number of partitions that the union of the RDDs would have.
        inputs, shared = self.getNumPartitions(), self.partitioner
        for other in others:
            if shared is None or shared != other.partitioner:
                inputs, shared = inputs + other.getNumPartitions(), None
        partitioner = HashPartitioner(self._reduce_partitions(partitions, inputs))
        parents = [rdd._fresh_node() for rdd in (self, *others)]
        return self._shuffle(parents, partitioner, combiners.Cogroup())

    def _join(
        self, name: str, other: RDD[Any], partitions: int | None, no_left: Rows, no_right: Rows
    ) -> RDD[Any]:
        matching = partial(_match_values, no_left, no_right)
        return self._cogroup([other], partitions)._then(
            StepKind.MAP_PARTITIONS, matching, True, name
        )

    def _shuffle(
        self,
        parents: Sequence[Node],
        partitioner: Partitioner,
        combiner: Combiner | None,
        ends_cache: bool = False,
    ) -> RDD[Any]:
        captured = capture(partitioner), capture(combiner)
        node = Shuffle(tuple(parents), partitioner.partitions, *captured, ends_cache)
        return self._derive(node, (), partitioner)


def _as_iterables(groups: Rows) -> tuple[ResultIterable[Any], ...]:
    return tuple([ResultIterable(group or []) for group in groups])


def _as_key(row: Any) -> tuple[Any, None]:
    return row, None


def _is_in_both(pair: Any) -> bool:
    return all(pair[1])


def _unmatched(groups: Sequence[Rows]) -> Rows:
    return () if groups[1] else groups[0]


def _match_values(no_left: Rows, no_right: Rows, cogroups: Rows) -> Iterator[Any]:
    for key, (lefts, rights) in cogroups:
        for left in lefts or no_left:
            for right in rights or no_right:
                yield key, (left, right)
