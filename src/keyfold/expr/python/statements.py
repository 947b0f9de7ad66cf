"""Read Python's statements."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from keyfold.expr.python import lookups, operators, sequences
from keyfold.expr.python.expressions import SYMBOLS, closure
from keyfold.expr.python.names import bound_names, has_yield, own_nodes, read_later
from keyfold.expr.python.scopes import Scope
from keyfold.expr.python.surroundings import KNOWN_MODULES
from keyfold.expr.python.tracer import Catch
from keyfold.expr.python.values import NUMBERS, Listing, Parts, Raised, Repeat, Value, type_of
from keyfold.expr.refusal import Refusal, placed
from keyfold.frozen import frozen

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

YIELDED = "what it yields"  # A generator is read as if it appended to a list of this name.


@frozen
class Jump:
    """How a block was left before its end."""

    statement: ast.Return | ast.Break | ast.Continue
    value: Value = None


def run(reader: Reader, block: Sequence[ast.stmt], scope: Scope, catch: Catch = ()) -> Jump | None:
    """Read a block. `catch` is what the `try` statements around it in its function handle."""
    for statement in block:
        for kind in catch:
            if reader.suppose():
                raise Raised(kind)
        with placed(scope.filename, statement):
            if jump := _execute(reader, statement, scope, catch):
                return jump
    return None


def _execute(reader: Reader, node: ast.stmt, scope: Scope, catch: Catch) -> Jump | None:
    def value_of(part: ast.expr | None) -> Value:
        return part and reader.evaluate(part, scope)

    match node:
        case ast.Return(value):
            return Jump(node, value_of(value))
        case ast.Break() | ast.Continue():
            return Jump(node)
        case ast.If(test, then, otherwise):
            taken = then if operators.holds(reader, value_of(test)) else otherwise
            return run(reader, taken, scope, catch)
        case ast.For():
            return _loop(reader, node, scope, catch)
        case ast.Try(finalbody=[]):
            return _try(reader, node, scope, catch)
        case ast.Assign(targets, written):
            value = value_of(written)
            for target in targets:
                assign(reader, target, value, scope)
            match targets, written:
                case [ast.Name(name)], ast.List() | ast.ListComp() | ast.BinOp():
                    scope.unshared.add(name)
        case ast.AnnAssign(ast.Name() as target, _, ast.expr() as written):
            return _execute(reader, ast.Assign([target], written), scope, catch)
        case ast.AugAssign(target, op, written) if type(op) in SYMBOLS:
            _update(reader, target, SYMBOLS[type(op)], written, scope)
        case ast.Expr(ast.Yield(value)):
            _extend(reader, YIELDED, (value_of(value),), scope)
        case ast.Expr(ast.YieldFrom(value)):
            _extend(reader, YIELDED, sequences.parts_of(reader, value_of(value)), scope)
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item], [])):
            _extend(reader, name, (value_of(item),), scope)
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "extend"), [items], [])):
            _extend(reader, name, sequences.parts_of(reader, value_of(items)), scope)
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "sort"), [], keywords)):
            named = {str(keyword.arg): value_of(keyword.value) for keyword in keywords}
            _change(name, reader.call(sorted, _own_list(reader, name, scope), **named), scope)
        case ast.Expr(value):
            value_of(value)
        case ast.Assert(test, None | ast.Constant()) if __debug__:
            reader.require(operators.truth(reader, value_of(test)), AssertionError)
        case ast.Raise(ast.Call(kind, arguments, []), None):
            for argument in arguments:
                value_of(argument)
            raise Raised(*_exceptions(value_of(kind)))
        case ast.Raise(ast.Name() as kind, None):
            raise Raised(*_exceptions(value_of(kind)))
        case ast.FunctionDef(name, decorator_list=[]):
            scope.set(name, closure(reader, node, scope))
        case ast.Import(names) if all(alias.name in KNOWN_MODULES for alias in names):
            for alias in names:
                scope.set(alias.asname or alias.name, importlib.import_module(alias.name))
        case ast.Pass():
            pass
        case _:
            raise Refusal("this kind of statement is not compiled")
    return None


def assign(reader: Reader, target: ast.expr, value: Value, scope: Scope) -> None:
    match target:
        case ast.Name(name):
            scope.set(name, value)
        case ast.Starred(inner):
            assign(reader, inner, value, scope)
        case ast.Tuple(targets) | ast.List(targets):
            stars = (n for n, one in enumerate(targets) if isinstance(one, ast.Starred))
            values = sequences.unpack(reader, value, len(targets), next(stars, None))
            for one, item in zip(targets, values, strict=True):
                assign(reader, one, item, scope)
        case ast.Subscript(ast.Name(name), ast.Constant(int(index))):
            items = list(sequences.items_of(reader, _own_list(reader, name, scope)))
            reader.require(index < len(items), IndexError)
            items[index] = value
            _change(name, Listing(tuple(items)), scope)
        case _:
            raise Refusal("assigning to anything but a variable is not compiled")


def _update(reader: Reader, target: ast.expr, symbol: str, written: ast.expr, scope: Scope) -> None:
    match target:
        case ast.Name(name) if name in scope.unshared and symbol == "+":
            if isinstance(old := scope.get(name, reader.depth), Listing):
                more = sequences.parts_of(reader, reader.evaluate(written, scope))
                return _extend(reader, name, more, scope)
        case ast.Name(name) if scope.owner(name) is scope:
            old = scope.get(name, reader.depth)
        case ast.Subscript(ast.Name(name), ast.Constant(int(index))):
            old = lookups.subscript(reader, _own_list(reader, name, scope), index)
        case _:
            old = None
    if not type_of(old) and type(old) is not tuple:  # Anything else would change in place.
        raise Refusal("changing this in place is not compiled")
    new = operators.arithmetic(reader, symbol, old, reader.evaluate(written, scope))
    return assign(reader, target, new, scope)


def _own_list(reader: Reader, name: str, scope: Scope) -> Listing:
    if name in scope.unshared and isinstance(value := scope.get(name, reader.depth), Listing):
        return value
    raise Refusal(f"changing {name} is not compiled, since other code may see that")


def _change(name: str, value: Value, scope: Scope) -> None:
    scope.set(name, value)
    scope.unshared.add(name)


def _extend(reader: Reader, name: str, parts: Parts, scope: Scope) -> None:
    _change(name, Listing(_own_list(reader, name, scope).parts + parts), scope)


def _exceptions(value: Value) -> Catch:
    kinds = value if type(value) is tuple else (value,)
    for kind in kinds:
        is_exception = type(kind) is type and issubclass(kind, BaseException)
        if not is_exception or kind.__module__ != "builtins":
            raise Refusal("only Python's own exceptions are compiled")
    return kinds


def _try(reader: Reader, node: ast.Try, scope: Scope, outer: Catch) -> Jump | None:
    catches = [
        _exceptions(reader.evaluate(handler.type, scope) if handler.type else BaseException)
        for handler in node.handlers
    ]
    caught = tuple(kind for catch in catches for kind in catch)
    kind: type[BaseException] | None = None
    reader.catches.append(caught)
    try:
        jump = run(reader, node.body, scope, (*outer, *caught))
    except Raised as raised:
        kind = raised.kind
    finally:
        reader.catches.pop()
    if kind is None:
        return jump or run(reader, node.orelse, scope, outer)
    for handler, catch in zip(node.handlers, catches, strict=True):
        if issubclass(kind, catch):
            if handler.name:
                scope.forget(handler.name, "is an exception, and using one is not compiled")
            return run(reader, handler.body, scope, outer)
    raise Raised(kind)


def _loop(reader: Reader, node: ast.For, scope: Scope, catch: Catch) -> Jump | None:
    for part in sequences.parts_of(reader, reader.evaluate(node.iter, scope)):
        if not Listing((part,)).is_fixed:
            _loop_over_pieces(reader, node, part, scope)
            continue
        assign(reader, node.target, part, scope)
        match run(reader, node.body, scope, catch):
            case Jump(ast.Break()):
                return None
            case Jump(ast.Return()) as jump:
                return jump
    return run(reader, node.orelse, scope, catch)


def _loop_over_pieces(reader: Reader, node: ast.For, repeat: Repeat, scope: Scope) -> None:
    """Read a loop that builds lists, or else one that carries numbers from turn to turn."""
    mentioned = {one.id for one in own_nodes(node.body) if isinstance(one, ast.Name)}
    if has_yield(node.body):
        mentioned.add(YIELDED)
    before = {name: scope.get(name, 0) for name in sorted(mentioned) if scope.has(name)}
    lists = [name for name in before if name in scope.unshared and _is_grown(name, node)]
    lists = [name for name in lists if isinstance(before[name], Listing)]
    assigned = [name for name in bound_names([node.target, *node.body]) if name not in lists]
    carried = [n for n in before if n in assigned and not lists and type_of(before[n]) in NUMBERS]

    def turn(values: Sequence[Value], item: Value) -> Scope:
        own = Scope(scope, [*assigned, *lists], reader.depth)
        for name, value in zip(carried, values, strict=True):
            own.set(name, value)
        for name in lists:
            _change(name, Listing(()), own)
        run_turn(reader, node, item, own)
        return own

    def step(values: Sequence[Value], item: Value) -> list[Value]:
        own = turn(values, item)
        return [own.get(name, 0) for name in carried]

    for name in lists:

        def give(item: Value, name: str = name) -> Parts:
            return _own_list(reader, name, turn((), item)).parts

        _extend(reader, name, sequences.transform(reader, (repeat,), give), scope)
    after = () if lists else sequences.fold(reader, (repeat,), [before[n] for n in carried], step)
    for name in assigned:
        scope.forget(name, "is used after the loop that assigns it")
    for name, value in zip(carried, after, strict=True):
        scope.set(name, value)


def run_turn(reader: Reader, node: ast.For, item: Value, scope: Scope) -> None:
    """Read one turn of a loop whose number of turns is not known."""
    if read_later(node.body) & {*bound_names([node.target, *node.body])}:
        raise Refusal("a function that is made in a loop, and reads its variables, is not compiled")
    assign(reader, node.target, item, scope)
    jump = run(reader, node.body, scope)
    if jump and not isinstance(jump.statement, ast.Continue):
        with placed(scope.filename, jump.statement):
            raise Refusal("leaving this loop early is not compiled")


def _is_grown(name: str, loop: ast.For) -> bool:
    """Tell whether a loop adds to a list, and does nothing else with it."""
    other_uses = 0
    for node in ast.walk(loop):
        match node:
            case ast.Name(one):
                other_uses += one == name
            case ast.Attribute(ast.Name(one), "append" | "extend") | ast.AugAssign(ast.Name(one)):
                other_uses -= one == name
    return not other_uses
