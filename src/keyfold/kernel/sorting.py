"""One quicksort, which goes only as far as it is asked to: for sorting, selecting and bunching."""

from __future__ import annotations

from keyfold.frozen import frozen
from keyfold.kernel.hashing import hash_words
from keyfold.kernel.staged import Code, Operand, Value


@frozen
class Ordering:
    """Items of one size, ordered by a signed number in each."""

    size: int
    bits: int
    offset: int = 0
    descends: bool = False

    def sort(self, start: Value, stop: Value, grain: Operand = 1) -> None:
        """Bring each item within `grain` places of its own."""
        self._call(start, stop, start, stop, grain)

    def select(self, start: Value, stop: Value, place: Value) -> None:
        """Bring one item to its own place, with the others on their own sides of it."""
        self._call(start, stop, place, place + self.size, 1)

    def _call(self, start: Value, *others: Operand) -> None:
        name = f"sort_{self.size}_{self.bits}_{self.offset}_{self.descends}"
        start.code.call(start.code.module.function(name, 5, self._write), start, *others)

    def _write(
        self, code: Code, first: Value, last: Value, low: Value, high: Value, grain: Value
    ) -> None:
        """Order the items from `first` to `last`, but pass over parts outside `low` to `high`."""
        start, stop = code.variable(first), code.variable(last)
        with code.loop() as done:
            left, right = start.value, stop.value
            code.jump_if(
                (right - left <= grain * self.size) | (right <= low) | (left >= high), done
            )
            before, after = self._partition(left, right, self._pivot(left, right))
            # Only the smaller side recurs, which bounds the depth.
            is_left = before - left < right - after
            self._call(is_left.choose(left, after), is_left.choose(before, right), low, high, grain)
            start.value, stop.value = is_left.choose(after, left), is_left.choose(right, before)

    def _pivot(self, start: Value, stop: Value) -> Value:
        """Take the median of three, from places that no input can foresee."""
        count, digest = ((stop - start) // self.size).resize(128), hash_words([start ^ stop << 20])
        places = (((digest << shift).resize(128) * count >> 64).resize(64) for shift in (0, 16, 32))
        one, two, three = (self._rank(start + place * self.size) for place in places)
        return one.min(two).max(one.max(two).min(three))

    def _partition(self, start: Value, stop: Value, pivot: Value) -> tuple[Value, Value]:
        """Give the bounds of a middle part, perhaps empty, whose items all equal the pivot."""
        code = start.code
        before = self._gather(start, stop, pivot)
        after = code.variable(before)
        with code.when(before == start):
            after.value = self._gather(start, stop, pivot + 1)
        return before, after.value

    def _gather(self, start: Value, stop: Value, limit: Value) -> Value:
        """Move the items below a limit to the front, with no branch, and give their end."""
        end, bits = start.code.variable(start), 8 * self.size
        with start.code.range(start, stop, self.size) as address:
            item, is_below = address.load(bits), self._rank(address) < limit
            address.store(end.value.load(bits))
            end.value.store(item)
            end.value += is_below.resize(64) * self.size
        return end.value

    def _rank(self, item: Value) -> Value:
        number = (item + self.offset).load(self.bits)
        return ~number if self.descends else number
