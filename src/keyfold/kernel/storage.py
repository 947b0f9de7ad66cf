"""The memory of one hash table, which grows when the kernel asks for room."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from keyfold.kernel.frame import TableHeader
from keyfold.kernel.kernel import Kernel
from keyfold.kernel.memory import Region
from keyfold.kernel.vectors import CHUNK

_TRIAL = 2048
_FIRST_CAPACITY = 2048


class TableStorage:
    def __init__(self, kernel: Kernel, name: str, header: TableHeader, entry_size: int) -> None:
        self._kernel = kernel
        self._name = name
        self._header = header
        self._entry_size = entry_size
        self._region: Region | None = None
        self._capacity = self._limit = 0

    @property
    def count(self) -> int:
        return int(self._limit - self._header.room)

    @property
    def size(self) -> int:
        return self._capacity * self._entry_size

    @property
    def filled(self) -> int:
        return self.count * self._entry_size

    @property
    def next_size(self) -> int:
        return self._next_after(self._capacity) * self._entry_size

    def make_room(self, count: int) -> None:
        if self._header.room >= count:
            return
        capacity = self._capacity or _FIRST_CAPACITY
        while self._limit_for(capacity) < self.count + count:
            capacity = self._next_after(capacity)
        self._move_to(capacity)

    def is_crowded(self, lookups: int) -> bool:
        """A collision costs a mispredicted branch, and room costs fresh pages and cache.

        So a table is made sparser once enough searches repay that, and the more so if it is small.
        """
        sparseness = 32 if self.size < 1 << 20 else 8 if self.size <= 4 << 20 else 4
        return self.count * sparseness > self._capacity and lookups > 4 * self._capacity

    def double(self) -> None:
        self._move_to(2 * self._capacity)

    def absorb(self, other: TableStorage, frame: int) -> None:
        """Empty another thread's table into this one, whose thread has the frame at an address."""
        # Entries come in the order of their hashes, so they would pile up in a table that is too
        # small. But that also makes the first ones a fair sample of how many keys are new.
        self.make_room(min(other.count, _TRIAL))
        with other.emptied() as (start, stop):
            at_once = _TRIAL
            while start < stop:
                before, until = self.count, min(stop, start + at_once * self._entry_size)
                self._take_in(start, until, frame)
                expected = (self.count - before) * (stop - until) // (until - start)
                if self.count + expected > self._capacity * 7 // 8:  # In order, probes are cheap.
                    self.make_room(expected)
                start, at_once = until, (self._capacity - self.count) // 2

    @contextmanager
    def emptied(self) -> Iterator[tuple[int, int]]:
        """Take the entries out, and lend them packed between two addresses."""
        region, start, size = self._region, self._header.entries, self.filled
        self._kernel.chore(f"pack{self._name}", 2, size)(start, self._header.stop)
        self.clear()
        if region:
            region.shrink(size + CHUNK)
        yield start, start + size

    def clear(self) -> None:
        self._region, self._capacity, self._limit = None, 0, 0
        self._header.entries = self._header.stop = self._header.room = 0

    def _take_in(self, start: int, stop: int, adopter: int = 0) -> None:
        absorb = self._kernel.chore(f"absorb{self._name}", 4, max(self.filled, stop - start))
        absorb(ctypes.addressof(self._header), start, stop, adopter)

    def _next_after(self, capacity: int) -> int:
        """Fresh pages are slow to get, so a small table skips every other size."""
        return capacity * (4 if capacity * self._entry_size <= 32 << 20 else 2)

    def _limit_for(self, capacity: int) -> int:
        return capacity * (4 if capacity * self._entry_size <= 256 << 20 else 5) // 8

    def _move_to(self, capacity: int) -> None:
        region = Region(capacity * self._entry_size + CHUNK)
        with self.emptied() as (start, stop):
            self._region, self._capacity, self._limit = region, capacity, self._limit_for(capacity)
            header = self._header
            header.entries, header.stop = region.address, region.address + self.size
            header.shift, header.room = 65 - capacity.bit_length(), self._limit
            self._take_in(start, stop)
