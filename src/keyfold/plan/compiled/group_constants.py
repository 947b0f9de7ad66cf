"""The variables of a function of a key's values that are the same for every key."""

from __future__ import annotations

import ast
from collections import Counter
from contextlib import suppress
from types import FunctionType

from keyfold.expr.python.names import bound_name, bound_names, parameters_in
from keyfold.expr.python.reader import Reader
from keyfold.expr.python.scopes import Scope
from keyfold.expr.python.source import Definition
from keyfold.expr.python.values import TYPES, Raised, Value, is_tuple
from keyfold.expr.refusal import ODD_CALL, Refusal

UNKNOWN = object()


class Constants:
    def __init__(self, reader: Reader, function: FunctionType, definition: Definition) -> None:
        _, *inside = ast.walk(definition)
        declarations = (node for node in inside if isinstance(node, ast.Global | ast.Nonlocal))
        self.shared = {name for node in declarations for name in node.names}  # With other code.
        self.current: dict[str, Value] = {}  # As they are before the statement in hand.
        self._reader = reader
        self._assignments = Counter(filter(None, map(bound_name, inside)))
        variables = {*self._assignments, *parameters_in(definition)}
        self._given = Scope(function, variables, reader.depth)
        for name in variables:
            self._given.forget(name, "is not known to be the same for every key")

    def take_argument(self, name: str, value: Value) -> None:
        if value is not UNKNOWN and name not in self._assignments:
            self._given.set(name, self._reader.surroundings.noted(value))

    def forget(self, statement: ast.stmt) -> None:
        """Drop whatever a statement may assign."""
        for name in filter(None, map(bound_name, ast.walk(statement))):
            self.current.pop(name, None)

    def learn(self, statement: ast.Assign) -> None:
        names = bound_names(statement.targets)
        scope = Scope(self._given, names, self._reader.depth)
        if _is_frozen(value := self.of(statement.value)) and self.shared.isdisjoint(names):
            with suppress(Refusal, Raised):
                for target in statement.targets:
                    self._reader.assign(target, value, scope)
                self.current.update((name, scope.get(name, 0)) for name in names)

    def scope(self) -> Scope:
        """Give those that are assigned only once, and so hold whenever they are read."""
        names = [name for name in self.current if self._assignments[name] == 1]
        scope = Scope(self._given, names, self._reader.depth)
        for name in names:
            scope.set(name, self.current[name])
        return scope

    def of(self, node: ast.expr) -> Value:
        """Give the value of an expression, or else `UNKNOWN`."""
        try:
            return self._reader.evaluate(node, self.scope())
        except (Refusal, Raised):
            return UNKNOWN

    def options(self, keywords: list[ast.keyword], **defaults: Value) -> dict[str, Value]:
        given = {str(keyword.arg): self.of(keyword.value) for keyword in keywords}
        if not given.keys() <= defaults.keys() or any(one is UNKNOWN for one in given.values()):
            raise Refusal(ODD_CALL)
        return defaults | given


def _is_frozen(value: Value) -> bool:
    """Tell a constant that no later statement can change."""
    return all(map(_is_frozen, value)) if is_tuple(value) else value is None or type(value) in TYPES
