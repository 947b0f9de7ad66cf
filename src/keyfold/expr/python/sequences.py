"""Tuples, lists and iterators, whose length may depend on the record."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from keyfold.expr import scalars, strings
from keyfold.expr.flow import Carry, Each, can_fail, statements
from keyfold.expr.nodes import Expr, Type
from keyfold.expr.python.values import (
    NUMBERS,
    Fields,
    Kept,
    Lazy,
    Listing,
    Parts,
    Ranked,
    Repeat,
    Value,
    is_tuple,
    lift,
    refusal,
    type_of,
)
from keyfold.expr.refusal import Refusal

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

Step = Callable[[Sequence[Value], Value], Sequence[Value]]

_LONGEST_UNROLLED = 64


def is_list(value: Value) -> bool:
    return type(value) in (Listing, list)


def parts_of(reader: Reader, value: Value) -> Parts:
    """Start to iterate over a value."""
    if isinstance(value, Listing):
        return value.parts
    if isinstance(value, Lazy):
        if value.depth != reader.depth:
            raise Refusal("an iterator may be used more than once")
        value.depth = None
        return value.parts
    if isinstance(value, Fields):
        return tuple(value.values)
    if is_tuple(value):
        return tuple(value)
    if type(value) in (list, str, range, dict):  # The order of a set differs between processes.
        if len(value) > _LONGEST_UNROLLED:
            raise Refusal(f"a loop over more than {_LONGEST_UNROLLED} constants is not compiled")
        return tuple(map(reader.surroundings.noted, value))
    raise refusal("iterating over", value)


def items_of(reader: Reader, value: Value) -> Parts:
    """List the items of something whose length is the same for every record."""
    parts = parts_of(reader, value)
    if not Listing(parts).is_fixed:
        raise Refusal("the number of items must be the same for every record")
    return parts


def transform(reader: Reader, parts: Parts, give: Callable[[Value], Parts]) -> Parts:
    """Replace each item with any number of parts, as a comprehension does."""
    result: list[Value] = []
    for part in _without_kept(parts):
        result += [_transformed(reader, part, give)] if isinstance(part, Repeat) else give(part)
    return tuple(result)


def _transformed(reader: Reader, repeat: Repeat, then: Callable[[Value], Parts]) -> Repeat:
    def give(piece: Value) -> Parts:
        return transform(reader, repeat.give(piece), then)

    def try_out(piece: Expr, _: object) -> Parts:
        outcomes.append(Listing(give(piece)))
        return ()

    outcomes: list[Listing] = []
    loop = reader.loop(repeat.pieces, (), try_out)
    is_one_each = repeat.is_one_each and all(
        one.is_fixed and len(one.parts) == 1 for one in outcomes
    )
    result = Repeat(repeat.pieces, give, is_one_each)
    reader.checked(repeat)
    if can_fail(loop.body):
        reader.check_later(result, loop)
    return result


def count(reader: Reader, start: Value, stop: Value) -> Parts:
    numbers = reader.apply(strings.counting, start, stop)
    return (Repeat(numbers, lambda number: (number,), is_one_each=False),)


def side_by_side(reader: Reader, sources: Sequence[Value], *, is_numbered: bool) -> Parts:
    """Do as `zip` does, perhaps with the index first."""
    columns = [Listing(parts_of(reader, source)) for source in sources]
    size = reader.call(min, tuple(length(reader, column) for column in columns))

    def give(index: Value) -> Parts:
        return ((index,) * is_numbered + tuple(item(reader, column, index) for column in columns),)

    return transform(
        reader, count(reader, 0, size) if isinstance(size, Expr) else (*range(size),), give
    )


def fold(reader: Reader, parts: Parts, state: Sequence[Value], step: Step) -> Sequence[Value]:
    """Go through the items with some numbers, which each step replaces."""
    for part in _without_kept(parts):
        if isinstance(part, Repeat):
            state = _fold_repeat(reader, part, state, step)
        else:
            state = step(state, part)
    return state


def _fold_repeat(reader: Reader, repeat: Repeat, state: Sequence[Value], step: Step) -> Parts:
    def turn(piece: Expr, carried: Sequence[Expr]) -> Sequence[Value]:
        return fold(reader, repeat.give(piece), carried, step)

    if not all(type_of(value) in NUMBERS for value in state):
        raise Refusal("a loop over pieces of text can carry only numbers from turn to turn")
    loop = reader.loop(repeat.pieces, list(map(lift, state)), turn)
    if any(_types(values) != _types(loop.carried) for values in _carries(loop)):
        raise Refusal("a variable changes its type in the loop")
    reader.add(loop)
    reader.checked(repeat)
    return loop.carried


def _carries(loop: Each) -> list[tuple[Expr, ...]]:
    every = list(statements(loop.body))
    inner = {id(one) for each in every if isinstance(each, Each) for one in statements(each.body)}
    return [one.values for one in every if isinstance(one, Carry) and id(one) not in inner]


def _types(values: Sequence[Expr]) -> list[Type]:
    return [value.type for value in values]


def length(reader: Reader, value: Value) -> Value:
    if is_tuple(value) or type(value) in (str, list, set, frozenset, dict, range):
        return len(value)
    if isinstance(value, Fields):
        return len(value.values)
    if type_of(value) is Type.TEXT:
        return reader.apply(strings.length, value)
    if not isinstance(value, Listing):
        raise refusal("the length of", value)
    if value.is_fixed:
        return len(value.parts)
    if repeat := _sole_repeat(value):
        return reader.apply(strings.piece_count, repeat.pieces)

    def tally(state: Sequence[Value], _: Value) -> Parts:
        return (reader.apply(scalars.int_arithmetic, state[0], 1, "+"),)

    return fold(reader, value.parts, [0], tally)[0]


def item(reader: Reader, value: Value, index: Value) -> Value:
    """Index a text, a tuple or a list with an int."""
    repeat = _sole_repeat(value)
    if repeat or (type_of(value) is Type.TEXT and Expr in (type(value), type(index))):
        if reader.is_caught(IndexError):
            require_index(reader, index, length(reader, value))
        if not repeat:
            return reader.apply(strings.character, value, index)
        piece = reader.apply(strings.piece, repeat.pieces, index)
        with reader.deferred():
            return repeat.give(piece)[0]
    items = value.parts if isinstance(value, Listing) and value.is_fixed else value
    if not (is_tuple(items) or type(items) in (list, str, range)) or isinstance(index, Expr):
        raise refusal("indexing", value)
    reader.require(-len(items) <= index < len(items), IndexError)
    return reader.surroundings.noted(items[index]) if type(items) is list else items[index]


def require_index(reader: Reader, index: Value, size: Value) -> None:
    distance = index if isinstance(index, Expr) else max(index, ~index)
    reader.require(reader.apply(scalars.ints_are, distance, size, "<"), IndexError)


def section(reader: Reader, value: Value, start: Value, stop: Value, step: Value) -> Value:
    """Slice a value. Each bound is an int or None."""
    if not any(isinstance(bound, Expr) for bound in (start, stop, step)):
        bounds = slice(start, stop, step)
        reader.require(step != 0, ValueError)
        if is_tuple(value) or type(value) in (list, str):
            return value[bounds]
        if isinstance(value, Listing) and value.is_fixed:
            return Listing(value.parts[bounds])
        if isinstance(value, Ranked) and value.count is None and (count := end_taken(bounds)):
            return replace(value, count=count)
    if step is None:
        ends = start or 0, scalars.LARGEST_INT if stop is None else stop
        if type_of(value) is Type.TEXT:
            return reader.apply(strings.substring, value, *ends)
        if repeat := _sole_repeat(value):
            pieces = reader.apply(strings.some_pieces, repeat.pieces, *ends)
            return Listing((replace(repeat, pieces=pieces),))
    raise refusal("this slice of", value)


def end_taken(bounds: slice) -> int | None:
    """Give n for the slice [:n], and -n for [-n:]."""
    match bounds.start, bounds.stop, bounds.step:
        case (None | 0, int(count), None) if count > 0:
            return count
        case (int(count), None, None) if count < 0:
            return count
    return None


def unpack(reader: Reader, value: Value, count: int, starred: int | None = None) -> Parts:
    """Give the values for `count` targets, of which one may take the rest."""
    whole = Listing(parts_of(reader, value))
    if not whole.is_fixed and not _sole_repeat(whole):
        raise refusal("unpacking", value)
    size = length(reader, whole)
    relation, least = (operator.eq, count) if starred is None else (operator.ge, count - 1)
    reader.require(reader.call(relation, size, least), ValueError)
    if starred is None:
        if not whole.is_fixed:
            reader.checked(whole.parts[0])
        return tuple(item(reader, whole, place) for place in range(count))
    after = count - 1 - starred
    return (
        *(item(reader, whole, place) for place in range(starred)),
        section(reader, whole, starred, -after or None, None),
        *(item(reader, whole, place) for place in range(-after, 0)),
    )


def _without_kept(parts: Parts) -> Parts:
    if any(isinstance(part, Kept) for part in parts):
        raise Refusal("a loop over the running result is not compiled")
    return parts


def _sole_repeat(value: Value) -> Repeat | None:
    match value:
        case Listing((Repeat(is_one_each=True) as repeat,)):
            return repeat
    return None
