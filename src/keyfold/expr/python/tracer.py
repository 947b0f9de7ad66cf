"""Turn a reading of some code into a flow, by going through it once for each of its paths.

Readers are written as plain interpreters. When one asks which way a condition on the record goes,
it is told one way, and later made to start again and told the other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from keyfold.expr.flow import Carry, Decline, Each, Flow, If, Need, Statement, variable
from keyfold.expr.nodes import Expr, Operation, Type
from keyfold.expr.python.values import Raised, Repeat, Value, lift
from keyfold.expr.refusal import TOO_MANY_WAYS, Refusal
from keyfold.expr.scalars import FALLIBLE, assured, negation
from keyfold.expr.strings import counting, each_int, each_piece

_MOST_READINGS = 2000
_SUPPOSED = variable("supposed", Type.BOOL)

Catch = tuple[type[BaseException], ...]


class _Declined(Exception):
    """The path ends with Python taking the record."""


@dataclass
class _Path:
    choices: Iterator[bool]
    events: list[Statement | Expr] = field(default_factory=list)  # An expression is a fork.
    decided: dict[Expr, bool] = field(default_factory=dict)
    needed: set[Expr] = field(default_factory=set)
    # Loops are named 1, 2, … and those inside them 1.1, 1.2, …, so no two share their variables.
    around: str = ""
    loops: int = 0
    # Loops that Python runs to build a list, and that may fail, though nothing here runs them yet.
    unchecked: dict[Repeat, Each] = field(default_factory=dict)


class Tracer:
    def __init__(self) -> None:
        self.depth = 0  # Of code that runs many times, or later than it is read.
        self.catches: list[Catch] = []
        self.has_guarded_loop = False  # A failure in one turn may change what the others give.
        self._path = _Path(iter(()))
        self._nodes: dict[Expr, Expr] = {}
        self._readings = 0

    def explore(self, read: Callable[[], object], loop: str = "") -> Flow:
        """Follow every path through some code, from what is known on the current one."""

        def grow(events: list[Statement | Expr], start: int, choices: list[bool]) -> Flow:
            flow: list[Statement] = []
            for at, event in enumerate(events[start:], start + 1):
                if isinstance(event, Expr):
                    then, other = grow(events, at, [*choices, True]), [*choices, False]
                    otherwise = grow(self._follow(read, other, loop), at, other)
                    if event is _SUPPOSED:
                        return (*flow, *otherwise)
                    return (*flow, If(event, then, otherwise))
                flow.append(event)
            return tuple(flow)

        return grow(self._follow(read, [], loop), 0, [])

    def apply(self, operation: Operation, *arguments: Any) -> Expr:
        """Build a node. Constants among its inputs become nodes too."""
        count = len(operation.takes)
        return self.note(operation(*map(lift, arguments[:count]), *arguments[count:]))

    def note(self, expr: Expr) -> Expr:
        expr = self._nodes.setdefault(expr, expr)  # Shared nodes compare at a glance.
        if expr.operation in FALLIBLE and expr not in self._path.needed:
            self._path.needed.add(expr)
            self.add(Need(expr))
        return expr

    def add(self, statement: Statement) -> None:
        self._path.events.append(statement)

    def branch(self, condition: Expr | bool) -> bool:
        if isinstance(condition, bool):
            return condition
        if condition.operation is negation:
            return not self.branch(condition.inputs[0])
        if condition not in self._path.decided:
            self._path.decided[condition] = self._fork(condition)
        return self._path.decided[condition]

    def suppose(self) -> bool:
        """Fork a path that only declined records take. It is read to see that it is harmless."""
        self.has_guarded_loop = True  # Its handler may need more than the piece that failed.
        return self._fork(_SUPPOSED)

    def is_caught(self, error: type[BaseException]) -> bool:
        return any(issubclass(error, catch) for catch in self.catches)

    def require(self, condition: Expr | bool, error: type[BaseException]) -> None:
        """Raise unless a condition holds. An error that nothing catches needs no path."""
        if isinstance(condition, Expr) and not self.is_caught(error):
            self.apply(assured, condition)
        elif not self.branch(condition):
            raise Raised(error)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Surround code whose exceptions do not arise where it is read."""
        catches, self.catches = self.catches, []
        self.has_guarded_loop |= bool(catches)
        self.depth += 1
        try:
            yield
        except Raised:
            raise _Declined from None
        finally:
            self.catches = catches
            self.depth -= 1

    def loop(
        self,
        pieces: Expr,
        initial: Sequence[Expr],
        turn: Callable[[Expr, Sequence[Expr]], Sequence[Value]],
    ) -> Each:
        """Read a loop's body, which takes a piece and what is carried, and gives the latter."""
        self._path.loops += 1
        name = f"{self._path.around}{self._path.loops}."
        item = self.apply(each_int if pieces.operation is counting else each_piece, pieces, name)
        carried = [variable(f"carried {n} of {name}", one.type) for n, one in enumerate(initial)]

        def read() -> None:
            if values := tuple(map(lift, turn(item, carried))):
                self.add(Carry(values))

        with self.deferred():
            return Each(item, tuple(carried), tuple(initial), self.explore(read, name))

    def check_later(self, repeat: Repeat, loop: Each) -> None:
        self._path.unchecked[repeat] = loop

    def checked(self, repeat: Repeat) -> None:
        self._path.unchecked.pop(repeat, None)

    def _fork(self, condition: Expr) -> bool:
        self._path.events.append(condition)
        return next(self._path.choices, True)

    def _follow(
        self, read: Callable[[], object], choices: list[bool], loop: str
    ) -> list[Statement | Expr]:
        self._readings += 1
        if self._readings > _MOST_READINGS:
            raise Refusal(TOO_MANY_WAYS)
        outer = self._path
        path = self._path = _Path(iter(choices), [], dict(outer.decided), set(outer.needed), loop)
        try:
            read()
        except (Raised, _Declined):
            return [*path.events, Decline()]
        finally:
            self._path = outer
        ending = [path.events.pop()] if path.events and isinstance(path.events[-1], Carry) else []
        return [*path.events, *path.unchecked.values(), *ending]
