"""Text as the kernel holds it: valid UTF-8 between two addresses.

Every text has at least 64 readable bytes on each side, so loads may overshoot it by that much.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from keyfold.frozen import frozen
from keyfold.kernel.staged import WORD, Code, Operand, Value
from keyfold.kernel.vectors import CHUNK, Bytes, invalid_utf8

_STEP = 32
_SLIDING_MASK = bytes(CHUNK) + b"\xff" * CHUNK + bytes(CHUNK)


def is_among(byte: Value, members: Iterable[int]) -> Value:
    chosen = set(members)
    if len(chosen) == 1:
        return byte == chosen.pop()
    return (byte.code.data(bytes(n in chosen for n in range(256))) + byte).load(8) != 0


def mask_from(edge: Value, address: Value, bits: int = 64) -> Value:
    """Mask the bytes of a load that lie at or after an edge, which is within a chunk of them."""
    return _masks_from(edge, address).load(bits)


def mask_before(edge: Value, address: Value, bits: int = 64) -> Value:
    return (_masks_from(edge, address) + CHUNK).load(bits)


def _masks_from(edge: Value, address: Value) -> Value:
    return edge.code.data(_SLIDING_MASK) + (address - edge) + CHUNK


def holds(address: Value, content: bytes) -> Value:
    """Say whether these bytes, no more than a chunk of them, are at an address."""
    same = address.code.constant(1, 1)
    while content:
        count = min(WORD, 1 << len(content).bit_length() - 1)
        same &= address.load(8 * count) == int.from_bytes(content[:count], "little")
        address, content = address + count, content[count:]
    return same


@frozen(eq=False)
class Text:
    start: Value
    stop: Value
    sample: Sequence[str] = ()  # What it held in the records that the kernel is tuned to.

    @property
    def code(self) -> Code:
        return self.start.code

    @property
    def size(self) -> Value:
        return self.stop - self.start

    def equals(self, content: bytes) -> Value:
        return (self.size == len(content)) & holds(self.start, content)

    def starts_with(self, content: bytes) -> Value:
        return (self.size >= len(content)) & holds(self.start, content)

    def find(self, marker: Callable[[Value, int], Value]) -> Value:
        """Give the address of the first byte that `marker(address, count)` marks, or the stop."""
        cursor = self.code.variable(self.start)
        with self.code.loop() as done:
            skipped = (marker(cursor.value, _STEP) | 1 << _STEP).trailing_zeros()
            cursor.value += skipped
            self.code.jump_if((skipped < _STEP) | (cursor.value >= self.stop), done, likely=True)
        return cursor.value.min(self.stop)

    def find_among(self, members: Iterable[int]) -> Value:
        return self.find(lambda address, count: Bytes(address, count).among(members))

    def find_other_than(self, members: Iterable[int]) -> Value:
        return self.find(lambda address, count: ~Bytes(address, count).among(members))

    def first_difference(self, other: Value) -> Value:
        """Compare with as many bytes at another address."""
        apart = other - self.start
        return self.find(lambda at, count: Bytes(at, count).differ_from(Bytes(at + apart, count)))

    def is_ascii(self) -> Value:
        return self.find_among(range(0x80, 0x100)) == self.stop

    def is_sound(self) -> Value:
        """Say whether bytes that stand between ASCII ones are UTF-8, with no zeros."""

        def faults(address: Value, _: int) -> Value:
            return invalid_utf8(address) | Bytes(address, CHUNK).among([0])

        sound = self.code.variable(self.find(lambda *at: Bytes(*at).unusual()) == self.stop)
        with self.code.when(~sound.value):  # A sequence that is cut short shows one byte late.
            sound.value = Text(self.start, self.stop + 1).find(faults) > self.stop
        return sound.value

    def contains(self, content: bytes) -> Value:
        return self.search(content) <= self.stop - len(content)

    def search(self, content: bytes) -> Value:
        """Give the address of some bytes, or else one from which they would pass the stop."""

        def both_ends(address: Value, count: int) -> Value:
            last = Bytes(address + (len(content) - 1), count).among(content[-1:])
            return Bytes(address, count).among(content[:1]) & last

        code = self.code
        cursor, last_start = code.variable(self.start), self.stop - len(content)
        with code.loop() as done:
            code.jump_if(cursor.value > last_start, done)
            cursor.value = Text(cursor.value, last_start + 1).find(both_ends)
            code.jump_if(holds(cursor.value, content), done)
            cursor.value += 1
        return cursor.value

    def strip(self, members: bytes) -> Text:
        code, bare = self.code, TextVariable(self)
        first, last = self.start.load(8), (self.stop - 1).load(8)
        with code.when(is_among(first, members) | is_among(last, members)):
            start, stop = self.find_other_than(members), code.variable(self.stop)
            with code.loop() as done:
                kept = ~Bytes(stop.value - _STEP, _STEP).among(members)
                dropped = kept.resize(_STEP).leading_zeros().resize(64)
                stop.value -= dropped
                code.jump_if((dropped < _STEP) | (stop.value <= start), done, likely=True)
            bare.value = Text(start, stop.value.max(start))
        return bare.value

    def characters(self, first: Operand, last: Operand) -> Text:
        """Slice by characters, from `first` up to a `last` that is no lower."""
        code, stop = self.code, self.start + self.size.min(last)
        part = TextVariable(Text(self.start + self.size.min(first), stop))
        with code.when(~Text(self.start, stop).is_ascii(), rarely=True):
            skip = code.module.function("skip_characters", 3, _skip_characters)
            start, stop = (code.call(skip, self.start, self.stop, n) for n in (first, last))
            part.value = Text(start, stop)
        return part.value

    def padded_words(self, count: int) -> list[Value]:
        """Load words of a text no longer than a chunk, with 0xFF past its end."""
        masks = _masks_from(self.stop, self.start)
        return [(self.start + n).load() | (masks + n).load() for n in range(0, count * WORD, WORD)]


class TextVariable:
    def __init__(self, initial: Text) -> None:
        self._start, self._stop = map(initial.code.variable, (initial.start, initial.stop))

    @property
    def value(self) -> Text:
        return Text(self._start.value, self._stop.value)

    @value.setter
    def value(self, text: Text) -> None:
        self._start.value, self._stop.value = text.start, text.stop


def _skip_characters(code: Code, start: Value, stop: Value, count: Value) -> Value:
    left = code.variable(count)
    with code.range(start, stop) as address:
        left.value -= (address.load(8) & 0xC0 != 0x80).resize(64)
        with code.when(left.value < 0):
            code.give(address)
    return stop
