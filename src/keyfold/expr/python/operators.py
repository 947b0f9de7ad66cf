"""Truth, arithmetic and comparison, on values of any kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from keyfold.expr import scalars, strings
from keyfold.expr.nodes import Expr, Type, operation
from keyfold.expr.python import sequences
from keyfold.expr.python.values import (
    NUMBERS,
    Fields,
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
from keyfold.expr.relations import RELATIONS

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

Truth = Expr | bool

_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_HIGHEST_POWER = 8


@operation(gives=Type.STATE)
def state_plus(state: Any, term: Any) -> Any:
    """Reducers are read on states of no known type, to find out what they do with them."""
    return state + term


@operation(gives=Type.BOOL)
def state_is(state: Any, other: Any, relation: str) -> bool:
    return RELATIONS[relation](state, other)


def truth(reader: Reader, value: Value) -> Truth:
    match type_of(value) if isinstance(value, Expr) else None:
        case Type.BOOL:
            return lift(value)
        case Type.TEXT:
            return reader.apply(strings.is_filled, value)
        case Type.INT | Type.FLOAT:
            return compare(reader, "!=", value, 0)
    if isinstance(value, Listing | Fields) or is_tuple(value):
        return truth(reader, sequences.length(reader, value))
    if reader.is_plain(value):
        return bool(value)
    raise refusal("the truth of", value)


def holds(reader: Reader, value: Value) -> bool:
    return reader.branch(truth(reader, value))


def negate(reader: Reader, condition: Truth) -> Truth:
    if isinstance(condition, bool):
        return not condition
    return reader.apply(scalars.negation, condition)


def as_int(reader: Reader, value: Value) -> Value:
    """Count a bool as the int that it is."""
    if type_of(value) is not Type.BOOL:
        return value
    return reader.apply(scalars.one_if, value) if isinstance(value, Expr) else int(value)


def as_float(reader: Reader, value: Value) -> Value:
    if type_of(value) is Type.FLOAT:
        return value
    if isinstance(value, Expr):
        return reader.apply(scalars.to_float, as_int(reader, value))
    return reader.compute(float, value)


def arithmetic(reader: Reader, symbol: str, left: Value, right: Value) -> Value:
    if reader.is_plain(left) and reader.is_plain(right):
        return reader.compute(scalars.ARITHMETIC[symbol], left, right)
    kinds = type_of(left), type_of(right)
    if kinds[0] in NUMBERS and kinds[1] in NUMBERS:
        return _on_numbers(reader, symbol, left, right)
    if symbol == "+":
        if Type.STATE in kinds:
            state, term = (left, right) if kinds[0] is Type.STATE else (right, left)
            if type_of(term) not in NUMBERS:
                raise refusal("adding", left, right)
            return Expr(state_plus, Type.STATE, (state, lift(as_int(reader, term))))
        if kinds == (Type.TEXT, Type.TEXT):
            return concatenate(reader, [left, right])
        if is_tuple(left) and is_tuple(right):
            return (*left, *right)
        if sequences.is_list(left) and sequences.is_list(right):
            return Listing(sequences.parts_of(reader, left) + sequences.parts_of(reader, right))
    if symbol == "%" and kinds[0] is Type.TEXT:
        raise Refusal("formatting with % is not compiled")
    raise refusal(f"{symbol} on", left, right)


def concatenate(reader: Reader, texts: list[Value]) -> Value:
    whole: Value = ""
    for text in texts:
        if type_of(text) is not Type.TEXT:
            raise refusal("joining", text)
        if isinstance(whole, str) and isinstance(text, str):
            whole += text
        elif text != "":
            whole = text if whole == "" else reader.apply(strings.concatenated, whole, text)
    return whole


def _on_numbers(reader: Reader, symbol: str, left: Value, right: Value) -> Value:
    kinds = {type_of(left), type_of(right)}
    if symbol in ("&", "|", "^") and kinds == {Type.BOOL}:
        return truth(reader, _on_numbers(reader, symbol, as_int(reader, left), right))
    left, right = as_int(reader, left), as_int(reader, right)
    if symbol == "**":
        if Type.FLOAT in kinds or type(right) is not int or not 0 <= right <= _HIGHEST_POWER:
            raise Refusal("only an int to a small constant power is compiled")
        power: Value = 1
        for _ in range(right):
            power = arithmetic(reader, "*", power, left)
        return power
    if symbol in ("/", "//", "%") and reader.is_caught(ZeroDivisionError):
        reader.require(truth(reader, right), ZeroDivisionError)
    if Type.FLOAT not in kinds:
        if symbol == "/":
            return reader.apply(scalars.ratio, left, right)
        return reader.apply(scalars.int_arithmetic, left, right, symbol)
    if symbol in ("&", "|", "^"):
        raise Raised(TypeError)
    operands = as_float(reader, left), as_float(reader, right)
    return reader.apply(scalars.float_arithmetic, *operands, symbol)


def negative(reader: Reader, value: Value) -> Value:
    if type_of(value) not in NUMBERS:
        raise refusal("negating", value)
    if type_of(value) is not Type.FLOAT:
        return arithmetic(reader, "-", 0, value)
    return reader.apply(scalars.float_function, value, "-") if isinstance(value, Expr) else -value


def compare(reader: Reader, relation: str, left: Value, right: Value) -> Truth:
    if reader.is_plain(left) and reader.is_plain(right):
        return bool(reader.compute(RELATIONS[relation], left, right))
    kinds = type_of(left), type_of(right)
    if kinds[0] in NUMBERS and kinds[1] in NUMBERS:
        sides = [as_int(reader, left), as_int(reader, right)]
        if Type.FLOAT not in kinds:
            return reader.apply(scalars.ints_are, *sides, relation)
        for place, side in enumerate(sides):
            if type_of(side) is Type.INT:
                sides[place] = reader.apply(scalars.beside_floats, side)
        return reader.apply(scalars.floats_are, *sides, relation)
    if kinds == (Type.TEXT, Type.TEXT):
        return reader.apply(strings.texts_are, left, right, relation)
    if kinds[0] is Type.STATE:
        return Expr(state_is, Type.BOOL, (left, lift(right)), (relation,))
    if kinds[1] is Type.STATE:
        return compare(reader, _MIRRORED[relation], right, left)
    families = [_family(left), _family(right)]
    if families[0] is families[1] is not None:
        return _compare_sequences(reader, relation, left, right)
    if None in families:
        raise Refusal(f"comparing {describe(left)} and {describe(right)} is not compiled")
    if relation not in ("=", "!="):
        raise Raised(TypeError)
    return relation == "!="


def _family(value: Value) -> type | None:
    """Values of different families are unequal, and have no order."""
    if type_of(value) in NUMBERS:
        return float
    if type_of(value) is Type.TEXT:
        return str
    if value is None:
        return type(None)
    return tuple if is_tuple(value) else list if sequences.is_list(value) else None


def _compare_sequences(reader: Reader, relation: str, left: Value, right: Value) -> Truth:
    sizes = sequences.length(reader, left), sequences.length(reader, right)
    known = [size for size in sizes if isinstance(size, int)]
    if not known or (len(known) == 1 and relation not in ("=", "!=")):
        raise refusal("comparing", left, right)
    if len(known) == 1 and reader.branch(compare(reader, "!=", *sizes)):
        return relation == "!="
    for place in range(min(known)):
        one, other = (sequences.item(reader, side, place) for side in (left, right))
        if not reader.branch(compare(reader, "=", one, other)):
            if relation in ("=", "!="):
                return relation == "!="
            return compare(reader, relation, one, other)
    return RELATIONS[relation](known[0], known[-1])


def is_same(reader: Reader, left: Value, right: Value) -> Truth:
    """Only None, True and False, and classes, are the same object wherever they turn up."""
    for one, other in ((left, right), (right, left)):
        if _family(other) or type_of(other) or reader.is_plain(other) or isinstance(other, Fields):
            if one is None:
                return other is None
            if type(one) is bool and type_of(other) is not Type.STATE:
                return type_of(other) is Type.BOOL and compare(reader, "=", one, other)
        if type(one) is type(other) is type:
            return one is other
    raise Refusal("`is` is compiled only with None, True, False and classes")


def extreme(reader: Reader, relation: str, key: Callable[[Value], Value], *values: Value) -> Value:
    """Do as `min` (with <) or `max` (with >): a later value wins only if it is strictly better."""
    best, best_key = values[0], key(values[0])
    for value in values[1:]:
        value_key = key(value)
        wins = compare(reader, relation, value_key, best_key)
        is_own_key = value_key is value and best_key is best
        if isinstance(wins, Expr) and is_own_key and type_of(best) is type_of(value) in NUMBERS:
            best = best_key = reader.note(scalars.choice(wins, lift(value), lift(best)))
        elif reader.branch(wins):
            best, best_key = value, value_key
    return best
