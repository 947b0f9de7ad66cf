"""Native forms of the operations on rows and on the text of cells."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Callable

from keyfold.expr import cells as meaning
from keyfold.expr.cells import Shape
from keyfold.expr.framing import BLANKS, Rows
from keyfold.frozen import frozen
from keyfold.kernel.lowering import Record, lowers
from keyfold.kernel.pool import ask
from keyfold.kernel.staged import Unsupported, Value
from keyfold.kernel.text import Text, TextVariable, holds
from keyfold.kernel.vectors import CHUNK, POSITION_SIZE

_QUOTE = ord('"')
# Composing turns three other characters into ASCII, such as the Kelvin sign into K.
_ALSO_SPELLED_OTHERWISE = frozenset("K;`")
_PLAIN_PATTERN = r"(?a)[\w /:,=@%-]{1,32}"


@frozen(eq=False)
class Cells:
    record: Record
    row: Text
    rows: Rows

    def mark(self, index: int) -> Value:
        """Give the address of the separator or line end after a cell."""
        place = self.record.cut
        return place.data + (place.marks + index * POSITION_SIZE).load(32)

    def written(self, index: int) -> Text:
        start = (
            self.mark(index - 1) + len(self.rows.separator.encode()) if index else self.row.start
        )
        return Text(start, self.mark(index))


@lowers(meaning.has_content)
def _has_content(record: Record, row: Text, filler: str) -> Value:
    if not record.cut.may_be_dressed:
        return record.code.constant(1, 1)
    return row.find_other_than(filler.encode()) < row.stop


@lowers(meaning.is_other_than)
def _is_other_than(record: Record, row: Text, text: str) -> Value:
    """Most rows differ in their first bytes. Those that hardly differ are left to Python."""
    code, written = record.code, text.encode(errors="surrogateescape")
    with code.when(holds(row.start, written[:8]) | holds(row.start, BOM_UTF8), rarely=True):
        for line in (written, BOM_UTF8 + written):
            with code.when(row.size == len(line)):
                record.require(~holds(row.start, line[:CHUNK]))
    return code.constant(1, 1)


@lowers(meaning.cells)
def _cells(record: Record, row: Text, shape: Shape) -> Cells:
    cells, count = Cells(record, row, shape.rows), record.cut.cell_count
    record.require(count >= shape.least)
    if shape.rows.separator == BLANKS and shape.least and record.cut.may_be_dressed:
        last = cells.written(shape.least - 1)  # Trailing blanks look like one more cell.
        record.require(last.find_other_than(shape.rows.blanks.encode()) < last.stop)
    if shape.number_ends:
        with record.code.when(count > shape.width, rarely=True):
            for mark in map(cells.mark, shape.number_ends):
                before, after = ((mark + side).load(8).between(*b"09") for side in (-1, 1))
                record.require(~(before & after))
    if shape.numbers:
        with record.code.when(count > shape.width, rarely=True):
            for column in shape.numbers:
                record.require((cells.mark(column) - 1).load(8).between(*b"09"))
            if shape.rows.separator == BLANKS and shape.width - 1 in shape.numbers:
                extra = cells.written(shape.width)
                record.require(extra.find_among(b"0123456789") == extra.stop)
    return cells


@lowers(meaning.cell)
def _cell(record: Record, cells: Cells, index: int) -> Text:
    if not record.cut.may_be_dressed:
        return cells.written(index)
    code, bare = record.code, cells.written(index).strip(cells.rows.blanks.encode())
    text = TextVariable(bare)
    if cells.rows.quoting:
        with code.when(bare.starts_with(b'"')):
            # Had anything followed the closing quote, the row would have been suspect.
            text.value = inside = Text(bare.start + 1, bare.stop - 1)
            with code.when(inside.find_among(b'"') < inside.stop, rarely=True):
                text.value = _undouble_quotes(record, inside)
    return text.value


def _undouble_quotes(record: Record, text: Text) -> Text:
    code, start = record.code, record.scratch(text.size + 2) + 1
    (start - 1).store(_QUOTE, 8)
    source, target = code.variable(text.start), code.variable(start)
    with code.loop() as done:
        byte = source.value.load(8)
        target.value.store(byte, 8)
        target.value += 1
        source.value += 1 + (byte == _QUOTE).resize(64)
        code.jump_if(source.value >= text.stop, done)
    target.value.store(_QUOTE, 8)
    return Text(start, target.value)


@lowers(meaning.characters)
def _characters(record: Record, text: Text, start: int, stop: int) -> Text:
    text = _decoded(record, text)
    return text.characters(start, stop).strip(b" \t")


@lowers(meaning.decoded)
def _decoded(record: Record, text: Text) -> Text:
    if record.cut.may_be_broken:  # Otherwise a record with any such bytes is suspect.
        record.require(text.is_sound())
    return text


@lowers(meaning.text_is)
def _text_is(record: Record, text: Text, relation: str, other: str, ignore_case: bool) -> Value:
    is_plain = other.isascii() and len(other) <= CHUNK and _ALSO_SPELLED_OTHERWISE.isdisjoint(other)
    if relation in ("=", "!=") and not ignore_case and is_plain:
        return text.equals(other.encode()) ^ (relation == "!=")
    return ask(
        record, text, lambda cell: meaning.text_is.meaning(cell, relation, other, ignore_case)
    )


@lowers(meaning.matches)
def _matches(record: Record, text: Text, pattern: re.Pattern[str], wanted: bool) -> Value:
    code = record.code
    answer, answered = code.variable(code.constant(0, 1)), code.label()
    if search := _searcher(pattern):
        with code.when(text.find_among([*b"\n", *range(0x80, 0x100)]) == text.stop):
            answer.value = search(text) ^ (not wanted)
            code.jump(answered)
    answer.value = ask(record, text, lambda cell: meaning.matches.meaning(cell, pattern, wanted))
    code.place(answered)
    return answer.value


def _searcher(pattern: re.Pattern[str]) -> Callable[[Text], Value] | None:
    if re.fullmatch(_PLAIN_PATTERN, pattern.pattern) and not pattern.flags & re.IGNORECASE:
        return lambda text: text.contains(pattern.pattern.encode())
    from keyfold.kernel.automaton import Automaton

    try:
        return Automaton(pattern).search
    except Unsupported:
        return None
