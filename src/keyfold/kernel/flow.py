"""The code for a flow: its branches and loops, and the staging of each entry that it emits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from keyfold.expr.flow import (
    ENTRIES_PER_BYTE,
    ENTRY_POSITION,
    Carry,
    Decline,
    Each,
    Emit,
    Flow,
    If,
    Need,
    emits_several,
    emitted,
    entry_leaf,
)
from keyfold.expr.nodes import POSITION, RECORD, Expr
from keyfold.expr.scalars import LARGEST_INT
from keyfold.kernel.exact import Exact
from keyfold.kernel.forms.scalars import Scalar, from_words, words_of
from keyfold.kernel.frame import MOST_ENTRIES
from keyfold.kernel.lowering import Record
from keyfold.kernel.staged import WORD, Value, Variable


def write_flow(record: Record, flow: Flow, stage: Callable[[], None]) -> None:
    """`stage` writes the code that stages an entry, and is called just once."""
    _FlowWriter(record, flow, stage).write()


class _FlowWriter:
    def __init__(self, record: Record, flow: Flow, stage: Callable[[], None]) -> None:
        self._record = record
        self._code = code = record.code
        self._flow = flow
        self._stage = stage
        self._entries: list[tuple[Expr, ...]] = emitted(flow)
        self._is_several = emits_several(flow)
        self._count = code.variable(0)
        self._first_position = record.lower(POSITION).mantissa * ENTRIES_PER_BYTE
        # Entries that are emitted in several places wait in a list until the record's end.
        self._waiting: list[list[Scalar]] = []
        self._entry_size = 2 * WORD * len(self._entries[0]) if self._entries else 0
        most = MOST_ENTRIES if self._is_several else 1
        self._list = code.stack(most * self._entry_size if len(self._entries) > 1 else 0)

    def write(self) -> None:
        self._block(self._flow, [])
        if not self._entries:
            self._stage()
        elif len(self._entries) > 1:
            with self._code.range(0, self._count.value) as index:
                entry = self._list + index * self._entry_size
                words = ((entry + offset).load() for offset in range(0, self._entry_size, WORD))
                leaves = [from_words(words, alike) for alike in zip(*self._waiting, strict=True)]
                self._stage_entry(leaves, index)

    def _block(self, flow: Flow, carried: list[Variable]) -> None:
        record, code = self._record, self._code
        with record.apart():
            for statement in flow:
                match statement:
                    case Need(value):
                        record.lower(value)
                    case Decline():
                        record.require(code.constant(0, 1))
                    case Emit(entry):
                        self._emit(list(map(record.lower, entry)))
                    case Carry(values):
                        for variable, word in zip(carried, self._words(values), strict=True):
                            variable.value = word
                    case Each():
                        self._loop(statement)
                    case If(condition, then, otherwise):
                        done = code.label()
                        with code.when(record.lower(condition)):
                            self._block(then, carried)
                            code.jump(done)
                        self._block(otherwise, carried)
                        code.place(done)

    def _words(self, values: Sequence[Expr]) -> list[Value]:
        return [word for value in values for word in words_of(self._record.lower(value))]

    def _loop(self, loop: Each) -> None:
        record, pieces = self._record, self._record.lower(loop.item.inputs[0])
        variables = list(map(self._code.variable, self._words(loop.initial)))

        def bind_carried() -> None:
            words = (variable.value for variable in variables)
            for name, first in zip(loop.carried, map(record.lower, loop.initial), strict=True):
                any_value = replace(first, limit=LARGEST_INT) if isinstance(first, Exact) else first
                record.bind(name, from_words(words, [any_value]))

        with self._code.range(0, pieces.count) as index, record.apart():
            record.bind(loop.item, pieces.at(index))
            bind_carried()
            self._block(loop.body, variables)
        bind_carried()

    def _emit(self, leaves: list[Scalar]) -> None:
        index = self._count.value if self._is_several else self._code.constant(0)
        if self._is_several:
            room = (self._record.lower(RECORD).size + 1) * ENTRIES_PER_BYTE
            self._record.require(index < room.min(MOST_ENTRIES))
        self._count.value = index + 1
        if len(self._entries) == 1:
            self._stage_entry(leaves, index)
            return
        self._waiting.append(leaves)
        for place, word in enumerate(word for leaf in leaves for word in words_of(leaf)):
            (self._list + index * self._entry_size + place * WORD).store(word)

    def _stage_entry(self, leaves: Sequence[Scalar], index: Value) -> None:
        position = Exact.whole(self._first_position + index, 1 << 61)
        for name in (POSITION, ENTRY_POSITION):
            self._record.bind(name, position)
        for place, (leaf, expr) in enumerate(zip(leaves, self._entries[0], strict=True)):
            self._record.bind(entry_leaf(place, expr.type), leaf)
        self._stage()
