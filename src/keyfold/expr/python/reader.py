"""Read calls: of users' functions, by their source, and of the functions that are known."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodDescriptorType, MethodType
from typing import Any

from keyfold.expr.nodes import Type
from keyfold.expr.python import expressions, lookups, methods, statements
from keyfold.expr.python.functions import KNOWN_FUNCTIONS
from keyfold.expr.python.names import bound_names, has_yield
from keyfold.expr.python.scopes import Scope
from keyfold.expr.python.source import body_of, definition_of
from keyfold.expr.python.statements import YIELDED
from keyfold.expr.python.surroundings import Surroundings
from keyfold.expr.python.tracer import Tracer
from keyfold.expr.python.values import (
    Closure,
    Lazy,
    Listing,
    Method,
    Raised,
    Value,
    is_named_tuple,
    name_of,
    type_of,
)
from keyfold.expr.refusal import ODD_CALL, Refusal, placed

_DEEPEST_CALL = 16


class Reader(Tracer):
    def __init__(self) -> None:
        super().__init__()
        self.surroundings = Surroundings(self)
        self.is_plain = self.surroundings.is_plain
        self.owned: Listing | None = None  # The function to which it is passed may change it.
        self._calls = 0
        self._made: dict[tuple[int, str], tuple[object, Any]] = {}

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        with placed(scope.filename, node):
            return expressions.evaluate(self, node, scope)

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        statements.assign(self, target, value, scope)

    def compute(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> Value:
        """Apply one of Python's own functions to constants."""
        try:
            return function(*arguments, **named)
        except Exception as error:
            raise Raised(type(error)) from None

    def once(self, source: object, what: str, make: Callable[[], Any]) -> Any:
        """Derive something from a captured object, once for all paths."""
        if (id(source), what) not in self._made:
            self._made[id(source), what] = source, make()
        return self._made[id(source), what][1]

    def call(self, function: Value, /, *arguments: Value, **named: Value) -> Value:
        kind = type(function)
        if known := KNOWN_FUNCTIONS.get(id(function)):
            return methods.call_known(known, self, *arguments, **named)
        if kind is FunctionType:
            function = self.once(function, "closure", partial(self._closure, function))
        if isinstance(function, Closure):
            return self._enter(function, arguments, named)
        if kind is MethodType:
            return self.call(function.__func__, function.__self__, *arguments, **named)
        if kind is partial:
            named = {**self.surroundings.noted(function.keywords), **named}
            given = map(self.surroundings.noted, function.args)
            return self.call(function.func, *given, *arguments, **named)
        if kind is BuiltinMethodType and methods.has_methods(function.__self__):
            function = Method(self.surroundings.noted(function.__self__), function.__name__)
        is_of_text = kind is MethodDescriptorType and function.__objclass__ is str
        if is_of_text and arguments and type_of(arguments[0]) is Type.TEXT:
            function, arguments = Method(arguments[0], function.__name__), arguments[1:]
        if isinstance(function, Method):
            return methods.call_method(self, function, *arguments, **named)
        if kind in (operator.itemgetter, operator.attrgetter) and len(arguments) == 1 and not named:
            get = lookups.subscript if kind is operator.itemgetter else methods.attribute
            got = tuple(get(self, arguments[0], key) for key in function.__reduce__()[1])
            return got if len(got) > 1 else got[0]
        if is_named_tuple(function):
            return self.compute(function, *arguments, **named)
        raise Refusal(f"{name_of(function)} is not compiled")

    def _closure(self, function: FunctionType) -> Closure:
        definition = definition_of(function)
        defaults = self.surroundings.defaults(function, definition.args)
        return Closure(definition, Scope(function, (), 0), defaults)

    def _enter(self, closure: Closure, given: tuple[Value, ...], named: dict[str, Value]) -> Value:
        body, values = body_of(closure.definition), _bind(closure, given, named)
        is_generator = has_yield(body)
        if self._calls == _DEEPEST_CALL:
            raise Refusal("recursion is not compiled")
        self._calls += 1
        try:
            with self.deferred() if is_generator else nullcontext():
                scope = Scope(closure.scope, [*values, *bound_names(body), YIELDED], self.depth)
                for name, value in {**values, YIELDED: Listing(())}.items():
                    scope.set(name, value)
                    if name == YIELDED or (self.owned and value is self.owned and self._calls == 1):
                        scope.unshared.add(name)
                jump = statements.run(self, body, scope)
        finally:
            self._calls -= 1
        if is_generator:
            return Lazy(scope.get(YIELDED, 0).parts, self.depth)
        return jump and jump.value


def _bind(closure: Closure, given: tuple[Value, ...], named: dict[str, Value]) -> dict[str, Value]:
    parameters = closure.definition.args
    in_order = [one.arg for one in parameters.posonlyargs + parameters.args]
    by_name = [one.arg for one in parameters.args + parameters.kwonlyargs]
    values = dict(zip(in_order, given, strict=False))
    if parameters.vararg:
        values[parameters.vararg.arg] = given[len(in_order) :]
    fits = parameters.vararg or len(given) <= len(in_order)
    if fits and not parameters.kwarg and named.keys() <= {*by_name} - values.keys():
        values = {**closure.defaults, **values, **named}
        if values.keys() >= {*in_order, *by_name}:
            return values
    raise Refusal(ODD_CALL)
