"""The first pass over a batch: where its records start and end, and where their cells do.

Each 64 bytes become masks, and the masks become lists of positions. Bytes that the later passes
could misread (zeros, broken UTF-8, text after a closing quote) go on a list of suspects.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from llvmlite import ir

from keyfold.expr.framing import LINE_ENDS, Framing, Lines, Rows
from keyfold.kernel.frame import BATCH, ENDS_OFFSET, Frame, Struct
from keyfold.kernel.masks import Chunks, RowMasks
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


def close_block(frame: Struct) -> None:
    """Put line ends on both sides of the block, so that its edges need no code of their own."""
    data, size = frame.data.value, frame.size.value
    (data - 1).store(_LF, 8)
    (data + size).copy_from(data.code.data(bytes([_LF]) * CHUNK), CHUNK)
    frame.size.value = size + (~is_among((data + size - 1).load(8), LINE_ENDS)).resize(64)


def count_line_ends(start: Value, stop: Value) -> Value:
    count = start.code.variable(0)
    with start.code.range(start, stop, CHUNK) as address:
        here, after_cr = Bytes(address, CHUNK), Bytes(address - 1, CHUNK).among([_CR])
        ends = here.among([_CR]) | here.among([_LF]) & ~after_cr
        count.value += (ends & low_bits(stop - address)).count_ones()
    return count.value


def _write_index(
    framing: Framing,
    style: RowStyle | None,
    sample: Sequence[bytes],
    code: Code,
    address: Value,
    start: Value,
) -> Value:
    frame = Struct(Frame, address)
    size, first_start = frame.size.value, frame.starts.value
    first_end = first_start + ENDS_OFFSET
    starts, ends = code.variable(first_start), code.variable(first_end)
    marks, suspects = code.variable(frame.marks.value), code.variable(frame.suspects.value)
    most_ends, enough = first_end + BATCH * POSITION_SIZE, size.min(start + _BATCH_BYTES)
    chunks = Chunks(code, frame.data.value, start)
    sample_bytes = sum(map(len, sample)) + len(sample) or CHUNK

    def extend(cursor: Variable, mask: Value, in_sample: int) -> None:
        usual = in_sample * CHUNK * 5 // (4 * sample_bytes) + 2
        cursor.value = list_positions(mask, chunks.offset.value, cursor.value, usual)

    with code.loop() as done:
        here, suspect = Bytes(chunks.address, CHUNK), code.constant(0)
        if not (style and style.is_broken):
            if takes_only_ascii(framing, sample):
                suspect = here.unusual()
            else:
                suspect = _broken_text(chunks, here, is_rare=all(map(bytes.isascii, sample)))
        if isinstance(framing, Rows):
            row = RowMasks(chunks, here, framing, has_quotes=any(b'"' in row for row in sample))
            breaks, suspect = row.line_ends, suspect | row.suspect
            if not (style and style.is_dressed):
                suspect |= row.dressed
        else:
            breaks = here.among(LINE_ENDS + framing.others)
        after_break = chunks.after(breaks, 1)
        if isinstance(framing, Lines) and framing.keeps_empty:
            crlf = here.among([_LF]) & Bytes(chunks.address - 1, CHUNK).among([_CR])
            live = ~crlf & low_bits(size - chunks.offset.value)
            record_starts, record_ends = after_break & live, breaks & live
        else:
            record_starts, record_ends = after_break & ~breaks, breaks & ~after_break
        extend(starts, record_starts, len(sample))
        extend(ends, record_ends, len(sample))
        if isinstance(framing, Rows):
            separators = sum(record.count(framing.separator.encode()) for record in sample)
            extend(marks, row.separators | record_ends, separators + len(sample))
        with code.when(suspect != 0, rarely=True):
            suspects.value = list_positions(suspect, chunks.offset.value, suspects.value, 1)

        chunks.offset.value += CHUNK
        code.jump_if(ends.value >= most_ends, done, likely=False)
        with code.when(chunks.offset.value >= enough, rarely=True):
            code.jump_if((ends.value > first_end) | (chunks.offset.value >= size), done)

    listed = ends.value - first_end
    starts.value.store(chunks.offset.value.min(size), 32)
    suspects.value.store(NO_SUSPECT, 32)
    frame.resume.value = (first_start + listed).load(32)
    if style:  # What an earlier batch left here must not pass for the end of a row.
        marks.value.copy_from(
            code.data(b"\xff" * style.marks * POSITION_SIZE), style.marks * POSITION_SIZE
        )
    return listed // POSITION_SIZE


def _broken_text(chunks: Chunks, here: Bytes, *, is_rare: bool) -> Value:
    broken, unusual = chunks.code.variable(0), here.unusual()
    with chunks.code.when(unusual | chunks.after(unusual, 0) != 0, rarely=is_rare):
        broken.value = invalid_utf8(chunks.address) | here.among([0])
    return broken.value
