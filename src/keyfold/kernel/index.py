"""The first pass over a batch: where its records start and end, and where their cells do.

Each 64 bytes become masks, and the masks become lists of positions. Bytes that the later passes
could misread (zeros, broken UTF-8, text after a closing quote) go on a list of suspects.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from operator import and_

from llvmlite import ir

from keyfold.expr.framing import BLANKS, LINE_ENDS, Framing, Lines, Rows
from keyfold.kernel.frame import BATCH, Frame, Staged
from keyfold.kernel.row_style import RowStyle
from keyfold.kernel.staged import Code, Module, Value, Variable
from keyfold.kernel.text import is_among
from keyfold.kernel.vectors import (
    CHUNK,
    POSITION_SIZE,
    Bytes,
    invalid_utf8,
    list_positions,
    low_bits,
)

NO_SUSPECT = (1 << 32) - 1
_BATCH_BYTES = 16 << 10  # Long records make a short batch, which stays in the nearest cache.
_LF, _CR = LINE_ENDS


def index_function(
    module: Module, framing: Framing, style: RowStyle | None, sample: Sequence[bytes]
) -> ir.Function:
    """Define `index(frame, offset)`, which returns how many whole records it has listed.

    The offset is outside any record, or at the start of one; so is `frame.resume` afterwards.
    """
    return module.function("index", 2, partial(_write_index, framing, style, sample))


def takes_only_ascii(framing: Framing, sample: Sequence[bytes]) -> bool:
    """Python's operations on text are far simpler on ASCII, so other bytes may be made suspect."""
    return isinstance(framing, Lines) and all(map(bytes.isascii, sample))


def close_block(frame: Staged) -> None:
    """Put a line end on each side of the block, so that its edges need no code of their own."""
    data, size = frame.data.value, frame.size.value
    (data - 1).store(_LF, 8)
    (data + size).store(_LF, 8)
    frame.size.value = size + (~is_among((data + size - 1).load(8), LINE_ENDS)).resize(64)


def count_line_ends(start: Value, stop: Value) -> Value:
    count = start.code.variable(0)
    with start.code.range(start, stop, CHUNK) as address:
        here, after_cr = Bytes(address, CHUNK), Bytes(address - 1, CHUNK).among([_CR])
        ends = here.among([_CR]) | here.among([_LF]) & ~after_cr
        count.value += (ends & low_bits(stop - address)).count_ones()
    return count.value


class _Chunks:
    """The loop's current 64 bytes, and what it remembers of those before."""

    def __init__(self, code: Code, data: Value, start: Value) -> None:
        self.code = code
        self._data = data
        self.offset = code.variable(start)
        self._entry = code.builder.block

    @property
    def address(self) -> Value:
        return self._data + self.offset.value

    def carried(self, initial: int) -> Variable:
        with self.code.builder.goto_block(self._entry):
            return self.code.variable(initial)

    def after(self, mask: Value, initial: int) -> Value:
        """Mark the bytes that follow marked ones. `initial` marks the byte before the batch."""
        carry = self.carried(initial)
        shifted = mask << 1 | carry.value
        carry.value = mask >> 63
        return shifted


def _write_index(
    framing: Framing,
    style: RowStyle | None,
    sample: Sequence[bytes],
    code: Code,
    address: Value,
    start: Value,
) -> Value:
    frame = Staged(Frame, address)
    size, first_start, first_end = frame.size.value, frame.starts.value, frame.ends.value
    starts, ends = code.variable(first_start), code.variable(first_end)
    marks, suspects = code.variable(frame.marks.value), code.variable(frame.suspects.value)
    dressed, enough = code.variable(0), size.min(start + _BATCH_BYTES)
    chunks = _Chunks(code, frame.data.value, start)
    sample_bytes = sum(map(len, sample)) + len(sample) or CHUNK

    def extend(cursor: Variable, mask: Value, in_sample: int) -> None:
        usual = in_sample * CHUNK * 5 // (4 * sample_bytes) + 2
        cursor.value = list_positions(mask, chunks.offset.value, cursor.value, usual)

    with code.loop() as done:
        here, live = Bytes(chunks.address, CHUNK), low_bits(size - chunks.offset.value)
        suspect = code.constant(0)
        if not (style and style.is_broken):
            if takes_only_ascii(framing, sample):
                suspect = here.unusual()
            else:
                suspect = _broken_text(chunks, here, is_rare=all(map(bytes.isascii, sample)))
        if isinstance(framing, Rows):
            row = _RowMasks(chunks, here, framing, has_quotes=any(b'"' in row for row in sample))
            breaks, suspect = row.line_ends, suspect | row.suspect
            if style and style.is_dressed:
                dressed.value |= row.dressed & live
            else:
                suspect |= row.dressed
        else:
            breaks = here.among(LINE_ENDS + framing.others)
        after_break = chunks.after(breaks, 1)
        if isinstance(framing, Lines) and framing.keeps_empty:
            crlf = here.among([_LF]) & Bytes(chunks.address - 1, CHUNK).among([_CR])
            record_starts, record_ends = after_break & ~crlf, breaks & ~crlf & live
        else:
            record_starts, record_ends = after_break & ~breaks, breaks & ~after_break & live
        extend(starts, record_starts & live, len(sample))
        extend(ends, record_ends, len(sample))
        if isinstance(framing, Rows):
            separators = sum(record.count(framing.separator.encode()) for record in sample)
            extend(marks, row.separators & live | record_ends, separators + len(sample))
        with code.when(suspect & live != 0, rarely=True):
            suspects.value = list_positions(suspect & live, chunks.offset.value, suspects.value, 1)

        chunks.offset.value += CHUNK
        listed = ends.value - first_end
        code.jump_if(listed >= BATCH * POSITION_SIZE, done, likely=False)
        with code.when(chunks.offset.value >= enough, rarely=True):
            code.jump_if((listed > 0) | (chunks.offset.value >= size), done)

    listed = ends.value - first_end
    starts.value.store(chunks.offset.value.min(size), 32)
    suspects.value.store(NO_SUSPECT, 32)
    frame.resume.value = (first_start + listed).load(32)
    if style:  # What an earlier batch left here must not pass for the end of a row.
        marks.value.copy_from(
            code.data(b"\xff" * style.marks * POSITION_SIZE), style.marks * POSITION_SIZE
        )
    frame.dressed.value = dressed.value
    return listed // POSITION_SIZE


