"""Turn `--where` conditions into filters: on numbers, on dates, or else on text."""

from __future__ import annotations

import re
from datetime import datetime

from keyfold.errors import UsageError
from keyfold.expr.cells import canonical, matches, text_is
from keyfold.expr.dates import CYCLES, FIELDS, WEEKDAYS, DateSpelling, date, date_part, join_fields
from keyfold.expr.nodes import BadRecord, Expr
from keyfold.expr.numbers import is_missing, number_is, take_apart, text_presence
from keyfold.tables.date_spelling import date_patterns
from keyfold.tables.options import Settings
from keyfold.tables.selectors import Condition, Selector
from keyfold.tables.table_file import EPOCHS, TableFile


def filters_for(condition: Condition, file: TableFile, settings: Settings) -> list[Expr]:
    selector = file.columns.select_one(condition.key)
    relation, text = condition.relation, condition.text
    if selector.part and not selector.is_file:
        return [_on_date(condition, selector, file)]

    is_order = relation[0] in "<>"
    if "~" not in relation and not selector.is_file and not is_missing(text, settings.missing):
        # Codes such as 17 and 17B are told apart as text. To be ordered, they must be numbers.
        values, enough = file.first_values(selector), 0.5 if is_order else 1
        numbers = [take_apart(value) or take_apart(value, ",") for value in values]
        has_numbers = sum(map(bool, numbers)) >= enough * len(values)
        is_one_kind = is_order or len({number.unit for number in numbers if number}) <= 1
        if has_numbers and is_one_kind and (take_apart(text) or take_apart(text, ",")):
            return [_on_number(condition, selector, file)]
        dates = sum(any(date_patterns(value)) for value in values)
        has_dates = settings.date_format or dates >= enough * len(values)
        if has_dates and (any(date_patterns(text)) or (is_order and dates and not has_numbers)):
            return [_on_date(condition, selector, file)]
        if is_order and values and has_numbers:
            raise UsageError(f"--where compares the numbers of {condition.key} with {text!r}")

    compared = text_test(file.text(selector), condition, settings)
    present = number_is(text_presence(file.text(selector), settings.missing), "=", 1)
    return [present, compared] if is_order else [compared]


def text_test(text: Expr, condition: Condition, settings: Settings) -> Expr:
    if "~" in condition.relation:
        return matches(text, _pattern(condition.text, settings), condition.relation == "~")
    return text_is(text, condition.relation, condition.text, settings.ignore_case)


def _pattern(text: str, settings: Settings) -> re.Pattern[str]:
    try:
        return re.compile(canonical(text, False), re.IGNORECASE if settings.ignore_case else 0)
    except re.error as error:
        raise UsageError(f"{text!r} is not a regular expression: {error}") from None


def _on_number(condition: Condition, selector: Selector, file: TableFile) -> Expr:
    spelling, text = file.number_spelling(selector), condition.text
    written = take_apart(text, grouped=False) or spelling.take_apart(text)
    if not written or written.unit not in ("", spelling.unit):
        raise UsageError(f"--where compares numbers {spelling!r} with {text!r}")
    return number_is(file.number(selector), condition.relation, written.value)


def _on_date(condition: Condition, selector: Selector, file: TableFile) -> Expr:
    """Compare down to the last field that is written, so that `<=2023-06` takes in all of June."""
    text, part = condition.text, selector.part
    if "~" in condition.relation:
        raise UsageError(f"a regular expression takes the column itself, without :{part}")
    if part in CYCLES:
        names = {name.lower(): day for day, name in enumerate(WEEKDAYS, 1) if part == "weekday"}
        bound = int(text) if text.isdecimal() else names.get(text[:3].lower())
        if bound is None:
            raise UsageError(f"{text!r} is no {part}")
    else:
        moment, finest = _read_date(text, file.date_pattern(selector))
        part = min(part or finest, finest, key=FIELDS.index)
        bound = join_fields(moment, part)
    return number_is(date_part(file.date(selector), part), condition.relation, bound)


def _read_date(text: str, own_pattern: str) -> tuple[datetime, str]:
    evident = list(date_patterns(text))
    for pattern in [*[own_pattern] * (own_pattern not in EPOCHS), *evident * (len(evident) == 1)]:
        spelling = DateSpelling(pattern)
        try:
            moment = date.meaning(text, spelling)
        except BadRecord:
            continue
        if found := spelling.grammar.fullmatch(text):
            written = {
                name.removesuffix("_name") for name, part in found.groupdict().items() if part
            }
            return moment, next(name for name in reversed(FIELDS) if name in written)
    raise UsageError(f"{text!r} is not a date; write one such as 2023-06-01")
