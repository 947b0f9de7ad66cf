"""Recognise the uses of a key's values that a fold can compute, and list their tallies."""

from __future__ import annotations

import ast
import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from keyfold.expr.python.expressions import comprehend
from keyfold.expr.python.functions import number_to_keep
from keyfold.expr.python.names import bound_names, names_in
from keyfold.expr.python.scopes import Scope
from keyfold.expr.python.sequences import end_taken
from keyfold.expr.python.source import Definition
from keyfold.expr.python.statements import run_turn
from keyfold.expr.python.values import Parts, Value
from keyfold.expr.refusal import Refusal
from keyfold.frozen import frozen
from keyfold.plan.compiled.endings import best, leaders, total
from keyfold.plan.compiled.group_constants import Constants
from keyfold.plan.compiled.reducers import Reducers
from keyfold.plan.compiled.tallies import Tally

WHOLE = "the values are needed one by one"


@frozen
class Values:
    """A key's values, or something made of them, for which the tuple of results stands."""

    give: Callable[[], Parts]  # What one value has become.
    order: tuple[Value, bool] | None = None  # The key that they are sorted by, and if in reverse.
    is_list: bool = False
    is_shared: bool = False  # Other code would see it if the list were sorted in place.
    uses: Iterator[int] | None = None  # Counted only for an iterator.


@frozen
class Pair:
    values: Values


Role = Values | Pair


class Found(NamedTuple):
    values: Values
    holder: ast.expr  # What gives the tuple of results, once the function is rewritten.


def shared(role: Role) -> Role:
    return replace(role, is_shared=True) if isinstance(role, Values) else role


