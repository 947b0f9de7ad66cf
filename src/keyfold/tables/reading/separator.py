"""Find what separates a file's cells: the first candidate that splits the rows evenly."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from itertools import dropwhile, islice

from keyfold.expr.framing import BLANKS, Rows
from keyfold.tables.reading.head import whole_lines
from keyfold.tables.reading.kinds import any_number
from keyfold.tables.reading.rows import Cutter, Row, usual_width

MARKS = ("\t", ";", "|", ",")  # In order of precedence. Blanks come after them all.
ONE_COLUMN = Rows("\t")  # With no tab in sight, it leaves each line one cell.
# Marks that separate nothing: those in quotes between blanks, and that of `10:00:00,123 INFO`.
_IN_LOGS = rb' "[^"\n]*"(?![^ \r\n])|:[0-9]{2}:[0-9]{2},[0-9]{3} '
_FEW_ROWS = 5
_ENOUGH = 1 << 16  # Bytes. Wide rows tell in fewer lines.


class _Trial:
    """The first rows, as one candidate would cut them."""

    def __init__(self, data: bytes, separator: str) -> None:
        self.separator = separator
        self.cutter = Cutter(Rows(separator))
        self.rows = list(dropwhile(lambda row: row.is_comment, self.cutter.first_rows(data)))
        self.split = [row for row in self.rows if len(row.cells) > 1]
        width = usual_width(self.split)
        self.even = sum(len(row.cells) == width for row in self.split)  # Rows of that width.

    @property
    def is_table(self) -> bool:
        """Titles and bad rows are allowed for, and so are rows of many widths."""
        if not self.split:
            return False
        titles = self.rows.index(self.split[0])
        body = len(self.rows) - titles
        is_regular = self.even >= 0.6 * body or len(self.split) >= 0.9 * body
        return is_regular and titles <= 3 * len(self.split) + 1


def find_separator(data: bytes) -> Cutter:
    data = _opening(data)
    bare = re.sub(_IN_LOGS, b"", data) if b' "' in data or b":" in data else data
    trials = (_Trial(data, mark) for mark in MARKS if mark.encode() in bare)
    tables = [trial for trial in trials if trial.is_table]
    best = tables[0] if tables else None
    for rival in tables[1:]:
        if best and rival.even > best.even and not _has_decimal_commas(best, rival):
            best = rival  # The earlier mark only occurs inside cells, as in `7,Heat,Crime|Drama`.
    if not best or best.even < len(best.rows):
        blanks = _Trial(data, BLANKS)
        if blanks.is_table and (not best or _is_aligned(blanks, best)):
            best = blanks
    return best.cutter if best else Cutter(ONE_COLUMN)


@cache
def rivals_of(separator: str, width: int) -> tuple[str, ...]:
    """List the texts without which a separator that splits all rows evenly is sure to be found."""
    if separator and width == 1:
        return (*MARKS, BLANKS)
    if separator in MARKS:
        return (*MARKS[: MARKS.index(separator)], ' "')
    return MARKS if separator == BLANKS else ()


def may_be_aligned(separator: str, rows: Iterable[Row]) -> bool:
    """Say whether the first rows are like `Ulm 1,5`, which reads just as `Route 66,5` does."""
    if separator != ",":
        return False
    found = None
    for row in islice(rows, _FEW_ROWS):
        if not (found := re.fullmatch(r"[^,]*[^\s,]\s+[-+]?[0-9]+,[0-9]+", row.text)):
            break
    return bool(found)


def _opening(data: bytes) -> bytes:
    rows = Cutter(None).cut(data)
    first = next((row for row in rows if not row.is_comment), None)
    if not first:
        return data
    stop = first.start + max(_ENOUGH, 8 * (first.end - first.start))
    return data if stop >= len(data) else whole_lines(data[:stop])


def _has_decimal_commas(table: _Trial, rival: _Trial) -> bool:
    """Say whether a rival's commas are those of the table's numbers, as in `Ulm;1,5`."""
    rows = table.split[1:] or table.split  # A header may have commas of its own.
    cells = (cell for row in rows for cell in row.cells if "," in cell)
    return rival.separator == "," and all(map(any_number, cells))


def _is_aligned(blanks: _Trial, table: _Trial) -> bool:
    """Say whether blanks make an even table where a mark made an uneven one by accident."""
    if blanks.even < len(blanks.rows):
        return False
    if table.separator == "\t":  # Runs of tabs line the columns up.
        pairs = zip(table.rows, blanks.rows, strict=False)
        has_runs = any(re.search(r"\S\t\t+\S|^\t", row.text) for row in table.rows)
        return has_runs and all(list(filter(None, a.cells)) == b.cells for a, b in pairs)
    return _has_decimal_commas(blanks, table)
