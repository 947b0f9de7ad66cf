"""Dates, read by a pattern and taken as written, and their parts as whole numbers."""

from __future__ import annotations

import math
import re
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from keyfold.errors import UsageError
from keyfold.expr.cells import decoded, quoted
from keyfold.expr.nodes import BadRecord, Type, operation
from keyfold.expr.numbers import Number, is_missing
from keyfold.frozen import frozen

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
FIELDS = ("year", "month", "day", "hour", "minute", "second")
CENTURY_PIVOT = 69  # As in POSIX: %y stands for 1969 to 2068.

_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, len(name))
} | {"sept": 9}
_ZONE = "(?:Z|[A-Z]{2,5}|(?:UTC|GMT)?[-+][0-9]{1,2}(?::?[0-9]{2})?)"
_DAY_NAME = f"(?i:{'|'.join(WEEKDAYS)})[a-z]*"

# No pattern tells one digit from another, so texts that differ only in digits match alike.
# The kernel relies on that.
_NUMERIC = {"m": "month", "d": "day", "H": "hour", "I": "hour", "M": "minute", "S": "second"}
_DIRECTIVES = {
    "Y": "(?P<year>[0-9]{4})",
    "y": "(?P<year>[0-9]{2})",
    "b": r"(?P<month_name>[A-Za-z]{3,9})\.?",
    "B": r"(?P<month_name>[A-Za-z]{3,9})\.?",
    "a": _DAY_NAME,
    "A": _DAY_NAME,
    "f": "[0-9]+",
    "p": "(?P<half>[AaPp])[Mm]",
    "z": _ZONE,
    "Z": _ZONE,
    "%": "%",
}
_ANY_TIME = (
    r"(?:(?:[T_:]|,? +|(?=[0-9]{2}))(?P<hour>[0-9]{2}|[0-9](?![0-9]))"
    r"(?::?(?P<minute>[0-9]{2})(?::?(?P<second>[0-9]{2})(?:[.,][0-9]+)?)?)?"
    rf"(?: ?(?P<half>[AaPp])[Mm])?(?: ?{_ZONE})?|Z)?"
)


@frozen
class DateSpelling:
    pattern: str  # In the manner of strptime. One that ends with the day allows a time after it.
    missing: frozenset[str] = frozenset()

    @cached_property
    def grammar(self) -> re.Pattern[str]:
        pattern = self.pattern.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
        source = re.sub("(?s)%.?|.", _translate, pattern)
        if "<day>" in source and "<hour>" not in source:
            source += _ANY_TIME
        if "<year>" not in source:
            raise UsageError(f"the date format {self.pattern!r} has no year (%Y or %y)")
        try:
            return re.compile(source)
        except re.error:
            raise UsageError(f"the date format {self.pattern!r} has a field twice") from None

    def has(self, part: str) -> bool:
        """Say whether dates so written tell a part. A day with no time is at hour 0."""
        fields = {name.removesuffix("_name") for name in self.grammar.groupindex}
        return part == "year" or ("month" if part.startswith("month") else "day") in fields

    def __repr__(self) -> str:
        return f"like {self.pattern}"


def _translate(piece: re.Match[str]) -> str:
    if not piece[0].startswith("%"):
        return " +" if piece[0] == " " else re.escape(piece[0])
    letter = piece[0][1:]
    if letter in _NUMERIC:
        # Without a mark on either side, only a fixed width keeps the fields apart.
        before, after = piece.string[: piece.start()], piece.string[piece.end() :]
        is_packed = re.search("%[YymdHIMS]$", before) or re.match("%[YymdHIMS]", after)
        return f"(?P<{_NUMERIC[letter]}>[0-9]{{{2 if is_packed else 1},2}})"
    if letter not in _DIRECTIVES:
        known = " ".join(f"%{letter}" for letter in [*_NUMERIC, *_DIRECTIVES])
        raise UsageError(f"{piece[0]} is not known in a date format; there are {known}")
    return _DIRECTIVES[letter]


def month_number(name: str) -> int:
    return _MONTH_NUMBERS.get(name.lower(), 0)


@operation(Type.TEXT, gives=Type.DATE)
def date(text: str, spelling: DateSpelling) -> datetime | None:
    if text in spelling.missing:
        return None
    if found := spelling.grammar.fullmatch(text):
        try:
            return _assemble(found.groupdict())
        except ValueError:
            pass
    if is_missing(text):
        return None
    raise BadRecord(
        f"{quoted(decoded.meaning(text))} is not a date like {spelling.pattern};"
        " --date-format names another form"
    )


def _assemble(written: dict[str, str | None]) -> datetime:
    year, month, day, hour, minute, second = (
        int(written.get(name) or name in ("month", "day")) for name in FIELDS
    )
    if len(written["year"] or "") == 2:
        year += 1900 if year >= CENTURY_PIVOT else 2000
    if name := written.get("month_name"):
        month = month_number(name)
    if half := written.get("half"):
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (half in "Pp")
    return datetime(year, month, day, hour, minute, second - (second == 60))


@operation(Type.NUMBER, gives=Type.DATE)
def epoch_date(ticks: Number | None, per_second: int) -> datetime | None:
    if ticks is None:
        return None
    try:
        return datetime(1970, 1, 1) + timedelta(seconds=math.floor(ticks) // per_second)
    except OverflowError:
        raise BadRecord(f"{ticks} is no time in seconds; try --date-format epoch-ms") from None


@operation(Type.NUMBER, gives=Type.DATE)
def spreadsheet_date(days: Number | None) -> datetime | None:
    if days is None:
        return None
    try:
        return datetime(1899, 12, 30) + timedelta(seconds=round(days * 86400))
    except OverflowError:
        raise BadRecord(f"{days} is no spreadsheet's number for a day") from None


def join_fields(moment: Any, part: str) -> Any:
    """Write the fields down to `part` as one number, such as 194910 for a month."""
    joined = moment.year
    for name in FIELDS[1 : FIELDS.index(part) + 1]:
        joined = joined * 100 + getattr(moment, name)
    return joined


CYCLES = {
    "monthofyear": lambda moment: moment.month,
    "weekday": lambda moment: moment.isoweekday(),
    "hourofday": lambda moment: moment.hour,
}


@operation(Type.DATE, gives=Type.NUMBER)
def date_part(moment: Any, part: str) -> Any:
    if moment is None:
        return None
    return CYCLES[part](moment) if part in CYCLES else join_fields(moment, part)
