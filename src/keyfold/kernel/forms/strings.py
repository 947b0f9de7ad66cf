"""Native forms of Python's operations on text.

They work on bytes. Where a character beyond ASCII could matter, Python is asked about it, once.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from itertools import accumulate

from keyfold.expr import strings as meaning
from keyfold.expr.relations import RELATIONS
from keyfold.expr.strings import ASCII_SPACES, Listed
from keyfold.files.blocks import PADDING
from keyfold.frozen import frozen
from keyfold.kernel.exact import Exact
from keyfold.kernel.forms.scalars import Scalar, words_of
from keyfold.kernel.lowering import Question, Record, lowers
from keyfold.kernel.pool import ask, ask_for_number
from keyfold.kernel.reals import Real
from keyfold.kernel.staged import WORD, Code, Value
from keyfold.kernel.text import Text, TextVariable, holds
from keyfold.kernel.vectors import CHUNK, Bytes, low_bits

LONGEST_TEXT = 1 << 31
_FOREIGN = range(0x80, 0x100)
_STEP = 32


@frozen(eq=False)
class Literal(Text):
    content: bytes = b""


@frozen
class Keeps:
    """Asks whether a method leaves a text as it is."""

    method: str
    arguments: tuple[str | None, ...] = ()

    def __call__(self, text: str) -> bool:
        return bool(getattr(text, self.method)(*self.arguments) == text)


def require_of_foreign(record: Record, text: Text, question: Question) -> None:
    """Decline the record unless the answer is yes for each of a text's characters beyond ASCII."""
    if record.is_ascii:
        return
    code, cursor = record.code, record.code.variable(text.start)
    with code.loop() as done:
        start = Text(cursor.value, text.stop).find_among(_FOREIGN)
        code.jump_if(start == text.stop, done, likely=True)
        cursor.value = start + (~start.load(8) << 56).leading_zeros()
        record.require(ask(record, Text(start, cursor.value), question))


def copy_text(target: Value, text: Text) -> Value:
    """Copy a text to the newest scratch, which can take an overshoot, and give its end there."""
    with text.code.range(0, text.size, _STEP) as offset:
        (target + offset).store((text.start + offset).load(8 * _STEP))
    return target + text.size


def _padded(record: Record, content: bytes) -> Value:
    record.is_ascii &= content.isascii()
    return record.code.data(bytes(PADDING) + content + bytes(PADDING)) + PADDING


@lowers(meaning.text_constant)
def _text_constant(record: Record, value: str) -> Literal:
    content = value.encode()
    start = _padded(record, content)
    return Literal(start, start + len(content), content=content)


def _short(text: Text) -> bytes | None:
    return text.content if isinstance(text, Literal) and len(text.content) <= CHUNK else None


def _characters(record: Record, text: Text) -> Value:
    if record.is_ascii:
        return text.size
    count = record.code.variable(text.size)
    with record.code.range(text.start, text.stop, CHUNK) as address:
        continuing = Bytes(address, CHUNK).between(0x80, 0xBF) & low_bits(text.stop - address)
        count.value -= continuing.count_ones()
    return count.value


def span(start: Exact, stop: Exact, size: Value) -> tuple[Value, Value]:
    """Give the places between which a slice lies."""

    def place(index: Value) -> Value:
        if index.known is not None and not 0 < abs(index.known) < LONGEST_TEXT:
            return size if index.known > 0 else size.like(0)
        return (index < 0).choose((index + size).max(0), index.min(size))

    first = place(start.mantissa)
    return first, place(stop.mantissa).max(first)


def checked_index(record: Record, index: Exact, size: Value) -> Value:
    place = index.mantissa
    if place.known is None or place.known < 0:
        place = (place < 0).choose(place + size, place)
    record.require(place.below(size))
    return place


def _between(record: Record, text: Text, first: Value, last: Value, size: Value) -> Text:
    part = TextVariable(Text(text.start + first, text.start + last))
    if not record.is_ascii:
        with record.code.when(size != text.size):
            part.value = text.characters(first, last)
    return part.value


