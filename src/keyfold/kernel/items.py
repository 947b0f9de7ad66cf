"""Where a batch's parsed records wait, while their table entries are fetched from memory."""

from __future__ import annotations

from keyfold.frozen import frozen
from keyfold.kernel.staged import WORD, Value


@frozen
class Field:
    bits: int
    offset: int = 0
    known: int | None = None

    def load(self, item: Value) -> Value:
        if self.known is not None:
            return item.code.constant(self.known, self.bits)
        return (item + self.offset).load(max(self.bits, 64)).resize(self.bits)


class Staging:
    """Lays out one item as its values are put in it. Constants and repeats take no room."""

    def __init__(self, item: Value) -> None:
        self.size = 0
        self._item = item
        self._fields: dict[object, Field] = {}

    def put(self, value: Value) -> Field:
        if value.known is not None:
            return Field(value.bits, known=value.known)
        if value.ir not in self._fields:
            self._fields[value.ir] = Field(value.bits, self.size)
            (self._item + self.size).store(value, max(value.bits, 64))
            self.size += max(value.bits // 8, WORD)
        return self._fields[value.ir]
