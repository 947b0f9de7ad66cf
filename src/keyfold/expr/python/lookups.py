"""`in`, and subscripts, on captured sets, dicts and lists as well as on a record's own values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

from keyfold.expr import scalars, strings
from keyfold.expr.nodes import Expr, Type
from keyfold.expr.python import sequences
from keyfold.expr.python.operators import Truth, arithmetic, as_int, compare, truth
from keyfold.expr.python.values import (
    TYPES,
    Fields,
    Lazy,
    Listing,
    Raised,
    Value,
    describe,
    is_tuple,
    lift,
    refusal,
    type_of,
)
from keyfold.expr.refusal import Refusal
from keyfold.expr.strings import Listed

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

_FEW = 6  # So many constants are quicker to compare with than to look up.
_MOST_VALUES = 200_000  # They become constants in the kernel's source.


def is_in(reader: Reader, value: Value, container: Value) -> Truth:
    if isinstance(container, Fields):
        container = dict.fromkeys(container.values)
    if isinstance(container, Listing) and reader.is_plain(container.parts):
        container = container.parts
    if type_of(container) is Type.TEXT and type_of(value) is Type.TEXT:
        if Expr in (type(value), type(container)):
            return reader.apply(strings.contains, container, value)
    elif type(container) is range and container.step == 1 and type_of(value) is Type.INT:
        above = compare(reader, ">=", value, container.start)
        below = compare(reader, "<", value, container.stop)
        return truth(reader, arithmetic(reader, "&", above, below))
    if type(container) is dict and reader.is_plain(value):
        container = _keys(reader, container)
    if reader.is_plain(value) and reader.is_plain(container):
        return bool(reader.compute(lambda: value in container))
    if type(container) in (set, frozenset, dict, list, tuple) and isinstance(value, Expr):
        members = _keys(reader, container) if type(container) is dict else container
        if reader.is_plain(members):
            if len(members) > _FEW:
                return reader.apply(strings.is_listed, *_as_listed(reader, value, members))
            container = tuple(sorted(members, key=repr))
    if not (isinstance(container, Listing | Lazy) or is_tuple(container)):
        raise Refusal(f"looking for {describe(value)} in {describe(container)} is not compiled")

    def step(found: Sequence[Value], member: Value) -> list[Value]:
        return [arithmetic(reader, "|", found[0], compare(reader, "=", value, member))]

    parts = sequences.parts_of(reader, container)
    return truth(reader, sequences.fold(reader, parts, [False], step)[0])


def subscript(reader: Reader, container: Value, key: Value) -> Value:
    if type(container) in (dict, Fields):
        return look_up(reader, container, key, _missing)
    if type_of(key) not in (Type.INT, Type.BOOL):
        raise refusal("indexing", container, key)
    index = as_int(reader, key)
    if isinstance(index, Expr):
        items = container.parts if isinstance(container, Listing) else container
        if type(items) in (list, tuple) and reader.is_plain(items):
            if reader.is_caught(IndexError):
                sequences.require_index(reader, index, len(items))
            return _pick(reader, index, reader.once(items, "values", lambda: _columns(items)))
    return sequences.item(reader, container, index)


def look_up(reader: Reader, mapping: Value, key: Value, otherwise: Callable[[], Value]) -> Value:
    entries = mapping.values if isinstance(mapping, Fields) else mapping
    keys = _keys(reader, entries)
    if reader.is_plain(key):
        if not reader.compute(lambda: key in entries):
            return otherwise()
        return entries[key] if entries is not mapping else reader.surroundings.noted(entries[key])
    if not isinstance(key, Expr) or not reader.is_plain(entries):
        raise Refusal("a lookup is compiled only for a text or an int, in a dict of constants")
    place = reader.apply(strings.place_in, *_as_listed(reader, key, keys))
    if not entries or reader.branch(reader.apply(scalars.ints_are, place, 0, "<")):
        return otherwise()
    return _pick(reader, place, reader.once(entries, "values", lambda: _columns(entries.values())))


def _missing() -> Value:
    raise Raised(KeyError)


def _keys(reader: Reader, entries: dict[Any, Any]) -> list[Any]:
    keys: list[Any] = reader.once(entries, "keys", lambda: list(entries))
    if not reader.is_plain(keys):
        raise Refusal("a dict with such keys is not compiled")
    return keys


def _as_listed(reader: Reader, key: Expr, members: Collection[Any]) -> tuple[Expr, Listed]:
    """Only texts are looked up, so an int goes by its digits."""

    def listed() -> Listed:
        found = list(members)
        if key.type is Type.TEXT:
            return Listed(found, {one: n for n, one in enumerate(found) if type(one) is str})
        if key.type is not Type.INT or any(type(one) in (float, bool) for one in found):
            raise Refusal("a lookup is compiled only for a text or an int")
        return Listed(found, {str(one): n for n, one in enumerate(found) if type(one) is int})

    table = reader.once(members, key.type.name, listed)
    return key if key.type is Type.TEXT else reader.apply(strings.int_text, key), table


def _columns(values: Collection[Any]) -> Any:
    """Turn scalars of one type into a `Listed`, and like tuples into a tuple of columns."""
    kinds = set(map(type, values))
    if len(values) > _MOST_VALUES:
        raise Refusal(f"a lookup among more than {_MOST_VALUES:,} values is not compiled")
    if kinds == {tuple} and len(set(map(len, values))) == 1 and all(values):
        return tuple(map(_columns, zip(*values, strict=True)))
    if len(kinds) != 1 or not kinds <= TYPES.keys():
        raise Refusal("the values that are looked up must be numbers or texts of one type")
    for value in values:
        lift(value)
    return Listed(list(values), {})


def _pick(reader: Reader, place: Expr, columns: Any) -> Value:
    if isinstance(columns, tuple):
        return tuple(_pick(reader, place, column) for column in columns)
    kind = TYPES[type(columns.values[0])]
    return reader.note(Expr(strings.listed_at, kind, (place,), (columns,)))
