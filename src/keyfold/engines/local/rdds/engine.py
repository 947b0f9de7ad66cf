"""The embedded engine: runs a plan's stages in order, and keeps what later jobs can use."""

from __future__ import annotations

import functools
import itertools
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from keyfold.engines.local.compiled.compiler import Compiler, Goal, Host
from keyfold.engines.local.rdds.dispatch import Dispatcher
from keyfold.engines.local.rdds.stages import Cached, Folder, Shuffled, Stage, Survey
from keyfold.engines.local.rdds.store import Spool, Stored, copy_into
from keyfold.engines.local.rdds.tasks import Task, rare_collections
from keyfold.engines.local.resources import Resources
from keyfold.engines.protocol import Shared
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured
from keyfold.plan.nodes import Node, Shuffle, lineage
from keyfold.plan.steps import Function, identity
from keyfold.plan.task import current_task

# A task may hold one shuffle's table, the next one's, a sort, and the rows on their way out.
TABLES_PER_TASK = 4
_BROADCASTS_HELD = 16


@dataclass(frozen=True)
class Settings:
    workers: int
    memory: int  # For all workers together.
    small_input: int  # A stage that reads fewer bytes starts in the driver.
    temporary_folder: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    # Asked for a picklable function, if any, that a worker has to call before a task.
    preparation: Callable[[], Callable[[], None] | None] = lambda: None
    least_compiled: int | None = (
        None  # A stage that reads fewer bytes, or any if None, is Python's.
    )
    explain: Callable[[str], object] | None = None  # Is told how each stage runs.


@dataclass(frozen=True)
class _Broadcast:
    name: str
    stored: Stored = field(compare=False)

    def load(self) -> Any:
        # The tasks of a process share one copy, which is never the driver's own.
        return _load_broadcast(self) if current_task.get() else self.copy()

    def copy(self) -> Any:
        [captured] = self.stored
        return captured.copy()


_load_broadcast = functools.lru_cache(_BROADCASTS_HELD)(_Broadcast.copy)


