"""The methods of `RDD` that run a job and merge its partitions' results."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from operator import add
from typing import Any

from keyfold.files.hadoop import CODECS
from keyfold.files.hadoop_paths import path_or_url
from keyfold.files.parts import new_folder
from keyfold.plan import actions
from keyfold.plan.steps import Function, Rows
from keyfold.rdd.transformations import Transformations
from keyfold.rdd.unsupported import refuse

_TAKE_GROWTH = 4


class Actions(Transformations):
    def collect(self) -> list[Any]:
        return self.ctx._run(self._node(), actions.Collect())

    def collectWithJobGroup(
        self, groupId: str, description: str, interruptOnCancel: bool = False
    ) -> list[Any]:
        return self.collect()

    def collectAsMap(self) -> dict[Any, Any]:
        return dict(self.collect())

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Any]:
        """Iterate over the rows, with one partition in memory at a time."""
        run = partial(self.ctx._run, self._node(), actions.Collect())
        return (row for index in range(self.getNumPartitions()) for row in run([index]))

    def take(self, num: int) -> list[Any]:
        """List the first rows, computing no more partitions than that seems to need."""
        rows: list[Any] = []
        partitions, done = range(self.getNumPartitions()), 0
        while len(rows) < num and done < len(partitions):
            wanted = num - len(rows)
            likely = -(-wanted * done // len(rows)) if rows else _TAKE_GROWTH * done
            count = max(1, min(likely, _TAKE_GROWTH * done))
            rows += self._run(actions.Collect(wanted), partitions[done : done + count])
            done += count
        return rows[:num]

    def first(self) -> Any:
        for row in self.take(1):
            return row
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def top(self, num: int, key: Function | None = None) -> list[Any]:
        return self._best(actions.Top(num, key, largest=True))

    def takeOrdered(self, num: int, key: Function | None = None) -> list[Any]:
        if num < 0:
            raise ValueError(f"takeOrdered cannot take {num} rows")
        return self._best(actions.Top(num, key, largest=False))

    def lookup(self, key: Any) -> list[Any]:
        """List a key's values, from its own partition alone if this process can tell which."""
        values, partitioner = self.filter(partial(_has_key, key)).values(), self.partitioner
        if partitioner and partitioner.partitions and partitioner.is_portable([key]):
            return values._run(actions.Collect(), partitioner.locate([key]))
        return values.collect()

    def foreach(self, f: Function) -> None:
        self.map(f).count()

    def foreachPartition(self, f: Function) -> None:
        self.mapPartitions(partial(_visit, f)).count()

    def count(self) -> int:
        return sum(self._run(actions.Count()))

    def sum(self) -> Any:
        return functools.reduce(add, self._run(actions.Sum()), 0)

    def max(self, key: Function | None = None) -> Any:
        return self.reduce(max if key is None else partial(max, key=key))

    def min(self, key: Function | None = None) -> Any:
        return self.reduce(min if key is None else partial(min, key=key))

    def reduce(self, f: Function) -> Any:
        if partials := self._run(actions.Reduce(f)):
            return functools.reduce(f, partials)
        raise ValueError("Can not reduce() empty RDD")  # Programs match PySpark's words.

    def fold(self, zeroValue: Any, op: Function) -> Any:
        return self.aggregate(zeroValue, op, op)

    def aggregate(self, zeroValue: Any, seqOp: Function, combOp: Function) -> Any:
        """Fold each partition from a copy of the zero, and then their results from another."""
        partials = self._run(actions.Aggregate(zeroValue, seqOp, combOp))
        return functools.reduce(combOp, partials, deepcopy(zeroValue))

    def treeReduce(self, f: Function, depth: int = 2) -> Any:
        _require_depth(depth)
        return self.reduce(f)

    def treeAggregate(
        self, zeroValue: Any, seqOp: Function, combOp: Function, depth: int = 2
    ) -> Any:
        """Do as `aggregate` does, but merge the partitions' results without one more zero."""
        _require_depth(depth)
        partials = self._run(actions.Aggregate(zeroValue, seqOp, combOp))
        return functools.reduce(combOp, partials) if partials else zeroValue

    def countByValue(self) -> dict[Any, int]:
        counts: defaultdict[Any, int] = defaultdict(int)
        for row, count in self._run(actions.CountByValue()):
            counts[row] += count
        return counts

    def countByKey(self) -> dict[Any, int]:
        return self.keys().countByValue()

    def reduceByKeyLocally(self, func: Function) -> dict[Any, Any]:
        return dict(_reduce_pairs(func, self.mapPartitions(partial(_reduce_pairs, func)).collect()))

    def saveAsTextFile(
        self, path: str | os.PathLike[str], compressionCodecClass: str | None = None
    ) -> None:
        """Write a new folder with a file for each partition and a line for each row."""
        compression = None
        if codec := compressionCodecClass:
            compression = CODECS.get(codec.rpartition(".")[2]) or refuse(codec)
        with new_folder(path_or_url(os.fspath(path))) as draft:
            self._run(actions.SaveAsText(draft, compression))

    def _best(self, action: actions.Top) -> list[Any]:
        return list(action.apply(0, iter(self._run(action)))) if action.count > 0 else []


def _require_depth(depth: int) -> None:
    if depth < 1:
        raise ValueError(f"the depth must be at least 1, not {depth}")


def _has_key(key: Any, pair: Any) -> Any:
    return pair[0] == key


def _visit(function: Function, rows: Rows) -> Rows:
    """Call a function on a partition, and have it run to its end if it is a generator."""
    result = function(rows)
    return result if isinstance(result, Iterator) else ()


def _reduce_pairs(function: Function, pairs: Rows) -> Rows:
    table: dict[Any, Any] = {}
    for key, value in pairs:
        table[key] = function(table[key], value) if key in table else value
    return table.items()
