"""Look at many bytes at once, through LLVM's portable vector types."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from itertools import groupby
from operator import or_

from llvmlite import ir

from keyfold.kernel.staged import Operand, Value

CHUNK = 64
POSITION_SIZE = 4


def low_bits(count: Value) -> Value:
    """A mask of the first `count` bytes of a chunk; `count` is not negative."""
    mask = count.code.variable(-1)
    with count.code.when(count < CHUNK, rarely=True):
        mask.value = (1 << count) - 1
    return mask.value


def nth_bit(mask: Value, n: Value) -> Value:
    """Give the place of a set bit, counting from the lowest. The mask must have it."""
    code = mask.code
    if n.known is not None and n.known < 8:
        for _ in range(n.known):
            mask &= mask - 1
        return mask.trailing_zeros()
    if "bmi2" in code.module.features:
        only = code.intrinsic("llvm.x86.bmi.pdep.64", mask.ir.type, (1 << (n & 63)).ir, mask.ir)
        return Value(code, only).trailing_zeros()
    rest = code.variable(mask)
    with code.range(0, n):
        rest.value &= rest.value - 1
    return rest.value.trailing_zeros()


def prefix_parity(mask: Value) -> Value:
    """Set each bit that has an odd number of set bits up to and with it."""
    code = mask.code
    if "pclmul" in code.module.features:  # A product with all ones, without carries.
        pair, first = ir.VectorType(ir.IntType(64), 2), ir.IntType(32)(0)
        factor = code.builder.insert_element(pair(None), mask.ir, first)
        product = code.intrinsic(
            "llvm.x86.pclmulqdq", pair, factor, pair([-1, -1]), ir.IntType(8)(0)
        )
        return Value(code, code.builder.extract_element(product, first))
    for distance in (1, 2, 4, 8, 16, 32):
        mask ^= mask << distance
    return mask


def register_size(count: int) -> int:
    """The smallest usual vector that holds so many bytes, or else a whole chunk."""
    return next((size for size in (16, 32) if count <= size), CHUNK)


class _Splat(ir.Value):  # type: ignore[misc]
    """A vector of one repeated number. llvmlite's own constants spell out every lane, slowly."""

    def __init__(self, kind: ir.VectorType, number: int) -> None:
        self.type = kind
        self._number = number

    def get_reference(self) -> str:
        half = 1 << self.type.element.width - 1
        return f"splat ({self.type.element} {(self._number ^ half) - half})"


