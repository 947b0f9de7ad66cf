"""The methods of `RDD` that sort."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, cast

from keyfold.plan.partitioners import RangePartitioner, portable_hash
from keyfold.plan.steps import Function, Rows, StepKind, identity
from keyfold.rdd.pairs import Pairs

if TYPE_CHECKING:
    from keyfold.rdd.rdd import RDD

_SAMPLES_PER_RANGE = 20
_OVERSAMPLING = 3  # For partitions of unequal sizes.
_MOST_SAMPLES = 1000  # From one partition.


class Sorting(Pairs):
    def sortByKey(
        self,
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: Function = identity,
    ) -> RDD[Any]:
        """Sort stably. With several partitions, this computes the RDD at once to find ranges."""
        partitions = self._reduce_partitions(numPartitions)
        if partitions == 1:
            whole = self.coalesce(1) if self.getNumPartitions() > 1 else self
            return whole._sort_partitions(ascending, keyfunc)
        # Kept, so that the shuffle need not compute again what the sample was taken from.
        pairs = self if self.is_cached else self.mapPartitions(identity).cache()
        ranges_each = min(
            partitions, _OVERSAMPLING * -(-partitions // max(1, self.getNumPartitions()))
        )
        size = min(_SAMPLES_PER_RANGE * ranges_each, _MOST_SAMPLES)
        sample = pairs.mapPartitions(partial(_sample_keys, size, keyfunc)).collect()
        if not sample:
            return cast("RDD[Any]", self)
        ranges = RangePartitioner(_choose_bounds(sample, partitions), keyfunc, not ascending)
        moved = self._shuffle([pairs._node()], ranges, None, ends_cache=pairs is not self)
        return moved._sort_partitions(ascending, keyfunc)

    def sortBy(
        self, keyfunc: Function, ascending: bool = True, numPartitions: int | None = None
    ) -> RDD[Any]:
        return self.keyBy(keyfunc).sortByKey(ascending, numPartitions).values()

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
        ascending: bool = True,
        keyfunc: Function = identity,
    ) -> RDD[Any]:
        return self.partitionBy(numPartitions, partitionFunc)._sort_partitions(ascending, keyfunc)

    def _sort_partitions(self, ascending: bool, keyfunc: Function) -> RDD[Any]:
        kind = StepKind.SORT_ASCENDING if ascending else StepKind.SORT_DESCENDING
        key = itemgetter(0) if keyfunc is identity else partial(_sort_key, keyfunc)
        return self._then(kind, key, keeps_keys=True)


def _sort_key(keyfunc: Function, pair: Any) -> Any:
    return keyfunc(pair[0])


def _sample_keys(size: int, keyfunc: Function, pairs: Rows) -> Iterator[tuple[Any, int]]:
    """Take evenly spaced sort keys, each with the number of rows that it stands for."""
    pairs, stride = iter(pairs), 1
    keys = [pair[0] for pair in islice(pairs, 2 * size)]
    while len(keys) == 2 * size:
        keys, stride = keys[1::2], 2 * stride
        keys += [pair[0] for pair in islice(pairs, stride - 1, size * stride, stride)]
    return ((keyfunc(key), stride) for key in keys)


def _choose_bounds(sample: list[tuple[Any, int]], partitions: int) -> list[Any]:
    sample.sort(key=itemgetter(0))
    ends = list(accumulate(weight for _, weight in sample))
    ranks = (ends[-1] * index // partitions for index in range(1, partitions))
    return [sample[bisect_right(ends, rank)][0] for rank in ranks]
