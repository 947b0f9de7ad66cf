"""The scan loop. For each batch: index it, parse and stage its records, then combine them."""

from __future__ import annotations

from contextlib import ExitStack, nullcontext
from functools import partial

from keyfold.expr.flow import emits_several
from keyfold.expr.fold import Fold
from keyfold.expr.framing import Rows
from keyfold.expr.nodes import POSITION, RECORD, SOURCE_NAME
from keyfold.kernel.exact import Exact
from keyfold.kernel.export import Exporter
from keyfold.kernel.flow import write_flow
from keyfold.kernel.frame import (
    BATCH,
    ENDS_OFFSET,
    MOST_ENTRIES,
    MOST_IN_BATCH,
    Frame,
    Request,
    Struct,
    TableHeader,
    call_back,
)
from keyfold.kernel.hashing import Entries, write_pack
from keyfold.kernel.index import close_block, count_line_ends, index_function, takes_only_ascii
from keyfold.kernel.items import Staging
from keyfold.kernel.lowering import Cut, Question, Record, Sample
from keyfold.kernel.pool import POOL_ENTRY_SIZE, write_pool_absorb
from keyfold.kernel.row_style import RowStyle
from keyfold.kernel.staged import Code, Module, Value, Variable
from keyfold.kernel.table import NativeTable
from keyfold.kernel.text import Text
from keyfold.kernel.vectors import POSITION_SIZE


class Program:
    """A fold as LLVM source, and what Python has to know to run it."""

    def __init__(self, fold: Fold, sample: Sample, features: frozenset[str]) -> None:
        self.fold = fold
        self.tables: list[NativeTable] = []
        self.questions: list[Question] = []
        self.item_size = 0
        self._emits_several = emits_several(fold.flow or ())
        self.most_items = MOST_IN_BATCH + MOST_ENTRIES * self._emits_several
        self._sample = sample
        self._style = (
            RowStyle.of(fold.framing, sample.records) if isinstance(fold.framing, Rows) else None
        )

        module = Module(features)
        self._index = index_function(module, fold.framing, self._style, sample.records)
        module.function("scan", 1, self._write_scan)
        self.source = str(module.ir)

        chores = Module(features)
        self.exporters = [Exporter(table) for table in self.tables]
        for index, (table, exporter) in enumerate(zip(self.tables, self.exporters, strict=True)):
            chores.function(f"pack{index}", 2, partial(write_pack, table.entry_size))
            chores.function(f"absorb{index}", 4, table.write_absorb)
            chores.function(f"arrange{index}", 3, table.write_arrange)
            chores.function(f"export{index}", 4, exporter.write)
        if "intern" in module.ir.globals:
            chores.function("pack_pool", 2, partial(write_pack, POOL_ENTRY_SIZE))
            chores.function("absorb_pool", 4, write_pool_absorb)
        self.chores = str(chores.ir)

    def _write_scan(self, code: Code, address: Value) -> Value:
        """Fold a block, and return how much of it is whole records."""
        frame = Struct(Frame, address)
        size = frame.size.value
        close_block(frame)
        frame.resume.value = frame.lines.value = 0
        frame.declined_stop.value = frame.declined.value
        with code.loop() as done:
            start = frame.resume.value
            count = code.call(self._index, address, start)
            stop = frame.resume.value.min(size)
            frame.lines.value += count_line_ends(frame.data.value + start, frame.data.value + stop)
            code.jump_if(count == 0, done)
            suspects, staged = _Suspects(frame), code.variable(0)
            # If records give several entries, a batch may have to be combined in parts.
            items = self.most_items if self._emits_several else count
            with code.loop() if self._emits_several else nullcontext() as finished:
                for index in range(len(self.fold.groupings)):
                    with code.when(self._header(frame, index).room.value < items, rarely=True):
                        code.jump_if(call_back(frame, Request.TABLE_ROOM, index, items) == 0, done)
                self._combine(frame, self._stage_batch(frame, suspects, staged, count))
                if finished:
                    code.jump_if(staged.value == count, finished)
            code.jump_if(frame.resume.value >= frame.size.value, done)
        return frame.resume.value.min(size)

    def _header(self, frame: Struct, index: int) -> Struct:
        return Struct(TableHeader, frame.tables.value, index)

    def _stage_batch(
        self, frame: Struct, suspects: _Suspects, staged: Variable, count: Value
    ) -> Value:
        """Stage records from the first that is not yet, and return the end of their items."""
        code = count.code
        data, starts = frame.data.value, frame.starts.value
        cutter = _Cutter(frame, self._style)
        item, scratch = code.variable(frame.staging.value), code.variable(frame.scratch.value)
        entries = [Entries(self._header(frame, n)) for n in range(len(self.fold.groupings))]
        is_full = code.label()
        first, stop = (starts + index * POSITION_SIZE for index in (staged.value, count))
        with code.range(first, stop, POSITION_SIZE) as place:
            first_item = item.value
            start, end = place.load(32), (place + ENDS_OFFSET).load(32)
            record, done = Record(frame, cutter.cut(data, end), self._sample, scratch), code.label()
            suspects.decline_any(record, end)
            name = frame.name.value
            record.bind(RECORD, Text(data + start, data + end))
            record.bind(POSITION, Exact.whole(frame.position.value + start, 1 << 61))
            record.bind(SOURCE_NAME, Text(name, name + frame.name_size.value))
            for condition in self.fold.filters:
                code.jump_if(~record.lower(condition), done)
            if self.fold.flow is None:
                self._stage(record, item, entries)
            else:
                record.is_ascii = takes_only_ascii(self.fold.framing, self._sample.records)
                write_flow(record, self.fold.flow, partial(self._stage, record, item, entries))
            code.jump(done)

            code.place(record.declined)
            item.value = first_item
            for offset in (0, ENDS_OFFSET):
                frame.declined_stop.value.store((place + offset).load(32), 32)
                frame.declined_stop.value += POSITION_SIZE
            code.place(done)
            if self._emits_several:
                staged.value = (place - starts) // POSITION_SIZE + 1
                code.jump_if(item.value - frame.staging.value > BATCH * self.item_size, is_full)
        code.place(is_full)
        return item.value

    def _stage(self, record: Record, item: Variable, entries: list[Entries]) -> None:
        for check in self.fold.checks:
            record.lower(check)
        staging = Staging(item.value)
        for index, grouping in enumerate(self.fold.groupings):
            self.tables.append(NativeTable(index, grouping, record, staging, entries[index]))
        self.item_size = max(1, staging.size)
        self.questions = record.questions
        item.value += self.item_size

    def _combine(self, frame: Struct, stop: Value) -> None:
        code, start = stop.code, frame.staging.value
        frame.combined.value += (stop - start) // self.item_size
        with code.when(stop > start), ExitStack() as around:
            adders = [around.enter_context(table.combining(frame)) for table in self.tables]
            with code.range(start, stop, self.item_size) as item:
                for add in adders:
                    add(item)


