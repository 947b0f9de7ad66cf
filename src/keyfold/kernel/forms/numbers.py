"""Native forms of the operations on exact numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce
from operator import or_

from keyfold.expr import numbers as meaning
from keyfold.expr.nodes import fixed
from keyfold.expr.numbers import Number, NumberSpelling
from keyfold.expr.relations import RELATIONS
from keyfold.kernel.exact import Exact, bits_for
from keyfold.kernel.forms.digits import read_digits
from keyfold.kernel.forms.number_style import Affixes, Digits, NumberStyle, survey
from keyfold.kernel.lowering import Record, lowers
from keyfold.kernel.pool import ask
from keyfold.kernel.staged import Unsupported, Value
from keyfold.kernel.text import Text, holds, is_among, mask_before, mask_from
from keyfold.kernel.vectors import CHUNK, Bytes, register_size

# Whatever is missing starts with one of these bytes. The last four lead blanks and dashes.
_MAY_START_MISSING = bytes(range(33)) + b"#nN+-*\\\xc2\xe1\xe2\xe3"


@lowers(fixed)
def _fixed(record: Record, value: object) -> Exact:
    if type(value) is not int:
        raise Unsupported(f"a constant {type(value).__name__} has no native form")
    return Exact(
        record.code.constant(value, bits_for(value)), 0, abs(value), record.code.constant(1, 1)
    )


def is_none_of(text: Text, spellings: Iterable[bytes]) -> Value:
    tests = [text.equals(spelling) for spelling in spellings]
    if any(len(spelling) > CHUNK for spelling in spellings):
        raise Unsupported("the text for a missing value is too long")
    return ~reduce(or_, tests) if tests else text.code.constant(1, 1)


@lowers(meaning.number)
def _number(record: Record, text: Text, spelling: NumberSpelling) -> Exact:
    code, style = record.code, survey(text.sample, spelling)
    scale, limit = style.plain.decimals, 10 ** (style.plain.whole + style.plain.decimals)
    bits, present = bits_for(limit), is_none_of(text, style.missing)
    read = code.variable(code.constant(0, bits))
    with code.when(present):
        digits, negative = _strip_affixes(record, text, style.affixes)
        if any(affixes.after.startswith(b"-") for affixes in style.affixes):
            record.require(~holds(digits.stop - 1, spelling.point.encode()))  # 12,- is no debt.
        magnitude = _magnitude(record, digits, style, bits)
        read.value = negative.choose(-magnitude, magnitude)
    mantissa = read.value
    for sentinel in (Fraction(value) * 10**scale for value in spelling.missing_values):
        if sentinel.denominator == 1 and abs(sentinel) < limit:
            present &= mantissa != int(sentinel)
            mantissa = present.choose(mantissa, 0)
    return Exact(mantissa, scale, limit, present)


def _strip_affixes(record: Record, text: Text, choices: list[Affixes]) -> tuple[Text, Value]:
    """If the affixes overlap, what is left has a negative size, which no reader accepts."""
    if not choices:
        raise Unsupported("the unit is too long")
    code, shortest = record.code, choices[0]
    lead, trail = code.constant(len(shortest.before)), code.constant(len(shortest.after))
    negative, is_known = code.constant(shortest.negative, 1), code.constant(0, 1)
    for before, after, is_negative in choices:
        fits = holds(text.start, before) & holds(text.stop - len(after), after)
        lead, trail = fits.choose(len(before), lead), fits.choose(len(after), trail)
        negative, is_known = fits.choose(is_negative, negative), is_known | fits
    record.require(is_known)
    return Text(text.start + lead, text.stop - trail), negative


def _magnitude(record: Record, text: Text, style: NumberStyle, bits: int) -> Value:
    code, plain, powered = record.code, style.plain, style.with_exponent
    if not powered:
        return read_mantissa(record, text, plain, bits)
    result, done = code.variable(code.constant(0, bits)), code.label()
    letter = text.find_among(b"eE")
    with code.when(letter < text.stop):
        most = plain.whole + plain.decimals - powered.whole - powered.decimals
        shift = _exponent(record, Text(letter + 1, text.stop)) + plain.decimals - powered.decimals
        record.require(shift.between(0, most))
        powers = b"".join((10**n).to_bytes(bits // 8, "little") for n in range(most + 1))
        power = (code.data(powers) + shift * (bits // 8)).load(bits)
        result.value = read_mantissa(record, Text(text.start, letter), powered, bits) * power
        code.jump(done)
    result.value = read_mantissa(record, text, plain, bits)
    code.place(done)
    return result.value


def _exponent(record: Record, text: Text) -> Value:
    signs = [Affixes(b"", b"", False), Affixes(b"+", b"", False), Affixes(b"-", b"", True)]
    digits, negative = _strip_affixes(record, text, signs)
    size = read_mantissa(record, digits, Digits(4, 0, b""), 64)
    return negative.choose(-size, size)


def read_mantissa(record: Record, text: Text, digits: Digits, bits: int) -> Value:
    """Read unsigned digits around a point, as a whole number of the last decimal place."""
    point, fraction = text.stop, record.code.constant(0, bits)
    if digits.point and digits.is_fixed:
        point = text.stop - (digits.decimals + 1)
        record.require(holds(point, digits.point))
        fraction = read_digits(record, text.stop, digits.decimals, None, bits)
    elif digits.point:
        points = Bytes(text.start, register_size(2 * digits.whole + 1)).among(digits.point)
        point = (text.start + points.trailing_zeros()).min(text.stop)
        record.require(text.stop - point <= digits.decimals + 1)
        live = partial(mask_before, text.stop)
        fraction = read_digits(record, point + 1 + digits.decimals, digits.decimals, live, bits)
    if digits.point and not digits.is_fixed:
        record.require(text.size > (point < text.stop).resize(64))
    whole = _grouped(record, Text(text.start, point), digits, bits)
    return fraction + whole * int(10**digits.decimals)


def _grouped(record: Record, text: Text, digits: Digits, bits: int) -> Value:
    if not digits.mark:
        return _whole(record, text, digits, bits)
    code, step = record.code, 3 + len(digits.mark)
    stop, places = code.variable(text.stop), code.variable(0)
    total, unit = code.variable(code.constant(0, bits)), code.variable(code.constant(1, bits))
    with code.loop() as done:
        mark = stop.value - step
        code.jump_if(~((mark > text.start) & holds(mark, digits.mark)), done)
        total.value += read_digits(record, stop.value, 3, None, bits) * unit.value
        stop.value, places.value, unit.value = mark, places.value + 3, unit.value * 1000
    first = Text(text.start, stop.value)
    record.require(first.size + places.value <= digits.whole)
    record.require((places.value == 0) | (first.size <= 3) & ~holds(first.start, b"0"))
    return total.value + _whole(record, first, digits, bits) * unit.value


def _whole(record: Record, text: Text, digits: Digits, bits: int) -> Value:
    record.require(text.size.between(0 if digits.point else 1, digits.whole))
    return read_digits(record, text.stop, digits.whole, partial(mask_from, text.start), bits)


@lowers(meaning.presence)
def _presence(record: Record, value: Exact) -> Exact:
    return _fixed(record, 1) if value.present.known else Exact.whole(value.present, 1)


@lowers(meaning.text_presence)
def _text_presence(record: Record, text: Text, missing: frozenset[str]) -> Exact:
    present, named = record.code.variable(text.size > 0), [text.encode() for text in missing]
    first, last = text.start.load(8), (text.stop - 1).load(8)
    may_be_missing = is_among(first, _MAY_START_MISSING + b"".join(name[:1] for name in named))
    # What is longer than every name of a missing value has to start or end with something else.
    is_long = text.size > max(map(len, [b"null", *named]))
    is_word = is_long & first.between(*b"0z") & last.between(*b"0z")
    with record.code.when(present.value & may_be_missing & ~is_word):
        present.value = ask(record, text, lambda cell: not meaning.is_missing(cell, missing))
    return Exact.whole(present.value, 1)


@lowers(meaning.negated)
def _negated(record: Record, value: Exact) -> Exact:
    return replace(value, mantissa=-value.mantissa)


@lowers(meaning.squared)
def _squared(record: Record, value: Exact) -> Exact:
    wide = value.mantissa.resize(bits_for(value.limit**2), signed=True)
    return Exact(wide * wide, 2 * value.scale, value.limit**2, value.present)


@lowers(meaning.number_is)
def _number_is(record: Record, value: Exact, relation: str, other: Number) -> Value:
    # In half units, whatever lies between two mantissas is the odd number between them.
    scaled = max(-value.limit - 1, min(value.limit + 1, Fraction(other) * 10**value.scale))
    halves = math.floor(scaled) + math.ceil(scaled)
    holds_if_present = value.present.like(RELATIONS[relation](value.mantissa * 2, halves))
    return value.present.choose(holds_if_present, relation == "!=")