class Bytes:
    """Some bytes in a register. Each test of them gives a mask with a bit for each byte."""

    def __init__(self, address: Value, count: int) -> None:
        self._code = address.code
        self._type = ir.VectorType(ir.IntType(8), count)
        self._vector = self._code.builder.load(address.pointer, align=1, typ=self._type)

    def among(self, members: Iterable[int]) -> Value:
        runs = groupby(enumerate(sorted(set(members))), lambda pair: pair[1] - pair[0])
        spans = ([byte for _, byte in run] for _, run in runs)
        return self._mask(reduce(self._code.builder.or_, (self._in(s[0], s[-1]) for s in spans)))

    def between(self, low: int, high: int) -> Value:
        return self._mask(self._in(low, high))

    def unusual(self) -> Value:
        """Mark zeros and all that is not ASCII."""
        return self._mask(self._code.builder.icmp_signed("<=", self._vector, self._splat(0)))

    def differ_from(self, other: Bytes) -> Value:
        return self._mask(self._code.builder.icmp_unsigned("!=", self._vector, other._vector))

    def outside(self, lows: Bytes, spans: Bytes) -> Value:
        """Mark each byte that is not from its own low to its own low plus span."""
        above_low = self._code.builder.sub(self._vector, lows._vector)
        return self._mask(self._code.builder.icmp_unsigned(">", above_low, spans._vector))

    def words_with_digits_as_zeros(self) -> list[Value]:
        builder = self._code.builder
        plain = builder.select(self._in(ord("0"), ord("9")), self._splat(ord("0")), self._vector)
        return self._words_of(plain)

    def as_digits(self, mask: Value) -> tuple[Value, list[Value]]:
        """Say whether the bytes under a mask are digits, and give the number that each 8 spell."""
        builder = self._code.builder
        digits = builder.xor(self._vector, self._splat(ord("0")))
        digits = builder.and_(digits, builder.bitcast(mask.ir, self._type))
        are_digits = self._mask(builder.icmp_unsigned(">", digits, self._splat(9))) == 0
        for size in (1, 2, 4):  # Join neighbours in lanes of twice their size.
            lanes = ir.VectorType(ir.IntType(16 * size), self._type.count // (2 * size))
            pairs = builder.bitcast(digits, lanes)
            first = builder.and_(pairs, _Splat(lanes, (1 << 8 * size) - 1))
            second = builder.lshr(pairs, _Splat(lanes, 8 * size))
            digits = builder.add(builder.mul(first, _Splat(lanes, 10**size)), second)
        return are_digits, self._words_of(digits)

    def store_flipped(self, address: Value, low: int, high: int, bits: int) -> None:
        """Store the bytes, with some bits flipped in those of a range."""
        builder = self._code.builder
        flipped = builder.xor(self._vector, self._splat(bits))
        builder.store(
            builder.select(self._in(low, high), flipped, self._vector), address.pointer, 1
        )

    def _words_of(self, vector: ir.Value) -> list[Value]:
        builder = self._code.builder
        words = builder.bitcast(vector, ir.VectorType(ir.IntType(64), self._type.count // 8))
        lanes = map(ir.IntType(32), range(words.type.count))
        return [Value(self._code, builder.extract_element(words, lane)) for lane in lanes]

    def _in(self, low: int, high: int) -> ir.Value:
        builder = self._code.builder
        if low == high:
            return builder.icmp_unsigned("==", self._vector, self._splat(low))
        above_low = builder.sub(self._vector, self._splat(low))
        return builder.icmp_unsigned("<=", above_low, self._splat(high - low))

    def _splat(self, byte: int) -> ir.Value:
        return _Splat(self._type, byte)

    def _mask(self, truths: ir.Value) -> Value:
        bits = self._code.builder.bitcast(truths, ir.IntType(self._type.count))
        return Value(self._code, bits).resize(64)


def invalid_utf8(address: Value) -> Value:
    """Mark the bytes of a chunk at which UTF-8 goes wrong. Reads three bytes before it."""
    this, back1, back2, back3 = (Bytes(address - distance, CHUNK) for distance in range(4))
    continues, continued, continued_twice = (b.between(0x80, 0xBF) for b in (this, back1, back2))
    must_continue = back1.between(0xC0, 0xFF) | continued & (
        back2.between(0xE0, 0xFF) | continued_twice & back3.between(0xF0, 0xFF)
    )
    # Second bytes that make an overlong form, a surrogate, or more than U+10FFFF.
    refused = [(0xE0, 0x80, 0x9F), (0xED, 0xA0, 0xBF), (0xF0, 0x80, 0x8F), (0xF4, 0x90, 0xBF)]
    wrong = (back1.among([lead]) & this.between(low, high) for lead, low, high in refused)
    never = this.among([0xC0, 0xC1, *range(0xF5, 0x100)])
    return reduce(or_, wrong, continues ^ must_continue | never)


def list_positions(mask: Value, base: Operand, out: Value, usual: int) -> Value:
    """Write `base` plus the place of each set bit, and return the address after the last.

    A fixed number, at least `usual`, is written at a time, so that the loop is predictable.
    That may leave up to a chunk's worth of junk behind the list.
    """
    code = mask.code
    stop = out + mask.count_ones() * POSITION_SIZE
    can_compress = "avx512vbmi2" in code.module.features
    step = min(CHUNK, -(-usual // 16) * 16 if can_compress else usual)
    rest, cursor = code.variable(mask), code.variable(out)
    with code.loop() as done:
        if can_compress:
            rest.value = _write_compressed(rest.value, out.like(base), cursor.value, step)
        else:
            for index in range(step):
                (cursor.value + index * POSITION_SIZE).store(rest.value.trailing_zeros() + base, 32)
                rest.value &= rest.value - 1
        cursor.value += step * POSITION_SIZE
        code.jump_if(cursor.value >= stop, done, likely=True)
    return stop


def _write_compressed(mask: Value, base: Value, out: Value, count: int) -> Value:
    """Write `count` positions with one instruction, and return the bits that remain."""
    code, builder = mask.code, mask.code.builder
    places, positions = ir.VectorType(ir.IntType(8), CHUNK), ir.VectorType(ir.IntType(32), count)
    chosen = builder.bitcast(mask.ir, ir.VectorType(ir.IntType(1), CHUNK))
    packed = code.intrinsic(
        "llvm.experimental.vector.compress.v64i8",
        places,
        places([*range(CHUNK)]),
        chosen,
        places(None),
    )
    first = builder.shuffle_vector(packed, packed, positions([*range(count)]))
    one_base = builder.insert_element(positions(None), base.resize(32).ir, ir.IntType(32)(0))
    bases = builder.shuffle_vector(one_base, one_base, positions(None))
    builder.store(builder.add(builder.zext(first, positions), bases), out.pointer, align=1)
    last = (out + (count - 1) * POSITION_SIZE).load(32) - base
    return mask & (-2 << (last & 63))
