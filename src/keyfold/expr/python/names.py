"""Which variables some code assigns, and which it may read after it has run."""

import ast
from collections.abc import Iterable, Iterator

from keyfold.expr.refusal import Refusal

_FUNCTIONS = ast.Lambda | ast.FunctionDef
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_CONSUMERS = {"all", "any", "extend", "join", "list", "max", "min", "sorted", "sum", "tuple"}


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Walk some code, but not into the functions and comprehensions in it."""
    for node in roots:
        yield node
        if not isinstance(node, _FUNCTIONS | _COMPREHENSIONS):
            yield from own_nodes(ast.iter_child_nodes(node))


def has_yield(roots: Iterable[ast.AST]) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(roots))


def names_in(root: ast.AST) -> list[str]:
    """List the variables that some code mentions, once for each time."""
    return [node.id for node in ast.walk(root) if isinstance(node, ast.Name)]


def parameters_in(root: ast.AST) -> set[str]:
    return {node.arg for node in ast.walk(root) if isinstance(node, ast.arg)}


def bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()):
            return name
        case ast.alias(name, other):
            return other or name.partition(".")[0]
        case ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return node.name
        case ast.MatchAs(name=captured) | ast.MatchStar(captured) | ast.MatchMapping(rest=captured):
            return captured
    return None


def bound_names(roots: Iterable[ast.AST]) -> list[str]:
    """List the variables that some code assigns, once for each time."""
    return list(filter(None, map(bound_name, own_nodes(roots))))


def public(name: str) -> str:
    if name.startswith("__"):  # Inside a class, it stands for another name.
        raise Refusal("names that start with two underscores are not compiled")
    return name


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
        name
        for node in nodes
        if isinstance(node, _FUNCTIONS | ast.GeneratorExp) and node not in used_at_once
        for name in outer_names(node)
    }


def outer_names(node: ast.Lambda | ast.FunctionDef | ast.GeneratorExp) -> set[str]:
    """Name the variables that a function or a generator may take from around it."""
    if isinstance(node, ast.GeneratorExp):
        return {*names_in(node)} - {*bound_names(loop.target for loop in node.generators)}
    return {*names_in(node)} - parameters_in(node.args)
