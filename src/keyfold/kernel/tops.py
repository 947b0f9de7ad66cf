"""The top N of a key. Few values beat the N-th best so far, and only those cost any work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from keyfold.expr.fold import Top
from keyfold.kernel.arena import STORED_HEADER, allocate, spare_word, stored_text, write_stored
from keyfold.kernel.exact import Exact, lowest
from keyfold.kernel.frame import Frame, Struct
from keyfold.kernel.items import Staging
from keyfold.kernel.lowering import Record
from keyfold.kernel.sorting import Ordering
from keyfold.kernel.staged import WORD, Cell, Code, Value
from keyfold.kernel.text import Text

_MOST_IN_ENTRY = 6
_FIRST_CAPACITY = 4
_ENDLESS = 1 << 40  # No memory holds so many values.


def make_top(top: Top, record: Record, staging: Staging, name: str) -> ShortTop | LongTop:
    value, *labelled = map(record.lower, top.columns)
    if top.n <= _MOST_IN_ENTRY and not labelled:
        return ShortTop(top, value, staging)
    return LongTop(top, value, (labelled[0], labelled[1]) if labelled else None, staging, name)


class ShortTop:
    """The values lie in the table entry, the best first. The lowest number fills vacant places."""

    def __init__(self, top: Top, value: Exact, staging: Staging) -> None:
        self._distinct = top.distinct
        self._number = value
        self._bits = value.mantissa.bits
        self._incoming = staging.put(value.or_else(lowest(self._bits)))
        self.size = top.n * self._bits // 8

    def clear(self, home: Value) -> None:
        for place in self._places(home):
            place.value = lowest(self._bits)

    def add(self, frame: Struct, home: Value, item: Value) -> None:
        self._insert(home, self._incoming.load(item))

    def merge(self, frame: Struct, home: Value, other: Value) -> None:
        with home.code.range(other, other + self.size, self._bits // 8) as place:
            self._insert(home, place.load(self._bits))

    @contextmanager
    def each(self, home: Value) -> Iterator[list[Exact]]:
        code = home.code
        with code.range(home, home + self.size, self._bits // 8) as place:
            value = place.load(self._bits)
            with code.when(value != lowest(self._bits)):
                yield [self._number.holding(value, code.constant(1, 1))]

    def _places(self, home: Value) -> list[Cell]:
        return [Cell(home + offset, self._bits) for offset in range(0, self.size, self._bits // 8)]

    def _insert(self, home: Value, value: Value) -> None:
        places = self._places(home)
        enters = value > places[-1].value
        for place in places[:-1] if self._distinct else ():
            enters &= value != place.value
        with home.code.when(enters, rarely=True):
            for place in places:
                held = place.value
                place.value, value = held.max(value), held.min(value)


class LongTop:
    """Candidates gather in a list in the arena. When it holds 2N, the worse half is dropped.

    A node of the list is a rank. With a label, a rank is the value and then the inverted position,
    so that earlier ones win ties, and the label's address follows it.
    """

    def __init__(
        self, top: Top, value: Exact, label: tuple[Exact, Text] | None, staging: Staging, name: str
    ) -> None:
        self._n, self._distinct = min(top.n, _ENDLESS), top.distinct
        self._number = value
        self._name = name
        self._bits = self._rank_bits = value.mantissa.bits
        rank, self._label = value.or_else(lowest(self._bits)), None
        if label:
            position, text = label
            self._rank_bits += 64
            rank = rank.resize(self._rank_bits) << 64 | (~position.mantissa).resize(self._rank_bits)
            self._label = staging.put(text.start), staging.put(text.stop)
        self._rank = staging.put(rank)
        self._node_size = self._rank_bits // 8 + (WORD if label else 0)
        self.size = self._rank_bits // 8 + 3 * WORD

    def clear(self, home: Value) -> None:
        """Only the ranks of missing values are not above this threshold."""
        self._threshold(home).value = (lowest(self._bits) + 1 << self._rank_bits - self._bits) - 1

    def add(self, frame: Struct, home: Value, item: Value) -> None:
        code = home.code
        with code.when(self._rank.load(item) > self._threshold(home).value, rarely=True):
            push = code.module.function(f"push{self._name}", 3, self._write_push)
            code.call(push, frame.address, home, item)

    def merge(self, frame: Struct, home: Value, other: Value) -> None:
        with self._nodes(other) as node:
            self._new_node(frame, home).copy_from(node, self._node_size)

    @contextmanager
    def each(self, home: Value) -> Iterator[list[Exact | Text]]:
        code = home.code
        with code.when(self._count(home).value > (1 if self._distinct else self._n)):
            self._keep_best(home)
        with self._nodes(home) as node:
            columns: list[Exact | Text] = [
                self._number.holding(self._value(node), code.constant(1, 1))
            ]
            if self._label:
                label = stored_text(self._stored(node).value)
                columns += [Exact.whole(~node.load(), 1 << 61), label]
            yield columns

    def _threshold(self, home: Value) -> Cell:
        return Cell(home, self._rank_bits)

    def _count(self, home: Value) -> Cell:
        return Cell(home + self._rank_bits // 8)

    def _list(self, home: Value) -> Cell:
        return Cell(self._count(home).address + WORD)

    def _capacity(self, home: Value) -> Cell:
        return Cell(self._list(home).address + WORD)

    def _value(self, node: Value) -> Value:
        return (node + (self._rank_bits - self._bits) // 8).load(self._bits)

    def _stored(self, node: Value) -> Cell:
        return Cell(node + self._rank_bits // 8)

    def _node(self, home: Value, index: Value | int) -> Value:
        return self._list(home).value + index * self._node_size

    @contextmanager
    def _nodes(self, home: Value) -> Iterator[Value]:
        stop = self._node(home, self._count(home).value)
        with home.code.range(self._list(home).value, stop, self._node_size) as node:
            yield node

    def _write_push(self, code: Code, address: Value, home: Value, item: Value) -> None:
        frame = Struct(Frame, address)
        node = self._new_node(frame, home)
        node.store(self._rank.load(item))
        if self._label:
            start, stop = (field.load(item) for field in self._label)
            self._keep_label(frame, self._stored(node), Text(start, stop))

    def _keep_label(self, frame: Struct, stored: Cell, label: Text) -> None:
        """Reuse a dropped label's room if it suffices, so that rising values leave no garbage."""
        code, has_room = label.code, label.code.label()
        with code.when(stored.value != 0):
            code.jump_if(label.size <= spare_word(stored.value).value, has_room)
        capacity = label.size + label.size // 2
        stored.value = allocate(frame, STORED_HEADER + capacity)
        spare_word(stored.value).value = capacity
        code.place(has_room)
        write_stored(stored.value, label)

    def _new_node(self, frame: Struct, home: Value) -> Value:
        code, count, capacity = home.code, self._count(home), self._capacity(home)
        with code.when(count.value == 2 * self._n):
            self._keep_best(home)
        with code.when(count.value == capacity.value):
            doubled = (2 * count.value).max(_FIRST_CAPACITY).min(2 * self._n)
            longer = allocate(frame, doubled * self._node_size)
            longer.copy_from(self._list(home).value, count.value * self._node_size)
            self._list(home).value, capacity.value = longer, doubled
        count.value += 1
        return self._node(home, count.value - 1)

    def _keep_best(self, home: Value) -> None:
        count, first, last = self._count(home), self._node(home, 0), self._node(home, self._n - 1)
        best_first = Ordering(self._node_size, self._rank_bits, descends=True)
        if self._distinct:
            best_first.sort(first, self._node(home, count.value))
            self._drop_repeats(home)
        else:
            best_first.select(first, self._node(home, count.value), last)
        with home.code.when(count.value >= self._n):
            count.value = self._n
            self._threshold(home).value = last.load(self._rank_bits)

    def _drop_repeats(self, home: Value) -> None:
        """Nodes change places, since each has room for a label that is its own."""
        code, bits = home.code, 8 * self._node_size
        last = code.variable(self._node(home, 0))
        with self._nodes(home) as node, code.when(self._value(node) != self._value(last.value)):
            last.value += self._node_size
            repeat = last.value.load(bits)
            last.value.store(node.load(bits))
            node.store(repeat)
        self._count(home).value = (last.value - self._node(home, 0)) // self._node_size + 1
