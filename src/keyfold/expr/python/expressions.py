"""Read Python's expressions."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from keyfold.expr.nodes import Type
from keyfold.expr.python import lookups, operators, sequences
from keyfold.expr.python.functions import to_text
from keyfold.expr.python.methods import attribute
from keyfold.expr.python.names import bound_names, public, read_later
from keyfold.expr.python.scopes import Scope
from keyfold.expr.python.source import Definition
from keyfold.expr.python.values import (
    NUMBERS,
    Closure,
    Fields,
    Lazy,
    Listing,
    Parts,
    Value,
    refusal,
    type_of,
)
from keyfold.expr.refusal import Refusal

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
}
_RELATIONS: dict[type, str] = {
    ast.Eq: "=",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


def evaluate(reader: Reader, node: ast.expr, scope: Scope) -> Value:
    def value_of(part: ast.expr) -> Value:
        return reader.evaluate(part, scope)

    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            if owner := scope.owner(name):
                owner.unshared.discard(name)
            return _variable(reader, name, scope)
        case ast.Attribute(owner_node, name):
            return attribute(reader, value_of(owner_node), public(name))
        case ast.Tuple(items):
            return sequences.items_of(reader, Listing(_spread(reader, items, scope)))
        case ast.List(items):
            return Listing(_spread(reader, items, scope))
        case ast.Set(items) if reader.is_plain(members := _spread(reader, items, scope)):
            return reader.compute(set, members)
        case ast.Dict(keys, values) if all(keys):
            pairs = [(value_of(k), value_of(v)) for k, v in zip(keys, values, strict=True) if k]
            if reader.is_plain(tuple(key for key, _ in pairs)):
                entries = reader.compute(dict, pairs)
                return entries if reader.is_plain(entries) else Fields(entries)
        case ast.Subscript(container, ast.Slice(start, stop, step)):
            whole = value_of(container)
            bounds = [_bound(reader, part and value_of(part)) for part in (start, stop, step)]
            return sequences.section(reader, whole, *bounds)
        case ast.Subscript(ast.Name(name), key):  # To take an item is not to share the list.
            return lookups.subscript(reader, _variable(reader, name, scope), value_of(key))
        case ast.Subscript(container, key):
            return lookups.subscript(reader, value_of(container), value_of(key))
        case ast.BinOp(left, op, right) if type(op) in SYMBOLS:
            return operators.arithmetic(reader, SYMBOLS[type(op)], value_of(left), value_of(right))
        case ast.UnaryOp(ast.Not(), operand):
            return operators.negate(reader, operators.truth(reader, value_of(operand)))
        case ast.UnaryOp(ast.USub(), operand):
            return operators.negative(reader, value_of(operand))
        case ast.UnaryOp(ast.UAdd(), operand) if type_of(number := value_of(operand)) in NUMBERS:
            return operators.as_int(reader, number)
        case ast.BoolOp(op, [*operands, last]):
            for operand in operands:
                value, decides = value_of(operand), isinstance(op, ast.Or)
                if operators.holds(reader, value) == decides:
                    return decides if type_of(value) is Type.BOOL else value
            return value_of(last)
        case ast.Compare(first, ops, others):
            return _chain(reader, value_of(first), ops, others, scope)
        case ast.IfExp(test, then, otherwise):
            return value_of(then if operators.holds(reader, value_of(test)) else otherwise)
        case ast.NamedExpr(target, written):
            scope.set(target.id, value := value_of(written))
            return value
        case ast.Lambda():
            return closure(reader, node, scope)
        case ast.Call(function, arguments, keywords) if all(keyword.arg for keyword in keywords):
            callee = value_of(function)
            given = sequences.items_of(reader, Listing(_spread(reader, arguments, scope)))
            named = {str(keyword.arg): value_of(keyword.value) for keyword in keywords}
            return reader.call(callee, *given, **named)
        case ast.JoinedStr(pieces):
            return operators.concatenate(reader, list(map(value_of, pieces)))
        case ast.FormattedValue(shown, conversion, None) if conversion in (-1, ord("s")):
            return to_text(reader, value_of(shown))
        case ast.ListComp(element, loops) | ast.GeneratorExp(element, loops):
            parts = sequences.parts_of(reader, value_of(loops[0].iter))
            is_lazy = isinstance(node, ast.GeneratorExp)
            with reader.deferred() if is_lazy else nullcontext():
                parts = comprehend(reader, parts, element, loops, scope)
            return Lazy(parts, reader.depth) if is_lazy else Listing(parts)
    raise Refusal("this kind of expression is not compiled")


def _variable(reader: Reader, name: str, scope: Scope) -> Value:
    if owner := scope.owner(public(name)):
        return owner.get(name, reader.depth)
    return reader.surroundings.variable(scope.function, name)


def closure(reader: Reader, definition: Definition, scope: Scope) -> Closure:
    arguments = definition.args
    names = [argument.arg for argument in arguments.posonlyargs + arguments.args]
    written = [
        *zip(names[len(names) - len(arguments.defaults) :], arguments.defaults, strict=True),
        *zip((one.arg for one in arguments.kwonlyargs), arguments.kw_defaults, strict=True),
    ]
    defaults = {name: reader.evaluate(default, scope) for name, default in written if default}
    return Closure(definition, scope, defaults)


def comprehend(
    reader: Reader,
    parts: Parts,
    element: ast.expr,
    loops: Sequence[ast.comprehension],
    outer: Scope,
) -> Parts:
    """Read a comprehension, given what its first loop goes through."""
    loop, *inner = loops

    def give(item: Value) -> Parts:
        scope = Scope(outer, bound_names([loop.target]), reader.depth)
        reader.assign(loop.target, item, scope)
        if not all(operators.holds(reader, reader.evaluate(test, scope)) for test in loop.ifs):
            return ()
        if inner:
            items = sequences.parts_of(reader, reader.evaluate(inner[0].iter, scope))
            return comprehend(reader, items, element, inner, scope)
        return (reader.evaluate(element, scope),)

    # Python gives all turns the same variables, which a function made in one would outlive.
    if loop.is_async or read_later([element, *inner]) & {*bound_names([loop.target])}:
        raise Refusal("this kind of comprehension is not compiled")
    return sequences.transform(reader, parts, give)


def _spread(reader: Reader, nodes: Sequence[ast.expr], scope: Scope) -> Parts:
    parts: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            parts += sequences.parts_of(reader, reader.evaluate(node.value, scope))
        else:
            parts.append(reader.evaluate(node, scope))
    return tuple(parts)


def _bound(reader: Reader, value: Value) -> Value:
    if value is not None and type_of(value) not in (Type.INT, Type.BOOL):
        raise refusal("slicing by", value)
    return operators.as_int(reader, value)


def _chain(
    reader: Reader, left: Value, ops: list[ast.cmpop], others: list[ast.expr], scope: Scope
) -> operators.Truth:
    result: operators.Truth = True
    for op, other in zip(ops, others, strict=True):
        if not reader.branch(result):
            return False
        right = reader.evaluate(other, scope)
        if isinstance(op, ast.In | ast.NotIn):
            result = lookups.is_in(reader, left, right)
        elif isinstance(op, ast.Is | ast.IsNot):
            result = operators.is_same(reader, left, right)
        else:
            result = operators.compare(reader, _RELATIONS[type(op)], left, right)
        if isinstance(op, ast.NotIn | ast.IsNot):
            result = operators.negate(reader, result)
        left = right
    return result