def _broken_text(chunks: _Chunks, here: Bytes, *, is_rare: bool) -> Value:
    broken, unusual = chunks.code.variable(0), here.unusual()
    with chunks.code.when(unusual | chunks.after(unusual, 0) != 0, rarely=is_rare):
        broken.value = invalid_utf8(chunks.address) | here.among([0])
    return broken.value


class _RowMasks:
    """A chunk's line ends and separators outside quotes.

    `dressed` marks whatever makes a cell more than the bytes between two marks, or may make a row
    empty. Most batches have none, and skip all such work.
    """

    def __init__(self, chunks: _Chunks, here: Bytes, rows: Rows, *, has_quotes: bool) -> None:
        self.line_ends = here.among(LINE_ENDS)
        self.suspect = chunks.code.constant(0)
        if not rows.quoting:
            self._find_long_separators(chunks, rows.separator.encode())
            return
        blanks = here.among(rows.blanks.encode())
        self.separators = (
            blanks if rows.separator == BLANKS else here.among(rows.separator.encode())
        )
        edges = self.line_ends | self.separators
        after_edge = chunks.after(edges, 1)
        self.dressed = blanks & after_edge | chunks.after(blanks, 0) & edges
        if rows.separator == BLANKS:  # Only the first of a run separates, and none starts a row.
            self.separators &= ~after_edge
        else:
            self.dressed |= self.separators & chunks.after(self.line_ends, 1)
        self._mask_quotes(chunks, here.among(b'"'), edges, after_edge, rows, is_rare=not has_quotes)

    def _find_long_separators(self, chunks: _Chunks, separator: bytes) -> None:
        shifted = (Bytes(chunks.address + n, CHUNK).among([b]) for n, b in enumerate(separator))
        covered = self.separators = reduce(and_, shifted)
        for _ in separator[1:]:
            covered = chunks.after(covered, 0)
            self.suspect |= covered & self.separators  # Two that overlap.
        self.dressed = chunks.code.constant(-1)

    def _mask_quotes(
        self,
        chunks: _Chunks,
        quotes: Value,
        edges: Value,
        after_edge: Value,
        rows: Rows,
        *,
        is_rare: bool,
    ) -> None:
        code = chunks.code
        was_inside, was_closing = chunks.carried(0), chunks.carried(0)
        line_ends, separators = code.variable(self.line_ends), code.variable(self.separators)
        stray = code.variable(0)
        with code.when(quotes | was_inside.value | was_closing.value != 0, rarely=is_rare):
            # Each quote opens or closes a cell in turn, unless one would open in mid-cell.
            real = code.variable(quotes)
            opening = quotes & (_prefix_parity(quotes) ^ was_inside.value)
            may_open = after_edge | (quotes ^ opening) << 1 | was_closing.value
            with code.when(opening & ~may_open != 0, rarely=True):
                state = was_inside.value, was_closing.value
                real.value = _real_quotes(chunks.address, quotes, *state, rows)
            inside = _prefix_parity(real.value) ^ was_inside.value
            closing = real.value & ~inside
            stray.value = (closing << 1 | was_closing.value) & ~(edges | quotes)
            was_inside.value, was_closing.value = inside.signed_shift(63), closing >> 63
            line_ends.value &= ~inside
            separators.value &= ~inside
        self.line_ends, self.separators = line_ends.value, separators.value
        self.suspect |= stray.value
        self.dressed |= quotes


def _edges(rows: Rows) -> bytes:
    return LINE_ENDS + (rows.blanks if rows.separator == BLANKS else rows.separator).encode()


def _prefix_parity(mask: Value) -> Value:
    for distance in (1, 2, 4, 8, 16, 32):
        mask ^= mask << distance
    return mask


def _real_quotes(chunk: Value, quotes: Value, inside: Value, closing: Value, rows: Rows) -> Value:
    """Go through the quotes one by one, and drop those that are text in an unquoted cell."""
    code = chunk.code
    rest, real = code.variable(quotes), code.variable(0)
    is_inside, reopens_at = code.variable(inside != 0), code.variable(closing - 1)
    with code.loop() as done:
        code.jump_if(rest.value == 0, done)
        place = rest.value.trailing_zeros()
        rest.value &= rest.value - 1
        before = code.variable(chunk + place - 1)
        if rows.separator != BLANKS:
            with code.loop() as found:  # The line end before the block stops this.
                code.jump_if(~is_among(before.value.load(8), rows.blanks.encode()), found)
                before.value -= 1
        starts_cell = is_among(before.value.load(8), _edges(rows))
        with code.when(is_inside.value | starts_cell | (place == reopens_at.value)):
            real.value |= 1 << place
            reopens_at.value = place + 1
            is_inside.value = ~is_inside.value
    return real.value
