"""The plan of an RDD: where its partitions come from.

Nodes compare by identity, and engines keep a node's stored results for as long as it lives.
"""

from __future__ import annotations

import math
from dataclasses import field
from functools import cached_property
from typing import Any

from keyfold.files.blocks import Split
from keyfold.files.hadoop import bundle_files, split_files
from keyfold.files.hadoop_paths import list_files
from keyfold.files.sources import Source
from keyfold.frozen import frozen
from keyfold.plan.captured import Captured
from keyfold.plan.combiners import Combiner
from keyfold.plan.partitioners import Partitioner
from keyfold.plan.steps import Rows, Step


@frozen(eq=False)
class Collection:
    slices: tuple[Captured[Rows], ...]
    length: int
    origin: Node | None = field(default=None, repr=False)  # What the rows were computed from.

    @property
    def partitions(self) -> int:
        return len(self.slices)


@frozen(eq=False)
class _Files:
    """As in Spark, files are listed only when the partitions are first asked for."""

    paths: str  # As the user wrote them.
    folder: str  # What they are relative to.
    min_partitions: int
    use_unicode: bool


class TextFile(_Files):
    """A row for each line."""

    @cached_property
    def splits(self) -> list[Split]:
        return split_files(list_files(self.paths, self.folder), self.min_partitions)

    @property
    def partitions(self) -> int:
        return len(self.splits)


class WholeTextFiles(_Files):
    """A pair of name and text for each file."""

    @cached_property
    def bundles(self) -> list[list[Source]]:
        return bundle_files(list_files(self.paths, self.folder), self.min_partitions)

    @property
    def partitions(self) -> int:
        return len(self.bundles)


class _Derived:
    """Its number of partitions follows from those of its parents."""

    @cached_property
    def partitions(self) -> int:
        # A stack and not recursion: an iterative program's lineage can be very long.
        waiting: list[Any] = [self]
        while True:
            derived = (one for one in parents_of(waiting[-1]) if isinstance(one, _Derived))
            if uncounted := [one for one in derived if "partitions" not in vars(one)]:
                waiting += uncounted
                continue
            node = waiting.pop()
            count = vars(node)["partitions"] = _count_partitions(node)
            if not waiting:
                return count


@frozen(eq=False)
class Pipeline(_Derived):
    parent: Node = field(repr=False)
    steps: Captured[tuple[Step, ...]]  # Captured together, so that they share what they shared.


@frozen(eq=False)
class Shuffle:
    """Pairs moved to their key's partition, in the order in which the keys first appeared."""

    parents: tuple[Node, ...] = field(repr=False)  # Only a cogroup has several.
    partitions: int
    partitioner: Captured[Partitioner]
    combiner: Captured[Combiner | None]
    ends_cache: bool = False  # The parent is persisted only until this has read it.


@frozen(eq=False)
class Union(_Derived):
    parents: tuple[Node, ...] = field(repr=False)
    aligned: bool = False  # The parents are partitioned alike, and like partitions are joined.

    @cached_property
    def members(self) -> list[list[tuple[Node, int]]]:
        """List the parents' partitions that make up each of this node's."""
        if self.aligned:
            indexes = range(self.parents[0].partitions)
            return [[(parent, index) for parent in self.parents] for index in indexes]
        return [[(parent, index)] for parent in self.parents for index in range(parent.partitions)]


@frozen(eq=False)
class Coalesce(_Derived):
    parent: Node = field(repr=False)
    at_most: int

    @cached_property
    def members(self) -> list[list[tuple[Node, int]]]:
        """List the parent's partitions that make up each of this node's."""
        shares = even_slices(range(self.parent.partitions), self.partitions)
        return [[(self.parent, index) for index in share] for share in shares]


@frozen(eq=False)
class Cartesian(_Derived):
    left: Node = field(repr=False)
    right: Node = field(repr=False)


@frozen(eq=False)
class Zip(_Derived):
    left: Node = field(repr=False)
    right: Node = field(repr=False)


Node = (
    Collection | TextFile | WholeTextFiles | Pipeline | Shuffle | Union | Coalesce | Cartesian | Zip
)

_CUT = Collection((), 0)  # In the place of a parent that is never read again.


def parents_of(node: Node) -> tuple[Node, ...]:
    match node:
        case Collection(origin=origin) if origin:
            return (origin,)
        case Pipeline(parent) | Coalesce(parent):
            return (parent,)
        case Shuffle(parents) | Union(parents):
            return parents
        case Cartesian(left, right) | Zip(left, right):
            return left, right
    return ()


def lineage(node: Node) -> list[Node]:
    """List a node and each of its ancestors once, nearest first."""
    nodes, seen = [node], {node, _CUT}
    for child in nodes:
        parents = [parent for parent in dict.fromkeys(parents_of(child)) if parent not in seen]
        seen.update(parents)
        nodes += parents
    return nodes


def cut_ancestors(node: Node) -> None:
    """Let go of what a node was computed from, now that its rows are stored for good."""
    cut = {
        "origin": None,
        "parent": _CUT,
        "left": _CUT,
        "right": _CUT,
        "parents": (),
        "members": (),
    }
    fields = {name: value for name, value in cut.items() if name in vars(node)}
    vars(node).update(fields, partitions=node.partitions)


def even_slices(whole: range, count: int) -> list[range]:
    size = len(whole)
    return [whole[size * index // count : size * (index + 1) // count] for index in range(count)]


def _count_partitions(node: Node) -> int:
    counts = [parent.partitions for parent in parents_of(node)]
    match node:
        case Union(aligned=False):
            return sum(counts)
        case Coalesce(at_most=at_most):
            return min(at_most, *counts)
        case Cartesian():
            return math.prod(counts)
    return counts[0]