class LocalEngine:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        parent = os.path.abspath(settings.temporary_folder or tempfile.gettempdir())
        self._scratch = os.path.join(parent, f"keyfold-{os.urandom(8).hex()}")  # Made if needed.
        self._dispatcher = Dispatcher(
            settings.workers, self._scratch, settings.environment, settings.preparation
        )
        self._cached = weakref.WeakKeyDictionary[Node, Cached]()
        self._shuffled = weakref.WeakKeyDictionary[Node, Shuffled]()
        self._broadcasts: dict[Shared, Folder] = {}
        self._accumulators: dict[int, Callable[[Any], None]] = {}
        self._numbers = itertools.count()
        self._one_job = threading.RLock()  # A job has the use of every worker and all the memory.
        this, cached = weakref.proxy(self), self._cached  # A cycle would put off the clean-up.
        host = Host(
            Resources(settings.workers, settings.memory),
            is_checkpoint=lambda node: node in cached and bool(cached[node].checkpoint),
            is_cached=cached.__contains__,
            run_in_python=lambda *stage: this._run_in_python(*stage),
            report=settings.explain,
        )
        self._compiler = Compiler(host, settings.least_compiled)
        self._clean_up = weakref.finalize(
            self, _clean_up, self._dispatcher, self._scratch, os.getpid()
        )

    def run(
        self, node: Node, action: Captured[Action], partitions: Sequence[int]
    ) -> list[list[Any]]:
        with self._one_job, rare_collections():
            is_whole = list(partitions) == list(range(node.partitions))
            answer = self._compiler.answer(node, action) if is_whole else None
            return self._run_in_python(node, action, partitions) if answer is None else answer

    def explain(self, node: Node) -> str:
        with self._one_job:
            return self._compiler.explain(node)

    def persist(self, node: Node, checkpoint: str | None = None) -> None:
        if checkpoint or node not in self._cached:
            self._cached[node] = Cached(self._new_folder(), checkpoint)

    def unpersist(self, node: Node) -> None:
        with self._one_job:
            if node in self._cached and not self._cached[node].checkpoint:
                del self._cached[node]
                self._compiler.originals.forget(node)

    def is_stored(self, node: Node) -> bool:
        if self._compiler.originals.was_skipped(node):
            return True
        return node in self._cached and len(self._cached[node].partitions) == node.partitions

    def forget_shuffles(self, node: Node) -> None:
        with self._one_job:
            for ancestor in lineage(node):
                self._shuffled.pop(ancestor, None)

    def share(self, value: Captured[Any]) -> Shared:
        folder = self._new_folder()
        shared = _Broadcast(folder.path, Spool(folder.path).store([value]))
        self._broadcasts[shared] = folder
        return shared

    def unshare(self, shared: Shared) -> None:
        self._broadcasts.pop(shared, None)
        _load_broadcast.cache_clear()

    def accumulate(self, accumulator: int, add: Callable[[Any], None]) -> None:
        self._accumulators[accumulator] = add

    def add_file(self, path: str) -> str:
        return copy_into(os.path.join(self._scratch, "files"), path)

    def stop(self) -> None:
        self._clean_up()

    def _run_in_python(self, node: Node, end: Goal, partitions: Sequence[int]) -> list[list[Any]]:
        final = Stage([(node, index) for index in partitions], end)
        # A stack and not recursion: an iterative program's lineage can be very long.
        stages = [final]
        while True:
            stage = stages[-1]
            survey = Survey(stage, self._cached, self._shuffled, self._compiler)
            if earlier := survey.earlier_stages():
                stages.append(earlier[0])
                continue
            for read in dict.fromkeys(read for read, _ in stage.inputs):
                goal = None if isinstance(stage.goal, Cached) else stage.goal
                if self._compiler.before_python(read, goal):
                    survey = Survey(stage, self._cached, self._shuffled, self._compiler)
            if stage is final:
                return self._collect(stage, survey)
            self._keep(stages.pop(), survey)

    def _collect(self, stage: Stage, survey: Survey) -> list[list[Any]]:
        folder = self._new_folder()
        try:
            return self._run_stage(stage, survey, folder, list)
        finally:
            folder.remove()

    def _keep(self, stage: Stage, survey: Survey) -> None:
        goal = stage.goal
        if isinstance(goal, Cached):
            outputs = self._run_stage(stage, survey, goal.folder)
            goal.partitions.update(zip((index for _, index in stage.inputs), outputs, strict=True))
        elif isinstance(goal, Shuffle):
            folder = self._new_folder()
            written = iter(self._run_stage(stage, survey, folder))
            sides = [list(itertools.islice(written, side.partitions)) for side in goal.parents]
            self._shuffled[goal] = Shuffled(folder, sides)

    def _run_stage(
        self, stage: Stage, survey: Survey, folder: Folder, receive: Function = identity
    ) -> list[Any]:
        """Run a task for each input, and list what `receive` makes of their sinks' outputs."""
        settings, number = self._settings, next(self._numbers)
        memory = settings.memory // settings.workers // TABLES_PER_TASK
        tasks: list[Task] = []
        for (_, index), reader in zip(stage.inputs, survey.readers, strict=True):
            spills = os.path.join(folder.path, f"spills-{number}-{len(tasks)}")
            tasks.append(
                Task(number, index, reader, stage.sink(index), folder.path, spills, memory)
            )
        # One task gains nothing from a worker, whatever it reads.
        is_small = (survey.input_bytes if len(tasks) > 1 else 0) < settings.small_input
        here = is_small and not survey.shares_state
        run = self._dispatcher.run_here if here else self._dispatcher.run_in_workers
        outputs = []
        try:
            with closing(run(tasks)) as outcomes:
                for outcome in outcomes:
                    outputs.append(receive(outcome.output))
                    for accumulator, tally in outcome.tallies:
                        if accumulator in self._accumulators:
                            self._accumulators[accumulator](tally)
        except BaseException:
            self._dispatcher.kill_workers()
            raise
        return outputs

    def _new_folder(self) -> Folder:
        return Folder(os.path.join(self._scratch, str(next(self._numbers))))


def _clean_up(dispatcher: Dispatcher, scratch: str, owner: int) -> None:
    if os.getpid() == owner:  # Not in a child that the user's program forked.
        dispatcher.kill_workers()
        shutil.rmtree(scratch, ignore_errors=True)
        _load_broadcast.cache_clear()
