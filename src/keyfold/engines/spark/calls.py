"""An RDD task on an executor: the embedded engine's own task, between two of Spark's streams.

Rows cross the JVM only as parcels of pickled batches. Those for a task are put on its disk before
it starts, and what it makes is sent on once it has ended.
"""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import field, replace
from functools import partial
from itertools import chain
from typing import Any

from keyfold.engines.local.rdds.readers import Reader
from keyfold.engines.local.rdds.shuffle import read_shuffle
from keyfold.engines.local.rdds.store import Spool, Stored
from keyfold.engines.local.rdds.tasks import Sink, Task
from keyfold.engines.local.rdds.workspace import Workspace
from keyfold.engines.spark.shipping import Surroundings
from keyfold.frozen import frozen
from keyfold.plan.captured import Captured
from keyfold.plan.combiners import Combiner
from keyfold.plan.steps import Rows

Need = tuple[int, int]  # A feed's number, and one of its partitions.
Order = tuple[int, int, int]  # A shuffle's side, the task that made a parcel, and its number there.
Parcel = tuple[int, tuple[Order, bytes]]  # With the partition that it belongs to.

_PARCEL_SIZE = 1 << 20

_delivered: dict[Need, list[tuple[Order, Stored]]] = {}  # To the task that is running.


@frozen
class Call:
    partition: int
    reader: Reader
    sink: Sink
    side: int = 0


@frozen
class Receipt:
    """What a finished task tells the driver, each time that Spark runs it."""

    task: tuple[int, int, int]  # Its stage, side and partition.
    tallies: Stored
    stdout: bytes
    stderr: bytes


@frozen
class StageWork:
    number: int
    memory: int  # For each table or sort.
    surroundings: Surroundings
    calls: Mapping[int, Call] = field(default_factory=dict)  # By Spark's partition.

    def unfed(self, index: int, calls: Iterator[Call], *shared: Any) -> Iterator[Parcel]:
        [call] = calls
        return replace(self, calls={index: call}).routed(index, iter(()), *shared)

    def fed(self, feed: int, index: int, parcels: Iterator[Parcel], *shared: Any) -> Rows:
        items = ((index, ((feed, index), content)) for _, content in parcels)
        return self.routed(index, items, *shared)

    def routed(
        self, index: int, items: Iterator[Any], receipts: Any, attached: Mapping[str, Any]
    ) -> Iterator[Parcel]:
        call = self.calls[index]
        with tempfile.TemporaryDirectory(prefix="keyfold-") as folder:
            inbox = Spool(folder)
            try:
                for _, (need, (order, piece)) in items:
                    _delivered.setdefault(need, []).append((order, inbox.adopt(piece)))
                self.surroundings.enter(attached)
                output, receipt = self._run(call, folder)
            finally:
                _delivered.clear()
            yield from _parcels(call, output)
            receipts.add([receipt])

    def _run(self, call: Call, folder: str) -> tuple[Any, Receipt]:
        sink, spills = partial(_portably, call.sink), os.path.join(folder, "spills")
        task = Task(self.number, call.partition, call.reader, sink, folder, spills, self.memory)
        out, err = io.BytesIO(), io.BytesIO()
        # Named, since a wrapper closes its buffer when it goes.
        stdout, stderr = _as_text(out), _as_text(err)
        with redirect_stdout(stdout), redirect_stderr(stderr):
            outcome = task.run()
        name, tallies = (self.number, call.side, call.partition), _inlined(outcome.tallies)
        return outcome.output, Receipt(name, tallies, out.getvalue(), err.getvalue())


def read_fed(needs: list[Need], space: Workspace) -> Iterator[Any]:
    return chain.from_iterable(stored for need in needs for _, stored in _in_order(need))


def read_fed_shuffle(
    need: Need, width: int, combiner: Captured[Combiner | None], space: Workspace
) -> Iterator[Any]:
    runs = _in_order(need)
    sides = [[stored for order, stored in runs if order[0] == side] for side in range(width)]
    return read_shuffle(sides, combiner, space)


def address(feed: int, readers: Mapping[int, list[int]], index: int, parcels: Rows) -> Rows:
    """Send a partition's parcels to each of the tasks that read it."""
    for _, content in parcels if index in readers else ():
        for task in readers[index]:
            yield task, ((feed, index), content)


def pack_rows(index: int, rows: Rows) -> Iterator[Parcel]:
    """Make a feed of what Spark's own reader gives."""
    with tempfile.TemporaryDirectory(prefix="keyfold-") as folder:
        for number, piece in enumerate(Spool(folder).store(rows).pieces(_PARCEL_SIZE)):
            yield index, ((0, index, number), piece)


def unpack_rows(parcel: Parcel) -> Stored:
    piece = parcel[1][1]
    return Stored(piece, 0, len(piece), 0)


def _in_order(need: Need) -> list[tuple[Order, Stored]]:
    """Spark delivers in any order, and ours is the same on every run."""
    return sorted(_delivered.get(need, ()), key=lambda run: run[0])


def _parcels(call: Call, output: Any) -> Iterator[Parcel]:
    """A sink gives rows for the task's own partition, or some for each of a shuffle's."""
    buckets = [(call.partition, [output])] if isinstance(output, Stored) else enumerate(output)
    for partition, runs in buckets:
        pieces = (piece for run in runs for piece in run.pieces(_PARCEL_SIZE))
        for number, piece in enumerate(pieces):
            yield partition, ((call.side, call.partition, number), piece)


def _as_text(file: io.BytesIO) -> io.TextIOWrapper:
    return io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="\n", write_through=True)


def _inlined(stored: Stored) -> Stored:
    return Stored(b"".join(stored.pieces(_PARCEL_SIZE)), 0, stored.size, stored.count)


def _portably(sink: Sink, rows: Iterator[Any], space: Workspace) -> Any:
    return sink(rows, _PortableWorkspace(**vars(space)))


class _PortableWorkspace(Workspace):
    """Its output refers to no file, since it is read on another machine."""

    def new_spool(self, whole: bool = False) -> Spool:
        return _PortableSpool(self.folder, whole=True)


class _PortableSpool(Spool):
    def store(self, rows: Rows) -> Stored:
        stored = super().store(rows)
        return _Portable(stored.place, stored.start, stored.size, stored.count)


class _Portable(Stored):
    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (_inlined(self).place, 0, self.size, self.count)
