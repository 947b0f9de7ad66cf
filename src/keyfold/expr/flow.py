"""What users' functions do with one record, as statements over expressions.

    flow := (Need | Each | Emit)* [If | Carry | Decline]

Nothing follows an `If`: each branch holds the rest of its path, so every value has one type.
A record that fails anywhere is declined whole, which makes the order of failures immaterial.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from keyfold.expr.nodes import Expr, Type, given
from keyfold.frozen import frozen

# Positions are spread out, to leave room for those of all the entries that one record gives.
ENTRIES_PER_BYTE = 8


@frozen
class Need:
    """Python would compute this and might fail, whether or not the value is used."""

    value: Expr


@frozen
class If:
    condition: Expr
    then: Flow
    otherwise: Flow


@frozen
class Each:
    """A loop over the pieces of a text. `carried` keep their last values after it."""

    item: Expr  # Its input is the pieces.
    carried: tuple[Expr, ...]
    initial: tuple[Expr, ...]
    body: Flow


@frozen
class Carry:
    """End a turn of a loop, with the next values of what it carries."""

    values: tuple[Expr, ...]


@frozen
class Emit:
    """Give the groupings an entry. In a finished flow, that is a tuple of expressions."""

    entry: Any


@frozen
class Decline:
    """Leave the record to Python."""


Statement = Need | If | Each | Carry | Emit | Decline
Flow = tuple[Statement, ...]


def variable(name: str, kind: Type) -> Expr:
    return Expr(given, kind, settings=(name,))


def entry_leaf(place: int, kind: Type) -> Expr:
    """Groupings refer to the parts of an entry by these."""
    return variable(f"entry[{place}]", kind)


ENTRY_POSITION = variable("entry position", Type.INT)


def statements(flow: Flow) -> Iterator[Statement]:
    for statement in flow:
        yield statement
        if isinstance(statement, If):
            yield from statements(statement.then + statement.otherwise)
        elif isinstance(statement, Each):
            yield from statements(statement.body)


def emitted(flow: Flow) -> list[Any]:
    return [statement.entry for statement in statements(flow) if isinstance(statement, Emit)]


def expressions_of(flow: Flow) -> Iterator[Expr]:
    """Give all that a finished flow computes."""
    for statement in statements(flow):
        match statement:
            case Need(value) | If(value):
                yield value
            case Emit(values) | Carry(values):
                yield from values
            case Each(item, _, initial):
                yield from (item, *initial)


def can_fail(flow: Flow) -> bool:
    return any(isinstance(statement, Need | Decline) for statement in statements(flow))


def emits_several(flow: Flow) -> bool:
    """Tell whether anything may be left to do after an `Emit`."""
    for place, statement in enumerate(flow, 1):
        match statement:
            case Emit() if place < len(flow):
                return True
            case Each(body=body) if emitted(body):
                return True
            case If(_, then, otherwise):
                return emits_several(then) or emits_several(otherwise)
    return False


def rewrite(
    flow: Flow, emit: Callable[[Any], Statement], change: Callable[[Expr], Expr] = lambda same: same
) -> Flow:
    """Replace each `Emit`, and each expression of the other statements."""
    result: list[Statement] = []
    for statement in flow:
        match statement:
            case Emit(entry):
                statement = emit(entry)
            case Need(value):
                statement = Need(change(value))
            case Carry(values):
                statement = Carry(tuple(map(change, values)))
            case If(condition, then, otherwise):
                branches = (rewrite(branch, emit, change) for branch in (then, otherwise))
                statement = If(change(condition), *branches)
            case Each(item, carried, initial, body):
                initial, body = tuple(map(change, initial)), rewrite(body, emit, change)
                statement = Each(change(item), carried, initial, body)
        result.append(statement)
        if isinstance(statement, Decline):
            break
    return tuple(result)


def substitution(known: Mapping[Expr, Expr]) -> Callable[[Expr], Expr]:
    """Make a function that replaces some nodes wherever they are in a tree."""
    done = dict(known)

    def change(expr: Expr) -> Expr:
        if expr not in done:
            done[expr] = replace(expr, inputs=tuple(map(change, expr.inputs)))
        return done[expr]

    return change


def nodes_of(roots: Iterable[Expr]) -> list[Expr]:
    """List each node of some trees once."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        found += [child for child in dict.fromkeys(node.inputs) if child not in seen]
        seen.update(node.inputs)
    return found
