"""A task reads one partition into a sink, in whichever process it is given to."""

import gc
import os
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from operator import eq
from typing import Any

from keyfold.engines.local.rdds.readers import Reader
from keyfold.engines.local.rdds.spill import Spiller
from keyfold.engines.local.rdds.store import Spool, Stored
from keyfold.engines.local.rdds.workspace import Locator, Workspace, locate_here
from keyfold.errors import KeyfoldError, Terminated
from keyfold.frozen import frozen
from keyfold.plan.actions import Action
from keyfold.plan.captured import BATCH_ROWS, Captured
from keyfold.plan.steps import Rows
from keyfold.plan.task import TaskState, current_task

Sink = Callable[[Iterator[Any], Workspace], Any]

_ALLOCATIONS_PER_COLLECTION = 200_000
_IMMUTABLE = frozenset([tuple, str, bytes, int, float, bool, type(None)])
# Larger ones may be shared by many rows, and pickle goes through those only once.
_DEEPEST_TUPLE = 3
_WIDEST_TUPLE = 16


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

    def run(
        self, locate: Locator = locate_here, on_delivery: Callable[[int], None] | None = None
    ) -> Outcome:
        space = Workspace(self.folder, Spiller(self.spill_folder, self.memory), locate, on_delivery)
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
) -> Rows:
    """Give the results as `Stored`. In the driver, those that no copy would differ from stay."""
    results, spool = iter(action.copy().apply(index, rows)), space.new_spool(whole=True)
    if not space.on_delivery:
        return spool.store(results)
    delivered: list[Any] = []
    while batch := list(islice(results, min(1 + 3 * len(delivered), BATCH_ROWS))):
        if not _need_no_copy(batch):
            return chain(delivered, spool.store(chain(batch, results)))
        delivered += batch
        space.on_delivery(len(batch))
    return delivered


def _need_no_copy(values: list[Any], depth: int = _DEEPEST_TUPLE) -> bool:
    """Tell numbers, texts and small tuples of them. A set finds a NaN, but not its copy."""
    kinds = {*map(type, values)}
    if not kinds <= _IMMUTABLE or (float in kinds and not all(map(eq, values, values))):
        return False
    if tuple not in kinds:
        return True
    tuples = values if len(kinds) == 1 else [value for value in values if type(value) is tuple]
    most = _WIDEST_TUPLE * len(tuples)
    members = list(islice(chain.from_iterable(tuples), most))
    return depth > 0 and len(members) < most and _need_no_copy(members, depth - 1)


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
