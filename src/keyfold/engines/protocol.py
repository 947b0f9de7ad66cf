"""All that the RDD API asks of an engine."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured
from keyfold.plan.nodes import Node


class Shared(Protocol):
    """A small, picklable handle on a value that each process loads once."""

    def load(self) -> Any: ...


class Engine(Protocol):
    def run(
        self, node: Node, action: Captured[Action], partitions: Sequence[int]
    ) -> list[list[Any]]:
        """Apply an action to some partitions, and list what it gave for each."""

    def suits_one_task(self, node: Node, stages: int) -> bool:
        """Tell whether one task could stand in for some stages that read a node.

        To know its size, this may run the stages that lead to it.
        """

    def explain(self, node: Node) -> str:
        """Say, for each stage up to a node, what is compiled or why not."""

    def persist(self, node: Node, checkpoint: str | None = None) -> None:
        """Keep partitions once they are computed; all of them, if a folder is named for that."""

    def unpersist(self, node: Node) -> None: ...

    def is_stored(self, node: Node) -> bool:
        """Tell whether every partition of a persisted node has been computed."""

    def forget_shuffles(self, node: Node) -> None:
        """Free the shuffles that lead to a node. They run again if they are needed."""

    def share(self, value: Captured[Any]) -> Shared: ...

    def unshare(self, shared: Shared) -> None: ...

    def accumulate(self, accumulator: int, add: Callable[[Any], None]) -> None:
        """Have `add` called once with each finished task's tally for an accumulator."""

    def add_file(self, path: str) -> str:
        """Copy a file or folder to where tasks can read it, and say where that is."""

    def stop(self) -> None: ...
