"""Find a function's syntax tree, and make sure that it is the source of that very code."""

import __future__

import ast
import linecache
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType

from keyfold.expr.refusal import Refusal

Definition = ast.Lambda | ast.FunctionDef

_LIBRARIES = sys.stdlib_module_names - {"__main__"} | {"numpy", "pandas"}


def definition_of(function: FunctionType) -> Definition:
    code, package = function.__code__, (function.__module__ or "").partition(".")[0]
    if package in _LIBRARIES:  # The name says more than a line of the source would.
        raise Refusal(f"{package}.{function.__name__} is not compiled")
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


def body_of(definition: Definition) -> list[ast.stmt]:
    if isinstance(definition, ast.Lambda):
        return [ast.copy_location(ast.Return(definition.body), definition.body)]
    return definition.body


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
