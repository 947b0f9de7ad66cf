"""The builtins and library functions that are known, by identity and never by name."""

from __future__ import annotations

import heapq
import math
import operator
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from keyfold.expr import scalars, strings
from keyfold.expr.nodes import Expr, Operation, Type
from keyfold.expr.python import lookups, operators, sequences
from keyfold.expr.python.methods import OF_PATTERNS, Known, call_known
from keyfold.expr.python.names import outer_names
from keyfold.expr.python.operators import arithmetic, as_float, as_int, compare, truth
from keyfold.expr.python.values import (
    CLASSES,
    NUMBERS,
    SYMBOLIC,
    Closure,
    Kept,
    Lazy,
    Listing,
    Method,
    Parts,
    Raised,
    Ranked,
    Value,
    is_tuple,
    refusal,
    type_of,
)
from keyfold.expr.refusal import Refusal
from keyfold.expr.relations import RELATIONS

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

_MOST_DECIMALS = 15
_MOST_SORTED = 4
_SUM_COMPENSATES = sys.version_info >= (3, 12)  # It then rounds otherwise than `+` does.


def _constants_too(function: Callable[..., Value], known: Known) -> Known:
    """Leave a call on constants to Python."""

    def call(reader: Reader, /, *arguments: Value, **named: Value) -> Value:
        values = (*arguments, *named.values())
        if all(type_of(value) and reader.is_plain(value) for value in values):
            return reader.compute(function, *arguments, **named)
        return call_known(known, reader, *arguments, **named)

    return call


def _only_constants(function: Callable[..., Value]) -> Known:
    def call(reader: Reader, /, *arguments: Value, **named: Value) -> Value:
        values = tuple(list(one.parts) if isinstance(one, Listing) else one for one in arguments)
        if not reader.is_plain((*values, *named.values())):
            raise Refusal(f"{function.__name__} is compiled only on constants")
        return reader.compute(function, *values, **named)

    return call


def _parse(reader: Reader, operation: Operation, text: Value) -> Value:
    # Where a program expects words such as NA among its numbers, they stay in the kernel.
    if reader.is_caught(ValueError):
        is_word = reader.apply(strings.is_plainly_no_number, text)
        reader.require(operators.negate(reader, is_word), ValueError)
    return reader.apply(operation, text)


def _int(reader: Reader, value: Value, /) -> Value:
    if type_of(value) is Type.TEXT:
        return _parse(reader, strings.parse_int, value)
    return _to_whole("trunc", reader, value)


def _float(reader: Reader, value: Value, /) -> Value:
    if type_of(value) is Type.TEXT:
        return _parse(reader, strings.parse_float, value)
    return _real(reader, value)


def _number(reader: Reader, value: Value) -> Value:
    if type_of(value) not in NUMBERS:
        raise refusal("taking a number from", value)
    return as_int(reader, value)


def _real(reader: Reader, value: Value) -> Value:
    return as_float(reader, _number(reader, value))


def to_text(reader: Reader, value: Value, /) -> Value:
    if value is None or (type_of(value) and not isinstance(value, Expr)):
        return reader.compute(str, value)
    match type_of(value):
        case Type.TEXT:
            return value
        case Type.INT:
            return reader.apply(strings.int_text, value)
        case Type.BOOL:
            return str(reader.branch(value))
    raise refusal("making text of", value)


def _to_whole(how: str, reader: Reader, value: Value, /) -> Value:
    value = _number(reader, value)
    return reader.apply(scalars.rounded, value, how) if type_of(value) is Type.FLOAT else value


def _round(reader: Reader, number: Value, ndigits: Value = None) -> Value:
    if ndigits is None:
        return _to_whole("rint", reader, number)
    if type(ndigits) is not int or not 0 <= ndigits <= _MOST_DECIMALS:
        raise Refusal(f"round is compiled only to a constant 0 to {_MOST_DECIMALS} decimals")
    if type_of(number) is Type.FLOAT:
        return reader.apply(scalars.rounded_to, number, ndigits)
    return _number(reader, number)


def _abs(reader: Reader, value: Value, /) -> Value:
    if type_of(value := _number(reader, value)) is Type.FLOAT:
        return reader.apply(scalars.float_function, value, "abs")
    return reader.call(max, value, operators.negative(reader, value))


def _sqrt(reader: Reader, value: Value, /) -> Value:
    return reader.apply(scalars.float_function, _real(reader, value), "sqrt")


def _key_function(reader: Reader, key: Value) -> Callable[[Value], Value]:
    return (lambda value: value) if key is None else partial(reader.call, key)


