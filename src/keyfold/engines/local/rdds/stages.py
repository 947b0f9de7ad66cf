"""Cuts a plan into stages: what one task can compute without waiting for another."""

from __future__ import annotations

import shutil
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from keyfold.engines.local.compiled.compiler import Compiler
from keyfold.engines.local.rdds import readers
from keyfold.engines.local.rdds.readers import Reader
from keyfold.engines.local.rdds.shuffle import Buckets, read_shuffle, write_shuffle
from keyfold.engines.local.rdds.store import Stored
from keyfold.engines.local.rdds.tasks import Sink, apply_action, keep_rows
from keyfold.plan import nodes
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured
from keyfold.plan.nodes import Node, Shuffle

_BYTES_PER_ROW = 8


class Folder:
    """The path of a temporary folder, which is removed when nothing refers to this any more."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.remove = weakref.finalize(self, shutil.rmtree, path, ignore_errors=True)
        self.remove.atexit = False  # The engine removes them all, after it has ended the workers.


@dataclass
class Cached:
    """The partitions of a persisted node that have been computed."""

    folder: Folder
    checkpoint: str | None
    partitions: dict[int, Stored] = field(default_factory=dict)


@dataclass(frozen=True)
class Shuffled:
    """The map side's output: for each parent, what each of its tasks wrote."""

    folder: Folder
    sides: list[list[Buckets]]


@dataclass(frozen=True)
class Stage:
    """Some partitions, and the goal that their rows go to: an action, a shuffle or a cache."""

    inputs: Sequence[tuple[Node, int]]
    goal: Captured[Action] | Shuffle | Cached

    def sink(self, index: int) -> Sink:
        match self.goal:
            case Shuffle(partitioner=partitioner, combiner=combiner):
                return partial(write_shuffle, partitioner, combiner)
            case Cached(checkpoint=checkpoint):
                return partial(keep_rows, checkpoint)
            case action:
                return partial(apply_action, action, index)


class Survey:
    """Follows a stage back to its sources, to find its readers or what has to run before it."""

    def __init__(
        self,
        stage: Stage,
        cached: Mapping[Node, Cached],
        shuffled: Mapping[Node, Shuffled],
        compiler: Compiler,
    ) -> None:
        self._compiler = compiler
        self._cached = cached
        self._shuffled = shuffled
        self._missing: dict[Node, dict[int, None]] = {}
        self.input_bytes = 0
        self.shares_state = False
        if isinstance(stage.goal, Shuffle):
            self._note(stage.goal.partitioner, stage.goal.combiner)
        elif isinstance(stage.goal, Captured):
            self._note(stage.goal)
        read = self._compute if isinstance(stage.goal, Cached) else self._read
        self.readers = [read(node, index) for node, index in stage.inputs]

    def earlier_stages(self) -> list[Stage]:
        """List the stages that have to run before the readers are of use."""
        stages = []
        for node, indexes in self._missing.items():
            if indexes:
                cached = self._cached[node]
                wanted = range(node.partitions) if cached.checkpoint else sorted(indexes)
                stages.append(Stage([(node, index) for index in wanted], cached))
            elif isinstance(node, Shuffle):
                inputs = [
                    (side, index) for side in node.parents for index in range(side.partitions)
                ]
                stages.append(Stage(inputs, node))
        return stages

    def _read(self, node: Node, index: int) -> Reader:
        if node not in self._cached:
            return self._compute(node, index)
        if (stored := self._cached[node].partitions.get(index)) is None:
            self._missing.setdefault(node, {})[index] = None
            return _NOTHING
        self.input_bytes += stored.size
        return partial(readers.read_stored, stored)

    def _compute(self, node: Node, index: int) -> Reader:
        match node := self._compiler.stand_in(node):
            case nodes.Collection(slices, length):
                self._note(slices[index])
                self.input_bytes += length * _BYTES_PER_ROW // len(slices)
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
                return partial(readers.read_through, self._read(parent, index), steps, index)
            case nodes.Union() | nodes.Coalesce():
                members = [self._read(*member) for member in node.members[index]]
                return partial(readers.read_in_turn, members)
            case nodes.Cartesian(left, right):
                row, column = divmod(index, right.partitions)
                pair = self._read(left, row), self._read(right, column)
                return partial(readers.read_product, *pair)
            case nodes.Zip(left, right):
                pair = self._read(left, index), self._read(right, index)
                return partial(readers.read_zipped, *pair)
            case nodes.Shuffle():
                return self._read_shuffle(node, index)

    def _read_shuffle(self, node: Shuffle, index: int) -> Reader:
        if node not in self._shuffled:
            self._missing.setdefault(node, {})
            return _NOTHING
        self._note(node.combiner)
        sides = [
            [run for buckets in side for run in buckets[index]]
            for side in self._shuffled[node].sides
        ]
        self.input_bytes += sum(run.size for side in sides for run in side)
        return partial(read_shuffle, sides, node.combiner)

    def _note(self, *captures: Captured[Any]) -> None:
        self.shares_state |= any(captured.shares_state for captured in captures)


_NOTHING: Reader = partial(readers.read_in_turn, ())
