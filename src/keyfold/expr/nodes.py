"""Expression trees: one node class, built by calling operations.

    expr := RECORD | POSITION | SOURCE_NAME | constant(value) | operation(expr..., setting...)

An operation is declared by its Python meaning. The kernel may have a native form of it, which
must give the same value or decline the record.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import Enum
from functools import cached_property
from typing import Any

from keyfold.frozen import frozen


class Type(Enum):
    BOOL = "bool"
    TEXT = "str"
    NUMBER = "an exact int or Decimal, or None if missing"
    NUMBERS = "list of exact numbers"
    DATE = "datetime, or None if missing"
    CELLS = "list of str"
    INT = "int"
    FLOAT = "float"
    PIECES = "list of str, cut from a text"
    STATE = "whatever a reducer has gathered so far"


class BadRecord(Exception):
    """A record that has no meaning under the plan. The message says why, for users."""


class Operation:
    """Builds nodes. The first arguments are expressions, and the rest are fixed settings."""

    def __init__(self, meaning: Callable[..., Any], takes: tuple[Type, ...], gives: Type) -> None:
        self.meaning = meaning
        self.takes = takes
        self.gives = gives
        self.name = meaning.__name__
        self.__module__ = meaning.__module__

    def __call__(self, *arguments: Any) -> Expr:
        inputs, settings = arguments[: len(self.takes)], arguments[len(self.takes) :]
        if tuple(expr.type for expr in inputs) != self.takes:
            raise TypeError(f"{self.name} takes {', '.join(kind.name for kind in self.takes)}")
        return Expr(self, self.gives, inputs, settings)

    def __reduce__(self) -> str:
        return self.name


def operation(*takes: Type, gives: Type) -> Callable[[Callable[..., Any]], Operation]:
    return lambda meaning: Operation(meaning, takes, gives)


@frozen
class Expr:
    """Equal nodes are computed once, and equal trees share a kernel."""

    operation: Operation
    type: Type
    inputs: tuple[Expr, ...] = ()
    settings: tuple[Hashable, ...] = ()

    @cached_property
    def _hash(self) -> int:
        return hash((self.operation, self.inputs, self.settings))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:  # A cached hash is wrong in another process.
        return Expr, (self.operation, self.type, self.inputs, self.settings)

    def __str__(self) -> str:
        if self.operation is given:
            return str(self.settings[0])
        parts = [*map(str, self.inputs), *map(repr, self.settings)]
        return parts[0] if self.operation is fixed else f"{self.operation.name}({', '.join(parts)})"


@operation(gives=Type.TEXT)
def given(name: str) -> Any:
    """Something that the scan knows of each record. Evaluators bind these nodes themselves."""
    raise LookupError(f"{name} is not bound")


@operation(gives=Type.TEXT)
def fixed(value: Any) -> Any:
    return value


def constant(value: Hashable, kind: Type) -> Expr:
    return Expr(fixed, kind, settings=(value,))


RECORD = Expr(given, Type.TEXT, settings=("record",))
POSITION = Expr(given, Type.NUMBER, settings=("position",))  # Rises through the whole input.
SOURCE_NAME = Expr(given, Type.TEXT, settings=("source",))
ONE = constant(1, Type.NUMBER)
