"""Native forms of Python's operations on numbers. An int is an `Exact` of one word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from keyfold.expr import scalars as meaning
from keyfold.expr.numbers import EXACT_IN_DOUBLE
from keyfold.expr.relations import RELATIONS
from keyfold.expr.scalars import ARITHMETIC, LARGEST_INT, SUM_UNIT_BITS, WORD_BITS
from keyfold.kernel.exact import Exact, bits_for, highest
from keyfold.kernel.lowering import Record, lowers
from keyfold.kernel.reals import Real
from keyfold.kernel.staged import Value
from keyfold.kernel.text import Text

Scalar = Text | Exact | Real | Value

_LOW_UNIT_BITS = 62


def words_of(value: Scalar) -> list[Value]:
    if isinstance(value, Text):
        return [value.start, value.stop]
    if isinstance(value, Exact):
        return [value.mantissa]
    return [value.word if isinstance(value, Real) else value.resize(64)]


def from_words(words: Iterator[Value], alike: Sequence[Scalar]) -> Scalar:
    """Put together a value that may be any of some others."""
    if isinstance(alike[0], Text):
        texts = (one for one in alike if isinstance(one, Text))
        return Text(next(words), next(words), [cell for text in texts for cell in text.sample])
    if isinstance(alike[0], Exact):
        return Exact.whole(next(words), max(one.limit for one in alike if isinstance(one, Exact)))
    return Real.of_word(next(words)) if isinstance(alike[0], Real) else next(words) != 0


def within(record: Record, value: Value, limit: int, most: int = LARGEST_INT) -> Exact:
    """Make an int of a value that is known to be within `limit`, and has to be within `most`."""
    if limit > most:
        record.require(value.between(-most, most))
    return Exact.whole(value, min(limit, most))


def _finite(record: Record, value: Real) -> Real:
    record.require(value.is_finite())
    return value


@lowers(meaning.truth_constant)
def _truth_constant(record: Record, value: bool) -> Value:
    return record.code.constant(value, 1)


@lowers(meaning.float_constant)
def _float_constant(record: Record, spelled: str) -> Real:
    return Real.constant(record.code, float(spelled))


@lowers(meaning.assured)
def _assured(record: Record, condition: Value) -> Value:
    record.require(condition)
    return condition


@lowers(meaning.negation)
def _negation(record: Record, condition: Value) -> Value:
    return ~condition


@lowers(meaning.one_if)
def _one_if(record: Record, condition: Value) -> Exact:
    return Exact.whole(condition, 1)


@lowers(meaning.chosen)
def _chosen(record: Record, condition: Value, if_true: Scalar, if_false: Scalar) -> Scalar:
    words = map(condition.choose, words_of(if_true), words_of(if_false))
    return from_words(words, [if_true, if_false])


@lowers(meaning.int_arithmetic)
def _int_arithmetic(record: Record, left: Exact, right: Exact, symbol: str) -> Exact:
    a, b = left.mantissa, right.mantissa
    if symbol in ("//", "%"):
        record.require(b != 0)
        quotient = a.quotient(b)
        rest = a - quotient * b
        is_rounded_up = (rest != 0) & (rest ^ b < 0)
        if symbol == "%":
            return Exact.whole(rest + is_rounded_up.choose(b, 0), right.limit)
        return Exact.whole(quotient - is_rounded_up.resize(64), left.limit)
    if symbol == "*":
        limit = left.limit * right.limit
        a, b = (side.resize(bits_for(limit), signed=True) for side in (a, b))
    elif symbol in ("+", "-"):
        limit = left.limit + right.limit
    else:
        limit = 1 << max(left.limit, right.limit).bit_length()
    return within(record, ARITHMETIC[symbol](a, b), limit)


@lowers(meaning.ratio)
def _ratio(record: Record, left: Exact, right: Exact) -> Real:
    return _finite(record, _beside_floats(record, left) / _beside_floats(record, right))


@lowers(meaning.float_arithmetic)
def _float_arithmetic(record: Record, left: Real, right: Real, symbol: str) -> Real:
    if symbol not in ("//", "%"):
        return _finite(record, ARITHMETIC[symbol](left, right))
    # The steps of Python's own divmod, so that every rounding is the same.
    rest = _finite(record, left.remainder(right))
    wraps, zero = (rest != 0) & ((right < 0) ^ (rest < 0)), left.like(0)
    if symbol == "%":
        rest = rest.unless(rest == 0, zero.function("copysign", right))
        return _finite(record, rest.unless(wraps, rest + right))
    quotient = (left - rest) / right
    quotient = quotient.unless(wraps, quotient - 1)
    floor = quotient.function("floor")
    floor = floor.unless(quotient - floor > 0.5, floor + 1)
    return _finite(record, floor.unless(quotient == 0, zero.function("copysign", left / right)))


@lowers(meaning.float_function)
def _float_function(record: Record, value: Real, name: str) -> Real:
    if name == "sqrt":
        return _finite(record, value.function("sqrt"))
    return -value if name == "-" else abs(value)


@lowers(meaning.rounded)
def _rounded(record: Record, value: Real, how: str) -> Exact:
    record.require(abs(value) < LARGEST_INT)
    return Exact.whole((value if how == "trunc" else value.function(how)).truncated(), LARGEST_INT)


@lowers(meaning.rounded_to)
def _rounded_to(record: Record, value: Real, decimals: int) -> Real:
    unit = float(10**decimals)
    scaled = value * unit
    record.require(abs(scaled) < EXACT_IN_DOUBLE // 4)
    # Rounding the product can bring it onto a half, but never across one.
    whole, error = scaled.function("rint"), value.function("fma", unit, -scaled)
    is_half = abs(scaled - whole) == 0.5
    whole = whole.unless(is_half & (error > 0), scaled.function("ceil"))
    return whole.unless(is_half & (error < 0), scaled.function("floor")) / unit


@lowers(meaning.to_float)
def _to_float(record: Record, value: Exact) -> Real:
    return Real.nearest(value.mantissa)


@lowers(meaning.beside_floats)
def _beside_floats(record: Record, value: Exact) -> Real:
    return Real.nearest(within(record, value.mantissa, value.limit, EXACT_IN_DOUBLE).mantissa)


@lowers(meaning.ints_are)
def _ints_are(record: Record, left: Exact, right: Exact, relation: str) -> object:
    return RELATIONS[relation](left.mantissa, right.mantissa)


@lowers(meaning.floats_are)
def _floats_are(record: Record, left: Real, right: Real, relation: str) -> object:
    return RELATIONS[relation](left, right)


@lowers(meaning.float_rank)
def _float_rank(record: Record, value: Real) -> Exact:
    word = value.word
    return _wide(word ^ word.signed_shift(63) >> 1, highest(64))


@lowers(meaning.sum_units)
def _sum_units(record: Record, value: Real) -> Exact:
    scaled = value * 2.0 ** (SUM_UNIT_BITS - _LOW_UNIT_BITS)
    record.require(abs(scaled) < LARGEST_INT)
    high = scaled.truncated()
    rest = (scaled - Real.nearest(high)) * 2.0**_LOW_UNIT_BITS
    low = rest.truncated()
    record.require(Real.nearest(low) == rest)
    high, low = (half.resize(128, signed=True) for half in (high, low))
    return _wide((high << _LOW_UNIT_BITS) + low, LARGEST_INT + 1 << _LOW_UNIT_BITS)


@lowers(meaning.inverted)
def _inverted(record: Record, value: Exact) -> Exact:
    return replace(value, mantissa=~value.mantissa, limit=value.limit + 1)


@lowers(meaning.square)
def _square(record: Record, value: Exact) -> Exact:
    wide = value.mantissa.resize(bits_for(value.limit**2), signed=True)
    return _wide(wide * wide, value.limit**2)


@lowers(meaning.packed)
def _packed(record: Record, high: Exact, low: Exact) -> Exact:
    bits = high.mantissa.bits + WORD_BITS
    below = (low.mantissa ^ 1 << WORD_BITS - 1).resize(bits)
    return _wide(high.mantissa.resize(bits) << WORD_BITS | below, high.limit + 1 << WORD_BITS)


def _wide(mantissa: Value, limit: int) -> Exact:
    """Make a number that only a table will take, and that stays clear of the extreme values."""
    return Exact(mantissa, 0, limit, mantissa.code.constant(1, 1))
