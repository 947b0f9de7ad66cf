"""Rewrite one function of a key's values to take the results of their tallies."""

from __future__ import annotations

import ast
import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from types import FunctionType, MethodType
from typing import Any

from keyfold.expr.python.names import bound_names, public, read_later
from keyfold.expr.python.rebuilding import rebuilt
from keyfold.expr.python.source import body_of, definition_of
from keyfold.expr.python.values import name_of
from keyfold.expr.refusal import Refusal, placed
from keyfold.plan.compiled.group_constants import UNKNOWN, Constants
from keyfold.plan.compiled.group_uses import WHOLE, Pair, Role, Uses, Values, shared
from keyfold.plan.compiled.reducers import Reducers
from keyfold.plan.compiled.tallies import Tally
from keyfold.plan.steps import Function

_DEEPEST_CALL = 8
_REFLECTION = ("eval", "exec", "locals", "vars", "super")

# Steps may be bare builtins. These say the same in a form that can be rewritten.
_SPELLED_OUT: dict[int, Function] = {
    id(len): lambda values: len(values),
    id(sum): lambda values: sum(values),
    id(min): lambda values: min(values),
    id(max): lambda values: max(values),
    id(list): lambda values: list(values),
    id(sorted): lambda values: sorted(values),
}


def rewrite(
    tallies: list[Tally], reducers: Reducers, function: Any, arguments: Sequence[Any], depth: int
) -> tuple[Function, Role | None]:
    """Rewrite a function for some arguments, and say what part of the values it returns."""
    if type(function) is MethodType:
        function = partial(function.__func__, function.__self__)
    if type(function) is partial and not function.keywords:
        given = [*function.args, *arguments]
        inner, result = rewrite(tallies, reducers, function.func, given, depth)
        return partial(inner, *function.args), result
    if type(function) is itemgetter and isinstance(arguments[0], Pair):
        if function.__reduce__()[1] in ((0,), (1,)):
            return function, function((None, arguments[0].values))
    elif getattr(function, "only_wraps_values", False):
        return tuple, arguments[0]
    function = _SPELLED_OUT.get(id(function), function)
    if type(function) is not FunctionType or depth == _DEEPEST_CALL:
        raise Refusal(f"{name_of(function)} needs the values one by one")
    return _Rewriter(tallies, reducers, function, depth).run(arguments)


