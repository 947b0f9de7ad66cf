"""Memory that lasts until the tables are emptied, and texts that are stored in it."""

from __future__ import annotations

from keyfold.kernel.frame import Request, Struct, call_back
from keyfold.kernel.staged import WORD, Cell, Operand, Value
from keyfold.kernel.text import Text

STORED_HEADER = 2 * WORD  # A stored text's size, and a word for its keeper; then its bytes.


def stored_text(stored: Value) -> Text:
    start = stored + STORED_HEADER
    return Text(start, start + stored.load())


def spare_word(stored: Value) -> Cell:
    return Cell(stored + WORD)


def write_stored(stored: Value, text: Text) -> None:
    stored.store(text.size)
    (stored + STORED_HEADER).copy_from(text.start, text.size)


def allocate(frame: Struct, size: Operand) -> Value:
    """Take zeroed memory from the arena, or return zero from the function if there is none."""
    code = frame.address.code
    size = (frame.address.like(size) + (WORD - 1)) & -WORD
    with code.when(frame.arena.value + size > frame.arena_stop.value, rarely=True):
        or_give_up(call_back(frame, Request.ARENA, size))
    start = frame.arena.value
    frame.arena.value = start + size
    return start


def or_give_up(answer: Value) -> None:
    with answer.code.when(answer == 0):
        answer.code.give(0)
