"""From each 64 bytes to masks: where lines and cells end, outside quotes."""

from __future__ import annotations

from contextlib import nullcontext
from functools import reduce
from operator import and_

from keyfold.expr.framing import BLANKS, LINE_ENDS, Rows
from keyfold.kernel.staged import Code, Value, Variable
from keyfold.kernel.text import is_among
from keyfold.kernel.vectors import CHUNK, Bytes, prefix_parity


class Chunks:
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


class RowMasks:
    """A chunk's line ends and separators outside quotes.

    `dressed` marks whatever makes a cell more than the bytes between two marks, or may make a row
    empty. LLVM drops the code for any mask that is not used.
    """

    def __init__(self, chunks: Chunks, here: Bytes, rows: Rows, *, has_quotes: bool) -> None:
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

    def _find_long_separators(self, chunks: Chunks, separator: bytes) -> None:
        shifted = (Bytes(chunks.address + n, CHUNK).among([b]) for n, b in enumerate(separator))
        covered = self.separators = reduce(and_, shifted)
        for _ in separator[1:]:
            covered = chunks.after(covered, 0)
            self.suspect |= covered & self.separators  # Two that overlap.
        self.dressed = chunks.code.constant(-1)

    def _mask_quotes(
        self,
        chunks: Chunks,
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
        may_matter = quotes | was_inside.value | was_closing.value != 0
        with code.when(may_matter, rarely=True) if is_rare else nullcontext():
            # Each quote opens or closes a cell in turn, unless one would open in mid-cell.
            real, parity = code.variable(quotes), code.variable(prefix_parity(quotes))
            opening = quotes & (parity.value ^ was_inside.value)
            may_open = after_edge | (quotes ^ opening) << 1 | was_closing.value
            with code.when(opening & ~may_open != 0, rarely=True):
                state = was_inside.value, was_closing.value
                real.value = _real_quotes(chunks.address, quotes, *state, rows)
                parity.value = prefix_parity(real.value)
            inside = parity.value ^ was_inside.value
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