@lowers(meaning.length)
def _length(record: Record, text: Text) -> Exact:
    return Exact.whole(_characters(record, text), LONGEST_TEXT)


@lowers(meaning.is_filled)
def _is_filled(record: Record, text: Text) -> Value:
    return text.size != 0


@lowers(meaning.substring)
def _substring(record: Record, text: Text, start: Exact, stop: Exact) -> Text:
    size = _characters(record, text)
    return _between(record, text, *span(start, stop, size), size)


@lowers(meaning.character)
def _character(record: Record, text: Text, index: Exact) -> Text:
    size = _characters(record, text)
    place = checked_index(record, index, size)
    return _between(record, text, place, place + 1, size)


@lowers(meaning.stripped)
def _stripped(record: Record, text: Text, method: str, characters: str | None) -> Text:
    members = ASCII_SPACES if characters is None else characters.encode("ascii", "ignore")
    result = inner = text.strip(members) if members else Text(text.start, text.stop)
    if method == "lstrip":
        result = Text(inner.start, text.stop)
    elif method == "rstrip":
        result = Text(text.start, (inner.size == 0).choose(text.start, inner.stop))
    if not record.is_ascii and not (characters is not None and characters.isascii()):
        with record.code.when(inner.start.load(8) | (inner.stop - 1).load(8) >= 0x80):
            require_of_foreign(record, inner, Keeps("strip", (characters,)))
    return result


@lowers(meaning.unspaced)
def _unspaced(record: Record, word: Text) -> Text:
    require_of_foreign(record, word, Keeps("strip", (None,)))
    return word


@lowers(meaning.recased)
def _recased(record: Record, text: Text, method: str) -> Text:
    require_of_foreign(record, text, Keeps(method))
    start, (first, last) = record.scratch(text.size), b"AZ" if method == "lower" else b"az"
    with record.code.range(0, text.size, _STEP) as offset:
        Bytes(text.start + offset, _STEP).store_flipped(start + offset, first, last, 0x20)
    return Text(start, start + text.size)


@lowers(meaning.passes)
def _passes(record: Record, text: Text, method: str) -> Value:
    test: Callable[[str], bool] = getattr(str, method)
    if method not in meaning.TESTS_OF_EACH_CHARACTER:
        return text.is_ascii() if method == "isascii" else ask(record, text, test)
    other = text.find_other_than(code for code in range(0x80) if test(chr(code)))
    verdict = record.code.variable((other == text.stop) & (text.size != 0))
    if not record.is_ascii:
        with record.code.when((other < text.stop) & (other.load(8) >= 0x80)):
            verdict.value = ask(record, text, test)
    return verdict.value


@lowers(meaning.concatenated)
def _concatenated(record: Record, left: Text, right: Text) -> Text:
    start = record.scratch(left.size + right.size)
    return Text(start, copy_text(copy_text(start, left), right))


@lowers(meaning.replaced)
def _replaced(record: Record, text: Text, new: Text, old: str) -> Text:
    """All share one function, since programs chain them by the dozen and each is slow to build."""
    code, content = record.code, old.encode()
    sought = code.data(content[:1] * _STEP + content[-1:] * _STEP + content + bytes(PADDING))
    room = text.size + text.size // len(content) * new.size
    start, function = record.scratch(room), code.module.function("replace", 7, _replace)
    edges = *words_of(text), *words_of(new)
    stop = code.call(function, start, sought, len(content), *edges)
    record.scratch(stop - (start + room))  # Hands back what is left over.
    return Text(start, stop)


