"""Attributes, and the methods of texts, dicts and regular expressions."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from keyfold.expr import strings
from keyfold.expr.nodes import Expr, Operation, Type
from keyfold.expr.python import lookups, sequences
from keyfold.expr.python.operators import arithmetic, compare, concatenate
from keyfold.expr.python.values import (
    SYMBOLIC,
    Fields,
    Listing,
    Method,
    Raised,
    Repeat,
    Value,
    describe,
    is_named_tuple,
    is_tuple,
    lift,
    type_of,
)
from keyfold.expr.refusal import ODD_CALL, Refusal
from keyfold.expr.strings import CharacterClass

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

Known = Callable[..., Value]

_TESTS = (*strings.TESTS_OF_EACH_CHARACTER, "isascii", "islower", "istitle", "isupper")


def has_methods(value: Value) -> bool:
    return type_of(value) is Type.TEXT or type(value) in (dict, Fields, re.Pattern)


def attribute(reader: Reader, owner: Value, name: str) -> Value:
    if owner is None:
        raise Raised(AttributeError)
    if is_named_tuple(type(owner)) and name in owner._fields:
        return owner[owner._fields.index(name)]
    if has_methods(owner):
        if not hasattr({Expr: str, Fields: dict}.get(type(owner), type(owner)), name):
            raise Refusal(f"{describe(owner)} has no attribute {name}")
        return Method(owner, name)
    if isinstance(owner, SYMBOLIC) or is_tuple(owner) or reader.is_plain(owner):
        raise Refusal(f"{name} of {describe(owner)} is not compiled")
    return reader.surroundings.attribute(owner, name)


def call_known(known: Known, /, *arguments: Value, **named: Value) -> Value:
    try:
        inspect.signature(known).bind(*arguments, **named)
    except TypeError:
        raise Refusal(ODD_CALL) from None
    return known(*arguments, **named)


def call_method(reader: Reader, method: Method, /, *arguments: Value, **named: Value) -> Value:
    receiver, name = method.receiver, method.name
    is_constant = type(receiver) is str and reader.is_plain((*arguments, *named.values()))
    if is_constant and name not in ("format", "format_map", "join"):  # These may show a set.
        return reader.compute(lambda: getattr(receiver, name)(*arguments, **named))
    table = _OF_TEXTS if type_of(receiver) else _OF_DICTS
    if known := (OF_PATTERNS if type(receiver) is re.Pattern else table).get(name):
        return call_known(known, reader, receiver, *arguments, **named)
    raise Refusal(f"the method {name} is not compiled")


def _constant(value: Value, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise Refusal(f"this is compiled only with a constant {kinds[0].__name__}")
    return value


def _text(value: Value) -> Value:
    if type_of(value) is not Type.TEXT:
        raise Refusal(f"this is not compiled with {describe(value)}")
    return value


def _sought(part: Value) -> Any:
    lift(_constant(part, str))  # Refuses what the kernel cannot hold.
    if not part:
        raise Refusal("looking for an empty text is not compiled")
    return part


def _cut(reader: Reader, text: Value, separator: str | None, most_cuts: Value = -1) -> Expr:
    return reader.apply(strings.split, text, separator, max(-1, _constant(most_cuts, int)))


def _split(reader: Reader, text: Value, /, sep: Value = None, maxsplit: Value = -1) -> Value:
    return Listing((Repeat(_cut(reader, text, None if sep is None else _sought(sep), maxsplit)),))


def _partition(reader: Reader, text: Value, separator: Value, /) -> Value:
    pieces = _split(reader, text, _sought(separator), 1)
    if reader.branch(compare(reader, "=", sequences.length(reader, pieces), 1)):
        return text, "", ""
    return sequences.item(reader, pieces, 0), separator, sequences.item(reader, pieces, 1)


def _replace(reader: Reader, text: Value, old: Value, new: Value, count: Value = -1, /) -> Value:
    if _constant(count, int) < 0:
        return reader.apply(strings.replaced, text, _text(new), _sought(old))
    return reader.apply(strings.joined, _cut(reader, text, _sought(old), count), _text(new))


def _count(reader: Reader, text: Value, part: Value, /) -> Value:
    pieces = reader.apply(strings.piece_count, _cut(reader, text, _sought(part)))
    return arithmetic(reader, "-", pieces, 1)


def _strip(method: str, reader: Reader, text: Value, characters: Value = None, /) -> Value:
    return reader.apply(strings.stripped, text, method, _constant(characters, str, type(None)))


def _without_arguments(operation: Operation, method: str, reader: Reader, text: Value, /) -> Value:
    return reader.apply(operation, text, method)


def _has_end(operation: Operation, reader: Reader, text: Value, ends: Value, /) -> Value:
    found: Value = False
    for place, end in enumerate(ends if type(ends) is tuple else (ends,)):
        has_it = reader.apply(operation, text, _text(end))
        found = arithmetic(reader, "|", found, has_it) if place else has_it
    return found


def _remove_prefix(reader: Reader, text: Value, prefix: Value, /) -> Value:
    if not reader.branch(reader.apply(strings.starts_with, text, _text(prefix))):
        return text
    return sequences.section(reader, text, sequences.length(reader, prefix), None, None)


def _remove_suffix(reader: Reader, text: Value, suffix: Value, /) -> Value:
    if _constant(suffix, str) and reader.branch(reader.apply(strings.ends_with, text, suffix)):
        return sequences.section(reader, text, None, -len(suffix), None)
    return text


def _find(reader: Reader, text: Value, part: Value, /) -> Value:
    return reader.apply(strings.found_at, text, _text(part))


def _index(reader: Reader, text: Value, part: Value, /) -> Value:
    place = _find(reader, text, part)
    reader.require(compare(reader, ">=", place, 0), ValueError)
    return place


def _join(reader: Reader, separator: Value, texts: Value, /) -> Value:
    parts = sequences.parts_of(reader, texts)
    match parts:
        case [Repeat(pieces, give)] if give is Repeat.give:
            return reader.apply(strings.joined, pieces, separator)
    items = sequences.items_of(reader, Listing(parts))
    return concatenate(reader, [text for item in items for text in (separator, item)][1:])


def _format(reader: Reader, template: Value, /, *values: Value) -> Value:
    first, *between = _constant(template, str).split("{}")
    if len(between) != len(values) or {*"{}"} & {*"".join([first, *between])}:
        raise Refusal("format is compiled only with plain {} fields")
    shown = (reader.call(str, value) for value in values)
    rest = [text for pair in zip(shown, between, strict=True) for text in pair]
    return concatenate(reader, [first, *rest])


def _translate(reader: Reader, text: Value, table: Value, /) -> Value:
    is_simple = reader.is_plain(_constant(table, dict)) and {*map(type, table)} == {int}
    if not is_simple or len({*map(repr, table.values())}) > 1:
        raise Refusal("translate is compiled only where all characters become the same")
    target = next(iter(table.values()))
    new = chr(target) if type(target) is int else "" if target is None else _text(target)
    members = re.compile(f"[{''.join(re.escape(chr(code)) for code in table)}]")
    pieces = reader.apply(strings.split_at_class, text, _class_of(members))
    return reader.apply(strings.joined, pieces, new)


def _get(reader: Reader, mapping: Value, key: Value, default: Value = None, /) -> Value:
    return lookups.look_up(reader, mapping, key, lambda: default)


def _class_of(pattern: re.Pattern[Any]) -> CharacterClass:
    if type(pattern.pattern) is str and (found := CharacterClass.of(pattern)):
        return found
    raise Refusal("a regular expression is compiled only if it is one character class")


def _split_by_pattern(reader: Reader, pattern: re.Pattern[str], /, string: Value) -> Value:
    pieces = reader.apply(strings.split_at_class, _text(string), _class_of(pattern))
    return Listing((Repeat(pieces),))


def _find_all(reader: Reader, pattern: re.Pattern[str], /, string: Value) -> Value:
    if not (members := _class_of(pattern)).is_run:
        raise Refusal("findall is compiled only for a character class followed by +")
    return Listing((Repeat(reader.apply(strings.runs_of_class, _text(string), members)),))


def _substitute(reader: Reader, pattern: re.Pattern[str], /, repl: Value, string: Value) -> Value:
    if "\\" in _constant(repl, str):
        raise Refusal("a replacement with a backslash is not compiled")
    return _join(reader, repl, _split_by_pattern(reader, pattern, string))


_OF_TEXTS: dict[str, Known] = {
    "split": _split,
    "partition": _partition,
    "replace": _replace,
    "count": _count,
    "startswith": partial(_has_end, strings.starts_with),
    "endswith": partial(_has_end, strings.ends_with),
    "removeprefix": _remove_prefix,
    "removesuffix": _remove_suffix,
    "find": _find,
    "index": _index,
    "join": _join,
    "format": _format,
    "translate": _translate,
    **{name: partial(_strip, name) for name in ("strip", "lstrip", "rstrip")},
    **{name: partial(_without_arguments, strings.recased, name) for name in ("lower", "upper")},
    **{name: partial(_without_arguments, strings.passes, name) for name in _TESTS},
}
_OF_DICTS: dict[str, Known] = {"get": _get}
OF_PATTERNS: dict[str, Known] = {
    "split": _split_by_pattern,
    "findall": _find_all,
    "sub": _substitute,
}
