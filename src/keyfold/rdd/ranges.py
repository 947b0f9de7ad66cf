"""Divides a sort's keys into ranges of about equally many rows, one for each partition."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, islice
from operator import itemgetter
from typing import Any

from keyfold.frozen import frozen
from keyfold.plan.captured import capture_rows
from keyfold.plan.lazy_rows import Zipped
from keyfold.plan.ordering import sorted_by
from keyfold.plan.partitioners import RangePartitioner
from keyfold.plan.steps import Function, Rows, identity

_SAMPLES_PER_RANGE = 20
_OVERSAMPLING = 3  # For partitions of unequal sizes.
_MOST_SAMPLES = 1000  # From one partition.


@frozen
class Ranges:
    inputs: int  # The number of partitions that the pairs come from.
    count: int
    keyfunc: Function
    ascending: bool

    def sample(self, pairs: Rows) -> list[tuple[Any, int]]:
        """Take evenly spaced sort keys, each with the number of rows that it stands for."""
        ranges = min(self.count, _OVERSAMPLING * -(-self.count // self.inputs))
        size = min(_SAMPLES_PER_RANGE * ranges, _MOST_SAMPLES)
        pairs, stride = iter(pairs), 1
        keys = [pair[0] for pair in islice(pairs, 2 * size)]
        while len(keys) == 2 * size:
            keys, stride = keys[1::2], 2 * stride
            keys += [pair[0] for pair in islice(pairs, stride - 1, size * stride, stride)]
        return [(self.keyfunc(key), stride) for key in keys]

    def partitioner(self, sample: Rows) -> RangePartitioner:
        keys, weights = zip(*sorted(sample, key=itemgetter(0)), strict=True)
        ends = list(accumulate(weights))
        ranks = (ends[-1] * index // self.count for index in range(1, self.count))
        bounds = [keys[bisect_right(ends, rank)] for rank in ranks]
        return RangePartitioner(self.count, bounds, self.keyfunc, not self.ascending)

    def sort_whole(self, keeps_keys: bool, inputs: Iterator[list[Any]]) -> Iterator[Any]:
        """Give the partitioner, the partitions and their total length, unless there are no rows.

        They are those of a sample, a shuffle and a sort, but the rows stay in memory in between.
        """
        lists = list(inputs)
        if not (pairs := list(chain.from_iterable(lists))):
            return
        partitioner = self.partitioner(chain.from_iterable(map(self.sample, lists)))
        places = partitioner.locate([pair[0] for pair in pairs])
        parts: list[tuple[list[Any], list[Any]]] = [([], []) for _ in range(self.count)]
        for (key, value), place in zip(pairs, places, strict=True):
            keys, values = parts[place]
            keys.append(key)
            values.append(value)
        slices = []
        for keys, values in parts:
            ranks = keys if self.keyfunc is identity else [self.keyfunc(key) for key in keys]
            rows = Zipped(tuple, (keys, values)) if keeps_keys else values
            slices.append(capture_rows(sorted_by(rows, ranks, not self.ascending)))
        yield partitioner, tuple(slices), len(pairs)


def pair_key(keyfunc: Function) -> Function:
    """Give the function from a pair to its sort key."""
    return itemgetter(0) if keyfunc is identity else partial(_of_key, keyfunc)


def _of_key(keyfunc: Function, pair: Any) -> Any:
    return keyfunc(pair[0])
