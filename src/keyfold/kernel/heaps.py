"""The top N of a key: a threshold in its table entry, and a heap in the arena.

Few values pass the threshold, so the heap is seldom touched. It holds ranks, the least at its
root. With a label, a rank is the value and then the inverted position, so earlier ones win ties.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from keyfold.kernel.exact import Exact, lowest
from keyfold.kernel.frame import Frame, Staged
from keyfold.kernel.pool import STORED_HEADER, allocate, spare_word, stored_text, write_stored
from keyfold.kernel.staged import WORD, Cell, Code, Value
from keyfold.kernel.staging import Staging
from keyfold.kernel.text import Text

_FIRST_CAPACITY = 4


class NativeTop:
    def __init__(
        self,
        n: int,
        value: Exact,
        labelled: tuple[Exact, Text] | None,
        offset: int,
        staging: Staging,
    ) -> None:
        self._n = n
        self._number = value
        self._offset = offset
        self._bits = value.mantissa.bits
        self._value, self._present = staging.put(value.mantissa), staging.put(value.present)
        self._label = None
        if labelled:
            position, label = labelled
            self._label = [
                staging.put(part) for part in (position.mantissa, label.start, label.stop)
            ]
        self._rank_bits = self._bits + (64 if labelled else 0)
        self._node_size = self._rank_bits // 8 + (WORD if labelled else 0)
        self.size = self._bits // 8 + 2 * WORD

    def clear(self, entry: Value) -> None:
        self._threshold(entry).value = lowest(self._bits)

    def add(self, frame: Staged, entry: Value, item: Value, name: str) -> None:
        code, value, threshold = entry.code, self._value.load(item), self._threshold(entry).value
        passes = value >= threshold if self._label else value > threshold
        with code.when(passes & self._present.load(item), rarely=True):
            code.call(code.module.function(name, 3, self._write_push), frame.address, entry, item)

    @contextmanager
    def each(self, entry: Value) -> Iterator[list[Exact | Text]]:
        """Loop over what an entry has kept."""
        code, heap = entry.code, self._heap(entry).value
        with code.range(heap, self._node(heap, self._count(entry).value), self._node_size) as node:
            rank = node.load(self._rank_bits)
            value = (rank >> self._rank_bits - self._bits).resize(self._bits)
            columns: list[Exact | Text] = [self._number.holding(value, code.constant(1, 1))]
            if self._label:
                label = stored_text(self._stored(node).value)
                columns += [Exact.whole(~rank.resize(64), 1 << 61), label]
            yield columns

    def _threshold(self, entry: Value) -> Cell:
        return Cell(entry + self._offset, self._bits)

    def _count(self, entry: Value) -> Cell:
        return Cell(entry + (self._offset + self._bits // 8))

    def _heap(self, entry: Value) -> Cell:
        return Cell(self._count(entry).address + WORD)

    def _node(self, heap: Value, index: Value) -> Value:
        return heap + index * self._node_size

    def _stored(self, node: Value) -> Cell:
        return Cell(node + self._rank_bits // 8)

    def _write_push(self, code: Code, address: Value, entry: Value, item: Value) -> None:
        frame, count = Staged(Frame, address), self._count(entry).value
        rank = self._value.load(item).resize(self._rank_bits)
        if self._label:
            rank = rank << 64 | (~self._label[0].load(item)).resize(self._rank_bits)
        is_full, evicted = count == self._n, code.variable(0)
        with code.when(is_full):
            root = self._heap(entry).value
            with code.when(rank <= root.load(self._rank_bits)):
                code.give(0)
            if self._label:
                evicted.value = self._stored(root).value
        stored = self._keep_label(frame, item, evicted.value)
        with code.when(~is_full):
            self._make_room(frame, entry, count)
            self._count(entry).value = count + 1
        heap, hole = self._heap(entry).value, code.variable(0)
        with code.when(is_full):
            hole.value = self._sift_down(heap, rank)
        with code.when(~is_full):
            hole.value = self._sift_up(heap, count, rank)
        self._node(heap, hole.value).store(rank)
        if self._label:
            self._stored(self._node(heap, hole.value)).value = stored
        with code.when(count + 1 >= self._n):
            self._threshold(entry).value = (heap + (self._rank_bits - self._bits) // 8).load(
                self._bits
            )

    def _keep_label(self, frame: Staged, item: Value, evicted: Value) -> Value:
        """Reuse the evicted label's room if it suffices, so that rising values leave no garbage."""
        if not self._label:
            return evicted
        code, label = item.code, Text(self._label[1].load(item), self._label[2].load(item))
        stored, done = code.variable(evicted), code.label()
        with code.when(evicted != 0):
            code.jump_if(label.size <= spare_word(evicted).value, done)
        capacity = label.size + label.size // 2
        stored.value = allocate(frame, STORED_HEADER + capacity)
        spare_word(stored.value).value = capacity
        code.place(done)
        write_stored(stored.value, label)
        return stored.value

    def _make_room(self, frame: Staged, entry: Value, count: Value) -> None:
        is_at_capacity = (count == 0) | (count >= _FIRST_CAPACITY) & (count & count - 1 == 0)
        with entry.code.when(is_at_capacity):
            heap = allocate(frame, (2 * count).max(_FIRST_CAPACITY).min(self._n) * self._node_size)
            heap.copy_from(self._heap(entry).value, count * self._node_size)
            self._heap(entry).value = heap

    def _sift_up(self, heap: Value, start: Value, rank: Value) -> Value:
        code = heap.code
        hole = code.variable(start)
        with code.loop() as done:
            code.jump_if(hole.value == 0, done)
            parent = (hole.value - 1) // 2
            code.jump_if(self._rank(heap, parent) <= rank, done)
            self._node(heap, hole.value).copy_from(self._node(heap, parent), self._node_size)
            hole.value = parent
        return hole.value

    def _sift_down(self, heap: Value, rank: Value) -> Value:
        code = heap.code
        hole = code.variable(0)
        with code.loop() as done:
            left = 2 * hole.value + 1
            code.jump_if(left >= self._n, done)
            right = (left + 1).min(self._n - 1)
            child = (self._rank(heap, right) < self._rank(heap, left)).choose(right, left)
            code.jump_if(rank <= self._rank(heap, child), done)
            self._node(heap, hole.value).copy_from(self._node(heap, child), self._node_size)
            hole.value = child
        return hole.value

    def _rank(self, heap: Value, index: Value) -> Value:
        return self._node(heap, index).load(self._rank_bits)