def _extreme(relation: str, reader: Reader, /, *values: Value, key: Value = None) -> Value:
    parts = sequences.parts_of(reader, values[0]) if len(values) == 1 else values
    if Listing(parts).is_fixed or key is not None:
        if not (items := sequences.items_of(reader, Listing(parts))):
            raise Raised(ValueError if values else TypeError)
        return operators.extreme(reader, relation, _key_function(reader, key), *items)

    def step(best: Sequence[Value], value: Value) -> list[Value]:
        return [operators.extreme(reader, relation, _key_function(reader, None), best[0], value)]

    reader.require(truth(reader, Listing(parts)), ValueError)
    return sequences.fold(reader, parts, [sequences.item(reader, Listing(parts), 0)], step)[0]


def _sum(reader: Reader, values: Value, /, start: Value = 0) -> Value:
    parts = sequences.parts_of(reader, values)

    def step(total: Sequence[Value], value: Value) -> list[Value]:
        is_short = Listing(parts).is_fixed and len(parts) + (start != 0) <= 2
        if Type.FLOAT in map(type_of, (total[0], value)) and not is_short and _SUM_COMPENSATES:
            raise Refusal("sum of floats is compiled only over a key's values")
        return [arithmetic(reader, "+", total[0], _number(reader, value))]

    return sequences.fold(reader, parts, [_number(reader, start)], step)[0]


def _any_or_all(symbol: str, reader: Reader, values: Value, /) -> Value:
    def step(found: Sequence[Value], value: Value) -> list[Value]:
        return [arithmetic(reader, symbol, found[0], truth(reader, value))]

    return sequences.fold(reader, sequences.parts_of(reader, values), [symbol == "&"], step)[0]


def _list(reader: Reader, values: Value = (), /) -> Value:
    return values if isinstance(values, Ranked) else Listing(sequences.parts_of(reader, values))


def _tuple(reader: Reader, values: Value = (), /) -> Value:
    return sequences.items_of(reader, values)


def _lazily(reader: Reader, values: Value, give: Callable[[Value], Parts]) -> Lazy:
    parts = sequences.parts_of(reader, values)
    with reader.deferred():
        parts = sequences.transform(reader, parts, give)
    return Lazy(parts, reader.depth)


def _map(reader: Reader, function: Value, /, *sources: Value) -> Value:
    if len(sources) == 1:
        return _lazily(reader, sources[0], lambda item: (reader.call(function, item),))
    return _lazily(reader, _zip(reader, *sources), lambda items: (reader.call(function, *items),))


def _filter(reader: Reader, function: Value, values: Value, /) -> Value:
    test = _key_function(reader, function)
    return _lazily(reader, values, lambda item: (item,) * operators.holds(reader, test(item)))


def _zip(reader: Reader, first: Value, /, *others: Value) -> Value:
    return Lazy(sequences.side_by_side(reader, (first, *others), is_numbered=False), reader.depth)


def _enumerate(reader: Reader, values: Value, /) -> Value:
    return Lazy(sequences.side_by_side(reader, (values,), is_numbered=True), reader.depth)


def _range(reader: Reader, start: Value, stop: Value = ..., /) -> Value:
    bounds = (0, start) if stop is ... else (start, stop)
    if any(type_of(bound) is not Type.INT for bound in bounds):
        raise refusal("a range between", *bounds)
    return Lazy(sequences.count(reader, *bounds), reader.depth)


def _sorted(
    reader: Reader, values: Value, /, *, key: Value = None, reverse: Value = False
) -> Value:
    parts = sequences.parts_of(reader, values)
    if type(reverse) not in (bool, int):
        raise Refusal("reverse must be a constant")
    if any(isinstance(part, Kept) for part in parts):
        if not _is_constant(reader, key):
            raise Refusal("a key to sort the running result by may read only constants")
        return Ranked(parts, key, bool(reverse))
    if len(items := sequences.items_of(reader, Listing(parts))) > _MOST_SORTED:
        raise Refusal(f"sorting more than {_MOST_SORTED} values is not compiled")
    ranked: list[tuple[Value, Value]] = []
    relation = ">" if reverse else "<"
    for rank, item in zip(list(map(_key_function(reader, key), items)), items, strict=True):
        place = len(ranked)
        while place and reader.branch(compare(reader, relation, rank, ranked[place - 1][0])):
            place -= 1
        ranked.insert(place, (rank, item))
    return Listing(tuple(item for _, item in ranked))


