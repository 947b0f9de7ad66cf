"""What a variable can hold while a function is read.

A value is an `Expr` if it depends on the record, a Python object if it does not, a tuple of
values, or one of the classes here.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from keyfold.expr.nodes import Expr, Type, constant
from keyfold.expr.refusal import Refusal
from keyfold.expr.scalars import LARGEST_INT, float_constant, truth_constant
from keyfold.expr.strings import text_constant
from keyfold.frozen import frozen

if TYPE_CHECKING:
    from keyfold.expr.python.scopes import Scope

Value = Any
Parts = tuple[Value, ...]

TYPES: dict[type, Type] = {bool: Type.BOOL, int: Type.INT, float: Type.FLOAT, str: Type.TEXT}
CLASSES = {kind: python for python, kind in TYPES.items()}
NUMBERS = (Type.BOOL, Type.INT, Type.FLOAT)


class Raised(Exception):
    """The function that is being read raises an exception on this path."""

    def __init__(self, kind: type[BaseException]) -> None:
        self.kind = kind


@frozen(eq=False)
class Repeat:
    """A part of a list: whatever each piece of a text gives, in turn."""

    pieces: Expr
    give: Callable[[Value], Parts] = lambda piece: (piece,)
    is_one_each: bool = True


@frozen(eq=False)
class Kept:
    """A part of a list: the values that a reducer has kept so far."""


@frozen(eq=False)
class Listing:
    """A list. Each part is an item, a `Repeat` or a `Kept`."""

    parts: Parts

    @property
    def is_fixed(self) -> bool:
        return not any(isinstance(part, Repeat | Kept) for part in self.parts)


@dataclass(eq=False)
class Lazy:
    """An iterator, which can be used once, and only where it was made."""

    parts: Parts
    depth: int | None


@frozen(eq=False)
class Ranked:
    """A sorted list that holds a `Kept`, or one end of it."""

    parts: Parts
    key: Value
    descending: bool
    count: int | None = None  # Negative for the far end.


@frozen(eq=False)
class Fields:
    """A dict that the function builds, with constant keys."""

    values: dict[Any, Value]


@frozen(eq=False)
class Closure:
    definition: ast.Lambda | ast.FunctionDef
    scope: Scope
    defaults: dict[str, Value]


@frozen(eq=False)
class Method:
    receiver: Value
    name: str


@frozen(eq=False)
class Unknown:
    """A value that may be passed on, but not looked at."""

    why: str


SYMBOLIC = Expr | Listing | Lazy | Ranked | Fields | Closure | Method | Unknown | Repeat | Kept


def type_of(value: Value) -> Type | None:
    """Give the type of a scalar. A subclass of `int` or `str` is none."""
    return value.type if isinstance(value, Expr) else TYPES.get(type(value))


def lift(value: Value) -> Expr:
    """Make an expression of a scalar."""
    if isinstance(value, Expr):
        return value
    match type_of(value):
        case Type.BOOL:
            return truth_constant(value)
        case Type.INT if abs(value) <= LARGEST_INT:
            return constant(value, Type.INT)
        case Type.FLOAT if value == value:
            return float_constant(repr(value))
        case Type.TEXT if not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
            return text_constant(value)
        case None:
            raise Refusal(f"{describe(value)} is used where a number or a text is needed")
    raise Refusal(f"the constant {value!r:.40} has no native form")


def is_tuple(value: Value) -> bool:
    return type(value) is tuple or is_named_tuple(type(value))


def is_named_tuple(kind: object) -> bool:
    """Tell a class that `namedtuple` made, and that has no special methods of the user's."""
    if type(kind) is not type or kind.__bases__ != (tuple,) or "_fields" not in vars(kind):
        return False
    special = {name for name, member in vars(kind).items() if name[:2] == "__" and callable(member)}
    made = kind.__new__.__globals__.get("__name__", "") if "__new__" in special else ""
    usual = {"__new__", "__repr__", "__getnewargs__", "__replace__", "__annotate_func__"}
    return special <= usual and made.startswith("namedtuple_")


def describe(value: Value) -> str:
    match value:
        case Unknown(why):
            return why
        case Expr(type=Type.STATE):
            return "the running result"
        case Expr():
            return f"a value of type {value.type.value}"
        case Listing() | Ranked():
            return "a list"
        case Repeat() | Kept():
            return "the items of a list"
        case Lazy():
            return "an iterator"
        case Fields():
            return "a dict"
        case Closure() | Method():
            return "a function"
    return "None" if value is None else f"a value of type {type(value).__name__}"


def name_of(function: Value) -> str:
    """Name something that is called, as a program would spell it."""
    name = getattr(function, "__name__", None) if callable(function) else None
    if not isinstance(name, str):
        return f"calling {describe(function)}"
    home = getattr(getattr(function, "__objclass__", None), "__name__", None)
    home = home or (getattr(function, "__module__", None) or "builtins").partition(".")[0]
    return name if home in ("builtins", "__main__", "keyfold") else f"{home.lstrip('_')}.{name}"


def refusal(doing: str, *operands: Value) -> Exception:
    """Say that something is not compiled. With None as an operand, it fails in Python too."""
    are_simple = all(one is None or type(one) in (Expr, tuple, *TYPES) for one in operands)
    if are_simple and any(operand is None for operand in operands):
        return Raised(TypeError)
    return Refusal(f"{doing} {' and '.join(map(describe, operands))} is not compiled")
