"""Native forms of splitting a text. The pieces stay in place, and only their edges are found."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum, auto

from keyfold.expr import strings as meaning
from keyfold.expr.strings import ASCII_SPACES, CharacterClass
from keyfold.frozen import frozen
from keyfold.kernel.exact import Exact
from keyfold.kernel.forms.strings import (
    LONGEST_TEXT,
    Keeps,
    checked_index,
    copy_text,
    require_of_foreign,
    span,
)
from keyfold.kernel.lowering import Record, lowers
from keyfold.kernel.staged import Unsupported, Value
from keyfold.kernel.text import Text
from keyfold.kernel.vectors import (
    CHUNK,
    POSITION_SIZE,
    Bytes,
    list_positions,
    low_bits,
    nth_bit,
    register_size,
)

_MOST_PIECES = 2048
_ROOM = (_MOST_PIECES + 3 * CHUNK) * POSITION_SIZE


class _Cuts(Enum):
    AT_EACH = auto()
    AT_RUNS = auto()
    AROUND_WORDS = auto()  # At runs, and with no empty piece at either end.


@frozen(eq=False)
class Pieces:
    count: Value
    at: Callable[[Value], Text]  # Takes an index below the count.


def _edges(
    cuts: _Cuts, marks: Value, after: Value, first: Value, end: Value
) -> tuple[Value, Value]:
    """Mark where pieces start and end, given the separators and the places just after them."""
    if cuts is _Cuts.AT_EACH:
        return after | first, marks | end
    if cuts is _Cuts.AT_RUNS:
        return after & ~marks | first, marks & ~after | end
    return (after | first) & ~(marks | end), (marks | end) & ~(after | first)


def _cut(record: Record, text: Text, separators: Iterable[int], cuts: _Cuts) -> Pieces:
    members, code, size = set(separators), record.code, text.size

    def marked(address: Value, count: int) -> Value:
        return Bytes(address, count).among(members) if members else code.constant(0)

    longest = max((len(cell.encode(errors="replace")) for cell in text.sample), default=CHUNK)
    if longest < CHUNK * 7 // 8:  # All the edges fit in two words.
        width = register_size(longest + longest // 8 + 1)
        record.require(size < width)
        end = 1 << size
        marks = marked(text.start, width) & end - 1
        starts, ends = _edges(cuts, marks, marks << 1, code.constant(1), end)
        return Pieces(
            ends.count_ones(),
            lambda n: Text(text.start + nth_bit(starts, n), text.start + nth_bit(ends, n)),
        )

    lists = code.stack(_ROOM), code.stack(_ROOM)
    cursors, carry = [code.variable(start) for start in lists], code.variable(0)
    with code.range(0, size + 1, CHUNK) as offset:
        live = low_bits(size - offset)
        marks = marked(text.start + offset, CHUNK) & live
        edges = _edges(cuts, marks, marks << 1 | carry.value, (offset == 0).resize(64), live + 1)
        for cursor, mask in zip(cursors, edges, strict=True):
            cursor.value = list_positions(mask, offset, cursor.value, 8)
        carry.value = marks >> 63
        record.require(cursors[0].value - lists[0] <= _MOST_PIECES * POSITION_SIZE)
    return _listed(text, *lists, (cursors[0].value - lists[0]) // POSITION_SIZE)


def _cut_at_text(record: Record, text: Text, separator: bytes) -> Pieces:
    if len(separator) > CHUNK:
        raise Unsupported("a separator is too long")
    code = record.code
    starts, ends = code.stack(_ROOM), code.stack(_ROOM)
    count, cursor = code.variable(0), code.variable(text.start)
    with code.loop() as done:
        record.require(count.value < _MOST_PIECES)
        found = Text(cursor.value, text.stop).search(separator)
        is_last = found + len(separator) > text.stop
        for column, address in ((starts, cursor.value), (ends, is_last.choose(text.stop, found))):
            (column + count.value * POSITION_SIZE).store(address - text.start, 32)
        count.value += 1
        cursor.value = found + len(separator)
        code.jump_if(is_last, done)
    return _listed(text, starts, ends, count.value)


def _listed(text: Text, starts: Value, ends: Value, count: Value) -> Pieces:
    def at(index: Value) -> Text:
        start, end = ((column + index * POSITION_SIZE).load(32) for column in (starts, ends))
        return Text(text.start + start, text.start + end)

    return Pieces(count, at)


@lowers(meaning.split)
def _split(record: Record, text: Text, separator: str | None, most_cuts: int) -> Pieces:
    if separator is None:
        require_of_foreign(record, text, Keeps("strip", (None,)))
        pieces = _cut(record, text, ASCII_SPACES, _Cuts.AROUND_WORDS)
    elif len(encoded := separator.encode()) == 1:
        pieces = _cut(record, text, encoded, _Cuts.AT_EACH)
    else:
        pieces = _cut_at_text(record, text, encoded)
    if not 0 <= most_cuts < LONGEST_TEXT:
        return pieces

    def at(index: Value) -> Text:
        piece = pieces.at(index)
        return Text(piece.start, (index == most_cuts).choose(text.stop, piece.stop))

    return Pieces(pieces.count.min(most_cuts + 1), at)


def _bytes_of(record: Record, text: Text, kind: CharacterClass) -> set[int]:
    """Take all characters beyond ASCII to be in a class, or all outside it, as most seem to be."""
    verdicts = [kind.has(one) for cell in text.sample for one in cell if not one.isascii()]
    has_foreign = kind.is_run and 2 * sum(verdicts) > len(verdicts)
    require_of_foreign(record, text, kind.has if has_foreign else kind.lacks)
    return {byte for byte in range(0x100) if (kind.has(chr(byte)) if byte < 0x80 else has_foreign)}


@lowers(meaning.split_at_class)
def _split_at_class(record: Record, text: Text, separators: CharacterClass) -> Pieces:
    cuts = _Cuts.AT_RUNS if separators.is_run else _Cuts.AT_EACH
    return _cut(record, text, _bytes_of(record, text, separators), cuts)


@lowers(meaning.runs_of_class)
def _runs_of_class(record: Record, text: Text, members: CharacterClass) -> Pieces:
    others = set(range(0x100)) - _bytes_of(record, text, members)
    return _cut(record, text, others, _Cuts.AROUND_WORDS)


@frozen(eq=False)
class Counting:
    count: Value
    at: Callable[[Value], Exact]


@lowers(meaning.counting)
def _counting(record: Record, start: Exact, stop: Exact) -> Counting:
    count, limit = stop.mantissa - start.mantissa, max(start.limit, stop.limit)
    record.require(count <= _MOST_PIECES)  # Ctrl-C cannot stop a kernel.
    return Counting(count, lambda index: Exact.whole(start.mantissa + index, limit))


@lowers(meaning.piece_count)
def _piece_count(record: Record, pieces: Pieces) -> Exact:
    return Exact.whole(pieces.count, _MOST_PIECES)


@lowers(meaning.piece)
def _piece(record: Record, pieces: Pieces, index: Exact) -> Text:
    return pieces.at(checked_index(record, index, pieces.count))


@lowers(meaning.some_pieces)
def _some_pieces(record: Record, pieces: Pieces, start: Exact, stop: Exact) -> Pieces:
    first, last = span(start, stop, pieces.count)
    return Pieces(last - first, lambda index: pieces.at(first + index))


@lowers(meaning.joined)
def _joined(record: Record, pieces: Pieces, separator: Text) -> Text:
    start = record.scratch(0)
    with record.code.range(0, pieces.count) as index:
        piece = pieces.at(index)
        before = Text(separator.start, (index == 0).choose(separator.start, separator.stop))
        copy_text(copy_text(record.scratch(before.size + piece.size), before), piece)
    return Text(start, record.scratch(0))
