"""Exact numbers, read from the ways in which people write them."""

from __future__ import annotations

import decimal
import re
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from keyfold.expr.cells import decoded, quoted
from keyfold.expr.nodes import BadRecord, Type, operation
from keyfold.expr.relations import RELATIONS
from keyfold.frozen import frozen

Number = int | Decimal

MOST_DIGITS = 38
EXACT_IN_DOUBLE = 1 << 53  # A double holds every whole number up to this.
EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)

_MISSING = re.compile(r"(?i)(#?n/?a|[-+]?nan|null|\\N|[-‐-―−]+|\*+|)")
_PLAIN = re.compile(r"(-?)([0-9]+)(?:([.,])([0-9]+))?")
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_CURRENCY = r"[A-Z]{0,3}[$¢-¥֏؋৳฿₠-⃀﹩＄￠￡￥￦]|[A-Z]{3}(?=\s)|S?Fr[.,]"
_UNIT = r"(?:[^\W\d_]|[°%‰$¢-¥฿₠-⃀℃℉])(?:[^\d()\-−]{0,15}[^\d\s()\-−])?(?:(?<=m)[23])?"
_FOOTNOTE = "[*#†‡]{0,3}"  # As in 35.5*, for an estimate. The number stands all the same.
_LARGEST_EXPONENT, _MOST_DECIMALS = 308, 400  # What a double can show, and a little more.


def is_missing(text: str, also: frozenset[str] = frozenset()) -> bool:
    return text.strip() in also or bool(_MISSING.fullmatch(text.strip()))


class Written(NamedTuple):
    """A number taken apart: `before`, digits, perhaps an exponent, and `after` make up its text."""

    before: str
    whole: str
    mark: str  # Between thousands.
    fraction: str | None
    exponent: str | None
    after: str
    negative: bool
    unit: str

    @property
    def value(self) -> Decimal:
        whole = self.whole.replace(self.mark, "")
        return Decimal(f"{'-' * self.negative}0{whole}.{self.fraction or ''}e{self.exponent or 0}")


@cache
def _grammar() -> re.Pattern[str]:
    """It has a decimal point. One for each spelling would take milliseconds more to compile."""
    marks = ", \u00a0\u202f\u2009'’"
    thousands = rf"[1-9][0-9]{{0,2}}(?P<mark>[{marks}])(?:[0-9]{{2,3}}(?P=mark))*[0-9]{{3}}"
    return re.compile(
        rf"(?P<before>\s*(?:(?P<open>\()\s*)?(?:(?P<sign>[-+−–])\s*)?"
        rf"(?:(?P<currency>{_CURRENCY})\s*(?P<late_sign>[-+−])?)?)"
        rf"(?=\.?[0-9])(?P<whole>{thousands}|[0-9]*)(?:\.(?P<fraction>[0-9]*))?"
        rf"(?:[eE](?P<exponent>[-+]?[0-9]{{1,4}}))?"
        rf"(?P<after>(?:(?<=\.)[-–—]{{1,2}}+)?+"  # A price of 12.- has no cents.
        rf"(?P<minus>-)?(?:\s*(?P<unit>{_UNIT}))?(?P<late_minus>-)?(?(open)\s*\))"
        rf"{_FOOTNOTE}\s*)"
    )


def take_apart(text: str, point: str = ".", grouped: bool = True) -> Written | None:
    pointed = text if point == "." else text.translate(_SWAPPED_MARKS)
    if plain := _PLAIN.fullmatch(pointed):  # Most files never need the grammar.
        sign, whole, mark, fraction = plain.groups()
        if mark != ",":
            return Written(sign, whole, "", fraction, None, "", bool(sign), "")
        if len(fraction) != 3:
            return None
    found = _grammar().fullmatch(pointed)
    if not found or (found["mark"] == "," and not grouped):
        return None
    signs = [*filter(None, found.group("open", "sign", "late_sign", "minus", "late_minus"))]
    before, whole, mark, after, currency, unit = (
        text[found.start(name) : found.end(name)]
        for name in ("before", "whole", "mark", "after", "currency", "unit")
    )
    if len(signs) > 1 or currency.endswith(","):
        return None
    negative, unit = signs not in ([], ["+"]), currency + "".join(unit.split())
    return Written(before, whole, mark, found["fraction"], found["exponent"], after, negative, unit)


