"""Native forms of the operations on dates.

Dates that differ only in their digits have their fields in the same places. So Python's pattern
is matched once against each such outline in the sample, and the kernel looks the places up.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce

from keyfold.expr import dates as meaning
from keyfold.expr.dates import CENTURY_PIVOT, MONTHS, DateSpelling, month_number
from keyfold.expr.numbers import is_missing
from keyfold.frozen import frozen
from keyfold.kernel.exact import Exact
from keyfold.kernel.forms.digits import combine_digits
from keyfold.kernel.forms.numbers import is_none_of
from keyfold.kernel.lowering import Record, lowers
from keyfold.kernel.staged import WORD, Operand, Unsupported, Value
from keyfold.kernel.text import Text, mask_from
from keyfold.kernel.vectors import CHUNK, Bytes, register_size

_PAIRS = ("century", "year", "month", "day", "hour", "minute", "second")
_MOST_OUTLINES = 255
_DAY = 86400
_DAYS_IN_MONTH = bytes([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_EPOCH_DAY, _LAST_DAY = datetime(1970, 1, 1).toordinal(), datetime.max.toordinal()


@frozen(eq=False)
class Moment:
    year: Value
    month: Value
    day: Value
    hour: Value
    minute: Value
    second: Value
    present: Value

    def isoweekday(self) -> Value:
        # With years that start in March, the leap day is the last.
        is_early = (self.month < 3).resize(64)
        year, month = self.year - is_early, self.month + 12 * is_early - 3
        days = year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + self.day
        return (days + 1) % 7 + 1


class _Outline:
    """A date with zeros for digits, and the small numbers that say how to read its like."""

    def __init__(self, found: re.Match[str]) -> None:
        self.text = found.string.encode()
        self.spans = bytearray(9 * (byte == ord("0")) for byte in self.text)
        written = found.groupdict()
        self.facts = {
            "size": len(self.text),
            "named_month": month_number(written.get("month_name") or MONTHS[0]),
            "half": "ap".find((written.get("half") or "-").lower()) + 1,
        }
        for name in _PAIRS:
            group = "year" if name == "century" else name
            count, stop = len(written.get(group) or ""), 0
            if count:
                stop = len(found.string[: found.end(group)].encode())
            if name == "month" and written.get("month_name"):
                count = 0
            if name == "century":
                count, stop = count - 2, stop - 2
            self.facts |= {f"{name}_stop": stop, f"{name}_mask": (0, 0x0F00, 0x0F0F)[min(count, 2)]}
            if name in ("minute", "second") and count == 2:
                self.spans[stop - 2] = 5


def _outlines(texts: Iterable[str], spelling: DateSpelling) -> Iterator[_Outline]:
    shapes = dict.fromkeys(re.sub("[0-9]", "0", text) for text in texts)
    for shape in list(shapes):  # A sorted file shows only some of the months in its sample.
        found = spelling.grammar.fullmatch(shape)
        if found and (name := found.groupdict().get("month_name")):
            case = str.upper if name.isupper() else str.lower if name.islower() else str.title
            names = (case(month if len(name) > 3 else month[:3]) for month in MONTHS)
            shapes |= dict.fromkeys(shape.replace(name, other) for other in names)
    matches = (spelling.grammar.fullmatch(s) for s in shapes if len(s.encode()) <= CHUNK)
    return (_Outline(found) for found in matches if found)


class _Outlined:
    """A text that the kernel has found to have one of some outlines."""

    def __init__(self, record: Record, text: Text, outlines: list[_Outline]) -> None:
        self._text, self._outlines = text, outlines
        size = register_size(max(len(outline.text) for outline in outlines))
        self._index = self._look_up(record, size) if len(outlines) > 1 else 0
        ranges = b"".join(o.text.ljust(size) + o.spans.ljust(size, b"\xff") for o in outlines)
        lows = record.code.data(ranges) + self._index * 2 * size
        record.require(text.size == self.fact("size"))
        record.require(
            Bytes(text.start, size).outside(Bytes(lows, size), Bytes(lows + size, size)) == 0
        )

    def fact(self, name: str) -> Value:
        code, facts = self._text.code, [outline.facts[name] for outline in self._outlines]
        if len(set(facts)) == 1:
            return code.constant(facts[0])
        table = b"".join(fact.to_bytes(2, "little") for fact in facts)
        return (code.data(table) + self._index * 2).load(16)

    def pair(self, name: str, if_absent: Operand = 0) -> Value:
        mask = self.fact(f"{name}_mask")
        digits = (self._text.start + self.fact(f"{name}_stop") - 2).load(16) & mask
        return (mask == 0).choose(if_absent, combine_digits(digits, 2))

    def _look_up(self, record: Record, size: int) -> Value:
        """Hash the text's outline, with a factor that tells the most outlines apart."""
        text, shift = self._text, 64 - min(13, (len(self._outlines) ** 2).bit_length())
        record.require(text.size <= size)

        def known_place(outline: _Outline, factor: int) -> int:
            padded = outline.text.ljust(size, b"\xff")
            words = (int.from_bytes(padded[n : n + WORD], "little") for n in range(0, size, WORD))
            return reduce(lambda total, word: (total + word) * factor % 2**64, words, 0) >> shift

        factor = max(
            (pow(0x9E3779B97F4A7C15, n, 2**64) for n in range(1, 13)),
            key=lambda factor: len({known_place(outline, factor) for outline in self._outlines}),
        )
        indexes = bytearray(1 << 64 - shift)
        for index, outline in reversed(list(enumerate(self._outlines))):
            indexes[known_place(outline, factor)] = index
        total = record.code.constant(0)
        for index, word in enumerate(Bytes(text.start, size).words_with_digits_as_zeros()):
            total = (total + (word | mask_from(text.stop, text.start + index * WORD))) * factor
        return (record.code.data(bytes(indexes)) + (total >> shift)).load(8)


