"""The base of `RDD`: its plan, when that is captured, and whether its rows are kept."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

from keyfold.errors import KeyfoldError
from keyfold.files.urls import as_url
from keyfold.plan import nodes
from keyfold.plan.actions import Action
from keyfold.plan.captured import capture
from keyfold.plan.nodes import Node, Pipeline
from keyfold.plan.partitioners import Partitioner
from keyfold.plan.steps import Function, Step, StepKind
from keyfold.rdd.conf import StorageLevel

if TYPE_CHECKING:
    from keyfold.rdd.context import SparkContext
    from keyfold.rdd.rdd import RDD

_SPARK_NAMES: dict[type, str] = {
    nodes.Collection: "ParallelCollectionRDD",
    nodes.TextFile: "HadoopRDD",
    nodes.WholeTextFiles: "WholeTextFileRDD",
    nodes.Pipeline: "MapPartitionsRDD",
    nodes.Shuffle: "ShuffledRDD",
    nodes.Union: "UnionRDD",
    nodes.Coalesce: "CoalescedRDD",
    nodes.Cartesian: "CartesianRDD",
    nodes.Zip: "ZippedPartitionsRDD",
}


class Lineage:
    """A node of a plan, and the steps after it whose functions have yet to be captured.

    As in PySpark, most uses of an RDD capture its steps anew (`_fresh_node`), and a few, such as
    `collect`, `cache` and `union`, settle them for all later uses of their kind (`_node`).
    """

    def __init__(
        self,
        ctx: SparkContext,
        base: Node,
        steps: tuple[Step, ...] = (),
        partitioner: Partitioner | None = None,
    ) -> None:
        self.ctx = ctx
        self.partitioner = partitioner
        self.is_cached = False
        self.is_checkpointed = False
        self._base = base
        self._steps = steps
        self._settled = None if steps else base
        self._id = next(ctx._rdd_numbers)
        self._name: str | None = None
        self._level = StorageLevel.NONE
        self._checkpoint: str | None = None
        self._is_local_checkpoint = False
        self._resources: Any = None

    @property
    def context(self) -> SparkContext:
        return self.ctx

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> Self:
        self._name = name
        return self

    def getNumPartitions(self) -> int:
        return self._base.partitions

    def cache(self) -> Self:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """Keep each partition from when it is first computed."""
        if not isinstance(storageLevel, StorageLevel):
            raise TypeError(f"persist takes a StorageLevel, not {type(storageLevel).__name__}")
        if self._level not in (StorageLevel.NONE, storageLevel):
            raise ValueError("an RDD's storage level cannot change; unpersist it first")
        if storageLevel != StorageLevel.NONE:
            self.ctx._engine.persist(self._node())
        self.is_cached, self._level = True, storageLevel
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        if self._settled and not self.ctx._is_stopped:
            self.ctx._engine.unpersist(self._settled)
        self.is_cached, self._level = False, StorageLevel.NONE
        return self

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    def checkpoint(self) -> None:
        """Have the next job that uses this RDD save it in the context's checkpoint folder."""
        if (folder := self.ctx._checkpoint_folder) is None:
            raise KeyfoldError("call setCheckpointDir on the SparkContext before checkpoint")
        if not self._checkpoint:
            self._checkpoint = os.path.join(folder, f"rdd-{self._id}")
            self.ctx._engine.persist(self._node(), self._checkpoint)
            self._base, self._steps = self._node(), ()  # They would keep its ancestors alive.
        self.is_checkpointed = True

    def localCheckpoint(self) -> None:
        self.persist(self._level if self.is_cached else StorageLevel.MEMORY_AND_DISK)
        self._is_local_checkpoint = True

    def isCheckpointed(self) -> bool:
        is_marked = self.is_checkpointed or self._is_local_checkpoint
        return is_marked and self.ctx._engine.is_stored(self._node())

    def isLocallyCheckpointed(self) -> bool:
        return self._is_local_checkpoint

    def getCheckpointFile(self) -> str | None:
        return as_url(self._checkpoint) if self._checkpoint and self.isCheckpointed() else None

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        self.ctx._engine.forget_shuffles(self._base)

    def withResources(self, profile: Any) -> Self:
        """Note the profile. On one machine there is nothing to schedule by it."""
        self._resources = profile
        return self

    def getResourceProfile(self) -> Any:
        return self._resources

    def toDebugString(self) -> bytes:
        """List the plan's nodes, from this one back to the sources."""
        lineage = nodes.lineage(self._node())
        lines = (f"({node.partitions}) {_SPARK_NAMES[type(node)]}" for node in lineage)
        return "\n | ".join([repr(self), *lines]).encode()

    def explain(self) -> None:
        """Print, for each stage, what is compiled or what keeps it in Python."""
        print(self.ctx._engine.explain(self._node() if self._settled else self._fresh_node()))

    def __repr__(self) -> str:
        return f"{self._name or ''} PythonRDD[{self._id}]".lstrip()

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(
            "an RDD can be used only in the driver, not inside a function given to another RDD;"
            " join the two, or collect and broadcast one"
        )

    def _node(self) -> Node:
        if self._settled is None:
            self._settled = Pipeline(self._base, capture(self._steps))
        return self._settled

    def _fresh_node(self) -> Node:
        base, steps = self._open_end()
        return Pipeline(base, capture(steps)) if steps else base

    def _open_end(self) -> tuple[Node, tuple[Step, ...]]:
        if self.is_cached or self.is_checkpointed:
            return self._node(), ()
        return self._base, self._steps

    def _then(
        self, kind: StepKind, function: Function, keeps_keys: bool = False, name: str = ""
    ) -> RDD[Any]:
        base, steps = self._open_end()
        partitioner = self.partitioner if keeps_keys else None
        return self._derive(base, (*steps, Step(kind, function, name)), partitioner)

    def _derive(
        self, base: Node, steps: tuple[Step, ...] = (), partitioner: Partitioner | None = None
    ) -> RDD[Any]:
        return cast("RDD[Any]", type(self)(self.ctx, base, steps, partitioner))

    def _run(self, action: Action, partitions: Sequence[int] | None = None) -> list[Any]:
        """List what an action gives for each partition, end to end."""
        return self.ctx._run(self._fresh_node(), action, partitions)

    def _reduce_partitions(self, asked: int | None, inputs: int | None = None) -> int:
        """Choose the number of partitions for a shuffle of this RDD, or of `inputs` partitions."""
        if asked is not None:
            return require_positive(asked)
        if self.ctx._conf.contains("spark.default.parallelism"):
            return self.ctx.defaultParallelism
        return self.getNumPartitions() if inputs is None else inputs


def require_positive(partitions: int) -> int:
    if not isinstance(partitions, int) or partitions < 1:
        raise ValueError(f"the number of partitions must be a positive integer, not {partitions!r}")
    return partitions