@frozen
class NumberSpelling:
    point: str = "."
    grouped: bool = False  # Whether the other of dot and comma is known to mark thousands.
    unit: str = ""
    missing: frozenset[str] = frozenset()
    is_unsure: bool = False  # The point is a mere guess, so the likes of 1.250 cannot be read.

    @cached_property
    def missing_values(self) -> frozenset[Decimal]:
        written = (self.take_apart(text) or take_apart(text) for text in self.missing)
        return frozenset(number.value for number in written if number)

    def take_apart(self, text: str) -> Written | None:
        return take_apart(text, self.point, self.grouped)

    def __repr__(self) -> str:
        return f"like {'1,5' if self.point == ',' else '1.5'}{self.unit}"


@operation(Type.TEXT, gives=Type.NUMBER)
def number(text: str, spelling: NumberSpelling) -> Number | None:
    if text in spelling.missing:
        return None
    if len(text) < MOST_DIGITS and text.isascii() and text.isdigit() and not spelling.unit:
        return None if int(text) in spelling.missing_values else int(text)
    written = spelling.take_apart(text)
    if not written:
        if is_missing(text, spelling.missing):
            return None
        raise BadRecord(_why_no_number(text, spelling))
    value = written.value
    if value in spelling.missing_values:
        return None
    if written.unit != spelling.unit:
        own, usual = unit_in_words(written.unit), unit_in_words(spelling.unit)
        raise BadRecord(f"{quoted(text)} has {own}, but earlier values have {usual}")
    if spelling.is_unsure and (other := take_apart(text, ",")) and other.value != value:
        raise BadRecord(f"{quoted(text)} {two_readings(text)}")
    if not value:
        return 0
    if value.adjusted() >= MOST_DIGITS and not written.exponent:
        raise BadRecord(f"{quoted(text)} has more than {MOST_DIGITS} digits")
    if abs(value.adjusted()) > _LARGEST_EXPONENT + 16 * (value.adjusted() < 0):
        raise BadRecord(f"{quoted(text)} is out of range")
    if len(written.fraction or "") > _MOST_DECIMALS:
        raise BadRecord(f"{quoted(text)} has more than {_MOST_DECIMALS} decimals")
    return value


def unit_in_words(unit: str) -> str:
    return f"the unit {unit!r}" if unit else "no unit"


def two_readings(text: str) -> str:
    readings = filter(None, (take_apart(text, point) for point in ".,"))
    values = " or ".join(f"{written.value:f}" for written in readings)
    return f"could be {values}; add --decimal . or --decimal ,"


@lru_cache(maxsize=256)  # With --skip-bad, the same few texts may come millions of times.
def _why_no_number(text: str, spelling: NumberSpelling) -> str:
    decoded.meaning(text)
    if take_apart(text, spelling.point):
        return (
            f"{quoted(text)} is the first number with a mark that may be for thousands;"
            " name the decimal mark with --decimal . or --decimal ,"
        )
    for point in ".,":
        if take_apart(text, point):
            return (
                f"{quoted(text)} is not written like the numbers before it;"
                f" if {point!r} is the decimal mark (now {spelling.point!r}), add --decimal {point}"
            )
    return (
        f"{quoted(text)} is not a number; if it stands for no value, name it with --missing,"
        " and if the row is split in the wrong place, name the --sep"
    )


@operation(Type.NUMBER, gives=Type.NUMBER)
def presence(value: Number | None) -> int:
    return int(value is not None)


@operation(Type.TEXT, gives=Type.NUMBER)
def text_presence(text: str, missing: frozenset[str]) -> int:
    return int(not is_missing(text, missing))


@operation(Type.NUMBER, gives=Type.NUMBER)
def negated(value: Number | None) -> Number | None:
    return None if value is None else EXACT.minus(value)


@operation(Type.NUMBER, gives=Type.NUMBER)
def squared(value: Number | None) -> Number | None:
    return None if value is None else EXACT.multiply(value, value)


@operation(Type.NUMBER, gives=Type.BOOL)
def number_is(value: Number | None, relation: str, other: Number) -> bool:
    return relation == "!=" if value is None else RELATIONS[relation](value, other)
