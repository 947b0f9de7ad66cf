"""Rewrite one function's uses of a key's values, and list the tallies that they need."""

from __future__ import annotations

import ast
import copy
import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from types import FunctionType, MethodType
from typing import Any

from keyfold.expr.python import statements
from keyfold.expr.python.expressions import comprehend
from keyfold.expr.python.methods import LIBRARIES
from keyfold.expr.python.scopes import Scope
from keyfold.expr.python.sequences import end_taken
from keyfold.expr.python.source import body_of, bound_names, definition_of, read_later, rebuilt
from keyfold.expr.python.values import TYPES, Parts, Raised, Value, is_tuple
from keyfold.expr.refusal import Refusal, placed
from keyfold.plan.compiled.endings import best, leaders, total
from keyfold.plan.compiled.reducers import Reducers
from keyfold.plan.compiled.tallies import Tally
from keyfold.plan.steps import Function

WHOLE = "the values are needed one by one"
_UNKNOWN = object()
_DEEPEST_CALL = 8


@dataclass(frozen=True)
class Values:
    """A key's values, or something made of them, for which the tuple of results stands."""

    give: Callable[[], Parts]  # What one value has become.
    order: tuple[Value, bool] | None = None  # The key that they are sorted by, and if in reverse.
    is_list: bool = False
    uses: list[None] | None = None  # Counted only for an iterator.


@dataclass(frozen=True)
class Pair:
    values: Values


# Steps may be bare builtins. These say the same in a form that can be rewritten.
_SPELLED_OUT: dict[Any, Function] = {
    len: lambda values: len(values),
    sum: lambda values: sum(values),
    min: lambda values: min(values),
    max: lambda values: max(values),
    list: lambda values: list(values),
    sorted: lambda values: sorted(values),
}


def rewrite(
    tallies: list[Tally], reducers: Reducers, function: Any, arguments: Sequence[Any], depth: int
) -> tuple[Function, Values | Pair | None]:
    """Rewrite a function for some arguments, and say what part of the values it returns."""
    kind = type(function)
    if kind is MethodType:
        given = [function.__self__, *arguments]
        inner, result = rewrite(tallies, reducers, function.__func__, given, depth)
        return partial(inner, function.__self__), result
    if kind is partial and not function.keywords:
        inner, result = rewrite(
            tallies, reducers, function.func, [*function.args, *arguments], depth
        )
        return partial(inner, *function.args), result
    if kind is itemgetter and isinstance(arguments[0], Pair):
        if function.__reduce__()[1] in ((0,), (1,)):
            return function, function((None, arguments[0].values))
    elif getattr(function, "only_wraps_values", False):
        return tuple, arguments[0]
    function = next((to for plain, to in _SPELLED_OUT.items() if plain is function), function)
    package = (getattr(function, "__module__", None) or "").partition(".")[0]
    if type(function) is not FunctionType or package in LIBRARIES or depth == _DEEPEST_CALL:
        raise Refusal(f"{getattr(function, '__name__', 'a function')} is given all the values")
    return _Rewriter(tallies, reducers, function, depth).run(arguments)


def _is_frozen(value: Value) -> bool:
    """Tell a constant that no later statement can change."""
    return all(map(_is_frozen, value)) if is_tuple(value) else value is None or type(value) in TYPES


def _is_private(node: ast.AST) -> bool:
    name = getattr(node, "id", getattr(node, "attr", ""))
    return name.startswith("__") and not name.endswith("__")


def _body_of_loop(node: ast.GeneratorExp) -> ast.expr:
    """Gather the parts of a generator expression that run only when it is asked for items."""
    [first, *inner] = node.generators
    later = [part for loop in inner for part in (loop.iter, *loop.ifs)]
    return ast.Tuple([node.elt, *first.ifs, *later], ast.Load())