@lowers(meaning.date)
def _date(record: Record, text: Text, spelling: DateSpelling) -> Moment:
    if re.search("[0-9]", spelling.pattern):
        raise Unsupported("the date format has a digit in it")
    code = record.code
    seen_missing = {cell for cell in text.sample if is_missing(cell) and len(cell) < 8}
    present = is_none_of(text, [cell.encode() for cell in sorted(seen_missing | spelling.missing)])
    fields = [code.variable(1) for _ in meaning.FIELDS]
    with code.when(present):
        if outlines := list(_outlines(text.sample, spelling))[:_MOST_OUTLINES]:
            found = _fields(record, _Outlined(record, text, outlines))
            for field, value in zip(fields, found, strict=True):
                field.value = value
        else:
            code.jump(record.declined)
    year, month, day, hour, minute, second = (field.value for field in fields)
    return Moment(year, month, day, hour, minute, second, present)


def _fields(record: Record, date: _Outlined) -> tuple[Value, ...]:
    code, year = record.code, date.pair("year")
    year += 100 * date.pair("century", (year >= CENTURY_PIVOT).choose(19, 20))
    month = date.pair("month", date.fact("named_month"))
    day, hour, half = date.pair("day", 1), date.pair("hour"), date.fact("half")
    record.require((half == 0).choose(hour < 24, hour.between(1, 12)))
    record.require((year > 0) & month.between(1, 12))
    with code.when(~(day - 1).below((code.data(_DAYS_IN_MONTH) + month).load(8)), rarely=True):
        is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
        record.require(is_leap & (month == 2) & (day == 29))
    hour = (half == 0).choose(hour, hour % 12 + 12 * (half - 1))
    return year, month, day, hour, date.pair("minute"), date.pair("second")


@lowers(meaning.epoch_date)
def _epoch_date(record: Record, ticks: Exact, per_second: int) -> Moment:
    per_second *= 10**ticks.scale
    if ticks.mantissa.bits > 64 or per_second >> 63:
        raise Unsupported("the times have too many digits")
    sign = ticks.mantissa.signed_shift(63)
    seconds = ((ticks.mantissa ^ sign) // per_second ^ sign) + (_EPOCH_DAY - 1) * _DAY
    record.require(seconds.below(_LAST_DAY * _DAY))
    # Count quarter days from 1 March of the year 0, and take out centuries and then years.
    quarters = 4 * (seconds // _DAY + 306) + 3
    century, quarters = quarters // 146097, quarters % 146097 | 3
    year, day = 100 * century + quarters // 1461, quarters % 1461 // 4
    month = (5 * day + 2) // 153
    is_early = (month >= 10).resize(64)
    calendar_day = year + is_early, month + 3 - 12 * is_early, day - (153 * month + 2) // 5 + 1
    return Moment(
        *calendar_day, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, ticks.present
    )


@lowers(meaning.date_part)
def _date_part(record: Record, moment: Moment, part: str) -> Exact:
    value = moment.present.choose(meaning.date_part.meaning(moment, part), 0)
    return Exact(value, 0, 10**14, moment.present)
