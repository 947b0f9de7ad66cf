"""What the embedded engine and Spark's have in common: which stage runs when, and what is kept."""

from __future__ import annotations

import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from keyfold.engines.local.compiled.compiler import Compiler
from keyfold.engines.local.rdds.stages import Shelf, Stage, Survey
from keyfold.frozen import frozen
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured
from keyfold.plan.nodes import Node, Shuffle, cut_ancestors, lineage
from keyfold.plan.steps import Rows

OwnSurvey = TypeVar("OwnSurvey", bound=Survey[Any, Any])

# A task may hold one shuffle's table, the next one's, a sort, and the rows on their way out.
TABLES_PER_TASK = 4


@frozen
class Settings:
    workers: int
    memory: int  # For all workers together.
    small_input: int  # A stage that reads fewer bytes starts in the driver.
    temporary_folder: str
    environment: Mapping[str, str]
    # Asked for a picklable function, if any, that a worker has to call before a task.
    preparation: Callable[[], Callable[[], None] | None]
    least_compiled: int | None  # A stage that reads fewer bytes, or any if None, is Python's.
    explain: Callable[[str], object] | None  # Is told how each stage runs.


class StagedEngine(ABC, Generic[OwnSurvey]):
    def __init__(self, shelf: Shelf[Any, Any], compiler: Compiler) -> None:
        self._shelf = shelf
        self._compiler = compiler
        self._accumulators: dict[int, Callable[[Any], None]] = {}
        self._numbers = itertools.count()
        self._one_job = threading.RLock()  # A job has the use of every worker and all the memory.

    def run(
        self, node: Node, action: Captured[Action], partitions: Sequence[int]
    ) -> list[list[Any]]:
        with self._job():
            is_whole = list(partitions) == list(range(node.partitions))
            answer = self._compiler.answer(node, action) if is_whole else None
            return self._run_in_python(node, action, partitions) if answer is None else answer

    def explain(self, node: Node) -> str:
        with self._one_job:
            return self._compiler.explain(node)

    def persist(self, node: Node, checkpoint: str | None = None) -> None:
        self._shelf.expiring.discard(node)
        if checkpoint:
            self._shelf.checkpoints[node] = checkpoint
        if checkpoint or node not in self._shelf.caches:
            self._shelf.caches[node] = {}

    def unpersist(self, node: Node) -> None:
        with self._job():
            self._shelf.expiring.add(node)

    def forget_shuffles(self, node: Node) -> None:
        with self._one_job:
            for ancestor in lineage(node):
                self._shelf.shuffles.pop(ancestor, None)

    def accumulate(self, accumulator: int, add: Callable[[Any], None]) -> None:
        self._accumulators[accumulator] = add

    @abstractmethod
    def _run_in_python(
        self, node: Node, action: Captured[Action], partitions: Sequence[int]
    ) -> list[list[Any]]: ...

    @abstractmethod
    def _survey(self, stage: Stage) -> OwnSurvey: ...

    @abstractmethod
    def _shuffle(self, shuffle: Shuffle, survey: OwnSurvey) -> Any:
        """Give what the shelf is to keep of the map side."""

    @abstractmethod
    def _fill(self, survey: OwnSurvey, checkpoint: str | None) -> Sequence[Any]:
        """Give what the shelf is to keep of each of the stage's partitions."""

    def _drop_cache(self, node: Node) -> None:
        del self._shelf.caches[node]
        self._compiler.originals.forget(node)

    @contextmanager
    def _job(self) -> Iterator[None]:
        with self._one_job:
            try:
                yield
            finally:
                self._drop_expiring()

    def _drop_expiring(self) -> None:
        shelf = self._shelf
        while shelf.expiring:
            if (node := shelf.expiring.pop()) in shelf.caches and node not in shelf.checkpoints:
                self._drop_cache(node)

    def _make_ready(self, final: Stage) -> OwnSurvey:
        """Run the stages that one has to wait for."""
        # A stack and not recursion: an iterative program's lineage can be very long.
        waiting = [final]
        while True:
            stage = waiting.pop()
            if not (left := self._shelf.left_of(stage) if waiting else stage):
                continue
            survey = self._survey(left)
            if earlier := survey.earlier_stages():
                waiting += [left, *reversed(earlier)]
            elif waiting:
                self._keep(self._announce(survey))
            else:
                return survey

    def _announce(self, survey: OwnSurvey) -> OwnSurvey:
        """Tell the compiler of a stage that is about to run."""
        stage = survey.stage
        for node in dict.fromkeys(node for node, _ in stage.inputs):
            self._compiler.before_python(node, stage.goal)
        return survey

    def _keep(self, survey: OwnSurvey) -> None:
        shelf, goal = self._shelf, survey.stage.goal
        if isinstance(goal, Shuffle):
            shelf.shuffles[goal] = self._shuffle(goal, survey)
            shelf.expiring.update(goal.parents if goal.ends_cache else ())
            return
        [node, *_], indexes = zip(*survey.stage.inputs, strict=True)
        checkpoint = shelf.checkpoints.get(node)
        shelf.caches[node].update(zip(indexes, self._fill(survey, checkpoint), strict=True))
        if checkpoint:
            shelf.shuffles.pop(node, None)
            cut_ancestors(node)

    def _add_tallies(self, tallies: Rows) -> None:
        for accumulator, tally in tallies:
            if accumulator in self._accumulators:
                self._accumulators[accumulator](tally)