class _Rewriter(ast.NodeTransformer):
    def __init__(
        self, tallies: list[Tally], reducers: Reducers, function: FunctionType, depth: int
    ) -> None:
        self._function = function
        self._filename = function.__code__.co_filename
        self._original = definition_of(function)
        self._constants = Constants(reducers.reader, function, self._original)
        self._uses = Uses(tallies, reducers, self._constants)
        self._roles = self._uses.roles
        self._rewrite_helper = partial(rewrite, tallies, reducers, depth=depth + 1)
        self._helpers: dict[str, Function] = {}
        self._seen_elsewhere = set(self._constants.shared)  # Names that other functions may read.

    def run(self, arguments: Sequence[Any]) -> tuple[Function, Role | None]:
        definition = copy.deepcopy(self._original)
        body, parameters = body_of(definition), definition.args.posonlyargs + definition.args.args
        if len(parameters) < len(arguments):
            raise Refusal(f"{self._function.__name__} needs the values one by one")
        for node in ast.walk(definition):
            name = getattr(node, "id", getattr(node, "attr", ""))
            if not name.endswith("__"):
                public(name)  # The new function has no class around it.
        for parameter, argument in zip(parameters, arguments, strict=False):
            if isinstance(argument, Role):
                self._roles[parameter.arg] = argument
            else:
                self._constants.take_argument(parameter.arg, argument)
        if not (result := self._passed_on(body)):
            body = [self._statement(statement) for statement in body]
        return rebuilt(self._function, definition.args, body, self._helpers), result

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr):
            return self.generic_visit(node)
        with placed(self._filename, node):
            if not self._uses.mentions(node):
                if isinstance(node, ast.Name) and node.id in _REFLECTION:
                    raise Refusal(WHOLE)
                return self.generic_visit(node)
            if result := self._use(node):
                return ast.copy_location(result, node)
            is_later = isinstance(node, ast.GeneratorExp) and self._uses.mentions(_lazy_part(node))
            if is_later or isinstance(node, ast.Name | ast.Lambda):
                raise Refusal(WHOLE)
            return self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        is_scope = isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Match)
        if (is_scope and self._uses.mentions(node)) or self._roles.keys() & bound_names([node]):
            raise Refusal(WHOLE)
        repeats = isinstance(node, ast.For | ast.While) or hasattr(node, "generators")
        # What a loop goes through is computed once, before it starts.
        loop: Any = getattr(node, "generators", [node])[0]
        if has_source := repeats and hasattr(loop, "iter"):
            source, loop.iter = self.visit(loop.iter), ast.Constant(None)
        self._uses.repeats += repeats
        node = super().generic_visit(node)
        self._uses.repeats -= repeats
        if has_source:
            loop.iter = source
        return node

    def _passed_on(self, body: list[ast.stmt]) -> Role | None:
        """Rewrite a body that only returns the values in some form, and say in which."""
        match body:
            case [ast.Return(ast.Tuple([key, rest]) as pair)] if found := self._uses.role_of(rest):
                if isinstance(found[0], Values):
                    pair.elts = [self.visit(key), found[1]]
                    return Pair(found[0])
            case [ast.Return(ast.expr() as whole) as only] if found := self._uses.role_of(whole):
                role, only.value = found
                return role
        return None

    def _statement(self, node: ast.stmt) -> ast.stmt:
        """Rewrite a statement that runs once, and in its turn."""
        with placed(self._filename, node):
            uses_values = self._uses.mentions(node)
            result = self._special(node) or self.visit(node)
            if self._roles.keys() & self._seen_elsewhere:
                raise Refusal(WHOLE)
            self._constants.forget(node)
            if not uses_values:
                self._seen_elsewhere |= read_later([node])
                if isinstance(node, ast.Assign):
                    self._constants.learn(node)
            return ast.copy_location(result, node)

    def _special(self, node: ast.stmt) -> ast.stmt | None:
        match node:
            case ast.Assign([ast.Name(name)], whole) if found := self._uses.role_of(whole):
                role, node.value = found
                if isinstance(role, Values) and (role.uses or node.value is whole):
                    # It is no copy, but another way to a list that has a name.
                    self._roles.update({other: shared(one) for other, one in self._roles.items()})
                    role = shared(role)
                self._roles[name] = role
                return node
            case ast.Assign([ast.Tuple([ast.Name(key), ast.Name(name)])], ast.Name(pair)):
                if isinstance(held := self._roles.get(pair), Pair) and key not in self._roles:
                    self._roles[name] = replace(held.values, is_shared=True)
                    return node
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "sort"), [], keywords)):
                values = self._roles.get(name)
                if isinstance(values, Values) and values.is_list and not values.is_shared:
                    self._roles[name] = self._uses.sort(values, keywords)
                    return ast.Pass()
            case ast.For():
                return self._uses.loop(node, self._original)
        return None

    def _use(self, node: ast.expr) -> ast.expr | None:
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(int(0)), ast.Load()) if isinstance(
                self._roles.get(name), Pair
            ):
                return node
            case ast.Subscript(source, index, ast.Load()):
                return self._uses.subscript(source, index)
            case ast.Call(function):
                callee = self._constants.of(function)
                return self._uses.call(callee, node) or self._helper(callee, node)
        return None

    def _helper(self, callee: Any, node: ast.Call) -> ast.expr | None:
        if type(callee) not in (FunctionType, MethodType):
            return None
        parts = list(map(self._uses.role_of, node.args))
        if not any(parts) or any(isinstance(one, ast.Starred) for one in node.args):
            return None
        given = [shared(part[0]) if part else UNKNOWN for part in parts]
        helper, result = self._rewrite_helper(callee, given)
        if result or self._uses.repeats:
            raise Refusal(WHOLE)
        self._helpers[name := f"<helper {len(self._helpers)}>"] = helper
        pairs = zip(parts, node.args, strict=True)
        arguments = [part[1] if part else self.visit(argument) for part, argument in pairs]
        return ast.Call(ast.Name(name, ast.Load()), arguments, list(map(self.visit, node.keywords)))


def _lazy_part(node: ast.GeneratorExp) -> ast.expr:
    """Gather the parts of a generator expression that run only when it is asked for items."""
    [first, *inner] = node.generators
    later = [part for loop in inner for part in (loop.iter, *loop.ifs)]
    return ast.Tuple([node.elt, *first.ifs, *later], ast.Load())