class _Rewriter(ast.NodeTransformer):
    def __init__(
        self, tallies: list[Tally], reducers: Reducers, function: FunctionType, depth: int
    ) -> None:
        self._tallies = tallies
        self._reducers = reducers
        self._reader = reducers.reader
        self._function = function
        self._depth = depth
        self._original = definition_of(function)
        self._roles: dict[str, Values | Pair] = {}
        self._literals: dict[str, Value] = {}  # Variables as they are before the statement in hand.
        self._helpers: dict[str, Function] = {}
        self._read_later: set[str] = set()  # By functions that earlier statements have made.
        self._repeats = 0  # How many loops are around the node in hand.
        every = list(ast.walk(self._original))
        self._locals = {node.arg for node in every if isinstance(node, ast.arg)}
        self._locals |= {name for node in every for name in bound_names([node])}
        self._locals -= {getattr(self._original, "name", "")}
        self._scope = Scope(function, self._locals, self._reader.depth)

    def run(self, arguments: Sequence[Any]) -> tuple[Function, Values | Pair | None]:
        definition = copy.deepcopy(self._original)
        body, names = body_of(definition), definition.args.posonlyargs + definition.args.args
        if len(names) < len(arguments):
            raise Refusal(f"{self._function.__name__} is given all the values")
        if any(map(_is_private, ast.walk(definition))):  # Its class would not be around it.
            raise Refusal("names that start with two underscores are not compiled")
        for name, argument in zip((one.arg for one in names), arguments, strict=False):
            if isinstance(argument, Values | Pair):
                self._roles[name] = argument
            elif argument is not _UNKNOWN and name not in bound_names(body):
                self._scope.set(name, self._reader.surroundings.noted(argument))
        result: Values | Pair | None = None
        match body:
            case [ast.Return(ast.Tuple([key, rest]) as pair)] if found := self._part(rest):
                if isinstance(found[0], Values):
                    pair.elts, result = [self.visit(key), found[1]], Pair(found[0])
            case [ast.Return(ast.expr() as whole) as only] if found := self._part(whole):
                result, only.value = found
        if result is None:
            body = [self._statement(statement) for statement in body]
        return rebuilt(self._function, definition.args, body, self._helpers), result

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr):
            return self.generic_visit(node)
        with placed(self._scope.filename, node):
            if not self._mentions(node):
                if isinstance(node, ast.Name) and node.id in (
                    "eval",
                    "exec",
                    "locals",
                    "vars",
                    "super",
                ):
                    raise Refusal(WHOLE)
                return self.generic_visit(node)
            if result := self._use(node):
                return ast.copy_location(result, node)
            is_later = isinstance(node, ast.GeneratorExp) and self._mentions(_body_of_loop(node))
            if is_later or isinstance(node, ast.Name | ast.Lambda):
                raise Refusal(WHOLE)
            return self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        is_scope = isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Match)
        if (is_scope and self._mentions(node)) or self._roles.keys() & bound_names([node]):
            raise Refusal(WHOLE)
        repeats = isinstance(node, ast.For | ast.While) or hasattr(node, "generators")
        # What a loop goes through is computed once, before it starts.
        loop: Any = getattr(node, "generators", [node])[0]
        if has_source := repeats and hasattr(loop, "iter"):
            source, loop.iter = self.visit(loop.iter), ast.Constant(None)
        self._repeats += repeats
        node = super().generic_visit(node)
        self._repeats -= repeats
        if has_source:
            loop.iter = source
        return node

    def _mentions(self, node: ast.AST) -> bool:
        return any(isinstance(one, ast.Name) and one.id in self._roles for one in ast.walk(node))

    def _statement(self, node: ast.stmt) -> ast.stmt:
        """Rewrite a statement that runs once, and in its turn."""
        with placed(self._scope.filename, node):
            assigned, uses_values = bound_names([node]), self._mentions(node)
            result = self._special(node) or self.visit(node)
            if self._roles.keys() & self._read_later:
                raise Refusal(WHOLE)
            if not uses_values:
                self._read_later |= read_later([node])
            for name in assigned:
                self._literals.pop(name, None)
            if isinstance(node, ast.Assign) and not uses_values:
                self._note_literals(node)
            return ast.copy_location(result, node)

    def _note_literals(self, node: ast.Assign) -> None:
        names = bound_names(node.targets)
        scope = Scope(self._scope, names, self._reader.depth)
        if _is_frozen(value := self._attempt(node.value)):
            try:
                for target in node.targets:
                    self._reader.assign(target, value, scope)
            except (Refusal, Raised):
                return
            self._literals.update((name, scope.get(name, 0)) for name in names)

    def _special(self, node: ast.stmt) -> ast.stmt | None:
        match node:
            case ast.Assign([ast.Name(name)], whole) if found := self._part(whole):
                if isinstance(found[0], Values) and found[0].is_list and found[1] is whole:
                    raise Refusal("the list of values has two names")
                self._roles[name], node.value = found
                return node
            case ast.Assign([ast.Tuple([ast.Name(key), ast.Name(name)])], ast.Name(pair)):
                if isinstance(role := self._roles.get(pair), Pair) and key not in self._roles:
                    self._roles[name] = role.values
                    return node
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "sort"), [], keywords)):
                role = self._roles.get(name)
                is_shared = any(
                    isinstance(one, Pair) and one.values is role for one in self._roles.values()
                )
                if isinstance(role, Values) and role.is_list and not is_shared and not self._depth:
                    self._roles[name] = self._sorted(role, keywords)
                    return ast.Pass()
            case ast.For(iter=source, orelse=[]) if found := self._values(source):
                return self._loop(node, *found)
        return None

    def _loop(self, loop: ast.For, values: Values, holder: ast.expr) -> ast.stmt:
        def mentions(root: ast.AST, name: str) -> int:
            return sum(isinstance(one, ast.Name) and one.id == name for one in ast.walk(root))

        assigned = list(dict.fromkeys(bound_names([loop])))
        carried = [one for one in assigned if mentions(self._original, one) > mentions(loop, one)]
        if values.order or not carried or not self._literals.keys() >= {*carried}:
            raise Refusal("a loop over the values has to accumulate, starting from constants")
        outer = self._known()

        def step(state: Parts) -> Parts:
            scope = Scope(outer, assigned, self._reader.depth)
            for name, value in zip(carried, state, strict=True):
                scope.set(name, value)
            for item in values.give():
                statements.run_turn(self._reader, loop, item, scope)
            return tuple(scope.get(name, 0) for name in carried)

        tally, _ = self._reducers.from_zero(step, tuple(map(self._literals.get, carried)))
        targets = ast.Tuple([ast.Name(name, ast.Store()) for name in carried], ast.Store())
        return ast.Assign([targets], self._result(tally, holder))

    def _part(self, node: ast.expr) -> tuple[Values | Pair, ast.expr] | None:
        if isinstance(node, ast.Name) and node.id in self._roles:
            return self._roles[node.id], node
        return self._values(node, is_used=False)

    def _values(self, node: ast.expr, *, is_used: bool = True) -> tuple[Values, ast.expr] | None:
        """If an expression gives the values in some form, say how, and what holds the results."""
        found = self._form(node)
        if found and is_used and (uses := found[0].uses) is not None:
            uses.append(None)
            if len(uses) + self._repeats > 1:
                raise Refusal("an iterator over the values may be used more than once")
        return found

    def _form(self, node: ast.expr) -> tuple[Values, ast.expr] | None:
        match node:
            case ast.Name(name) if isinstance(role := self._roles.get(name), Values):
                return role, node
            case ast.Subscript(ast.Name(name), ast.Constant(int(1))):
                if isinstance(role := self._roles.get(name), Pair):
                    return role.values, node
            case ast.Call(function, [source], keywords) if self._mentions(source):
                callee = self._attempt(function)
                if callee is sorted and (found := self._values(source)):
                    return self._sorted(found[0], keywords), found[1]
                is_copy = (callee is list or callee is iter) and not keywords
                if is_copy and (found := self._values(source)):
                    uses = None if callee is list else list[None]()
                    return replace(found[0], is_list=callee is list, uses=uses), found[1]
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]):
                if self._form_is_unsorted(loop.iter) and (found := self._values(loop.iter)):
                    before, scope = found[0].give, self._known()

                    def give() -> Parts:
                        return comprehend(self._reader, before(), element, [loop], scope)

                    self._reducers.trace(give)  # It may fail, even if nothing uses the result.
                    is_list = isinstance(node, ast.ListComp)
                    return Values(give, None, is_list, None if is_list else []), found[1]
        return None

    def _form_is_unsorted(self, node: ast.expr) -> bool:
        return not any(
            self._attempt(one) is sorted or getattr(self._roles.get(one.id), "order", None)
            for one in ast.walk(node)
            if isinstance(one, ast.Name)
        )

    def _sorted(self, values: Values, keywords: list[ast.keyword]) -> Values:
        options = self._options(keywords, key=None, reverse=False)
        if values.order or type(options["reverse"]) not in (bool, int):
            raise Refusal(WHOLE)
        self._reducers.ranks(self._one(values), options["key"], True)  # Or sorting could fail.
        return Values(values.give, (options["key"], bool(options["reverse"])), is_list=True)

    def _use(self, node: ast.expr) -> ast.expr | None:
        """If an expression is a use that a fold can compute, give what reads its result."""
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(int(0)), ast.Load()):
                if isinstance(self._roles.get(name), Pair):
                    return node
        match node:
            case ast.Subscript(source, index, ast.Load()) if found := self._values(source):
                return self._end(index, *found)
            case ast.Call(function, arguments, keywords):
                return self._call(node, self._attempt(function), arguments, keywords)
        return None

    def _end(self, index: ast.expr, values: Values, holder: ast.expr) -> ast.expr:
        count = None
        if isinstance(index, ast.Slice):
            bounds = (
                part and self._attempt(part) for part in (index.lower, index.upper, index.step)
            )
            count = end_taken(slice(*bounds))
        elif type(place := self._attempt(index)) is int:
            count = place + (place >= 0)
        if not count or not values.is_list:
            raise Refusal(WHOLE)
        tally = leaders(self._reducers, self._one(values), values.order, count)
        return ast.Subscript(self._result(tally, holder), index, ast.Load())

    def _call(
        self, node: ast.Call, callee: Any, arguments: list[ast.expr], keywords: list[ast.keyword]
    ) -> ast.expr | None:
        reducers, is_heap = self._reducers, callee is heapq.nlargest or callee is heapq.nsmallest
        if type(callee) in (FunctionType, MethodType) and not is_heap:
            return self._helper(node, callee)
        is_known = is_heap or any(callee is known for known in (len, sum, min, max))
        if (
            not is_known
            or len(arguments) != 1 + is_heap
            or not (found := self._values(arguments[-1]))
        ):
            return None
        values, holder = found
        if callee in (len, sum):
            if keywords or (callee is len and values.uses is not None):
                raise Refusal(WHOLE)
            terms = values.give if callee is sum else lambda: (1,) * len(values.give())
            return self._result(total(reducers, terms), holder)
        key = self._options(keywords, key=None)["key"]
        if values.order and not (key is values.order[0] is None):  # Ties would fall otherwise.
            raise Refusal(WHOLE)
        if not is_heap:
            return self._result(best(reducers, self._one(values), key, callee is max), holder)
        if type(count := self._attempt(arguments[0])) is not int or count < 1:
            raise Refusal("the number of values to keep must be a positive constant")
        tally = leaders(reducers, self._one(values), (key, callee is heapq.nlargest), count)
        return ast.List([ast.Starred(self._result(tally, holder), ast.Load())], ast.Load())

    def _helper(self, node: ast.Call, callee: Function) -> ast.expr | None:
        parts = list(map(self._part, node.args))
        if not any(parts) or any(isinstance(one, ast.Starred) for one in node.args):
            return None
        if self._repeats:
            raise Refusal(WHOLE)
        given = [part[0] if part else _UNKNOWN for part in parts]
        helper, result = rewrite(self._tallies, self._reducers, callee, given, self._depth + 1)
        if result:
            raise Refusal(WHOLE)
        self._helpers[name := f"<helper {len(self._helpers)}>"] = helper
        pairs = zip(parts, node.args, strict=True)
        arguments = [part[1] if part else self.visit(argument) for part, argument in pairs]
        return ast.Call(ast.Name(name, ast.Load()), arguments, list(map(self.visit, node.keywords)))

    def _one(self, values: Values) -> Value:
        def only() -> Value:
            if len(parts := values.give()) != 1:
                raise Refusal("values that are filtered can only be counted or added")
            return parts[0]

        return self._reducers.value(only)

    def _options(self, keywords: list[ast.keyword], **defaults: Value) -> dict[str, Value]:
        given = {str(keyword.arg): self._attempt(keyword.value) for keyword in keywords}
        if not given.keys() <= defaults.keys() or any(one is _UNKNOWN for one in given.values()):
            raise Refusal("a call with these arguments is not compiled")
        return defaults | given

    def _known(self) -> Scope:
        """Give the variables that are constants, and are assigned only once."""
        assigned = [
            name
            for node in ast.walk(self._original)
            for name in bound_names([node])
            if isinstance(node, ast.Name)
        ]
        names = [name for name in self._literals if assigned.count(name) == 1]
        scope = Scope(self._scope, names, self._reader.depth)
        for name in names:
            scope.set(name, self._literals[name])
        return scope

    def _attempt(self, node: ast.expr) -> Value:
        """Give the value of an expression, if it is the same for every key."""
        try:
            return self._reader.evaluate(node, self._known())
        except (Refusal, Raised):
            return _UNKNOWN

    def _result(self, tally: Tally, holder: ast.expr) -> ast.expr:
        if tally not in self._tallies:
            self._tallies.append(tally)
        return ast.Subscript(holder, ast.Constant(self._tallies.index(tally)), ast.Load())
