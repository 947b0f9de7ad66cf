"""All the values of a key: a chain of chunks in the arena, cut into bunches at the end."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from keyfold.frozen import frozen
from keyfold.kernel.arena import allocate
from keyfold.kernel.exact import Exact, highest, lowest
from keyfold.kernel.frame import Frame, Struct, words
from keyfold.kernel.items import Staging
from keyfold.kernel.sorting import Ordering
from keyfold.kernel.staged import Code, Value

_SMALLEST_CHUNK, _LARGEST_CHUNK = 64, 1 << 14  # Bytes of values.
_SMALLEST_BUNCH, _LARGEST_BUNCH = 64, 256


class _Chain(ctypes.Structure):
    """The newest chunk. Behind each chunk lies a copy of this, as it was for the one before."""

    _fields_ = words("start cursor stop")


_LINK_SIZE = ctypes.sizeof(_Chain)


@frozen(eq=False)
class Bunch:
    """Values that lie side by side, and end where the next bunch starts."""

    least: Exact
    greatest: Exact
    size: Exact


class NativeBunches:
    size = _LINK_SIZE

    def __init__(self, value: Exact, staging: Staging, name: str) -> None:
        self._number = value
        self._name = name
        self._bits = value.mantissa.bits
        self._width = self._bits // 8
        self._value, self._present = staging.put(value.mantissa), staging.put(value.present)

    def clear(self, home: Value) -> None:
        """A new entry is all zeros, which is an empty chain."""

    def add(self, frame: Struct, home: Value, item: Value) -> None:
        code, chain, done = home.code, Struct(_Chain, home), home.code.label()
        with code.when(chain.cursor.value == chain.stop.value, rarely=True):
            extend = code.module.function(f"extend{self._name}", 2, self._write_extend)
            code.jump_if(code.call(extend, frame.address, home) == 0, done)
        cursor = chain.cursor.value
        cursor.store(self._value.load(item))
        chain.cursor.value = cursor + self._present.load(item).resize(64) * self._width
        code.place(done)

    def gather(self, home: Value, start: Value) -> Value:
        """Move the values to an address, nearly in order, and give their end."""
        code, chain = home.code, Struct(_Chain, home)
        end = code.variable(start)
        with code.loop() as done:
            code.jump_if(chain.start.value == 0, done)
            size = chain.cursor.value - chain.start.value
            end.value.copy_from(chain.start.value, size)
            end.value += size
            home.copy_from(chain.stop.value, _LINK_SIZE)
        chain.start.value, chain.stop.value = start, end.value
        Ordering(self._width, self._bits).sort(start, end.value, self._bunch_size(chain) // 2)
        return end.value

    @contextmanager
    def each(self, home: Value) -> Iterator[list[Exact | Bunch]]:
        """Loop over the bunches of values that have been gathered."""
        code, chain = home.code, Struct(_Chain, home)
        step = self._bunch_size(chain) * self._width
        with code.range(chain.start.value, chain.stop.value, step) as start:
            stop = (start + step).min(chain.stop.value)
            least, greatest = (
                code.variable(code.constant(extreme(self._bits), self._bits))
                for extreme in (highest, lowest)
            )
            with code.range(start, stop, self._width) as address:
                value = address.load(self._bits)
                least.value, greatest.value = least.value.min(value), greatest.value.max(value)
            ends = [
                self._number.holding(end.value, code.constant(1, 1)) for end in (least, greatest)
            ]
            size = Exact.whole((stop - start) // self._width, _LARGEST_BUNCH)
            yield [*ends, size, Bunch(ends[0], ends[1], size)]

    def _bunch_size(self, chain: Struct) -> Value:
        """A search looks at each bunch, and into a few. A square root evens out the two costs."""
        count = (chain.stop.value - chain.start.value) // self._width
        root = 1 << (65 - count.leading_zeros()) // 2
        return root.max(_SMALLEST_BUNCH).min(_LARGEST_BUNCH)

    def _write_extend(self, code: Code, address: Value, home: Value) -> Value:
        chain = Struct(_Chain, home)
        size = (2 * (chain.stop.value - chain.start.value)).max(_SMALLEST_CHUNK).min(_LARGEST_CHUNK)
        start = allocate(Struct(Frame, address), size + _LINK_SIZE)
        (start + size).copy_from(home, _LINK_SIZE)
        chain.start.value = chain.cursor.value = start
        chain.stop.value = start + size
        return start
