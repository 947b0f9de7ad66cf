"""Settle how a column writes its dates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache

from keyfold.expr.dates import DateSpelling, date
from keyfold.expr.nodes import BadRecord
from keyfold.expr.numbers import is_missing
from keyfold.tables.reading.evidence import Doubt

EPOCHS = {"epoch": 1, "epoch-ms": 1000}  # Ticks in a second.
SPREADSHEET = "excel"
COUNTED = (*EPOCHS, SPREADSHEET)  # The formats in which a date is a number.

_NEED_A_WORD = {
    r"[0-9]{1,2}([-/.])\w+\1[0-9]{2}\b.*": "has no century; add --date-format like %d{0}%m{0}%y",
    r"[1-6][0-9]{4}([.,][0-9]+)?": "may be a spreadsheet's day number; add --date-format excel",
    r"1[0-8][0-9]{8}(\.[0-9]+)?": "may be seconds since 1970; add --date-format epoch",
    r"1[0-8][0-9]{11}": "may be milliseconds since 1970; add --date-format epoch-ms",
}

# Each is tried only on texts that start in its way, which spares compiling all the others.
_PATTERNS = {
    r"[0-9]{4}-[0-9]": ["%Y-%m-%d", "%Y-%m"],
    r"[0-9]{4}-[A-Za-z]": ["%Y-%b-%d"],
    r"[0-9]{4}[^-0-9]": ["%Y/%m/%d", "%Y.%m.%d", "%Y/%m", "%Y年%m月%d日", "%Y年%m月"],
    r"[0-9]{4}([0-9]|$)": ["%Y%m%d", "%Y%m", "%Y"],
    r"([0-9]{1,2}[-/.]){2}[0-9]{4}": [
        f"{first}{mark}{second}{mark}%Y"
        for mark in "/.-"
        for first, second in [("%d", "%m"), ("%m", "%d")]
    ],
    r"[0-9]{1,2}[-/. ]*[A-Za-z]": [
        "%d %b %Y",
        "%d-%b-%Y",
        "%d/%b/%Y",
        "%d. %b %Y",
        "%d%b%Y",
        "%d %b, %Y",
    ],
    r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)": [
        "%b %d, %Y",
        "%b %d %Y",
        "%b-%d-%Y",
        "%b %Y",
        "%b-%Y",
    ],
    r"(?i:mon|tue|wed|thu|fri|sat|sun)": [
        "%a, %d %b %Y",
        "%a %d %b %Y",
        "%a, %b %d, %Y",
        "%a %b %d %Y",
        "%a %b %d %H:%M:%S %Y",
    ],
}


def date_patterns(text: str) -> Iterator[str]:
    """Yield the patterns by which a text is a date."""
    for start, patterns in _PATTERNS.items():
        if re.match(start, text):
            yield from (pattern for pattern in patterns if _fits(text, pattern))


def settle_dates(
    cells: Iterable[str], missing: frozenset[str]
) -> tuple[tuple[str, ...], Doubt | None]:
    """List the patterns that fit a column."""
    first = None
    patterns: list[str] = []
    for cell in cells:
        if is_missing(cell, missing):
            continue
        if not patterns:
            for look, advice in _NEED_A_WORD.items():
                if found := re.fullmatch(look, cell):
                    return (), Doubt(cell, advice.format(*found.groups()))
            first, patterns = cell, list(date_patterns(cell))
        else:
            patterns = [pattern for pattern in patterns if _fits(cell, pattern)] or patterns
        if len(patterns) == 1:
            break
    if first and len(patterns) > 1:
        choices = " or ".join(f"--date-format {pattern}" for pattern in patterns)
        return (*patterns,), Doubt(first, f"could have its day or its month first; add {choices}")
    return (*patterns,), None


_spelling = cache(DateSpelling)


def _fits(text: str, pattern: str) -> bool:
    try:
        return date.meaning(text, _spelling(pattern)) is not None
    except BadRecord:
        return False
