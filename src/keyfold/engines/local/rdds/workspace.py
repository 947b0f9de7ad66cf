"""What a running task has to work with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from keyfold.engines.local.rdds.spill import Spiller
from keyfold.engines.local.rdds.store import Spool
from keyfold.plan.partitioners import Partitioner

Locator = Callable[[Partitioner, Sequence[Any]], list[int]]


def locate_here(partitioner: Partitioner, keys: Sequence[Any]) -> list[int]:
    return partitioner.locate(keys)


@dataclass
class Workspace:
    folder: str  # For the task's output, which outlives it.
    spiller: Spiller
    locate: Locator = locate_here
    on_delivery: Callable[[int], None] | None = None  # In the driver, is told of rows not pickled.
    describe_position: Callable[[], str | None] | None = None  # Set by the reader of a text file.

    def new_spool(self, whole: bool = False) -> Spool:
        return Spool(self.folder, whole=whole)
