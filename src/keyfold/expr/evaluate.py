"""Run expressions by their Python meanings."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from keyfold.expr.nodes import POSITION, RECORD, SOURCE_NAME, Expr

Evaluator = Callable[[str, int, str], tuple[Any, ...] | None]


@lru_cache(maxsize=256)
def evaluator(filters: tuple[Expr, ...], results: tuple[Expr, ...]) -> Evaluator:
    """Make a function from (record, position, source name) to the results, or None if filtered."""
    body = _Body()
    for condition in filters:
        body.lines.append(f"if not {body.name(condition)}: return None")
    body.lines.append(f"return ({body.names(results)})")
    source = "\n    ".join(["def evaluate(record, position, source):", *body.lines])
    exec(source, body.globals)
    function: Evaluator = body.globals["evaluate"]
    return function


class _Body:
    """Straight-line Python. Settings reach it as variables, so users' text is never source."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.globals: dict[str, Any] = {}
        self._names = {RECORD: "record", POSITION: "position", SOURCE_NAME: "source"}

    def name(self, expr: Expr) -> str:
        if expr not in self._names:
            arguments = self.names(expr.inputs) + ", ".join(map(self._bind, expr.settings))
            self._names[expr] = name = f"v{len(self._names)}"
            self.lines.append(f"{name} = {self._bind(expr.operation.meaning)}({arguments})")
        return self._names[expr]

    def names(self, exprs: Sequence[Expr]) -> str:
        return "".join(f"{self.name(expr)}, " for expr in exprs)

    def _bind(self, value: object) -> str:
        name = f"g{len(self.globals)}"
        self.globals[name] = value
        return name
