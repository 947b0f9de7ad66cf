"""The code for one grouping's hash table: an entry is the key's words, and then what is kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import or_

from llvmlite import ir

from keyfold.expr.fold import Grouping
from keyfold.kernel.exact import Exact
from keyfold.kernel.frame import Staged, TableHeader
from keyfold.kernel.hashing import Entries, hash_words
from keyfold.kernel.heaps import NativeTop
from keyfold.kernel.keys import make_key
from keyfold.kernel.lowering import Record
from keyfold.kernel.slots import NativeSlot
from keyfold.kernel.staged import WORD, Cell, Code, Value, Variable
from keyfold.kernel.staging import Staging
from keyfold.kernel.text import Text

_CACHE_LINE = 64


class NativeTable:
    """Making one writes the code that stages a record for it."""

    def __init__(
        self, index: int, grouping: Grouping, record: Record, staging: Staging, entries: Entries
    ) -> None:
        self.index = index
        self.is_sorted = grouping.is_sorted
        self._keys = [make_key(record, record.lower(key)) for key in grouping.keys]
        words = [word for key in self._keys for word in key.words] or [record.code.constant(1)]
        self._words = [staging.put(word) for word in words]
        self.entry_size = len(words) * WORD

        self._slots: list[NativeSlot] = []
        for slot in grouping.slots:
            native = NativeSlot(slot.merge, record.lower(slot.value), self.entry_size, staging)
            self._slots.append(native)
            self.entry_size += native.bits // 8
        self._top = None
        if grouping.top:
            value, *labelled = map(record.lower, grouping.top.columns)
            label = (labelled[0], labelled[1]) if labelled else None
            self._top = NativeTop(grouping.top.n, value, label, self.entry_size, staging)
            self.entry_size += self._top.size

        self._first_choice = None
        if self._keys:
            entry = entries.first_choice(hash_words(words), self.entry_size)
            entry.prefetch()
            (entry + _CACHE_LINE).prefetch()  # The rest of it, or where a collision leads.
            self._first_choice = staging.put(entry)

    @contextmanager
    def combining(self, frame: Staged) -> Iterator[Callable[[Value], None]]:
        """Surround a loop over the staged items, of which there is at least one."""
        entries = Entries(Staged(TableHeader, frame.tables.value, self.index))
        if first_choice := self._first_choice:

            def add(item: Value) -> None:
                words = [word.load(item) for word in self._words]
                entry = self._find(entries, words, first_choice.load(item))
                self._add(frame, entry, [slot.cell(entry) for slot in self._slots], item)

            yield add
            return
        # The only entry stays in registers.
        code = frame.address.code
        only = self._find(entries, [code.constant(1)])
        states = [code.variable(slot.cell(only).value) for slot in self._slots]
        yield lambda item: self._add(frame, only, states, item)
        for slot, state in zip(self._slots, states, strict=True):
            slot.cell(only).value = state.value

    def write_absorb(self, code: Code, header: Value, start: Value, stop: Value) -> None:
        """Merge packed entries into a table with room for them. Heaps move, but cannot merge."""
        entries = Entries(Staged(TableHeader, header))
        with code.range(start, stop, self.entry_size) as other:
            words = [(other + index * WORD).load() for index in range(len(self._words))]
            entry = self._find(entries, words)
            for slot in self._slots:
                slot.merge(slot.cell(entry), slot.cell(other).value)
            if self._top:
                entry.copy_from(other, self.entry_size)

    def write_sort(self, code: Code, start: Value, stop: Value) -> None:
        """Sort packed entries by their first slot, with the C library's sort."""

        def compare(_: Code, *entries: Value) -> Value:
            one, other = (self._slots[0].cell(entry).value for entry in entries)
            return (one > other).resize(64) - (one < other).resize(64)

        comparison = code.module.function(f"compare{self.index}", 2, compare)
        count, size = (stop - start) // self.entry_size, code.constant(self.entry_size)
        code.intrinsic("qsort", ir.VoidType(), start.pointer, count.ir, size.ir, comparison)

    @contextmanager
    def rows(self, entry: Value) -> Iterator[list[Exact | Text]]:
        """Loop over the rows of results that an entry gives."""
        columns: list[Exact | Text] = []
        address = entry
        for key in self._keys:
            columns.append(key.read(address))
            address += key.size
        columns += (slot.read(entry) for slot in self._slots)
        if not self._top:
            yield columns
            return
        with self._top.each(entry) as kept:
            yield columns + kept

    def _add(
        self, frame: Staged, entry: Value, states: Sequence[Cell | Variable], item: Value
    ) -> None:
        incoming = [slot.incoming(item) for slot in self._slots]  # Before a store may alias them.
        for slot, state, value in zip(self._slots, states, incoming, strict=True):
            slot.merge(state, value)
        if self._top:
            self._top.add(frame, entry, item, f"push{self.index}")

    def _find(
        self, entries: Entries, words: list[Value], first_choice: Value | None = None
    ) -> Value:
        def matches(entry: Value) -> Value:
            apart = ((entry + index * WORD).load() ^ word for index, word in enumerate(words))
            return reduce(or_, apart) == 0

        def fill(entry: Value) -> None:
            for index, word in enumerate(words):
                (entry + index * WORD).store(word)
            for slot in self._slots:
                slot.cell(entry).value = slot.empty
            if self._top:
                self._top.clear(entry)

        if first_choice is None:
            first_choice = entries.first_choice(hash_words(words), self.entry_size)
        return entries.find(first_choice, self.entry_size, matches, fill)
