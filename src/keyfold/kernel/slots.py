"""Sums, minima and maxima in a table entry."""

from __future__ import annotations

from keyfold.expr.fold import Merge
from keyfold.kernel.exact import Exact, bits_for, highest, lowest
from keyfold.kernel.items import Staging
from keyfold.kernel.staged import Cell, Value, Variable

# A sum has room for this many values, and tables are emptied before they have taken more.
MOST_COMBINED = 1 << 34


class NativeSlot:
    def __init__(self, merge: Merge, number: Exact, offset: int, staging: Staging) -> None:
        self._merge = merge
        self._number = number
        self.offset = offset
        if merge is Merge.SUM:
            self.bits, self.empty = bits_for(number.limit * MOST_COMBINED), 0
        else:
            self.bits = number.mantissa.bits
            self.empty = highest(self.bits) if merge is Merge.MIN else lowest(self.bits)
        self._incoming = staging.put(number.or_else(self.empty) if self.empty else number.mantissa)

    def cell(self, entry: Value) -> Cell:
        return Cell(entry + self.offset, self.bits)

    def incoming(self, item: Value) -> Value:
        return self._incoming.load(item).resize(self.bits, signed=True)

    def merge(self, state: Cell | Variable, other: Value) -> None:
        if self._merge is Merge.SUM:
            state.value += other
            return
        is_new_extreme = other < state.value if self._merge is Merge.MIN else other > state.value
        with other.code.when(is_new_extreme, rarely=True):
            state.value = other

    def read(self, entry: Value) -> Exact:
        state = self.cell(entry).value
        present = state != self.empty if self.empty else entry.code.constant(1, 1)
        return self._number.holding(state, present)