class _Cutter:
    """Finds each row's marks. One look shows whether it has the usual number."""

    def __init__(self, frame: Struct, style: RowStyle | None) -> None:
        code = self._code = frame.address.code
        self._style = style
        self._next = code.variable(frame.marks.value)

    def cut(self, data: Value, end: Value) -> Cut:
        code, marks = self._code, self._next.value
        count = code.variable(self._style.marks if self._style else 1)

        def is_last() -> Value:
            return (marks + (count.value - 1) * POSITION_SIZE).load(32) == end

        if self._style:
            with code.when(~is_last(), rarely=True):
                count.value = 0
                with code.loop() as done:
                    count.value += 1
                    code.jump_if(is_last(), done)
            self._next.value = marks + count.value * POSITION_SIZE
        style = self._style
        return Cut(
            data, marks, count.value, not style or style.is_dressed, bool(style and style.is_broken)
        )


class _Suspects:
    def __init__(self, frame: Struct) -> None:
        self._cursor = frame.address.code.variable(frame.suspects.value)
        self._next = frame.address.code.variable(frame.suspects.value.load(32))

    def decline_any(self, record: Record, end: Value) -> None:
        code = record.code
        with code.when(self._next.value <= end, rarely=True):
            with code.loop() as passed:
                self._cursor.value += POSITION_SIZE
                self._next.value = self._cursor.value.load(32)
                code.jump_if(self._next.value > end, passed)
            code.jump(record.declined)
