"""The embedded engine: runs stages as tasks, and keeps their output in temporary files."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import field
from functools import partial
from typing import Any, NamedTuple

from keyfold.engines.local.compiled.compiler import Compiler, Goal, Host
from keyfold.engines.local.rdds.dispatch import Dispatcher
from keyfold.engines.local.rdds.folders import Folder, copy_into
from keyfold.engines.local.rdds.readers import Reader, read_stored
from keyfold.engines.local.rdds.shuffle import Buckets, read_shuffle
from keyfold.engines.local.rdds.staged import TABLES_PER_TASK, Settings, StagedEngine
from keyfold.engines.local.rdds.stages import Shelf, Stage, Survey
from keyfold.engines.local.rdds.store import UNPICKLED_GROWTH, Spool, Stored
from keyfold.engines.local.rdds.tasks import Task, rare_collections
from keyfold.engines.local.resources import Resources
from keyfold.engines.protocol import Shared
from keyfold.frozen import frozen
from keyfold.plan.actions import Collect
from keyfold.plan.captured import Captured, capture
from keyfold.plan.handles import Handle, held_copy
from keyfold.plan.nodes import Collection, Node, Shuffle
from keyfold.plan.steps import Function, identity

_ALL_ROWS = capture(Collect())


class _Cached(NamedTuple):
    folder: Folder
    rows: Stored


class _Shuffled(NamedTuple):
    folder: Folder
    sides: list[list[Buckets]]  # For each parent, what each of its tasks wrote.


@frozen
class _Broadcast:
    name: str
    stored: Stored = field(compare=False)

    def copy(self) -> Any:
        [captured] = self.stored
        return captured.copy()


class _Survey(Survey[_Cached, _Shuffled]):
    def _read_cached(self, cached: _Cached, index: int) -> Reader:
        self.input_bytes += cached.rows.size
        return partial(read_stored, cached.rows)

    def _read_shuffled(self, node: Shuffle, shuffled: _Shuffled, index: int) -> Reader:
        sides = [[run for buckets in side for run in buckets[index]] for side in shuffled.sides]
        self.input_bytes += sum(run.size for side in sides for run in side)
        return partial(read_shuffle, sides, node.combiner)


class LocalEngine(StagedEngine[_Survey]):
    def __init__(self, settings: Settings) -> None:
        parent = os.path.abspath(settings.temporary_folder or tempfile.gettempdir())
        self._scratch = os.path.join(parent, f"keyfold-{os.urandom(8).hex()}")  # Made if needed.
        shelf = Shelf[_Cached, _Shuffled]()
        this = weakref.proxy(self)  # A cycle would put off the clean-up.
        host = Host(
            Resources(settings.workers, settings.memory),
            self._scratch,
            is_checkpoint=shelf.checkpoints.__contains__,
            is_cached=shelf.caches.__contains__,
            run_in_python=lambda *stage: this._run_in_python(*stage),
            report=settings.explain,
        )
        super().__init__(shelf, Compiler(host, settings.least_compiled))
        self._small_input = settings.small_input
        self._table_memory = settings.memory // settings.workers // TABLES_PER_TASK
        self._dispatcher = Dispatcher(
            settings.workers, self._scratch, settings.environment, settings.preparation
        )
        self._broadcasts = weakref.WeakKeyDictionary[Shared, Folder]()
        self._clean_up = weakref.finalize(
            self, _clean_up, self._dispatcher, self._scratch, os.getpid()
        )

    def is_stored(self, node: Node) -> bool:
        caches = self._shelf.caches
        is_full = node in caches and len(caches[node]) == node.partitions
        return is_full or self._compiler.originals.was_skipped(node)

    def suits_one_task(self, node: Node, stages: int) -> bool:
        with self._job():
            stage = Stage([(node, index) for index in range(node.partitions)], _ALL_ROWS)
            size = self._make_ready(stage).input_bytes
        return size < stages * self._small_input and size * UNPICKLED_GROWTH < self._table_memory

    def share(self, value: Captured[Any]) -> Shared:
        folder = self._new_folder()
        handle = Handle(_Broadcast(folder.path, Spool(folder.path).store([value])), value.handles)
        self._broadcasts[handle] = folder
        return handle

    def unshare(self, shared: Shared) -> None:
        self._broadcasts.pop(shared, None)
        held_copy.cache_clear()

    def add_file(self, path: str) -> str:
        return copy_into(os.path.join(self._scratch, "files"), path)

    def stop(self) -> None:
        self._compiler.originals.close()
        self._clean_up()

    @contextmanager
    def _job(self) -> Iterator[None]:
        with super()._job(), rare_collections():
            yield

    def _run_in_python(self, node: Node, goal: Goal, partitions: Sequence[int]) -> list[list[Any]]:
        survey = self._announce(self._make_ready(Stage([(node, at) for at in partitions], goal)))
        if goal == _ALL_ROWS and isinstance(held := self._compiler.stand_in(node), Collection):
            return [list(held.slices[index].copy()) for index in partitions]  # Nothing to compute.
        folder = self._new_folder()
        try:
            return self._run_stage(survey, folder, receive=list)
        finally:
            folder.remove()

    def _survey(self, stage: Stage) -> _Survey:
        return _Survey(stage, self._shelf, self._compiler)

    def _shuffle(self, shuffle: Shuffle, survey: _Survey) -> _Shuffled:
        folder = self._new_folder()
        written = iter(self._run_stage(survey, folder))
        sides = [list(itertools.islice(written, side.partitions)) for side in shuffle.parents]
        return _Shuffled(folder, sides)

    def _fill(self, survey: _Survey, checkpoint: str | None) -> list[_Cached]:
        folder = self._new_folder()
        return self._run_stage(survey, folder, checkpoint, partial(_Cached, folder))

    def _run_stage(
        self,
        survey: _Survey,
        folder: Folder,
        checkpoint: str | None = None,
        receive: Function = identity,
    ) -> list[Any]:
        """Run a task for each input, and list what `receive` makes of their sinks' outputs."""
        number = next(self._numbers)
        tasks: list[Task] = []
        for (_, index), reader in zip(survey.stage.inputs, survey.readers, strict=True):
            sink = survey.stage.sink(index, checkpoint)
            spills = os.path.join(folder.path, f"spills-{len(tasks)}")
            tasks.append(Task(number, index, reader, sink, folder.path, spills, self._table_memory))
        # Rows that start and end in the driver often take longer to send than to work on.
        size = survey.input_bytes - (survey.held_bytes if survey.stage.goal == _ALL_ROWS else 0)
        # One task gains nothing from a worker, whatever it reads.
        is_small = (size if len(tasks) > 1 else 0) < self._small_input
        here = is_small and not survey.shares_state
        run = self._dispatcher.run_here if here else self._dispatcher.run_in_workers
        outputs = []
        try:
            with closing(run(tasks)) as outcomes:
                for outcome in outcomes:
                    outputs.append(receive(outcome.output))
                    self._add_tallies(outcome.tallies)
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
        held_copy.cache_clear()
