"""The code for one grouping's hash table: an entry is the key's words, and then what is kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import reduce
from operator import or_

from keyfold.expr.fold import Grouping
from keyfold.kernel.bunches import Bunch, NativeBunches
from keyfold.kernel.exact import Exact
from keyfold.kernel.frame import Frame, Struct, TableHeader
from keyfold.kernel.hashing import Entries, hash_words
from keyfold.kernel.items import Staging
from keyfold.kernel.keys import NumberKey, TextKey, make_key
from keyfold.kernel.lowering import Record
from keyfold.kernel.slots import NativeSlot
from keyfold.kernel.sorting import Ordering
from keyfold.kernel.staged import WORD, Cell, Code, Value, Variable
from keyfold.kernel.text import Text
from keyfold.kernel.tops import make_top

_CACHE_LINE = 64


class NativeTable:
    """Making one writes the code that stages a record for it."""

    def __init__(
        self, index: int, grouping: Grouping, record: Record, staging: Staging, entries: Entries
    ) -> None:
        self.index = index
        self.grouping = grouping
        self._keys = [make_key(record, record.lower(key)) for key in grouping.keys]
        words = [word for key in self._keys for word in key.words] or [record.code.constant(1)]
        self._words = [staging.put(word) for word in words]
        self.entry_size = len(words) * WORD

        self._slots: list[NativeSlot] = []
        for slot in grouping.slots:
            native = NativeSlot(slot.merge, record.lower(slot.value), self.entry_size, staging)
            self._slots.append(native)
            self.entry_size += native.bits // 8
        name, top, bunches = str(index), grouping.top, grouping.bunches
        self._top = top and make_top(top, record, staging, name)
        self._bunches = bunches and NativeBunches(record.lower(bunches.value), staging, name)
        self._many, self._many_offset = self._top or self._bunches, self.entry_size
        self.entry_size += self._many.size if self._many else 0

        self._first_choice = None
        if self._keys:
            entry = entries.first_choice(hash_words(words), self.entry_size)
            entry.prefetch()
            (entry + _CACHE_LINE).prefetch()  # The rest of it, or where a collision leads.
            self._first_choice = staging.put(entry)

    @contextmanager
    def combining(self, frame: Struct) -> Iterator[Callable[[Value], None]]:
        """Surround a loop over the staged items, of which there is at least one."""
        entries = Entries(Struct(TableHeader, frame.tables.value, self.index))
        if first_choice := self._first_choice:

            def add(item: Value) -> None:
                words = [word.load(item) for word in self._words]
                entry = self._find(entries, words, self._start, first_choice.load(item))
                self._add(frame, entry, [slot.cell(entry) for slot in self._slots], item)

            yield add
            return
        # The only entry stays in registers.
        code = frame.address.code
        only = self._find(entries, [code.constant(1)], self._start)
        states = [code.variable(slot.cell(only).value) for slot in self._slots]
        yield lambda item: self._add(frame, only, states, item)
        for slot, state in zip(self._slots, states, strict=True):
            slot.cell(only).value = state.value

    def write_absorb(
        self, code: Code, header: Value, start: Value, stop: Value, adopter: Value
    ) -> None:
        """Merge packed entries into a table with room for them.

        If they are another thread's, `adopter` is this thread's frame. Otherwise it is zero, and
        the entries only move.
        """
        entries, frame = Entries(Struct(TableHeader, header)), Struct(Frame, adopter)
        with code.range(start, stop, self.entry_size) as other:
            with code.when(adopter != 0):
                for key, address in self._keys_at(other):
                    key.adopt(frame, address)
            words = [(other + index * WORD).load() for index in range(len(self._words))]
            is_new = code.variable(0)

            def take(entry: Value, _: list[Value]) -> None:
                entry.copy_from(other, self.entry_size)
                is_new.value = 1

            entry = self._find(entries, words, take)
            with code.when(is_new.value == 0):
                for slot in self._slots:
                    slot.merge(slot.cell(entry), slot.cell(other).value)
                if self._top:
                    self._top.merge(frame, entry + self._many_offset, other + self._many_offset)

    def write_arrange(self, code: Code, start: Value, stop: Value, room: Value) -> None:
        """Get packed entries ready for `rows`. Bunches move to `room`, in the same order."""
        if self.grouping.is_sorted:
            first = self._slots[0]
            Ordering(self.entry_size, first.bits, first.offset).sort(start, stop)
        if self._bunches:
            end = code.variable(room)
            with code.range(start, stop, self.entry_size) as entry:
                end.value = self._bunches.gather(entry + self._many_offset, end.value)

    @contextmanager
    def rows(self, entry: Value) -> Iterator[list[Exact | Text | Bunch]]:
        """Loop over the rows of results that an entry gives."""
        keys = [key.read(address) for key, address in self._keys_at(entry)]
        slots = [slot.read(entry) for slot in self._slots]
        with self._many.each(entry + self._many_offset) if self._many else nullcontext([]) as kept:
            yield [*keys, *slots, *kept]

    def _keys_at(self, entry: Value) -> Iterator[tuple[TextKey | NumberKey, Value]]:
        for key in self._keys:
            yield key, entry
            entry += key.size

    def _add(
        self, frame: Struct, entry: Value, states: Sequence[Cell | Variable], item: Value
    ) -> None:
        incoming = [slot.incoming(item) for slot in self._slots]  # Before a store may alias them.
        for slot, state, value in zip(self._slots, states, incoming, strict=True):
            slot.merge(state, value)
        if self._many:
            self._many.add(frame, entry + self._many_offset, item)

    def _find(
        self,
        entries: Entries,
        words: list[Value],
        fill: Callable[[Value, list[Value]], None],
        first_choice: Value | None = None,
    ) -> Value:
        def matches(entry: Value) -> Value:
            apart = ((entry + index * WORD).load() ^ word for index, word in enumerate(words))
            return reduce(or_, apart) == 0

        if first_choice is None:
            first_choice = entries.first_choice(hash_words(words), self.entry_size)
        return entries.find(first_choice, self.entry_size, matches, lambda new: fill(new, words))

    def _start(self, entry: Value, words: list[Value]) -> None:
        for index, word in enumerate(words):
            (entry + index * WORD).store(word)
        for slot in self._slots:
            slot.cell(entry).value = slot.empty
        if self._many:
            self._many.clear(entry + self._many_offset)