class Uses:
    """The uses in one function. Each method that finds one gives the code to stand in its place."""

    def __init__(self, tallies: list[Tally], reducers: Reducers, constants: Constants) -> None:
        self.roles: dict[str, Role] = {}  # Of variables.
        self.repeats = 0  # How many loops are around the node in hand.
        self._tallies = tallies
        self._reducers = reducers
        self._constants = constants

    def mentions(self, node: ast.AST) -> bool:
        return not self.roles.keys().isdisjoint(names_in(node))

    def role_of(self, node: ast.expr) -> tuple[Role, ast.expr] | None:
        """Find the pair or the values in an expression that only passes them on."""
        if isinstance(node, ast.Name) and node.id in self.roles:
            return self.roles[node.id], node
        return self._form(node)

    def consumed(self, node: ast.expr) -> Found | None:
        """Find the values in an expression that is iterated over."""
        found = self._form(node)
        if found and found.values.uses and next(found.values.uses) + self.repeats:
            raise Refusal("an iterator over the values may be used more than once")
        return found

    def sort(self, values: Values, keywords: list[ast.keyword]) -> Values:
        options = self._constants.options(keywords, key=None, reverse=False)
        if values.order or type(options["reverse"]) not in (bool, int):
            raise Refusal(WHOLE)
        self._reducers.ranks(self._one(values), options["key"], True)  # Or sorting could fail.
        return Values(values.give, (options["key"], bool(options["reverse"])), is_list=True)

    def subscript(self, source: ast.expr, index: ast.expr) -> ast.expr | None:
        if not (found := self.consumed(source)):
            return None
        values, constant, taken = found.values, self._constants.of, None
        if isinstance(index, ast.Slice):
            bounds = (part and constant(part) for part in (index.lower, index.upper, index.step))
            taken = end_taken(slice(*bounds))
        elif type(place := constant(index)) is int:
            taken = place + (place >= 0)
        if not taken or not values.is_list:
            raise Refusal(WHOLE)
        tally = leaders(self._reducers, self._one(values), values.order, taken)
        return ast.Subscript(self._result(tally, found), index, ast.Load())

    def call(self, callee: Value, node: ast.Call) -> ast.expr | None:
        is_heap = callee is heapq.nlargest or callee is heapq.nsmallest
        is_known = is_heap or any(callee is known for known in (len, sum, min, max))
        found = is_known and len(node.args) == 1 + is_heap and self.consumed(node.args[-1])
        if not found:
            return None
        reducers, values = self._reducers, found.values
        if callee in (len, sum):
            if node.keywords or (callee is len and values.uses):
                raise Refusal(WHOLE)
            terms = values.give if callee is sum else lambda: (1,) * len(values.give())
            return self._result(total(reducers, terms), found)
        key = self._constants.options(node.keywords, key=None)["key"]
        if values.order and not (key is values.order[0] is None):  # Ties would fall otherwise.
            raise Refusal(WHOLE)
        if not is_heap:
            return self._result(best(reducers, self._one(values), key, callee is max), found)
        taken = number_to_keep(self._constants.of(node.args[0]))
        tally = leaders(reducers, self._one(values), (key, callee is heapq.nlargest), taken)
        return ast.List([ast.Starred(self._result(tally, found), ast.Load())], ast.Load())

    def loop(self, loop: ast.For, around: Definition) -> ast.stmt | None:
        if loop.orelse or not (found := self.consumed(loop.iter)):
            return None
        assigned = list(dict.fromkeys(bound_names([loop])))
        outside = Counter(names_in(around)) - Counter(names_in(loop))
        carried = [name for name in assigned if name in outside or name in self._constants.shared]
        starts = self._constants.current
        if found.values.order or not carried or not starts.keys() >= {*carried}:
            raise Refusal("a loop over the values has to accumulate, starting from constants")
        reader, outer = self._reducers.reader, self._constants.scope()

        def step(state: Parts) -> Parts:
            scope = Scope(outer, assigned, reader.depth)
            for name, value in zip(carried, state, strict=True):
                scope.set(name, value)
            for item in found.values.give():
                run_turn(reader, loop, item, scope)
            return tuple(scope.get(name, 0) for name in carried)

        tally, _ = self._reducers.from_zero(step, tuple(map(starts.get, carried)))
        targets = ast.Tuple([ast.Name(name, ast.Store()) for name in carried], ast.Store())
        return ast.Assign([targets], self._result(tally, found))

    def _form(self, node: ast.expr) -> Found | None:
        match node:
            case ast.Name(name) if isinstance(role := self.roles.get(name), Values):
                return Found(role, node)
            case ast.Subscript(ast.Name(name), ast.Constant(int(1))):
                if isinstance(role := self.roles.get(name), Pair):
                    return Found(role.values, node)
            case ast.Call(function, [source], keywords) if self.mentions(source):
                callee = self._constants.of(function)
                is_copy = (callee is list or callee is iter) and not keywords
                if (callee is sorted or is_copy) and (found := self.consumed(source)):
                    if callee is sorted:
                        return Found(self.sort(found.values, keywords), found.holder)
                    return _made_of(found, found.values.give, is_list=callee is list)
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]):
                if found := self.consumed(loop.iter):
                    give = self._comprehension(found.values, element, loop)
                    return _made_of(found, give, is_list=isinstance(node, ast.ListComp))
        return None

    def _comprehension(
        self, values: Values, element: ast.expr, loop: ast.comprehension
    ) -> Callable[[], Parts]:
        if values.order:  # The key would be applied to the elements, and not to the values.
            raise Refusal(WHOLE)
        scope = self._constants.scope()

        def give() -> Parts:
            return comprehend(self._reducers.reader, values.give(), element, [loop], scope)

        self._reducers.trace(give)  # It may fail, even if nothing uses the result.
        return give

    def _one(self, values: Values) -> Value:
        def only() -> Value:
            if len(parts := values.give()) != 1:
                raise Refusal("values that are filtered can only be counted or added")
            return parts[0]

        return self._reducers.value(only)

    def _result(self, tally: Tally, found: Found) -> ast.expr:
        if tally not in self._tallies:
            self._tallies.append(tally)
        return ast.Subscript(found.holder, ast.Constant(self._tallies.index(tally)), ast.Load())


def _made_of(found: Found, give: Callable[[], Parts], *, is_list: bool) -> Found:
    values = Values(give, found.values.order, is_list, uses=None if is_list else count())
    return Found(values, found.holder)
