"""Turn selectors into expressions on one file's rows, by what it and the other files show."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.cells import Shape, cell, cells, characters, decoded, has_content, is_other_than
from keyfold.expr.dates import DateSpelling, date, date_part, epoch_date, spreadsheet_date
from keyfold.expr.fold import Fold, Grouping
from keyfold.expr.nodes import RECORD, SOURCE_NAME, Expr
from keyfold.expr.numbers import NumberSpelling, number
from keyfold.tables.options import Settings
from keyfold.tables.reading.column import Column, Contents
from keyfold.tables.reading.date_spelling import EPOCHS, SPREADSHEET
from keyfold.tables.reading.evidence import Doubt, Evidence
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.kinds import Kind, kind_of
from keyfold.tables.reading.selectors import Selector
from keyfold.tables.reading.table import Table

_T = TypeVar("_T")


class TableFile:
    def __init__(self, table: Table, settings: Settings, evidence: Evidence) -> None:
        self.table = table
        self.name = table.name
        self.columns = table.columns
        self.body = table.body
        self.warnings = [*table.warnings]  # They hold for the files that are like it, too.
        self._settings = settings
        self._evidence = evidence
        self._last_used = -1
        self._answers: dict[tuple[Callable[[Column], Any], Selector], Any] = {}

    def ask(self, question: Callable[[Column], _T], selector: Selector) -> _T:
        """All that a fold takes from the values goes through here, for `body_if_alike` to check."""
        if (question, selector) not in self._answers:
            self._answers[question, selector] = question(self.table.column(selector))
        answer: _T = self._answers[question, selector]
        return answer

    def body_if_alike(self, other: Head) -> Head | None:
        """Give another file's data, if it is certain to be read by the same fold as this one."""
        if body := self.table.body_if_alike(other):
            for (question, selector), answer in self._answers.items():
                if question(Column(body, self.table.cutter, selector, self._settings)) != answer:
                    return None
        return body

    # What this file and the others show together

    def contents(self, selector: Selector) -> Contents:
        own = self.ask(Column.contents, selector)
        return self._evidence.settle(("contents", selector.written), own, Contents.joined)

    def is_padded(self, selector: Selector) -> bool:
        own = self.ask(Column.is_padded, selector)
        return self._evidence.settle(("padded", selector.written), own, any)

    def starts_with_date(self, selector: Selector) -> bool:
        own = self.ask(Column.starts_with_date, selector)
        return self._evidence.settle(("dated", selector.written), own, any)

    def number_spelling(self, selector: Selector) -> NumberSpelling:
        for question in (Column.number_spelling, Column.wary_number_spelling):
            spelling, doubt = self.ask(question, selector)
            points = self._shown("point", selector, spelling.point if spelling.grouped else None)
            if spelling.grouped or "," not in points:
                break
        if len(points) == 1 and not spelling.grouped and (doubt or spelling.is_unsure):
            return replace(spelling, point=min(points), grouped=True, is_unsure=False)
        if doubt:
            self._refuse(selector, doubt)
        return spelling

    def date_pattern(self, selector: Selector) -> str:
        if self._settings.date_format:
            return self._settings.date_format
        patterns, doubt = self.ask(Column.date_patterns, selector)
        shown = self._shown("date", selector, patterns[0] if len(patterns) == 1 else None)
        if len(fitting := shown.intersection(patterns)) == 1:
            return min(fitting)
        if doubt and not (patterns and selector.part in ("year", "hourofday")):
            self._refuse(selector, doubt)
        return patterns[0] if patterns else "%Y-%m-%d"

    def _shown(self, subject: str, selector: Selector, own: str | None) -> frozenset[str]:
        """Give the spellings that are certain. Files with other separators have other writers."""
        topic = subject, selector.written, self.table.cutter.separator
        return self._evidence.settle(topic, own, _certain)

    def _refuse(self, selector: Selector, doubt: Doubt) -> None:
        self._evidence.refuse(self.table.column(selector).refusal(doubt))

    # Expressions

    def select(self, arguments: Iterable[str]) -> list[Selector]:
        return [selector for written in arguments for selector in self.columns.select(written)]

    def will_read(self, selectors: Iterable[Selector]) -> None:
        """Name all the columns that rows must have, before asking for any."""
        columns = (selector.column for selector in selectors if selector.column is not None)
        self._last_used = max(columns, default=-1)

    def fold(self, filters: Sequence[Expr], groupings: Sequence[Grouping]) -> Fold:
        cutter = self.table.cutter
        is_row = [has_content(RECORD, cutter.filler)]
        is_row += (is_other_than(RECORD, text) for text in self.table.passed_over)
        return Fold(cutter.framing, (*is_row, *filters), tuple(groupings))

    def text(self, selector: Selector) -> Expr:
        return SOURCE_NAME if selector.is_file else decoded(self._written(selector))

    def key(self, selector: Selector) -> Expr:
        if selector.part and not selector.is_file:
            return self.date_part(selector, selector.part)
        return self.text(selector)

    def number(self, selector: Selector) -> Expr:
        if selector.part:
            raise UsageError(f"{selector.written} can be a key, but not a number to work on")
        if self.table.may_have_header and not (self._settings.skip_bad or self._settings.where):
            self._refuse_a_name(selector)
        return number(self._written(selector), self.number_spelling(selector))

    def _refuse_a_name(self, selector: Selector) -> None:
        """Where a header can hardly be told from a bad row, say how to settle it either way."""
        layout = self.table.layout
        if layout.data and (layout.is_in_doubt or not layout.has_values):
            first = selector.text_in(layout.data[0])
            if kind_of(first, self._settings.missing) is Kind.WORD:
                reason = (
                    "is not a number; if it names the column, add --header,"
                    " and if not, name it with --missing or add --skip-bad"
                )
                self._refuse(selector, Doubt(first, reason))

    def date_part(self, selector: Selector, part: str) -> Expr:
        pattern, missing = self.date_pattern(selector), self._settings.missing
        if pattern in EPOCHS:
            ticks = number(self._written(selector), NumberSpelling(missing=missing))
            return date_part(epoch_date(ticks, EPOCHS[pattern]), part)
        if pattern == SPREADSHEET:
            days = number(self._written(selector), self.number_spelling(selector))
            return date_part(spreadsheet_date(days), part)
        spelling = DateSpelling(pattern, missing)
        if selector.part and not spelling.has(selector.part):
            raise KeyfoldError(f"{self.name}: dates like {pattern} have no {selector.part}")
        return date_part(date(self._written(selector), spelling), part)

    def _written(self, selector: Selector) -> Expr:
        text = RECORD
        if selector.column is not None:
            text = cell(cells(RECORD, self._shape), selector.column)
        return characters(text, *selector.span) if selector.span else text

    @cached_property
    def _shape(self) -> Shape:
        return self.table.shape(self._last_used)


def _certain(findings: set[str | None]) -> frozenset[str]:
    return frozenset(filter(None, findings))
