"""Rows put aside as pickles: a few in memory, more in a file."""

from __future__ import annotations

import os
import pickle
from collections.abc import Collection, Iterator, Sequence
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any

from keyfold.engines.local.rdds.folders import make_folder
from keyfold.files.output import writing
from keyfold.files.sources import reading
from keyfold.frozen import frozen
from keyfold.plan.captured import BATCH_ROWS, dumps
from keyfold.plan.steps import Rows

UNPICKLED_GROWTH = 16  # Objects may take so many times the bytes of their pickles.
_BATCH_BYTES = 1 << 15  # A merge holds one batch of each run, so they are small.
_IN_MEMORY_BYTES = 1 << 15
_HEADER = 8  # Each batch follows its size.

# While a spool pickles rows, the folder for the values of any large groups in them.
_group_folder: ContextVar[str | None] = ContextVar("group_folder", default=None)


@frozen
class Stored:
    """Rows that can be read any number of times, by any process."""

    place: bytes | str  # The pickles themselves, or the path of a file.
    start: int
    size: int
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.batches())

    def load_within(self, limit: int) -> Rows:
        """Give the rows for repeated reading: as a list, if that fits in so many bytes."""
        return list(self) if self.size * UNPICKLED_GROWTH <= limit else self

    def batches(self) -> Iterator[list[Any]]:
        position = self.start
        while position < self.start + self.size:
            pickled = self._read_batch(position)
            position += _HEADER + len(pickled)
            batch = pickle.loads(pickled)
            del pickled  # A merge holds many of these generators.
            yield batch

    def pieces(self, size: int) -> Iterator[bytes]:
        """Give the stored bytes, in whole batches and about so many at a time."""
        position, piece = self.start, bytearray()
        while position < self.start + self.size:
            pickled = self._read_batch(position)
            position += _HEADER + len(pickled)
            piece += _framed(pickled)
            if len(piece) >= size or position == self.start + self.size:
                yield bytes(piece)
                piece.clear()

    def _read_batch(self, position: int) -> bytes:
        if isinstance(self.place, bytes):
            body = position + _HEADER
            return self.place[body : body + int.from_bytes(self.place[position:body])]
        # Opened anew each time, because a merge may read more runs than there are descriptors.
        with reading(self.place), open(self.place, "rb") as file:
            file.seek(position)
            size = int.from_bytes(file.read(_HEADER))
            if not size or len(pickled := file.read(size)) < size:
                raise OSError("it was cut short")
            return pickled


class LargeGroup:
    """One key's values, read from disk each time that they are iterated over."""

    def __init__(self, parts: Sequence[Collection[Any] | Stored]) -> None:
        self._parts = parts

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._parts)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy may outlive these files, so it has files of its own or else is a list.
        if folder := _group_folder.get():
            return LargeGroup, ([Spool(folder, in_memory=0).store(self)],)
        return list, (), None, iter(self)


class Spool:
    """Stores one run of rows after another, in a file that is made only if it is needed.

    Rows that are for the user's program have to be stored `whole`, since it may keep them after
    the folder has gone. Otherwise the large groups in them stay on disk.
    """

    def __init__(self, folder: str, in_memory: int = _IN_MEMORY_BYTES, whole: bool = False) -> None:
        self._path = os.path.join(folder, os.urandom(8).hex())
        self._group_folder = None if whole else folder
        self._room = in_memory
        self._written = 0
        self._batch_rows = 1

    def store(self, rows: Rows) -> Stored:
        rows, start, count, pending = iter(rows), self._written, 0, bytearray()
        while batch := list(islice(rows, self._batch_rows)):
            pickled = self._pickle(batch)
            pending += _framed(pickled)
            count += len(batch)
            fitting = _BATCH_BYTES * len(batch) // len(pickled)
            self._batch_rows = max(1, min(fitting, 4 * self._batch_rows, BATCH_ROWS))
            if len(pending) > 8 * _BATCH_BYTES:
                self._append(pending)
        if self._written == start and len(pending) <= self._room:
            self._room -= len(pending)
            return Stored(bytes(pending), 0, len(pending), count)
        self._append(pending)
        return Stored(self._path, start, self._written - start, count)

    def adopt(self, piece: bytes) -> Stored:
        """Store one of another process's `pieces`, which does not say how many rows it has."""
        start = self._written
        self._append(bytearray(piece))
        return Stored(self._path, start, len(piece), 0)

    def remove(self) -> None:
        if self._written:
            os.remove(self._path)

    def _pickle(self, batch: list[Any]) -> bytes:
        token = _group_folder.set(self._group_folder)
        try:
            return dumps(batch)
        finally:
            _group_folder.reset(token)

    def _append(self, pending: bytearray) -> None:
        with writing(f"the temporary file {self._path}"):
            if not self._written:
                make_folder(os.path.dirname(self._path))
            with open(self._path, "ab") as file:
                self._written += file.write(pending)
        pending.clear()


def _framed(pickled: bytes) -> bytes:
    return len(pickled).to_bytes(_HEADER) + pickled
