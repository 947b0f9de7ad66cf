"""Native forms of `int`, `float` and `str` on numbers as they are usually written."""

from __future__ import annotations

import re
from functools import reduce
from operator import and_

from keyfold.expr import strings as meaning
from keyfold.expr.numbers import EXACT_IN_DOUBLE
from keyfold.kernel.exact import Exact, bits_for
from keyfold.kernel.forms.number_style import Digits
from keyfold.kernel.forms.numbers import read_mantissa
from keyfold.kernel.lowering import Record, lowers
from keyfold.kernel.reals import Real
from keyfold.kernel.staged import Value
from keyfold.kernel.text import Text
from keyfold.kernel.vectors import Bytes

_BLANKS = " \t"
_USUAL = re.compile(rf"[{_BLANKS}]*[+-]?([0-9]*)(?:\.([0-9]*))?[{_BLANKS}]*")
_INT_DIGITS = (4, 8, 16, 18)  # What is read at once anyway.
_FLOAT_DIGITS = 31  # They fit in two floats.
_EXACT_POWER = 22
_LONGEST_INT = 20


@lowers(meaning.parse_int)
def _parse_int(record: Record, text: Text) -> Exact:
    seen = [len(found[1]) for found in _usual(text) if found[2] is None]
    longest = max((size for size in seen if size <= _INT_DIGITS[-1]), default=_INT_DIGITS[-1])
    most = next(size for size in _INT_DIGITS if size >= longest)
    digits, negative = _unsigned(text)
    magnitude = read_mantissa(record, digits, Digits(most, 0, b""), 64)
    return Exact.whole(negative.choose(-magnitude, magnitude), 10**most)


@lowers(meaning.parse_float)
def _parse_float(record: Record, text: Text) -> Real:
    style = _float_style(_usual(text))
    limit, unit = 10 ** (style.whole + style.decimals), int(10**style.decimals)
    digits, negative = _unsigned(text)
    mantissa = read_mantissa(record, digits, style, bits_for(limit))
    if limit <= EXACT_IN_DOUBLE:  # Both are exact, so the quotient is rounded just once.
        magnitude = Real.nearest(mantissa) / unit
    else:
        magnitude = _long_quotient(record, mantissa, unit)
    return magnitude.unless(negative, -magnitude)


def _usual(text: Text) -> list[re.Match[str]]:
    return [found for found in map(_USUAL.fullmatch, text.sample) if found and any(found.groups())]


def _float_style(numbers: list[re.Match[str]]) -> Digits:
    whole, decimals = (4, 0) if numbers else (8, 7)
    for found in numbers:
        wider = max(whole, len(found[1])), max(decimals, len(found[2] or ""))
        if sum(wider) <= _FLOAT_DIGITS and wider[1] <= _EXACT_POWER:
            whole, decimals = wider
    is_fixed = bool(numbers and decimals) and all(len(one[2] or "") == decimals for one in numbers)
    return Digits(whole, decimals, b".", is_fixed)


def _unsigned(text: Text) -> tuple[Text, Value]:
    """Take off blanks and the sign. What is left of an empty text may have a negative size."""
    is_padded = not text.sample or any(cell != cell.strip(_BLANKS) for cell in text.sample)
    bare = text.strip(_BLANKS.encode()) if is_padded else text
    first = bare.start.load(8)
    has_sign = negative = first == ord("-")
    if not text.sample or any("+" in cell for cell in text.sample):
        has_sign |= first == ord("+")
    return Text(bare.start + has_sign.resize(64), bare.stop), negative


def _long_quotient(record: Record, mantissa: Value, unit: int) -> Real:
    """Divide with twice the digits of a float, and decline what lies too near a tie."""
    high = Real.nearest((mantissa >> 53).resize(64)) * EXACT_IN_DOUBLE
    low = Real.nearest((mantissa & EXACT_IN_DOUBLE - 1).resize(64))
    rough = high + low
    quotient = rough / unit
    correction = ((-quotient).function("fma", unit, rough) + (low - (rough - high))) / unit
    least, most = (quotient + correction * (1 + side * 2.0**-30) for side in (-1, 1))
    record.require(least == most)
    return least


@lowers(meaning.is_plainly_no_number)
def _is_plainly_no_number(record: Record, text: Text) -> Value:
    def names(address: Value, count: int) -> Value:
        def spells(word: str) -> Value:
            either_case = ((letter + letter.upper()).encode() for letter in word)
            tests = (Bytes(address + n, count).among(both) for n, both in enumerate(either_case))
            return reduce(and_, tests)

        return spells("nan") | spells("inf")

    code = record.code
    verdict = code.variable(text.find_among([*b"0123456789", *range(0x80, 0x100)]) == text.stop)
    with code.when(verdict.value & (text.size >= 3)):
        verdict.value = text.find(names) > text.stop - 3
    return verdict.value


@lowers(meaning.int_text)
def _int_text(record: Record, value: Exact) -> Text:
    code, number = record.code, value.mantissa
    stop = record.scratch(_LONGEST_INT) + _LONGEST_INT
    start, rest = code.variable(stop), code.variable(number.max(-number))
    with code.loop() as done:
        start.value -= 1
        start.value.store(rest.value % 10 + ord("0"), 8)
        rest.value //= 10
        code.jump_if(rest.value == 0, done)
    (start.value - 1).store(ord("-"), 8)
    return Text(start.value - (number < 0).resize(64), stop)
