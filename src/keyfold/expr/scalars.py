"""Python's own operations on `int`, `float` and `bool`, and the whole numbers that tables keep."""

import math
import operator
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from keyfold.expr.nodes import Expr, Operation, Type, operation
from keyfold.expr.relations import RELATIONS

BOOL, INT, FLOAT = Type.BOOL, Type.INT, Type.FLOAT

LARGEST_INT = (1 << 62) - 1  # The kernel declines a record with a larger one.
SUM_UNIT_BITS = 76  # Floats add up exactly, and so in any order, in units of 2 ** -this.
WORD_BITS = 64

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
FUNCTIONS: dict[str, Callable[[float], float]] = {"-": operator.neg, "abs": abs, "sqrt": math.sqrt}
ROUNDINGS: dict[str, Callable[[float], int]] = {
    "trunc": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
    "rint": round,
}

FALLIBLE: set[Operation] = set()


def fallible(declared: Operation) -> Operation:
    """Mark an operation whose meaning may raise."""
    FALLIBLE.add(declared)
    return declared


@operation(gives=BOOL)
def truth_constant(value: bool) -> bool:
    return value


@operation(gives=FLOAT)
def float_constant(spelled: str) -> float:
    """Spelled out, because 0.0 and -0.0 would make equal nodes."""
    return float(spelled)


@fallible
@operation(BOOL, gives=BOOL)
def assured(condition: bool) -> bool:
    if not condition:
        raise ValueError
    return True


@operation(BOOL, gives=BOOL)
def negation(condition: bool) -> bool:
    return not condition


@operation(BOOL, gives=INT)
def one_if(condition: bool) -> int:
    return int(condition)


@operation(gives=INT)
def chosen(condition: bool, if_true: Any, if_false: Any) -> Any:
    return if_true if condition else if_false


def choice(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    """Choose between two values of any one type. Both are computed."""
    if if_true == if_false:
        return if_true
    return Expr(chosen, if_true.type, (condition, if_true, if_false))


@fallible
@operation(INT, INT, gives=INT)
def int_arithmetic(left: int, right: int, symbol: str) -> Any:
    return ARITHMETIC[symbol](left, right)


@fallible
@operation(INT, INT, gives=FLOAT)
def ratio(left: int, right: int) -> float:
    return left / right


@fallible
@operation(FLOAT, FLOAT, gives=FLOAT)
def float_arithmetic(left: float, right: float, symbol: str) -> Any:
    return ARITHMETIC[symbol](left, right)


@fallible
@operation(FLOAT, gives=FLOAT)
def float_function(value: float, name: str) -> float:
    return FUNCTIONS[name](value)


@fallible
@operation(FLOAT, gives=INT)
def rounded(value: float, how: str) -> int:
    return ROUNDINGS[how](value)


@fallible
@operation(FLOAT, gives=FLOAT)
def rounded_to(value: float, decimals: int) -> float:
    return round(value, decimals)


@fallible
@operation(INT, gives=FLOAT)
def to_float(value: int) -> float:
    return float(value)


@operation(INT, gives=FLOAT)
def beside_floats(value: int) -> float:
    """An int that is compared with a float, which Python does without rounding it."""
    return value


@operation(INT, INT, gives=BOOL)
def ints_are(left: int, right: int, relation: str) -> bool:
    return RELATIONS[relation](left, right)


@operation(FLOAT, FLOAT, gives=BOOL)
def floats_are(left: float, right: float, relation: str) -> bool:
    return RELATIONS[relation](left, right)


@operation(FLOAT, gives=INT)
def float_rank(value: float) -> int:
    """Number the floats in their order, with -0.0 just below 0.0. NaN has no place."""
    if value != value:
        raise ValueError("NaN is neither less nor more than a number")
    bits: int = struct.unpack("q", struct.pack("d", value))[0]
    return bits if bits >= 0 else bits ^ (1 << 63) - 1


def ranked_float(rank: int) -> float:
    value: float = struct.unpack("d", struct.pack("q", rank ^ (rank < 0) * ((1 << 63) - 1)))[0]
    return value


@operation(FLOAT, gives=INT)
def sum_units(value: float) -> int | Fraction:
    units = math.ldexp(value, SUM_UNIT_BITS)
    return int(units) if units.is_integer() else Fraction(units)


@operation(INT, gives=INT)
def inverted(value: int) -> int:
    return ~value


@operation(INT, gives=INT)
def square(value: int) -> int:
    return value * value


@operation(INT, INT, gives=INT)
def packed(high: int, low: int) -> int:
    """Put a word below a number, so that numbers compare as tuples of their words would."""
    half = 1 << WORD_BITS - 1
    if not -half <= low < half:
        raise OverflowError(f"{low} has more than {WORD_BITS} bits")
    return high << WORD_BITS | low + half


def unpacked(number: int, place: int, count: int) -> int:
    """Take one of `count` words, of which the first is the highest."""
    number >>= WORD_BITS * (count - 1 - place)
    return number % (1 << WORD_BITS) - (1 << WORD_BITS - 1) if place else number
