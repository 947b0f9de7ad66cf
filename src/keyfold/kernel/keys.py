"""Keys as a fixed number of words, of which the first is never zero."""

from __future__ import annotations

from keyfold.kernel.arena import stored_text
from keyfold.kernel.exact import Exact, lowest
from keyfold.kernel.frame import Struct
from keyfold.kernel.lowering import Record
from keyfold.kernel.pool import intern, intern_or_give_up
from keyfold.kernel.staged import WORD, Value
from keyfold.kernel.text import Text, TextVariable
from keyfold.kernel.vectors import CHUNK

_LONGEST_IN_ENTRY = 2 * CHUNK
_POOLED = 0xFE  # UTF-8 has neither this byte nor the 0xFF that pads short keys.


class TextKey:
    """A short text is its own key. A long one is in the pool, and its address is the key."""

    def __init__(self, record: Record, text: Text) -> None:
        sizes = sorted(len(cell.encode(errors="replace")) for cell in text.sample) or [0]
        usual = sizes[len(sizes) * 49 // 50]
        self.size = -(-usual // WORD) * WORD if 0 < usual <= _LONGEST_IN_ENTRY else WORD
        code, count = record.code, self.size // WORD
        words, done = [code.variable(0) for _ in range(count)], code.label()
        with code.when(text.size > self.size, rarely=True):
            words[0].value = _pooled(intern(record, text))
            code.jump(done)
        for word, value in zip(words, _padded_words(text, self.size), strict=True):
            word.value = value
        code.place(done)
        self.words = [word.value for word in words]

    def read(self, address: Value) -> Text:
        text = TextVariable(Text(address, Text(address, address + self.size).find_among([0xFF])))
        with address.code.when(address.load(8) == _POOLED):
            text.value = stored_text(address.load() >> 8)
        return text.value

    def adopt(self, frame: Struct, address: Value) -> None:
        """Make a key of another thread's table mean the same in this thread's."""
        with address.code.when(address.load(8) == _POOLED, rarely=True):
            address.store(_pooled(intern_or_give_up(frame, stored_text(address.load() >> 8))))


def _pooled(stored: Value) -> Value:
    return stored << 8 | _POOLED


def _padded_words(text: Text, size: int) -> list[Value]:
    """A load may overshoot a text by one chunk only, so a longer one is read in two."""
    if size <= CHUNK:
        return text.padded_words(size // WORD)
    middle = text.start + text.size.min(CHUNK)
    first, rest = Text(text.start, middle), Text(middle, text.stop)
    return _padded_words(first, CHUNK) + _padded_words(rest, size - CHUNK)


class NumberKey:
    """The mantissa with its top bit flipped, highest word first. All ones stand for missing."""

    def __init__(self, number: Exact) -> None:
        self._number = number
        self._bits = number.mantissa.bits
        self.size = self._bits // 8
        flipped = number.or_else(~lowest(self._bits)) ^ lowest(self._bits)
        self.words = [(flipped >> shift).resize(64) for shift in range(self._bits - 64, -1, -64)]

    def read(self, address: Value) -> Exact:
        flipped = address.load().resize(self._bits)
        for offset in range(WORD, self.size, WORD):
            flipped = flipped << 64 | (address + offset).load().resize(self._bits)
        return self._number.holding(flipped ^ lowest(self._bits), flipped != -1)

    def adopt(self, frame: Struct, address: Value) -> None:
        """A number means the same everywhere."""


def make_key(record: Record, value: Text | Exact) -> TextKey | NumberKey:
    return TextKey(record, value) if isinstance(value, Text) else NumberKey(value)
