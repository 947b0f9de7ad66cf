"""Run a kernel on one thread: give it blocks and memory, and take its tables as columns."""

from __future__ import annotations

import ctypes
import struct
import weakref
from collections.abc import Callable

from keyfold.expr.framing import Span
from keyfold.files.blocks import PADDING, Block
from keyfold.frozen import frozen
from keyfold.kernel.arena import STORED_HEADER
from keyfold.kernel.columns import Column
from keyfold.kernel.frame import ENDS_OFFSET, SCRATCH_SIZE, Frame, Request, TableHeader
from keyfold.kernel.jit import word_function
from keyfold.kernel.kernel import Kernel
from keyfold.kernel.memory import HUGE_PAGE, Region, address_in, address_of
from keyfold.kernel.pool import NO, POOL_ENTRY_SIZE
from keyfold.kernel.row_style import MOST_USUAL_MARKS
from keyfold.kernel.slots import MOST_COMBINED
from keyfold.kernel.storage import TableStorage
from keyfold.kernel.vectors import CHUNK, POSITION_SIZE

Emit = Callable[[int, list[Column]], None]

_MOST_VERDICTS = 24 << 20  # Bytes of texts that are remembered only for Python's verdict on them.


@frozen
class Scanned:
    complete: int  # Bytes of whole records. Less than the block if it ends inside quotes.
    lines: int
    declined: list[Span]


class NativeFolder:
    """Folds blocks into tables, and hands them to `emit` whenever they would pass the budget."""

    def __init__(self, kernel: Kernel, budget: int, emit: Emit) -> None:
        self.kernel = kernel
        self._program = program = kernel.program
        self._budget = budget
        self._emit = emit
        self._scan = kernel.scanning().function("scan", 1)
        self._frame = Frame(intern=kernel.scanning().address("intern"))
        self._regions: dict[str, Region] = {}
        self._arena: list[Region] = []
        self._arena_size = 0
        self._failure: BaseException | None = None
        self._room_for = -1
        self._verdicts = 0
        self._has_bunches = any(table.grouping.bunches for table in program.tables)

        headers = (TableHeader * (len(program.tables) + 1))()
        self._tables = [
            TableStorage(kernel, str(index), headers[index], table.entry_size)
            for index, table in enumerate(program.tables)
        ]
        self._pool = TableStorage(kernel, "_pool", headers[-1], POOL_ENTRY_SIZE)
        self._frame.tables, self._frame.pool = map(ctypes.addressof, (headers, headers[-1]))
        this = weakref.proxy(self)  # A cycle would hold on to the tables' memory.
        self._callback = word_function(3)(lambda *request: this._answer(*request))
        self._frame.callback = ctypes.cast(self._callback, ctypes.c_void_p).value
        self._provide("starts", 2 * ENDS_OFFSET)
        self._provide("staging", program.most_items * program.item_size)
        self._provide("scratch", SCRATCH_SIZE, PADDING)

    def fold(self, block: Block, position: int, source: str) -> Scanned:
        frame = self._frame
        self._point_at(block)
        frame.position = position
        name = bytearray(PADDING) + source.encode() + bytes(PADDING)
        frame.name, frame.name_size = address_of(name) + PADDING, len(name) - 2 * PADDING
        complete = self._scan(ctypes.addressof(frame))
        if self._failure:
            raise self._failure
        if self._is_full():
            self.flush()
        for table in (*self._tables, self._pool):
            if table.is_crowded(frame.combined) and 3 * self._held() < self._budget:
                table.double()
        declined = self._regions["declined"].view[: frame.declined_stop - frame.declined]
        return Scanned(complete, frame.lines, list(struct.iter_unpack("=II", declined)))

    def absorb(self, other: NativeFolder) -> None:
        """Take over another thread's tables, if they are alike and memory allows."""
        has_room = 3 * self._held() + other._held() <= self._budget + other._budget
        combined = self._frame.combined + other._frame.combined
        if other.kernel is not self.kernel or not has_room or combined > MOST_COMBINED:
            return
        self._frame.combined = combined
        self._arena += other._arena  # Tops point into it.
        for index, table in enumerate(self._program.tables):
            if not table.grouping.bunches:  # Sorting those is better shared among the threads.
                self._tables[index].absorb(other._tables[index], ctypes.addressof(self._frame))
        if self._failure:
            raise self._failure

    def flush(self) -> None:
        """Emit each table that has entries, and start afresh."""
        results = {n: self._export(n) for n, table in enumerate(self._tables) if table.count}
        self._pool.clear()
        self._arena.clear()
        self._arena_size = 0
        self._frame.arena = self._frame.arena_stop = self._frame.combined = self._verdicts = 0
        while results:
            self._emit(*results.popitem())

    def _export(self, index: int) -> list[Column]:
        room = Region(1 + self._arena_size * self._has_bunches)
        size = self._tables[index].filled + self._arena_size
        with self._tables[index].emptied() as (start, stop):
            self.kernel.chore(f"arrange{index}", 3, size)(start, stop, room.address)
            export = self.kernel.chore(f"export{index}", 4, size)
            return self._program.exporters[index].run(export, start, stop, room.view)

    def _point_at(self, block: Block) -> None:
        size = block.stop - block.start
        if size > self._room_for:
            self._room_for = size + size // 8
            listing = (self._room_for + CHUNK + MOST_USUAL_MARKS) * POSITION_SIZE
            for name, lists in (("marks", 1), ("suspects", 1), ("declined", 2)):
                self._provide(name, lists * listing)
        self._frame.data, self._frame.size = address_in(block), size

    def _provide(self, name: str, size: int, padding: int = 0) -> None:
        region = self._regions[name] = Region(size + 2 * padding, dense=False)
        setattr(self._frame, name, region.address + padding)

    def _is_full(self) -> bool:
        is_worn = self._frame.combined > MOST_COMBINED // 2 or self._verdicts > _MOST_VERDICTS
        return is_worn or (bool(self._arena) and self._held() > self._budget)

    def _held(self) -> int:
        tables = sum(table.size for table in (*self._tables, self._pool))
        return tables + self._arena_size * (2 if self._has_bunches else 1)  # They are copied out.

    def _answer(self, request: int, first: int, second: int) -> int:
        """An exception cannot pass through the kernel, so it waits until the block is done."""
        if self._failure:
            return 0
        try:
            match request:
                case Request.TABLE_ROOM:
                    self._make_room(self._tables[first], second)
                case Request.POOL_ROOM:
                    self._pool.make_room(second)
                case Request.ARENA:
                    self._extend_arena(first)
                case Request.VERDICT:
                    size = ctypes.c_int64.from_address(second).value
                    self._verdicts += size + 64
                    text = ctypes.string_at(second + STORED_HEADER, size).decode()
                    return NO + self._program.questions[first](text)
        except BaseException as error:
            self._failure = error
            return 0
        return 1

    def _make_room(self, table: TableStorage, count: int) -> None:
        # Between batches nothing points into the tables.
        if table.count and self._held() + table.next_size > self._budget:
            self.flush()
        for each in self._tables:
            each.make_room(count)

    def _extend_arena(self, size: int) -> None:
        region = Region(max(size + 2 * PADDING, HUGE_PAGE))
        self._arena.append(region)
        self._arena_size += region.size
        self._frame.arena = region.address + PADDING
        self._frame.arena_stop = region.address + region.size - PADDING
