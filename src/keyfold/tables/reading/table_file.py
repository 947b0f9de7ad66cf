"""One input file as a table: its layout is found, and selectors become expressions on its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.cells import (
    Shape,
    cell,
    cells,
    characters,
    decoded,
    has_content,
    is_other_than,
    quoted,
)
from keyfold.expr.dates import DateSpelling, date, date_part, epoch_date, spreadsheet_date
from keyfold.expr.fold import Fold, Grouping
from keyfold.expr.framing import Rows
from keyfold.expr.nodes import RECORD, SOURCE_NAME, Expr
from keyfold.expr.numbers import NumberSpelling, number
from keyfold.tables.options import Settings
from keyfold.tables.reading.column import Column, Contents
from keyfold.tables.reading.date_spelling import EPOCHS, SPREADSHEET, Doubt
from keyfold.tables.reading.evidence import Evidence
from keyfold.tables.reading.footer import find_footer
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.kinds import Kind, kind_of
from keyfold.tables.reading.layout import Layout, LayoutFinder
from keyfold.tables.reading.likeness import Likeness, likeness
from keyfold.tables.reading.rows import Cutter
from keyfold.tables.reading.selectors import Columns, Selector, spans_in
from keyfold.tables.reading.separator import ONE_COLUMN, find_separator, may_be_aligned

_T = TypeVar("_T")


class TableFile:
    def __init__(
        self,
        head: Head,
        settings: Settings,
        arguments: Sequence[str],
        evidence: Evidence,
        *,
        needs_cells: bool,
    ) -> None:
        """`arguments` are all the columns that options name."""
        self.name = head.source.name
        self._head = head
        self._settings = settings
        self._arguments = arguments
        self._evidence = evidence
        self._last_used = -1
        self._answers: dict[tuple[Callable[[Column], Any], Selector], Any] = {}
        if needs_cells:
            head.require_table()
            self._cutter = Cutter(Rows(settings.sep) if settings.sep else find_separator(head.data))
        else:
            self._cutter = Cutter(None, spans_in(arguments))
        self.layout = self._find_layout()
        if needs_cells and not settings.sep and self._is_one_column():
            self._cutter = Cutter(ONE_COLUMN)
            self.layout = self._find_layout()
        self.body = head.after(self.layout.data_start)
        self._footer = find_footer(self.body, self._cutter)
        self._header_recurs = self._has_header_again(self.body)
        evidence.add_file(self.layout.names)

    def _is_one_column(self) -> bool:
        """`1,5` is a single cell under a single name, or if the comma is the decimal mark."""
        if self.layout.names:
            return len(self.layout.names) == 1
        is_point = self._settings.decimal == self._cutter.separator == ","
        return is_point and all(kind_of(row.text) is not Kind.WORD for row in self.layout.data)

    def _find_layout(self) -> Layout:
        settings, cutter = self._settings, self._cutter
        rows = cutter.first_rows(self._head.data)
        finder = LayoutFinder(rows, settings.missing, is_aligned=cutter.is_aligned)
        has_titles = bool(cutter.rows) and settings.skip is None
        return finder.find(settings.header, self._is_named, has_titles=has_titles)

    @property
    def _header_text(self) -> str | None:
        """What would recur where files were joined. In a single column, it may be a value."""
        header = self.layout.header
        return header.text if header and self.layout.width > 1 else None

    def _has_header_again(self, body: Head) -> bool:
        written = (self._header_text or "").encode(errors="surrogateescape")
        if not written or written not in body.data:
            return False
        return not {written, b"\xef\xbb\xbf" + written}.isdisjoint(body.data.splitlines())

    # What was found

    @property
    def is_empty(self) -> bool:
        data = self.body.data
        is_cut_short = not self.layout.data and self._cutter.framing.complete(data) < len(data)
        return self.body.is_whole and not self.layout.data and not is_cut_short

    @property
    def _may_have_header(self) -> bool:
        return bool(self._cutter.rows) and self._settings.header is None and not self.layout.header

    @cached_property
    def columns(self) -> Columns:
        layout = self.layout
        width = max([layout.width, *(len(row.cells) for row in layout.data)])
        how = f" ({self._cutter.rows}; see --sep and --skip)" if self._cutter.rows else ""
        has_rows = layout.data or layout.header
        return Columns(layout.names, width if has_rows else None, self.name, how)

    @cached_property
    def note(self) -> str:
        """Say what was taken for granted."""
        layout, line, notes = self.layout, self._head.line_at, []
        if layout.titles:
            first, last = self._head.lines_before + 1, line(layout.titles[-1].start)
            lines = f"lines {first} to {last} are" if last > first else f"line {last} is"
            notes.append(f"{lines} passed over as a title")
        if layout.header and not self._settings.header:
            notes.append(f"line {line(layout.header.start)} is the header")
        if layout.units:
            notes.append(f"line {line(layout.units.start)} is passed over as units")
        if self._may_have_header and layout.data and not layout.has_values:
            notes.append("all columns are text, so no header is assumed (add --header for one)")
        if self._header_recurs:
            notes.append("the header is passed over where it recurs")
        if not self._settings.sep and may_be_aligned(self._cutter.separator, layout.data):
            notes.append("cells are split at the comma (if it is a decimal mark, add --sep ' ')")
        if self._footer and self._footer.label is None:
            notes.append("the last line is passed over as the end of a code fence")
        return "; ".join(notes)

    @cached_property
    def warnings(self) -> list[str]:
        """Quote the rows that may have been taken for what they are not."""
        warnings, footer = [], self._footer
        if rows := self.layout.lookalikes:
            more = f", and {len(rows) - 1:,} more like it" if rows[1:] else ""
            line = self._head.line_at(rows[0].start)
            advice = "" if self.layout.header else " (--skip 0 reads every line)"
            warnings.append(
                f"line {line} is not read as a row: {quoted(rows[0].text)}{more}{advice}"
            )
        if self._may_have_header and self.layout.starts_with_years:
            first = quoted(self.layout.data[0].text)
            warnings.append(f"{first} is read as a row; if it names the columns, add --header")
        if footer and footer.label is not None:
            row, label = quoted(footer.row.text), footer.row.cells[footer.label]
            key = self.columns.name(Selector("", footer.label)) or footer.label + 1
            if footer.is_passed_over:
                warnings.append(f"{row} is passed over, since it is the total of the rows above")
            elif not any(label.casefold() in each.casefold() for each in self._settings.where):
                condition = f"{key}!={label}"
                warnings.append(f"{row} is counted; if it is totals, add --where {condition!r}")
        return warnings

    def column(self, selector: Selector) -> Column:
        name = self.columns.name(selector) if self._header_recurs else None
        body, footer = self.body, self._footer
        if footer and footer.is_passed_over:
            body = replace(body, data=body.data[: footer.row.start] + body.data[footer.row.end :])
        return Column(body, self._cutter, selector, self._settings, name)

    def ask(self, question: Callable[[Column], _T], selector: Selector) -> _T:
        """All that a fold takes from the values goes through here, for `body_if_alike` to check."""
        if (question, selector) not in self._answers:
            self._answers[question, selector] = question(self.column(selector))
        answer: _T = self._answers[question, selector]
        return answer

    def body_if_alike(self, other: Head) -> Head | None:
        """Give another file's data, if it is certain to be read by the same fold as this one."""
        if not self._likeness or self._likeness_of(other) != self._likeness:
            return None
        if self._cutter.rows:
            other.require_table()
        body = other.after(other.data.find(b"\n") + 1 if self.layout.header else 0)
        is_doubted = may_be_aligned(self._cutter.separator, self._cutter.cut(body.data))
        is_odd = is_doubted or find_footer(body, self._cutter) or self._has_header_again(body)
        is_alike = not is_odd and all(
            question(Column(body, self._cutter, selector, self._settings)) == answer
            for (question, selector), answer in self._answers.items()
        )
        return body if is_alike else None

    # What this file and the others show together

    def contents(self, selector: Selector) -> Contents:
        own = self.ask(Column.contents, selector)
        return self._evidence.settle(("contents", selector.written), own, Contents.joined)

    def has_leading_zeros(self, selector: Selector) -> bool:
        own = self.ask(Column.has_leading_zeros, selector)
        return self._evidence.settle(("padded", selector.written), own, any)

    def starts_with_date(self, selector: Selector) -> bool:
        own = self.ask(Column.starts_with_date, selector)
        return self._evidence.settle(("dated", selector.written), own, any)

    def number_spelling(self, selector: Selector) -> NumberSpelling:
        spelling, doubt = self.ask(Column.number_spelling, selector)
        points = self._shown("point", selector, spelling.point if spelling.grouped else None)
        if "," in points and not spelling.grouped:
            spelling, doubt = self.ask(Column.wary_number_spelling, selector)
            points = self._shown("point", selector, spelling.point if spelling.grouped else None)
        if len(points) == 1 and not spelling.grouped and (doubt or spelling.is_unsure):
            return replace(spelling, point=min(points), grouped=True, is_unsure=False)
        if doubt:
            self._evidence.refuse(self.column(selector).refusal(doubt))
        return spelling

    def date_pattern(self, selector: Selector) -> str:
        if self._settings.date_format:
            return self._settings.date_format
        patterns, doubt = self.ask(Column.date_patterns, selector)
        shown = self._shown("date", selector, patterns[0] if len(patterns) == 1 else None)
        if len(fitting := shown.intersection(patterns)) == 1:
            return min(fitting)
        if doubt and not (patterns and selector.part in ("year", "hourofday")):
            self._evidence.refuse(self.column(selector).refusal(doubt))
        return patterns[0] if patterns else "%Y-%m-%d"

    def _shown(self, subject: str, selector: Selector, own: str | None) -> frozenset[str]:
        """Give the spellings that are certain. Files with other separators have other writers."""
        topic = subject, selector.written, self._cutter.separator
        return self._evidence.settle(topic, own, _certain)

    # Expressions

    def select(self, arguments: Iterable[str]) -> list[Selector]:
        return [selector for written in arguments for selector in self.columns.select(written)]

    def will_read(self, selectors: Iterable[Selector]) -> None:
        """Name all the columns that rows must have, before asking for any."""
        columns = (selector.column for selector in selectors if selector.column is not None)
        self._last_used = max(columns, default=-1)

    def fold(self, filters: Sequence[Expr], groupings: Sequence[Grouping]) -> Fold:
        footer = self._footer.row.text if self._footer and self._footer.is_passed_over else None
        is_row = [has_content(RECORD, self._cutter.filler)]
        is_row += (is_other_than(RECORD, text) for text in (self._header_text, footer) if text)
        return Fold(self._cutter.framing, (*is_row, *filters), tuple(groupings))

    def text(self, selector: Selector) -> Expr:
        return SOURCE_NAME if selector.is_file else decoded(self._written(selector))

    def key(self, selector: Selector) -> Expr:
        if selector.part and not selector.is_file:
            return self.date_part(selector, selector.part)
        return self.text(selector)

    def number(self, selector: Selector) -> Expr:
        if selector.part:
            raise UsageError(f"{selector.written} can be a key, but not a number to work on")
        if self._may_have_header and not self.layout.has_values and not self._settings.skip_bad:
            self._refuse_a_name(self.column(selector))
        return number(self._written(selector), self.number_spelling(selector))

    def _refuse_a_name(self, column: Column) -> None:
        """With no numbers in sight, a header cannot be told from a bad row."""
        first = column.text(self.layout.data[0]) if self.layout.data else ""
        if kind_of(first, self._settings.missing) is Kind.WORD and not self._settings.where:
            reason = "is not a number; if it names the column, add --header"
            self._evidence.refuse(column.refusal(Doubt(first, reason)))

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
        rows, layout, least = self._cutter.rows, self.layout, self._last_used + 1
        assert rows
        regular = [row for row in layout.data if len(row.cells) == layout.width]
        is_regular = 2 * len(regular) > len(layout.data)
        if self._cutter.is_aligned and layout.has_values and is_regular:
            least = max(least, layout.width)  # In a short row, any cell may be the absent one.
        can_shift = is_regular and (layout.header or self._last_used > 0)
        numbers = tuple(n for n in layout.numbers if n < layout.width) if can_shift else ()
        if rows.separator != ",":
            return Shape(rows, least, layout.width, (), numbers)
        # A split number shifts its neighbours, so it shows where a run of numbers should end.
        full = regular or [row for row in layout.data if len(row.cells) > layout.width]
        numeric = {
            column
            for column in range(layout.width)
            if any(kind_of(row.cells[column]) is Kind.NUMBER for row in full)
        }
        ends = sorted(column for column in numeric if column + 1 not in numeric)
        return Shape(rows, least, layout.width, tuple(ends), numbers)

    def _is_named(self, names: list[str]) -> bool:
        if not self._cutter.rows:
            return False
        is_known = self._evidence.is_header(names)
        return is_known or Columns(names, len(names), self.name).are_named_by(self._arguments)

    @cached_property
    def _likeness(self) -> Likeness | None:
        layout = self.layout
        has_other_rows = any(
            (layout.titles, layout.units, self._footer, self._header_recurs, self.warnings)
        )
        may_gain_header = self._evidence.headers and not layout.header
        may_gain_columns = layout.filled_width <= 2 < layout.width
        is_doubted = may_be_aligned(self._cutter.separator, layout.data)
        is_plain = not (has_other_rows or may_gain_header or may_gain_columns or is_doubted)
        return self._likeness_of(self._head) if is_plain else None

    def _likeness_of(self, head: Head) -> Likeness | None:
        has_header = bool(self.layout.header)
        return likeness(head.data, self._cutter, self._settings.missing, has_header=has_header)


def _certain(findings: set[str | None]) -> frozenset[str]:
    return frozenset(filter(None, findings))
