"""The memory through which Python and one thread's kernel talk to each other."""

from __future__ import annotations

import ctypes
from enum import IntEnum

from keyfold.kernel.staged import Cell, Operand, Value
from keyfold.kernel.vectors import CHUNK, POSITION_SIZE

BATCH = 256  # Records are indexed, then parsed, then combined, about this many at a time.
MOST_IN_BATCH = BATCH + 64
MOST_ENTRIES = 2048  # That a flow may emit for one record.
# The records' ends are listed so many bytes after their starts, so that one cursor serves both.
ENDS_OFFSET = (MOST_IN_BATCH + CHUNK + 2) * POSITION_SIZE
SCRATCH_SIZE = 1 << 20


class Request(IntEnum):
    """What the kernel calls back for. Python answers zero if it has failed."""

    TABLE_ROOM = 0  # (index of a grouping, entries)
    POOL_ROOM = 1
    ARENA = 2  # (bytes)
    VERDICT = 3  # (index of a question, address of a pooled text)


def words(names: str) -> list[tuple[str, type[ctypes.c_int64]]]:
    return [(name, ctypes.c_int64) for name in names.split()]


class TableHeader(ctypes.Structure):
    """An open-addressed table. A hash, shifted right, is the index of its first choice."""

    _fields_ = words("entries stop shift room")


class ColumnHeader(ctypes.Structure):
    """An exported column. `extra` is the validity bits of numbers, and else the offsets."""

    _fields_ = words("data extra length most_bits stride")


class Frame(ctypes.Structure):
    _fields_ = [
        *words("data size position name name_size"),  # The block.
        *words("starts marks suspects resume"),  # The batch's index.
        *words("staging scratch declined declined_stop lines combined"),
        *words("arena arena_stop callback tables pool intern"),
    ]


class Struct:
    """One of these structures as the kernel sees it: each field is a `Cell`."""

    def __init__(self, structure: type[ctypes.Structure], address: Value, index: int = 0) -> None:
        self._structure = structure
        self.address = address + index * ctypes.sizeof(structure)

    def __getattr__(self, name: str) -> Cell:
        return Cell(self.address + getattr(self._structure, name).offset)


def call_back(frame: Struct, request: Request, first: Operand = 0, second: Operand = 0) -> Value:
    return frame.address.code.call_address(frame.callback.value, int(request), first, second)
