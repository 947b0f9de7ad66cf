"""The layout of a row: tuples and lists around scalars, which are its leaves.

shape := Type | None | OPAQUE | Nest(class, shape...)
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Final, Literal

from keyfold.expr.nodes import Expr, Type
from keyfold.expr.python.values import (
    CLASSES,
    Lazy,
    Listing,
    Unknown,
    Value,
    is_tuple,
    lift,
    type_of,
)
from keyfold.expr.refusal import Refusal
from keyfold.frozen import frozen
from keyfold.plan.lazy_rows import Column, Zipped

OPAQUE: Final = "opaque"  # A part that nothing looks at.


@frozen
class Nest:
    kind: type
    members: tuple[Shape, ...]


Shape = Type | Nest | Literal["opaque"] | None


class Misfit(Exception):
    """A row from the user's functions is not of the shape that the kernel was built for."""


def shape_of(value: Value) -> Shape:
    if isinstance(value, Lazy):
        raise Refusal("a row holds an iterator")
    if (members := _members(value)) is not None:
        return Nest(_kind(value), tuple(map(shape_of, members)))
    try:
        return None if value is None else lift(value).type
    except Refusal:
        return OPAQUE


def parts_of(shape: Shape) -> list[Shape]:
    """List a shape and all that are inside it."""
    inner = shape.members if isinstance(shape, Nest) else ()
    return [shape, *(part for member in inner for part in parts_of(member))]


def containers_in(shape: Shape) -> set[type]:
    return {part.kind for part in parts_of(shape) if isinstance(part, Nest)}


def leaf_types(shape: Shape) -> list[Type]:
    return [part for part in parts_of(shape) if isinstance(part, Type)]


def leaves_of(value: Value, shape: Shape) -> list[Expr]:
    """List a value's leaves, whatever their types."""
    if isinstance(shape, Nest) and (members := _members(value)) is not None:
        if (_kind(value), len(members)) == (shape.kind, len(shape.members)):
            return [
                leaf
                for pair in zip(members, shape.members, strict=True)
                for leaf in leaves_of(*pair)
            ]
    elif isinstance(shape, Type) and type_of(value):
        return [lift(value)]
    elif shape == OPAQUE or (shape is None and value is None):
        return []
    raise Refusal("the result does not keep one layout of numbers and texts")


def fill(shape: Shape, leaves: Iterator[Value]) -> Value:
    """Make a value for a function to be read on."""
    if isinstance(shape, Nest):
        members = tuple(fill(member, leaves) for member in shape.members)
        return Listing(members) if shape.kind is list else tuple.__new__(shape.kind, members)
    if shape == OPAQUE:
        return Unknown("a value that is not a number, a text or a tuple of those")
    return shape and next(leaves)


def build(shape: Shape, columns: Iterator[Column], count: int) -> Column:
    """Make rows from a column for each leaf."""
    if not isinstance(shape, Nest):
        return next(columns) if shape else [None] * count
    members = tuple(build(member, columns, count) for member in shape.members)
    return Zipped(shape.kind, members) if members else [shape.kind() for _ in range(count)]


def take_apart(shape: Shape, rows: Column) -> list[Column]:
    """Make a column for each leaf of some rows."""
    if shape == OPAQUE:
        return []
    kind = shape.kind if isinstance(shape, Nest) else CLASSES[shape] if shape else type(None)
    if others := set(map(type, rows)) - {kind}:
        raise Misfit(f"{min(one.__name__ for one in others)} in place of {kind.__name__}")
    if not isinstance(shape, Nest):
        return [rows] if shape else []
    if set(map(len, rows)) - {len(shape.members)}:
        raise Misfit(f"a {kind.__name__} of another length")
    return [
        column
        for place, member in enumerate(shape.members)
        for column in take_apart(member, list(map(itemgetter(place), rows)))
    ]


def _members(value: Value) -> Sequence[Value] | None:
    if isinstance(value, Listing) and value.is_fixed:
        return value.parts
    return value if is_tuple(value) else None


def _kind(value: Value) -> type:
    return list if isinstance(value, Listing) else type(value)
