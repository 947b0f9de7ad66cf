"""Runs of digits, checked and converted many at a time."""

from __future__ import annotations

from collections.abc import Callable

from keyfold.kernel.lowering import Record
from keyfold.kernel.staged import WORD, Value
from keyfold.kernel.vectors import Bytes, register_size

Mask = Callable[[Value, int], Value]


def read_digits(record: Record, stop: Value, count: int, live: Mask | None, bits: int) -> Value:
    """Read the `count` places before an address. Those that `live` masks out count as zeros."""
    zero = stop.code.constant(0, bits)
    if count <= WORD:
        return _read_few(record, stop, count, live).resize(bits) if count else zero
    size = register_size(count)
    address, wanted = (
        stop - size,
        stop.code.constant((1 << 8 * count) - 1 << 8 * (size - count), 8 * size),
    )
    are_digits, eights = Bytes(address, size).as_digits(
        wanted & live(address, 8 * size) if live else wanted
    )
    record.require(are_digits)
    pieces = zip(range(0, count, WORD), reversed(eights), strict=False)
    return sum((piece.resize(bits) * 10**done for done, piece in pieces), zero)


def combine_digits(digits: Value, size: int) -> Value:
    """Turn 1, 2, 4 or 8 bytes from 0 to 9 into their number, by adding neighbours in lanes."""
    lane = 1
    while lane < size:
        low_halves = int.from_bytes((b"\xff" * lane + bytes(lane)) * (size // lane // 2), "little")
        digits = digits * (10**lane << 8 * lane | 1) >> 8 * lane & low_halves
        lane *= 2
    return digits


def _read_few(record: Record, stop: Value, count: int, live: Mask | None) -> Value:
    size = 1 << (count - 1).bit_length()
    address, bits = stop - size, max(32, 8 * size)

    def each(byte: bytes) -> int:
        return int.from_bytes((byte * count).rjust(size, b"\0"), "little")

    digits = (address.load(8 * size).resize(bits) ^ each(b"0")) & each(b"\xff")
    if live:
        digits &= live(address, 8 * size).resize(bits)
    record.require((digits + each(b"\x76") | digits) & each(b"\x80") == 0)  # None is above 9.
    return combine_digits(digits, size)
