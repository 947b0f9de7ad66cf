"""Cuts a plan into stages: what one task can compute without waiting for another."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from keyfold.engines.local.compiled.compiler import Compiler, Goal
from keyfold.engines.local.rdds import readers
from keyfold.engines.local.rdds.readers import Reader
from keyfold.engines.local.rdds.shuffle import write_shuffle
from keyfold.engines.local.rdds.tasks import Sink, apply_action, keep_rows
from keyfold.frozen import frozen
from keyfold.plan import nodes
from keyfold.plan.captured import Captured
from keyfold.plan.nodes import Node, Shuffle

# How an engine keeps one partition of a persisted node, and the map side's output for a shuffle.
Cached = TypeVar("Cached")
Shuffled = TypeVar("Shuffled")

_BYTES_PER_ROW = 8
_MOST_NESTED = 64  # Readers. Each takes several of Python's frames to build, pickle and run.
_NOTHING: Reader = partial(readers.read_in_turn, ())


@frozen
class Stage:
    """Some partitions, and the action or shuffle that their rows go to, or else their cache."""

    inputs: Sequence[tuple[Node, int]]
    goal: Goal | None

    def sink(self, index: int, checkpoint: str | None = None) -> Sink:
        match self.goal:
            case Shuffle(partitioner=partitioner, combiner=combiner):
                return partial(write_shuffle, partitioner, combiner)
            case None:
                return partial(keep_rows, checkpoint)
            case action:
                return partial(apply_action, action, index)


class Shelf(Generic[Cached, Shuffled]):
    """What stages leave for later ones, each thing for as long as its node lives."""

    def __init__(self) -> None:
        self.caches = WeakKeyDictionary[Node, dict[int, Cached]]()  # Of every persisted node.
        self.checkpoints = WeakKeyDictionary[Node, str]()
        self.shuffles = WeakKeyDictionary[Node, Shuffled]()
        self.expiring = WeakSet[Node]()  # Caches that no job after this one needs.

    def stage_to_fill(self, node: Node, indexes: Sequence[int]) -> Stage:
        wanted = range(node.partitions) if node in self.checkpoints else indexes
        return Stage([(node, index) for index in wanted], None)

    def left_of(self, stage: Stage) -> Stage | None:
        """Give the part of a stage that has not been run for another's sake."""
        if isinstance(stage.goal, Shuffle):
            return None if stage.goal in self.shuffles else stage
        inputs = [(node, index) for node, index in stage.inputs if index not in self.caches[node]]
        return replace(stage, inputs=inputs) if inputs else None


class Survey(ABC, Generic[Cached, Shuffled]):
    """Follows a stage back to its sources, to find its readers or what has to run before it."""

    def __init__(self, stage: Stage, shelf: Shelf[Cached, Shuffled], compiler: Compiler) -> None:
        self.stage = stage
        self.input_bytes = 0
        self.held_bytes = 0  # Those of them that are in the driver's memory.
        self.shares_state = False
        self._shelf = shelf
        self._compiler = compiler
        self._missing = defaultdict[Node, set[int]](set)  # With no indexes for a shuffle.
        if isinstance(stage.goal, Shuffle):
            self._note(stage.goal.partitioner, stage.goal.combiner)
        elif stage.goal:
            self._note(stage.goal)
        self.readers = [self._follow(node, index) for node, index in stage.inputs]

    def earlier_stages(self) -> list[Stage]:
        """List the stages that have to run before the readers are of use."""
        stages = []
        for node, indexes in self._missing.items():
            if indexes:
                stages.append(self._shelf.stage_to_fill(node, sorted(indexes)))
            elif isinstance(node, Shuffle):
                inputs = [(side, at) for side in node.parents for at in range(side.partitions)]
                stages.append(Stage(inputs, node))
        return stages

    @abstractmethod
    def _read_cached(self, cached: Cached, index: int) -> Reader: ...

    @abstractmethod
    def _read_shuffled(self, node: Shuffle, shuffled: Shuffled, index: int) -> Reader: ...

    def _follow(self, node: Node, index: int) -> Reader:
        return (self._read if self.stage.goal else self._compute)(node, index, 0)

    def _read(self, node: Node, index: int, depth: int) -> Reader:
        caches = self._shelf.caches
        if depth >= _MOST_NESTED and node not in caches:
            caches[node] = {}
            self._shelf.expiring.add(node)
        if node not in caches:
            return self._compute(node, index, depth)
        if index not in caches[node]:
            self._missing[node].add(index)
            return _NOTHING
        return self._read_cached(caches[node][index], index)

    def _compute(self, node: Node, index: int, depth: int) -> Reader:
        read = partial(self._read, depth=depth + 1)
        match node := self._compiler.stand_in(node):
            case nodes.Collection(slices, length):
                self._note(slices[index])
                size = length * _BYTES_PER_ROW // len(slices)
                self.input_bytes += size
                self.held_bytes += size
                return partial(readers.read_slice, slices[index])
            case nodes.TextFile():
                split = node.splits[index]
                self.input_bytes += split.estimated_size
                return partial(readers.read_lines, split, node.use_unicode)
            case nodes.WholeTextFiles():
                self.input_bytes += sum(source.size or 0 for source in node.bundles[index])
                return partial(readers.read_files, node.bundles[index], node.use_unicode)
            case nodes.Pipeline(_, steps) if sieve := self._compiler.sieve(node):
                self._note(steps)
                self.input_bytes += sieve.splits[index].estimated_size
                lines = partial(readers.read_sifted, sieve.splits[index], sieve.fold)
                return partial(readers.read_through, lines, steps, index)
            case nodes.Pipeline(parent, steps):
                self._note(steps)
                return partial(readers.read_through, read(parent, index), steps, index)
            case nodes.Union() | nodes.Coalesce():
                return partial(readers.read_in_turn, [read(*one) for one in node.members[index]])
            case nodes.Cartesian(left, right):
                row, column = divmod(index, right.partitions)
                return partial(readers.read_product, read(left, row), read(right, column))
            case nodes.Zip(left, right):
                return partial(readers.read_zipped, read(left, index), read(right, index))
            case nodes.Shuffle():
                if node not in self._shelf.shuffles:
                    self._missing.setdefault(node, set())
                    return _NOTHING
                self._note(node.combiner)
                return self._read_shuffled(node, self._shelf.shuffles[node], index)

    def _note(self, *captures: Captured[Any]) -> None:
        self.shares_state |= any(captured.shares_state for captured in captures)
