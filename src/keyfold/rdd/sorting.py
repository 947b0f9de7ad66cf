"""The methods of `RDD` that sort."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any, cast

from keyfold.plan.combiners import Cogroup, GroupByKey
from keyfold.plan.nodes import Collection, Shuffle
from keyfold.plan.partitioners import portable_hash
from keyfold.plan.steps import Function, StepKind, identity
from keyfold.rdd.pairs import Pairs
from keyfold.rdd.ranges import Ranges, pair_key

if TYPE_CHECKING:
    from keyfold.rdd.rdd import RDD

_NO_MORE_ROWS = (StepKind.MAP, StepKind.FILTER, StepKind.KEY_BY, StepKind.MAP_VALUES)
_STAGES = 4  # A sort stores its rows, samples them, shuffles them, and sorts each range.


class Sorting(Pairs):
    def sortByKey(
        self,
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: Function = identity,
    ) -> RDD[Any]:
        """Sort stably. With several partitions, this computes the RDD at once to find ranges."""
        return self._sort(ascending, numPartitions, keyfunc, keeps_keys=True)

    def sortBy(
        self, keyfunc: Function, ascending: bool = True, numPartitions: int | None = None
    ) -> RDD[Any]:
        return self.keyBy(keyfunc)._sort(ascending, numPartitions, identity, keeps_keys=False)

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
        ascending: bool = True,
        keyfunc: Function = identity,
    ) -> RDD[Any]:
        return self.partitionBy(numPartitions, partitionFunc)._sort_partitions(ascending, keyfunc)

    def _sort(
        self, ascending: bool, asked: int | None, keyfunc: Function, keeps_keys: bool
    ) -> RDD[Any]:
        ranges = Ranges(self.getNumPartitions(), self._reduce_partitions(asked), keyfunc, ascending)
        pairs = cast("RDD[Any]", self)
        if ranges.count == 1:
            whole = pairs.coalesce(1) if ranges.inputs > 1 else pairs
            pairs = whole._sort_partitions(ascending, keyfunc)
        elif _is_trivial(keyfunc) and self._is_small_shuffle():
            sorting = partial(ranges.sort_whole, keeps_keys)
            whole = self.glom().coalesce(1).mapPartitions(sorting)
            for partitioner, slices, length in whole.collect():
                node = Collection(slices, length, self._base)
                return self._derive(node, (), partitioner if keeps_keys else None)
        else:
            # Kept, so that the shuffle need not compute again what the sample was taken from.
            kept = pairs if self.is_cached else self.mapPartitions(identity).cache()
            if sample := kept.mapPartitions(ranges.sample).collect():
                partitioner = ranges.partitioner(sample)
                moved = self._shuffle([kept._node()], partitioner, None, kept is not pairs)
                pairs = moved._sort_partitions(ascending, keyfunc)
        return pairs if keeps_keys else pairs.values()

    def _is_small_shuffle(self) -> bool:
        """Tell whether these rows are so few, and so cheap, that workers would only add work."""
        base, steps = self._open_end()
        return (
            isinstance(base, Shuffle)
            # The size of a shuffle leaves out the values of its large groups.
            and not isinstance(base.combiner.copy_apart(), GroupByKey | Cogroup)
            and all(step.kind in _NO_MORE_ROWS and _is_trivial(step.function) for step in steps)
            and self.ctx._engine.suits_one_task(base, _STAGES)
        )

    def _sort_partitions(self, ascending: bool, keyfunc: Function) -> RDD[Any]:
        kind = StepKind.SORT_ASCENDING if ascending else StepKind.SORT_DESCENDING
        return self._then(kind, pair_key(keyfunc), keeps_keys=True)


def _is_trivial(function: Function) -> bool:
    """Tell a function that names nothing but its row, and so can have little to do."""
    if type(function) is not FunctionType:
        return type(function) is itemgetter
    code = function.__code__
    names = code.co_names, code.co_freevars, function.__defaults__, function.__kwdefaults__
    return not any(names) and CodeType not in map(type, code.co_consts)
