"""One input file as a table: its layout is found, and selectors become expressions on its rows."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.cells import Shape, cell, cells, characters, decoded, has_content, text_is
from keyfold.expr.dates import DateSpelling, date, date_part, epoch_date, spreadsheet_date
from keyfold.expr.fold import Fold, Grouping
from keyfold.expr.framing import Rows, decode
from keyfold.expr.nodes import RECORD, SOURCE_NAME, Expr
from keyfold.expr.numbers import NumberSpelling, number
from keyfold.tables.options import Settings
from keyfold.tables.reading.column import Column
from keyfold.tables.reading.date_spelling import EPOCHS, SPREADSHEET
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
        known_names: list[str] | None,
        *,
        needs_cells: bool,
    ) -> None:
        """`arguments` are all the columns that options name. An earlier file's names may recur."""
        self.name = head.source.name
        self._head = head
        self._settings = settings
        self._arguments = arguments
        self._known_names = known_names
        self._last_used = -1
        self._answers: dict[tuple[Callable[[Column], Any], Selector], Any] = {}
        if needs_cells:
            head.require_table()
            self._cutter = Cutter(Rows(settings.sep) if settings.sep else find_separator(head.data))
        else:
            self._cutter = Cutter(None, spans_in(arguments))
        self.layout = self._find_layout()
        if needs_cells and not settings.sep and len(self.layout.names or ()) == 1:
            self._cutter = Cutter(ONE_COLUMN)  # Under a single name, `1,5` is a single cell.
            self.layout = self._find_layout()
        self.body = head.after(self.layout.data_start)
        self._footer = find_footer(self.body, self._cutter)
        self._repeated_headers = self._headers_in(self.body)

    def _find_layout(self) -> Layout:
        settings, cutter = self._settings, self._cutter
        rows = cutter.first_rows(self._head.data)
        finder = LayoutFinder(rows, settings.missing, is_aligned=cutter.is_aligned)
        has_titles = bool(cutter.rows) and settings.skip is None
        return finder.find(settings.header, self._is_named, has_titles=has_titles)

    def _headers_in(self, body: Head) -> list[str]:
        """Find the header again among the rows, where files were joined end to end."""
        header = self.layout.header
        written = header.text.encode(errors="surrogateescape") if header else b""
        if not header or self.layout.width < 2 or written not in body.data:
            return []
        lines = set(body.data.splitlines())
        return [decode(line) for line in (written, BOM_UTF8 + written) if line in lines]

    # What was found

    @property
    def is_empty(self) -> bool:
        data = self.body.data
        is_cut_short = not self.layout.data and self._cutter.framing.complete(data) < len(data)
        return self.body.is_whole and not self.layout.data and not is_cut_short

    @property
    def may_be_bare_header(self) -> bool:
        layout = self.layout
        is_unsure = self._cutter.rows and self._settings.header is None and not layout.header
        return bool(is_unsure) and len(layout.data) == 1 and not layout.has_values

    @cached_property
    def columns(self) -> Columns:
        layout = self.layout
        width = max([layout.width, *(len(row.cells) for row in layout.data)])
        return Columns(layout.names, width if layout.data or layout.header else None, self.name)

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
        is_all_text = self._cutter.rows and layout.data and not layout.has_values
        if is_all_text and not layout.header and self._settings.header is None:
            notes.append("all columns are text, so no header is assumed (add --header for one)")
        if self._repeated_headers:
            notes.append("the header is passed over where it recurs")
        if not self._settings.sep and may_be_aligned(self._cutter.separator, layout.data):
            notes.append("cells are split at the comma (if it is a decimal mark, add --sep ' ')")
        if self._footer:
            notes.append(self._footer.note)
        return "; ".join(notes)

    def column(self, selector: Selector) -> Column:
        return Column(self.body, self._cutter, selector, self._settings)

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
        is_odd = is_doubted or find_footer(body, self._cutter) or self._headers_in(body)
        is_alike = not is_odd and all(
            question(Column(body, self._cutter, selector, self._settings)) == answer
            for (question, selector), answer in self._answers.items()
        )
        return body if is_alike else None

    # Expressions

    def select(self, arguments: Iterable[str]) -> list[Selector]:
        return [selector for written in arguments for selector in self.columns.select(written)]

    def will_read(self, selectors: Iterable[Selector]) -> None:
        """Name all the columns that rows must have, before asking for any."""
        columns = (selector.column for selector in selectors if selector.column is not None)
        self._last_used = max(columns, default=-1)

    def fold(self, filters: Sequence[Expr], groupings: Sequence[Grouping]) -> Fold:
        footers = [self._footer.text] if self._footer and self._footer.is_passed_over else []
        is_row = [has_content(RECORD, self._cutter.filler)]
        is_row += (text_is(RECORD, "!=", text, False) for text in self._repeated_headers + footers)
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
        return number(self._written(selector), self.ask(Column.number_spelling, selector))

    def date_part(self, selector: Selector, part: str) -> Expr:
        pattern, missing = self.ask(Column.date_pattern, selector), self._settings.missing
        if pattern in EPOCHS:
            ticks = number(self._written(selector), NumberSpelling(missing=missing))
            return date_part(epoch_date(ticks, EPOCHS[pattern]), part)
        if pattern == SPREADSHEET:
            days = number(self._written(selector), self.ask(Column.number_spelling, selector))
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
        if self._cutter.is_aligned and layout.has_values and 2 * len(regular) > len(layout.data):
            least = max(least, layout.width)  # In a short row, any cell may be the absent one.
        if rows.separator != ",":
            return Shape(rows, least)
        # A split number shifts its neighbours, so it shows where a run of numbers should end.
        full = regular or [row for row in layout.data if len(row.cells) > layout.width]
        numeric = {
            column
            for column in range(layout.width)
            if any(kind_of(row.cells[column]) is Kind.NUMBER for row in full)
        }
        ends = sorted(column for column in numeric if column + 1 not in numeric)
        return Shape(rows, least, layout.width, tuple(ends))

    def _is_named(self, names: list[str]) -> bool:
        if not self._cutter.rows:
            return False
        known = sorted(name.casefold() for name in self._known_names or ())
        is_known = known == sorted(name.casefold() for name in names)
        return is_known or Columns(names, len(names), self.name).are_named_by(self._arguments)

    @cached_property
    def _likeness(self) -> Likeness | None:
        layout = self.layout
        has_other_rows = layout.titles or layout.units or self._footer or self._repeated_headers
        may_gain_header = self._known_names and not layout.header
        may_gain_columns = layout.filled_width <= 2 < layout.width
        is_doubted = may_be_aligned(self._cutter.separator, layout.data)
        is_plain = not (has_other_rows or may_gain_header or may_gain_columns or is_doubted)
        return self._likeness_of(self._head) if is_plain else None

    def _likeness_of(self, head: Head) -> Likeness | None:
        has_header = bool(self.layout.header)
        return likeness(head.data, self._cutter, self._settings.missing, has_header=has_header)
