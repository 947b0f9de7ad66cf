"""The table in one file: how its rows are cut, which are data, and what is said of the others."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from keyfold.expr.cells import Shape, quoted
from keyfold.expr.framing import Rows
from keyfold.tables.options import Settings
from keyfold.tables.reading.column import Column
from keyfold.tables.reading.evidence import Evidence
from keyfold.tables.reading.footer import find_footer
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.impostor import Suspect
from keyfold.tables.reading.kinds import Kind, kind_of
from keyfold.tables.reading.layout import Layout, LayoutFinder
from keyfold.tables.reading.likeness import Likeness, likeness
from keyfold.tables.reading.rows import Cutter
from keyfold.tables.reading.selectors import Columns, Selector, spans_in
from keyfold.tables.reading.separator import ONE_COLUMN, find_separator, may_be_aligned


class Table:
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
        if needs_cells:
            head.require_table()
            self.cutter = Cutter(Rows(settings.sep)) if settings.sep else find_separator(head.data)
        else:
            self.cutter = Cutter(None, spans_in(arguments))
        self.layout = self._find_layout()
        if needs_cells and not settings.sep and self._is_one_column():
            self.cutter = Cutter(ONE_COLUMN)
            self.layout = self._find_layout()
        header = self.layout.header
        # What would recur where files were joined. In a single column, it may be a value.
        self._header_text = header.text if header and self.layout.width > 1 else ""
        self.body = head.after(self.layout.data_start)
        self._footer = find_footer(self.body, self.cutter)
        self._header_recurs = self._has_header_again(self.body)
        evidence.add_file(self.layout.names)

    def _find_layout(self) -> Layout:
        settings, cutter = self._settings, self.cutter
        rows = cutter.first_rows(self._head.data)
        finder = LayoutFinder(rows, settings.missing, is_aligned=cutter.is_aligned)
        has_titles = bool(cutter.rows) and settings.skip is None
        layout = finder.find(settings.header, self._is_named, has_titles=has_titles)
        if settings.header or not layout.names or self._is_named(layout.names):
            return layout
        suspect = Suspect(layout, self._head.data, cutter, settings.missing)
        if suspect.is_row:
            layout = finder.find(False, self._is_named, has_titles=has_titles)
        return layout._replace(is_in_doubt=not layout.header or suspect.may_be_row)

    def _is_named(self, names: list[str]) -> bool:
        if not self.cutter.rows:
            return False
        is_known = self._evidence.is_header(names)
        return is_known or Columns(names, len(names), self.name).are_named_by(self._arguments)

    def _is_one_column(self) -> bool:
        """`1,5` is a single cell under a single name, or if the comma is the decimal mark."""
        if self.layout.names:
            return len(self.layout.names) == 1
        is_point = self._settings.decimal == self.cutter.separator == ","
        return is_point and all(kind_of(row.text) is not Kind.WORD for row in self.layout.data)

    def _has_header_again(self, body: Head) -> bool:
        written = self._header_text.encode(errors="surrogateescape")
        if not written or written not in body.data:
            return False
        return not {written, BOM_UTF8 + written}.isdisjoint(body.data.splitlines())

    # Its rows and columns

    @property
    def is_empty(self) -> bool:
        if self.layout.data or not self.body.is_whole:
            return False
        return self.cutter.framing.complete(self.body.data) == len(self.body.data)

    @property
    def may_have_header(self) -> bool:
        return bool(self.cutter.rows) and self._settings.header is None and not self.layout.header

    @property
    def passed_over(self) -> list[str]:
        """The lines that are no rows, wherever they stand."""
        footer = self._footer.row.text if self._footer and self._footer.is_passed_over else ""
        return [text for text in (self._header_text, footer) if text]

    @cached_property
    def columns(self) -> Columns:
        layout = self.layout
        width = max([layout.width, *(len(row.cells) for row in layout.data)])
        how = f" ({self.cutter.rows}; see --sep and --skip)" if self.cutter.rows else ""
        has_rows = layout.data or layout.header
        return Columns(layout.names, width if has_rows else None, self.name, how)

    def column(self, selector: Selector) -> Column:
        name = self.columns.name(selector) if self._header_recurs else None
        body, footer = self.body, self._footer
        if footer and footer.is_passed_over:
            body = body._replace(data=body.data[: footer.row.start] + body.data[footer.row.end :])
        return Column(body, self.cutter, selector, self._settings, name)

    def shape(self, last_used: int) -> Shape:
        """Say what a row must be like for its cells, up to the last that is used, to be trusted."""
        rows, layout, least = self.cutter.rows, self.layout, last_used + 1
        assert rows
        width = layout.width
        widths = Counter(len(row.cells) for row in layout.data)
        if self.cutter.is_aligned and layout.has_values and 2 * widths[width] > len(layout.data):
            least = max(least, width)  # In a short row, any cell may be the absent one.
        elif layout.header and not self._settings.sep:
            # Names that most rows leave unused are no sign that `B,1,500` has three cells.
            usual = (
                n for n in range(max(least, 2), width) if 2 * widths[n] >= len(layout.data) > 0
            )
            width = next(usual, width)
        regular = [row for row in layout.data if len(row.cells) == width]
        is_regular = 2 * len(regular) > len(layout.data)
        can_shift = is_regular and (layout.header or last_used > 0)
        numbers = tuple(n for n in layout.numbers if n < width) if can_shift else ()
        if rows.separator != ",":
            return Shape(rows, least, width, (), numbers)
        # A split number shifts its neighbours, so it shows where a run of numbers should end.
        full = regular or [row for row in layout.data if len(row.cells) > width]
        numeric = {
            column
            for column in range(width)
            if Kind.NUMBER in map(kind_of, (row.cells[column] for row in full))
        }
        ends = sorted(column for column in numeric if column + 1 not in numeric)
        return Shape(rows, least, width, tuple(ends), numbers)

    # What is said of it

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
        if self.may_have_header and layout.data and not layout.has_values:
            notes.append("all columns are text, so no header is assumed (add --header for one)")
        if self._header_recurs:
            notes.append("the header is passed over where it recurs")
        if not self._settings.sep and may_be_aligned(self.cutter.separator, layout.data):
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
        if self.layout.header and self.layout.is_in_doubt:
            first = quoted(self.layout.header.text)
            warnings.append(f"{first} is taken for the header; if it is a row, add --no-header")
        elif self.may_have_header and (self.layout.is_in_doubt or self.layout.starts_with_years):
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

    # Other files

    def body_if_alike(self, other: Head) -> Head | None:
        """Give another file's data, if it is certain to be laid out as this one is."""
        if not self._likeness or self._likeness_of(other) != self._likeness:
            return None
        cutter = self.cutter
        if cutter.rows:
            other.require_table()
        body = other.after(other.data.find(b"\n") + 1) if self.layout.header else other
        is_doubted = may_be_aligned(cutter.separator, cutter.cut(body.data))
        is_odd = is_doubted or find_footer(body, cutter) or self._has_header_again(body)
        return None if is_odd else body

    @cached_property
    def _likeness(self) -> Likeness | None:
        layout = self.layout
        has_other_rows = any(
            (layout.titles, layout.units, self._footer, self._header_recurs, self.warnings)
        )
        may_gain_header = self._evidence.headers and not layout.header
        may_gain_columns = layout.filled_width <= 2 < layout.width
        is_doubted = may_be_aligned(self.cutter.separator, layout.data)
        is_plain = not (has_other_rows or may_gain_header or may_gain_columns or is_doubted)
        return self._likeness_of(self._head) if is_plain else None

    def _likeness_of(self, head: Head) -> Likeness | None:
        has_header = bool(self.layout.header)
        return likeness(head.data, self.cutter, self._settings.missing, has_header=has_header)
