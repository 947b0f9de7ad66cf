"""A task reads one partition into a sink, in whichever process it is given to."""

import gc
import os
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from keyfold.engines.local.rdds.readers import Reader
from keyfold.engines.local.rdds.spill import Spiller
from keyfold.engines.local.rdds.store import Spool, Stored
from keyfold.engines.local.rdds.workspace import Locator, Workspace, locate_here
from keyfold.errors import KeyfoldError, Terminated
from keyfold.frozen import frozen
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured
from keyfold.plan.task import TaskState, current_task

Sink = Callable[[Iterator[Any], Workspace], Any]

_ALLOCATIONS_PER_COLLECTION = 200_000


@frozen
class Outcome:
    output: Any  # What the sink returned.
    tallies: Stored  # Pairs of accumulator and total.


@frozen
class Task:
    stage: int
    partition: int
    reader: Reader
    sink: Sink
    folder: str  # For the output.
    spill_folder: str  # Of this task alone.
    memory: int  # For each table or sort.

    def run(self, locate: Locator = locate_here) -> Outcome:
        space = Workspace(self.folder, Spiller(self.spill_folder, self.memory), locate)
        state = TaskState(self.stage, self.partition)
        token = current_task.set(state)
        try:
            with rare_collections():
                output = self.sink(self.reader(space), space)
            totals = ((number, tally.total()) for number, tally in state.tallies.items())
            return Outcome(output, space.new_spool(whole=True).store(totals))
        except BaseException as error:
            if isinstance(error, Exception) and space.describe_position:
                with suppress(KeyfoldError):
                    if position := space.describe_position():
                        error.add_note(position)
            # Whoever keeps the error would keep the task's tables, open files and `pipe` commands.
            traceback.clear_frames(error.__traceback__)
            if isinstance(error, SystemExit) and not isinstance(error, Terminated):
                raise RuntimeError(f"a task called exit({error.code!r})") from error
            raise
        finally:
            current_task.reset(token)
            if os.path.exists(self.spill_folder):
                shutil.rmtree(self.spill_folder, ignore_errors=True)


def apply_action(
    action: Captured[Action], index: int, rows: Iterator[Any], space: Workspace
) -> Stored:
    return space.new_spool(whole=True).store(action.copy().apply(index, rows))


def keep_rows(checkpoint: str | None, rows: Iterator[Any], space: Workspace) -> Stored:
    return (Spool(checkpoint, in_memory=0) if checkpoint else space.new_spool()).store(rows)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Keep Python from searching millions of live rows for cycles again and again."""
    before = gc.get_threshold()
    if not 0 < before[0] < _ALLOCATIONS_PER_COLLECTION:  # Off, or another thread's doing.
        yield
        return
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
