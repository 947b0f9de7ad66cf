"""Texts that outlive their block. The pool holds each once, so its address can stand for it."""

from __future__ import annotations

from collections.abc import Callable

from keyfold.frozen import frozen
from keyfold.kernel.arena import (
    STORED_HEADER,
    allocate,
    or_give_up,
    spare_word,
    stored_text,
    write_stored,
)
from keyfold.kernel.frame import Frame, Request, Struct, TableHeader, call_back
from keyfold.kernel.hashing import Entries, hash_text, hash_words
from keyfold.kernel.lowering import Question, Record
from keyfold.kernel.staged import WORD, Code, Unsupported, Value
from keyfold.kernel.text import Text

POOL_ENTRY_SIZE = 2 * WORD  # A hash that is never zero, and the address of a stored text.
NO, YES = 1, 2  # Each question has two bits of a pooled text's spare word.


def intern(record: Record, text: Text) -> Value:
    function = record.code.module.function("intern", 3, _write_intern)
    stored = record.code.call(function, record.frame.address, text.start, text.stop)
    record.require(stored != 0)
    return stored


def intern_or_give_up(frame: Struct, text: Text) -> Value:
    """Call the scan's `intern` from another module."""
    stored = text.code.call_address(frame.intern.value, frame.address, text.start, text.stop)
    or_give_up(stored)
    return stored


def ask(record: Record, text: Text, question: Question) -> Value:
    """Have Python answer a question, once for each distinct text."""
    index = _number_of(record, question)
    stored = intern(record, text)
    verdicts = spare_word(stored)
    with record.code.when(verdicts.value >> 2 * index & 3 == 0, rarely=True):
        verdict = call_back(record.frame, Request.VERDICT, index, stored)
        record.require(verdict != 0)
        verdicts.value |= verdict << 2 * index
    return verdicts.value >> 2 * index & YES != 0


def ask_for_number(record: Record, text: Text, question: Question) -> Value:
    """Do as `ask` does, for an answer of -1 or more."""
    # No text has a zero byte, so one with this tag has a spare word all to itself.
    index = _number_of(record, _Tagged(question))
    start = record.scratch(text.size + _Tagged.SIZE)
    start.copy_from(text.start, text.size)
    (start + text.size).store(index << 8, 8 * _Tagged.SIZE)
    stored = intern(record, Text(start, start + text.size + _Tagged.SIZE))
    answer = spare_word(stored)
    with record.code.when(answer.value == 0, rarely=True):
        answer.value = call_back(record.frame, Request.VERDICT, index, stored)
        record.require(answer.value != 0)
    return answer.value - YES


@frozen
class _Tagged:
    SIZE = 2

    question: Question

    def __call__(self, text: str) -> int:
        return self.question(text[: -self.SIZE]) + 1


def _number_of(record: Record, question: Question) -> int:
    if question not in record.questions:
        if len(record.questions) == 32:
            raise Unsupported("too many conditions on text")
        record.questions.append(question)
    return record.questions.index(question)


def write_pool_absorb(code: Code, header: Value, start: Value, stop: Value, _: Value) -> None:
    """Move packed entries into an empty pool."""
    with code.range(start, stop, POOL_ENTRY_SIZE) as old:
        _find(
            Struct(TableHeader, header),
            old.load(),
            matches=lambda _: code.constant(0, 1),
            fill=lambda entry: entry.copy_from(old, POOL_ENTRY_SIZE),
        )


def _find(
    header: Struct, digest: Value, matches: Callable[[Value], Value], fill: Callable[[Value], None]
) -> Value:
    entries = Entries(header)
    first_choice = entries.first_choice(hash_words([digest]), POOL_ENTRY_SIZE)
    return entries.find(first_choice, POOL_ENTRY_SIZE, matches, fill)


def _write_intern(code: Code, address: Value, start: Value, stop: Value) -> Value:
    frame, text = Struct(Frame, address), Text(start, stop)
    header = Struct(TableHeader, frame.pool.value)
    with code.when(header.room.value == 0, rarely=True):
        or_give_up(call_back(frame, Request.POOL_ROOM, 0, 1))
    digest = hash_text(text) | 1

    def matches(entry: Value) -> Value:
        same = code.variable(entry.load() == digest)
        with code.when(same.value):
            same.value = _same_text(text, stored_text((entry + WORD).load()))
        return same.value

    def fill(entry: Value) -> None:
        stored = allocate(frame, STORED_HEADER + text.size)
        write_stored(stored, text)
        entry.store(digest)
        (entry + WORD).store(stored)

    return (_find(header, digest, matches, fill) + WORD).load()


def _same_text(one: Text, other: Text) -> Value:
    same = one.code.variable(one.size == other.size)
    with one.code.when(same.value):
        same.value = one.first_difference(other.start) == one.stop
    return same.value
