"""What code that runs inside a task can know about it."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

FILES_VARIABLE = "KEYFOLD_FILES"  # Names the folder of added files, in the driver and in tasks.
ARCHIVES = (".zip", ".egg", ".jar", ".whl")  # Added files that modules can be imported from.


class Tally(Protocol):
    """A task's own copy of an accumulator."""

    def total(self) -> Any: ...


@dataclass
class TaskState:
    stage: int
    partition: int
    tallies: dict[int, Tally] = field(default_factory=dict)  # By accumulator.


# An engine sets this before it unpickles a task's functions.
current_task: ContextVar[TaskState | None] = ContextVar("current_task", default=None)