def _is_constant(reader: Reader, value: Value) -> bool:
    """Tell a value that is the same for every record, and pin the variables that it reads."""
    if isinstance(value, Closure):
        owners = {name: value.scope.owner(name) for name in outer_names(value.definition)}
        read = (owner.get(name, reader.depth + 1) for name, owner in owners.items() if owner)
        value = (*read, *value.defaults.values())
    if is_tuple(value):
        return all(_is_constant(reader, member) for member in value)
    if isinstance(value, Method):
        return _is_constant(reader, value.receiver)
    return not isinstance(value, SYMBOLIC)


def number_to_keep(number: Value) -> int:
    if type(number) is not int or number < 1:
        raise Refusal("the number of values to keep must be a positive constant")
    return number


def _best(largest: bool, reader: Reader, n: Value, iterable: Value, key: Value = None) -> Value:
    ordered = _sorted(reader, iterable, key=key, reverse=largest)
    return sequences.section(reader, ordered, None, number_to_keep(n), None)


def _type(reader: Reader, value: Value, /) -> Value:
    if (kind := type_of(value)) in CLASSES:
        return CLASSES[kind]
    if value is None or is_tuple(value) or isinstance(value, Listing):
        return list if isinstance(value, Listing) else type(value)
    raise refusal("the type of", value)


def _isinstance(reader: Reader, value: Value, classes: Value, /) -> Value:
    if not all(type(one) is type for one in (classes if type(classes) is tuple else [classes])):
        raise Refusal("isinstance is compiled only with plain classes")
    return issubclass(_type(reader, value), classes)


def _with_pattern(
    name: str, reader: Reader, pattern: Value, /, *rest: Value, flags: Value = 0
) -> Value:
    if type(pattern) is not re.Pattern or flags != 0:
        pattern = reader.call(re.compile, pattern, flags)
    return call_known(OF_PATTERNS[name], reader, pattern, *rest)


def _binary(apply: Callable[..., Value], symbol: str) -> Known:
    return lambda reader, left, right, /: apply(reader, symbol, left, right)


_ON_SCALARS: dict[Callable[..., Value], Known] = {
    int: _int,
    range: _range,
    float: _float,
    str: to_text,
    round: _round,
    abs: _abs,
    math.sqrt: _sqrt,
    math.floor: partial(_to_whole, "floor"),
    math.ceil: partial(_to_whole, "ceil"),
    math.trunc: partial(_to_whole, "trunc"),
    math.fabs: lambda reader, value, /: _abs(reader, _real(reader, value)),
    math.isnan: lambda reader, x, /: compare(reader, "!=", _real(reader, x), _real(reader, x)),
    divmod: lambda reader, a, b, /: (arithmetic(reader, "//", a, b), arithmetic(reader, "%", a, b)),
}
_KNOWN: dict[Callable[..., Value], Known] = {
    **{function: _constants_too(function, known) for function, known in _ON_SCALARS.items()},
    **{one: _only_constants(one) for one in (set, frozenset, ord, chr, re.compile)},
    str.maketrans: _only_constants(str.maketrans),
    bool: lambda reader, value, /: truth(reader, value),
    len: lambda reader, value, /: sequences.length(reader, value),
    min: partial(_extreme, "<"),
    max: partial(_extreme, ">"),
    sum: _sum,
    any: partial(_any_or_all, "|"),
    all: partial(_any_or_all, "&"),
    list: _list,
    tuple: _tuple,
    map: _map,
    filter: _filter,
    zip: _zip,
    enumerate: _enumerate,
    sorted: _sorted,
    type: _type,
    isinstance: _isinstance,
    heapq.nlargest: partial(_best, True),
    heapq.nsmallest: partial(_best, False),
    **{getattr(re, name): partial(_with_pattern, name) for name in OF_PATTERNS},
    **{function: _binary(arithmetic, symbol) for symbol, function in scalars.ARITHMETIC.items()},
    **{function: _binary(compare, symbol) for symbol, function in RELATIONS.items()},
    operator.neg: lambda reader, value, /: operators.negative(reader, value),
    operator.abs: _constants_too(abs, _abs),
    operator.truth: lambda reader, value, /: truth(reader, value),
    operator.not_: lambda reader, value, /: operators.negate(reader, truth(reader, value)),
    operator.getitem: lambda reader, whole, key, /: lookups.subscript(reader, whole, key),
    operator.contains: lambda reader, whole, part, /: lookups.is_in(reader, part, whole),
    operator.itemgetter: _only_constants(operator.itemgetter),
}
KNOWN_FUNCTIONS = {id(function): known for function, known in _KNOWN.items()}
