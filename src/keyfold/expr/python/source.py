"""Find a function's syntax tree, and make sure that it is the source of that very code."""

import __future__

import ast
import linecache
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

from keyfold.expr.refusal import Refusal

Definition = ast.Lambda | ast.FunctionDef

_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

_CONSUMERS = {"all", "any", "extend", "join", "list", "max", "min", "sorted", "sum", "tuple"}


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    if found := _find(code, _text_of(code.co_filename, function.__globals__)):
        return found
    raise Refusal(f"the source of {code.co_name} is missing, or has changed")


def module_of(filename: str, names: dict[str, object]) -> ast.Module:
    return _parse(_text_of(filename, names))


def compile_quietly(tree: ast.Module, like: CodeType) -> CodeType:
    """Python has already given any warnings about this source."""
    flags = like.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings(action="ignore"):
        code: CodeType = compile(tree, like.co_filename, "exec", flags, dont_inherit=True)
    return code


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Walk some code, but not into the functions and comprehensions in it."""
    for node in roots:
        yield node
        if not isinstance(node, Definition | _COMPREHENSIONS):
            yield from own_nodes(ast.iter_child_nodes(node))


def bound_names(roots: Iterable[ast.AST]) -> list[str]:
    """List the variables that some code assigns, once for each time."""
    names = []
    for node in own_nodes(roots):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                names.append(name)
            case ast.alias(name, other):
                names.append(other or name.partition(".")[0])
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.ExceptHandler(name=str(name)):
                names.append(name)
    return names


def body_of(definition: Definition) -> list[ast.stmt]:
    if isinstance(definition, ast.Lambda):
        return [ast.copy_location(ast.Return(definition.body), definition.body)]
    return definition.body


def rebuilt(
    function: FunctionType, parameters: ast.arguments, body: list[ast.stmt], more: dict[str, Any]
) -> FunctionType:
    """Give a function another body, with the same surroundings and some more variables."""
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    cells.update((name, CellType(value)) for name, value in more.items())
    outer = ast.parse("def outer():\n def inner(): pass").body[0]
    assert isinstance(outer, ast.FunctionDef)
    inner = outer.body[0]
    assert isinstance(inner, ast.FunctionDef)
    outer.args.args = [ast.arg(name) for name in cells]
    inner.name, inner.args, inner.body = "<inner>", parameters, body
    inner.lineno = inner.end_lineno = code.co_firstlineno
    module = compile_quietly(ast.fix_missing_locations(ast.Module([outer], [])), code)
    new = next(one for one in codes_in(module) if one.co_name == inner.name)
    new = new.replace(co_name=code.co_name, co_qualname=code.co_qualname)
    closure = tuple(cells[name] for name in new.co_freevars)
    result = FunctionType(new, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


def _text_of(filename: str, names: dict[str, object]) -> str:
    linecache.checkcache(filename)
    return "".join(linecache.getlines(filename, names))


@lru_cache(maxsize=16)
def _parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


@lru_cache(maxsize=256)
def _find(code: CodeType, text: str) -> Definition | None:
    module, line = _parse(text), code.co_firstlineno
    around = [top for top in module.body if _first_line(top) <= line <= (top.end_lineno or 0)]
    # A notebook compiles each statement alone, which can give other code than the whole does.
    if not any(_compiles_to(body, code) for body in (around, module.body)):
        return None
    candidates = [
        node
        for top in around
        for node in ast.walk(top)
        if isinstance(node, Definition)
        and (_first_line(node), getattr(node, "name", "<lambda>")) == (line, code.co_name)
    ]
    if len(candidates) > 1:
        # Of lambdas on one line, it is the innermost that holds most of the instructions.
        placed = [node for node in candidates if _instructions_in(node, code)]
        candidates = placed or [node for node in candidates if _is_same_constant(node, code)]
        candidates.sort(key=lambda node: (_instructions_in(node, code), node.col_offset))
    return candidates[-1] if candidates else None


def _compiles_to(body: list[ast.stmt], code: CodeType) -> bool:
    try:
        again = compile_quietly(ast.Module(body, []), code)
    except SyntaxError:
        return False
    places = list(code.co_positions())
    return any(one == code and list(one.co_positions()) == places for one in codes_in(again))


def _is_same_constant(definition: Definition, code: CodeType) -> bool:
    """Python 3.12 gives no columns for a lambda that only returns a constant."""
    match definition:
        case ast.Lambda(parameters, ast.Constant(value)):
            names = tuple(one.arg for one in parameters.args)
            return names == code.co_varnames and [repr(value)] == [*map(repr, code.co_consts[-1:])]
    return False


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _instructions_in(definition: Definition, code: CodeType) -> int:
    body = body_of(definition)
    start = body[0].lineno, body[0].col_offset
    stop = body[-1].end_lineno or 0, body[-1].end_col_offset or 0
    return sum(
        start <= (line, column) and (end_line, end_column) <= stop
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    )


def read_later(roots: Iterable[ast.AST]) -> set[str]:
    """Name the variables that functions and generators made in some code may read afterwards."""
    nodes = [node for root in roots for node in ast.walk(root)]
    calls = (node for node in nodes if isinstance(node, ast.Call))
    used_at_once = {
        argument
        for call in calls
        if getattr(call.func, "id", getattr(call.func, "attr", None)) in _CONSUMERS
        for argument in (*call.args, *(keyword.value for keyword in call.keywords))
    }
    return {
        inner.id
        for node in nodes
        if isinstance(node, ast.Lambda | ast.FunctionDef | ast.GeneratorExp)
        and node not in used_at_once
        for inner in ast.walk(node)
        if isinstance(inner, ast.Name) and inner.id not in _own_names(node)
    }


def _own_names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.GeneratorExp):
        return set(bound_names([loop.target for loop in node.generators]))
    return {one.arg for one in ast.walk(node) if isinstance(one, ast.arg)}
