"""Variables: a function's own, and those that it finds around it."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from types import FunctionType

from keyfold.expr.python.values import Unknown, Value
from keyfold.expr.refusal import Refusal


class Scope:
    """The variables of one call, comprehension or turn of a loop."""

    def __init__(self, outer: Scope | FunctionType, names: Iterable[str], depth: int) -> None:
        self.outer = outer
        self.function: FunctionType = outer.function if isinstance(outer, Scope) else outer
        self.unshared: set[str] = set()  # Of lists that nothing else refers to, which may change.
        self._values: dict[str, Value] = {name: Unknown("may be unassigned") for name in names}
        self._assigned: set[str] = set()
        self._pinned: set[str] = set()  # Used by code that will be read again.
        self._depth = depth

    @property
    def filename(self) -> str:
        return self.function.__code__.co_filename

    def owner(self, name: str) -> Scope | None:
        if name in self._values:
            return self
        return self.outer.owner(name) if isinstance(self.outer, Scope) else None

    def has(self, name: str) -> bool:
        return name in self._assigned

    def get(self, name: str, depth: int) -> Value:
        if name not in self._assigned:
            raise Refusal(f"{name} {self._values[name].why}")
        if depth > self._depth:
            self._pinned.add(name)
        return self._values[name]

    def set(self, name: str, value: Value) -> None:
        if name not in self._values:
            raise Refusal(f"{name} belongs to other code, and assigning it is not compiled")
        if name in self._pinned:
            raise Refusal(f"{name} changes after a loop or a generator has used it")
        self._values[name] = value
        self._assigned.add(name)
        self.unshared.discard(name)

    def forget(self, name: str, why: str) -> None:
        self.set(name, Unknown(why))
        self._assigned.discard(name)


def outer_value(function: FunctionType, name: str) -> Value:
    """Look a name up as a function's code would: in its cells, its globals, and the builtins."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    try:
        if name in cells:
            return cells[name].cell_contents
        names = function.__globals__
        return names[name] if name in names else vars(builtins)[name]
    except (KeyError, ValueError):
        raise Refusal(f"{name} is not defined") from None
