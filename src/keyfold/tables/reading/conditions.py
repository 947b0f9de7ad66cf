"""Turn `--where` conditions into filters: on numbers, on dates, or else on text."""

from __future__ import annotations

import re
from datetime import datetime
from typing import NamedTuple

from keyfold.errors import UsageError
from keyfold.expr.cells import canonical, matches, text_is
from keyfold.expr.dates import (
    CYCLES,
    FIELDS,
    WEEKDAYS,
    DateSpelling,
    date,
    join_fields,
    month_number,
)
from keyfold.expr.nodes import BadRecord, Expr
from keyfold.expr.numbers import is_missing, number_is, take_apart, text_presence
from keyfold.tables.options import Settings
from keyfold.tables.reading.date_spelling import COUNTED, date_patterns
from keyfold.tables.reading.kinds import Kind, kind_of
from keyfold.tables.reading.selectors import Selector
from keyfold.tables.reading.table_file import TableFile


class Condition(NamedTuple):
    key: str
    relation: str
    text: str

    @classmethod
    def parse(cls, written: str) -> Condition:
        if not (found := re.fullmatch(r"(?s)(.+?)(!=|<>|<=|>=|!~|==|[=<>~])(.*)", written)):
            raise UsageError(
                f"--where {written!r} is no condition; write one such as 'city=Oslo' or '2>=10'"
            )
        key, relation, text = found.groups()
        if relation == "=" and re.match("[<>] *[-+.0-9]", text):
            raise UsageError(
                f"--where {written!r}: write {text[0]}= to compare, or == for the text {text!r}"
            )
        relation = {"==": "=", "<>": "!="}.get(relation, relation)
        return cls(key.strip(), relation, text if "~" in relation else text.strip())

    @property
    def is_pattern(self) -> bool:
        return "~" in self.relation

    @property
    def is_order(self) -> bool:
        return self.relation[0] in "<>"

    def filters(self, file: TableFile, settings: Settings) -> list[Expr]:
        selector = file.columns.select_one(self.key)
        match self._compares(file, selector, settings):
            case Kind.NUMBER:
                return [self._on_number(file, selector)]
            case Kind.DATE:
                return [self._on_date(file, selector)]
            case Kind.TIME if re.match("[0-9]:", self.text):
                return self._replace(text=f"0{self.text}").filters(file, settings)
        text = file.text(selector)
        is_present = number_is(text_presence(text, settings.missing), "=", 1)
        return [*([is_present] if self.is_order else []), self.on_text(text, settings)]

    def on_text(self, text: Expr, settings: Settings) -> Expr:
        if not self.is_pattern:
            return text_is(text, self.relation, self.text, settings.ignore_case)
        flags = re.IGNORECASE if settings.ignore_case else 0
        try:
            pattern = re.compile(canonical(self.text, False), flags)
        except re.error as error:
            raise UsageError(f"{self.text!r} is not a regular expression: {error}") from None
        return matches(text, pattern, self.relation == "~")

    def _compares(self, file: TableFile, selector: Selector, settings: Settings) -> Kind:
        """Say what kind of thing is compared. The text and the column both have a say."""
        if selector.part:
            return Kind.WORD if selector.is_file else Kind.DATE
        wanted = kind_of(self.text)
        is_text = wanted is Kind.WORD or is_missing(self.text, settings.missing)
        if self.is_pattern or (is_text and not self.is_order):
            return Kind.WORD
        held, is_uniform, _ = file.contents(selector)
        if held is Kind.MISSING:
            return wanted
        if wanted is Kind.DATE and (settings.date_format or file.starts_with_date(selector)):
            return Kind.DATE  # Such dates may look like numbers, as 20230601 does.
        if wanted is Kind.NUMBER and self.is_order and held is not Kind.DATE:
            return Kind.NUMBER  # As text, 10 would be less than 9.
        if held is Kind.TIME and self.is_order and not is_uniform:
            raise UsageError(
                f"--where can order the times of {self.key} only if they are like 09:30"
            )
        # Among codes such as 17 and 17B, equality is that of text. Only values have an order.
        return held if self.is_order or (is_uniform and held in (wanted, Kind.DATE)) else Kind.WORD

    def _on_number(self, file: TableFile, selector: Selector) -> Expr:
        spelling = file.number_spelling(selector)
        written = (
            spelling.take_apart(self.text)  # The column's own way comes first.
            or take_apart(self.text, grouped=False)
            or take_apart(self.text, spelling.point)
        )
        if not written or written.unit not in ("", spelling.unit):
            raise UsageError(f"--where cannot compare numbers {spelling!r} with {self.text!r}")
        return number_is(file.number(selector), self.relation, written.value)

    def _on_date(self, file: TableFile, selector: Selector) -> Expr:
        """Compare down to the last field that is written, so `<=2023-06` takes in all of June."""
        part = selector.part
        if self.is_pattern:
            raise UsageError(f"a regular expression takes the column itself, without :{part}")
        if part and part in CYCLES:
            bound = _place_in_cycle(self.text, part)
        else:
            moment, finest = _read_date(self.text, file.date_pattern(selector))
            part = min(part or finest, finest, key=FIELDS.index)
            bound = join_fields(moment, part)
        return number_is(file.date_part(selector, part), self.relation, bound)


def _place_in_cycle(text: str, cycle: str) -> int:
    if text.isdecimal():
        return int(text)
    if cycle == "weekday" and text[:3].title() in WEEKDAYS:
        return WEEKDAYS.index(text[:3].title()) + 1
    if cycle == "monthofyear" and month_number(text):
        return month_number(text)
    raise UsageError(f"{text!r} is no {cycle}")


def _read_date(text: str, column_pattern: str) -> tuple[datetime, str]:
    """Read a date written as the column's are, or unmistakably. Name its last field too."""
    patterns = [] if column_pattern in COUNTED else [column_pattern]
    if len(evident := list(date_patterns(text))) == 1:
        patterns += evident
    for spelling in map(DateSpelling, patterns):
        if found := spelling.grammar.fullmatch(text):
            written = {name.removesuffix("_name") for name, at in found.groupdict().items() if at}
            try:
                return date.meaning(text, spelling), max(written & {*FIELDS}, key=FIELDS.index)
            except BadRecord:
                continue
    raise UsageError(f"{text!r} is not a date; write one such as 2023-06-01")