def _replace(code: Code, target: Value, sought: Value, size: Value, *edges: Value) -> Value:
    """`sought` has a vector of the old text's first byte, one of its last, and then all of it."""
    text, new = Text(edges[0], edges[1]), Text(edges[2], edges[3])
    old, beyond = Text(sought + 2 * _STEP, sought + 2 * _STEP + size), text.stop - size + 1

    def both_ends(address: Value, count: int) -> Value:
        first = Bytes(address, count).differ_from(Bytes(sought, count))
        return ~(first | Bytes(address + size - 1, count).differ_from(Bytes(sought + _STEP, count)))

    cursor, uncopied, end = map(code.variable, (text.start, text.start, target))
    with code.loop() as done:
        code.jump_if(cursor.value >= beyond, done)
        found = Text(cursor.value, beyond).find(both_ends)
        code.jump_if(found == beyond, done)
        cursor.value = found + 1
        with code.when(old.first_difference(found) == old.stop):
            end.value = copy_text(copy_text(end.value, Text(uncopied.value, found)), new)
            cursor.value = uncopied.value = found + size
    return copy_text(end.value, Text(uncopied.value, text.stop))


@lowers(meaning.texts_are)
def _texts_are(record: Record, left: Text, right: Text, relation: str) -> object:
    if relation in ("=", "!="):
        for text, content in ((left, _short(right)), (right, _short(left))):
            if content is not None:
                return text.equals(content) ^ (relation == "!=")
    # UTF-8 sorts as its characters do.
    common = Text(left.start, left.start + left.size.min(right.size))
    place = common.first_difference(right.start)
    bytes_apart = place.load(8) - (right.start + (place - left.start)).load(8)
    return RELATIONS[relation]((place < common.stop).choose(bytes_apart, left.size - right.size), 0)


def _has_at(text: Text, address: Value, part: Text) -> Value:
    """The address is that of the part if it fits in the text."""
    fits, content = part.size <= text.size, _short(part)
    if content is not None:
        return fits & holds(address, content)
    same = text.code.variable(fits)
    with text.code.when(fits):
        same.value = part.first_difference(address) == part.stop
    return same.value


@lowers(meaning.starts_with)
def _starts_with(record: Record, text: Text, start: Text) -> Value:
    return _has_at(text, text.start, start)


@lowers(meaning.ends_with)
def _ends_with(record: Record, text: Text, end: Text) -> Value:
    return _has_at(text, text.stop - end.size, end)


def _search(text: Text, part: Text) -> Value:
    """Give the address of a part, or else one from which it would pass the end of the text."""
    if content := _short(part):
        return text.search(content)
    code, cursor = text.code, text.code.variable(text.start)
    with code.loop() as done:
        code.jump_if(cursor.value + part.size > text.stop, done)
        code.jump_if(part.first_difference(cursor.value) == part.stop, done)
        cursor.value += 1
    return cursor.value


@lowers(meaning.contains)
def _contains(record: Record, text: Text, part: Text) -> Value:
    return _search(text, part) + part.size <= text.stop


@lowers(meaning.found_at)
def _found_at(record: Record, text: Text, part: Text) -> Exact:
    address = _search(text, part)
    place = _characters(record, Text(text.start, address))
    return Exact.whole((address + part.size <= text.stop).choose(place, -1), LONGEST_TEXT)


@lowers(meaning.is_listed)
def _is_listed(record: Record, text: Text, listed: Listed) -> Value:
    return ask(record, text, listed.has)


@lowers(meaning.place_in)
def _place_in(record: Record, text: Text, listed: Listed) -> Exact:
    return Exact.whole(ask_for_number(record, text, listed.place), len(listed.values))


@lowers(meaning.listed_at)
def _listed_at(record: Record, index: Exact, listed: Listed) -> Scalar:
    code, values = record.code, listed.values
    offset = checked_index(record, index, code.constant(len(values))) * WORD
    if type(values[0]) is str:
        texts = [text.encode() for text in values]
        ends = struct.pack(f"{len(texts) + 1}q", *accumulate(map(len, texts), initial=0))
        start, entry = _padded(record, b"".join(texts)), code.data(ends) + offset
        return Text(start + entry.load(), start + (entry + WORD).load(), values[:CHUNK])
    is_float = type(values[0]) is float
    word = (code.data(struct.pack(f"{len(values)}{'qd'[is_float]}", *values)) + offset).load()
    if type(values[0]) is int:
        return Exact.whole(word, max(map(abs, values)))
    return Real.of_word(word) if is_float else word != 0
