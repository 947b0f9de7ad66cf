"""Give a user's function another body."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any

from keyfold.expr.python.source import codes_in, compile_quietly


@dataclass(frozen=True, eq=False)
class Rebuilt:
    """It unpickles as a function, with the surroundings that the original has in that process.

    A function would take the driver's copy of its module along, where a worker imports its own.
    """

    original: FunctionType
    code: CodeType
    more: dict[str, Any]  # Variables that only the new body has.

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return _function(self.original, self.code, self.more)(*arguments, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        return _function, (self.original, self.code, self.more)


def rebuilt(
    function: FunctionType, parameters: ast.arguments, body: list[ast.stmt], more: dict[str, Any]
) -> Rebuilt:
    code = function.__code__
    outer: Any = ast.parse("def outer():\n def inner(): pass").body[0]
    [inner] = outer.body
    outer.args.args = [ast.arg(name) for name in (*code.co_freevars, *more)]
    inner.name, inner.args, inner.body = "<inner>", parameters, body
    inner.lineno = inner.end_lineno = code.co_firstlineno
    module = compile_quietly(ast.fix_missing_locations(ast.Module([outer], [])), code)
    new = next(one for one in codes_in(module) if one.co_name == inner.name)
    return Rebuilt(function, new.replace(co_name=code.co_name, co_qualname=code.co_qualname), more)


def _function(original: FunctionType, code: CodeType, more: dict[str, Any]) -> FunctionType:
    cells = dict(zip(original.__code__.co_freevars, original.__closure__ or (), strict=True))
    cells.update((name, CellType(value)) for name, value in more.items())
    closure = tuple(cells[name] for name in code.co_freevars)
    function = FunctionType(code, original.__globals__, None, original.__defaults__, closure)
    function.__kwdefaults__ = original.__kwdefaults__
    return function
