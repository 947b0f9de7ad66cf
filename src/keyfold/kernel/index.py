"""The first pass over a batch: where its records start and end, and where their cells do.

Each 64 bytes become masks, and the masks become lists of positions. Bytes that the later passes
could misread (zeros, broken UTF-8, text after a closing quote) go on a list of suspects.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from operator import and_

from llvmlite import ir

from keyfold.expr.framing import BLANKS, LINE_ENDS, Framing, Rows
from keyfold.kernel.frame import BATCH, Frame, Staged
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


def index_function(module: Module, framing: Framing, sample: Sequence[bytes]) -> ir.Function:
    """Define `index(frame, offset)`, which returns how many whole records it has listed.

    The offset is outside any record, or at the start of one; so is `frame.resume` afterwards.
    """
    return module.function("index", 2, partial(_write_index, framing, sample))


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
    framing: Framing, sample: Sequence[bytes], code: Code, address: Value, start: Value
) -> Value:
    frame = Staged(Frame, address)
    size, first_start, first_end = frame.size.value, frame.starts.value, frame.ends.value
    starts, ends = code.variable(first_start), code.variable(first_end)
    marks, suspects = code.variable(frame.marks.value), code.variable(frame.suspects.value)
    dressed = code.variable(0)
    chunks = _Chunks(code, frame.data.value, start)
    sample_bytes = sum(map(len, sample)) + len(sample) or CHUNK

    def extend(cursor: Variable, mask: Value, in_sample: int) -> None:
        usual = in_sample * CHUNK * 5 // (4 * sample_bytes) + 2
        cursor.value = list_positions(mask, chunks.offset.value, cursor.value, usual)

    with code.loop() as done:
        here, live = Bytes(chunks.address, CHUNK), low_bits(size - chunks.offset.value)
        suspect = _broken_text(chunks, here)
        if isinstance(framing, Rows):
            row = _RowMasks(chunks, here, framing)
            breaks, suspect = row.line_ends, suspect | row.suspect
            dressed.value |= row.dressed & live
        else:
            breaks = here.among(LINE_ENDS + framing.others)
        after_break = chunks.after(breaks, 1)
        record_ends = breaks & ~after_break & live
        extend(starts, after_break & ~breaks & live, len(sample))
        extend(ends, record_ends, len(sample))
        if isinstance(framing, Rows):
            separators = sum(record.count(framing.separator.encode()) for record in sample)
            extend(marks, row.separators & live | record_ends, separators + len(sample))
        with code.when(suspect & live != 0, rarely=True):
            suspects.value = list_positions(suspect & live, chunks.offset.value, suspects.value, 1)

        chunks.offset.value += CHUNK
        listed = ends.value - first_end
        code.jump_if((chunks.offset.value >= size) | (listed >= BATCH * POSITION_SIZE), done)
        code.jump_if((chunks.offset.value - start >= _BATCH_BYTES) & (listed > 0), done)

    listed = ends.value - first_end
    starts.value.store(chunks.offset.value.min(size), 32)
    suspects.value.store(NO_SUSPECT, 32)
    frame.resume.value = (first_start + listed).load(32)
    frame.marks_stop.value = marks.value
    frame.dressed.value = dressed.value
    return listed // POSITION_SIZE


def _broken_text(chunks: _Chunks, here: Bytes) -> Value:
    broken, unusual = chunks.code.variable(0), here.unusual()
    with chunks.code.when(unusual | chunks.after(unusual, 0) != 0):
        broken.value = invalid_utf8(chunks.address) | here.among([0])
    return broken.value


class _RowMasks:
    """A chunk's line ends and separators outside quotes.

    `dressed` marks whatever makes a cell more than the bytes between two marks, or may make a row
    empty. Most batches have none, and skip all such work.
    """

    def __init__(self, chunks: _Chunks, here: Bytes, rows: Rows) -> None:
        blanks = here.among(rows.blanks.encode())
        self.line_ends = here.among(LINE_ENDS)
        self.suspect = self.dressed = chunks.code.constant(0)
        if rows.separator == BLANKS:
            self.separators = blanks
        elif rows.quoting:
            self.separators = here.among(rows.separator.encode())
        else:
            self._find_long_separators(chunks, rows.separator.encode())
        if rows.quoting:
            self._mask_quotes(chunks, here.among(b'"'), rows)

        if rows.separator == BLANKS:
            blanks = self.separators
            after_blank = chunks.after(blanks, 0)
            self.separators = blanks & ~(after_blank | chunks.after(self.line_ends, 1))
            self.dressed |= blanks ^ self.separators | after_blank & self.line_ends
        else:
            after_line = chunks.after(self.line_ends, 1)
            self.dressed |= blanks & (after_line | chunks.after(self.separators, 0))
            self.dressed |= chunks.after(blanks, 0) & (self.line_ends | self.separators)
            self.dressed |= after_line & self.separators

    def _find_long_separators(self, chunks: _Chunks, separator: bytes) -> None:
        shifted = (Bytes(chunks.address + n, CHUNK).among([b]) for n, b in enumerate(separator))
        covered = self.separators = reduce(and_, shifted)
        for _ in separator[1:]:
            covered = chunks.after(covered, 0)
            self.suspect |= covered & self.separators  # Two that overlap.
        self.dressed = ~self.dressed

    def _mask_quotes(self, chunks: _Chunks, quotes: Value, rows: Rows) -> None:
        code, edges = chunks.code, self.line_ends | self.separators
        after_edge = chunks.after(edges, 1)
        was_inside, was_closing = chunks.carried(0), chunks.carried(0)
        inside, stray = code.variable(0), code.variable(0)
        with code.when(quotes | was_inside.value | was_closing.value != 0):
            # Each quote opens or closes a cell in turn, unless one would open in mid-cell.
            real = code.variable(quotes)
            opening = quotes & (_prefix_parity(quotes) ^ was_inside.value)
            may_open = after_edge | (quotes ^ opening) << 1 | was_closing.value
            with code.when(opening & ~may_open != 0, rarely=True):
                state = was_inside.value, was_closing.value
                real.value = _real_quotes(chunks.address, quotes, *state, rows)
            inside.value = _prefix_parity(real.value) ^ was_inside.value
            closing = real.value & ~inside.value
            stray.value = (closing << 1 | was_closing.value) & ~(edges | quotes)
            was_inside.value, was_closing.value = inside.value.signed_shift(63), closing >> 63
        self.line_ends &= ~inside.value
        self.separators &= ~inside.value
        self.suspect |= stray.value
        self.dressed |= quotes


def _prefix_parity(mask: Value) -> Value:
    for distance in (1, 2, 4, 8, 16, 32):
        mask ^= mask << distance
    return mask


def _real_quotes(chunk: Value, quotes: Value, inside: Value, closing: Value, rows: Rows) -> Value:
    """Go through the quotes one by one, and drop those that are text in an unquoted cell."""
    code = chunk.code
    rest, real = code.variable(quotes), code.variable(0)
    is_inside, reopens_at = code.variable(inside != 0), code.variable(closing - 1)
    is_blank = rows.separator == BLANKS
    openers = LINE_ENDS + (rows.blanks if is_blank else rows.separator).encode()
    with code.loop() as done:
        code.jump_if(rest.value == 0, done)
        place = rest.value.trailing_zeros()
        rest.value &= rest.value - 1
        before = code.variable(chunk + place - 1)
        if not is_blank:
            with code.loop() as found:  # The line end before the block stops this.
                code.jump_if(~is_among(before.value.load(8), rows.blanks.encode()), found)
                before.value -= 1
        starts_cell = is_among(before.value.load(8), openers)
        with code.when(is_inside.value | starts_cell | (place == reopens_at.value)):
            real.value |= 1 << place
            reopens_at.value = place + 1
            is_inside.value = ~is_inside.value
    return real.value
