"""Hashes, and the search of an open-addressed table."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import starmap, zip_longest
from operator import add

from keyfold.kernel.frame import Struct
from keyfold.kernel.staged import WORD, Code, Operand, Value
from keyfold.kernel.text import Text


@cache
def _secret(index: int) -> int:
    """Differs in each process, so that nobody can choose keys that collide."""
    return int.from_bytes(os.urandom(WORD)) | 1


def _mix(one: Value, other: Operand) -> Value:
    product = one.resize(128) * one.like(other).resize(128)
    return product.resize(64) ^ (product >> 64).resize(64)


def hash_words(words: Sequence[Value]) -> Value:
    """Only the high bits of the result are well mixed."""
    mixed = _mix(words[0], _secret(0)) if len(words) == 1 else _mix_pairs(words)
    return mixed * _secret(0)


def _mix_pairs(words: Sequence[Value]) -> Value:
    salted = [word ^ _secret(index) for index, word in enumerate(words)]
    pairs = zip_longest(salted[::2], salted[1::2], fillvalue=words[0].like(_secret(-1)))
    return reduce(add, starmap(_mix, pairs))


def hash_text(text: Text) -> Value:
    step = 4 * WORD
    digest = text.code.variable(text.size * _secret(-1))
    with text.code.range(text.start, text.stop, step) as address:
        piece = Text(address, (address + step).min(text.stop))
        first, *rest = piece.padded_words(4)
        digest.value = _mix_pairs([first ^ digest.value, *rest])
    return digest.value


class Entries:
    """A table that does not move while this is in use. An entry is empty if its first word is 0."""

    def __init__(self, header: Struct) -> None:
        self._header = header
        self._first = header.entries.value
        self._shift = header.shift.value

    def first_choice(self, digest: Value, entry_size: int) -> Value:
        return self._first + (digest >> self._shift) * entry_size

    def find(
        self,
        first_choice: Value,
        entry_size: int,
        matches: Callable[[Value], Value],
        fill: Callable[[Value], None],
    ) -> Value:
        """Give the entry that matches, or fill an empty one. The table must have room."""
        code = first_choice.code
        entry = code.variable(first_choice)
        with code.loop() as found:
            code.jump_if(matches(entry.value), found, likely=True)
            with code.when(entry.value.load() == 0):
                fill(entry.value)
                self._header.room.value -= 1
                code.jump(found)
            following = entry.value + entry_size
            wraps = following == self._header.stop.value
            entry.value = wraps.choose(self._header.entries.value, following)
        return entry.value


def write_pack(entry_size: int, code: Code, start: Value, stop: Value) -> None:
    """Move a table's entries to its start. After that it can be read, but not searched."""
    packed = code.variable(start)
    with code.range(start, stop, entry_size) as entry:
        is_taken = entry.load() != 0
        packed.value.copy_from(entry, entry_size)
        packed.value += is_taken.resize(64) * entry_size
