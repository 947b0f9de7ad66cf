"""`MRStep`: the functions of one round of mapping, combining and reducing."""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from typing import Any

from keyfold.mapreduce.protocols import Pair


class Phase(StrEnum):
    MAPPER = auto()
    COMBINER = auto()
    REDUCER = auto()


_SUFFIXES = ("", "_init", "_final", "_cmd", "_pre_filter")
_PARTS = {phase: [phase + suffix for suffix in _SUFFIXES] for phase in Phase}
_PARTS[Phase.MAPPER].append("mapper_raw")
PART_NAMES = tuple(name for names in _PARTS.values() for name in names)
_RULED_OUT = {f"{phase}_cmd": _PARTS[phase] for phase in Phase} | {
    "mapper_raw": ["mapper", "mapper_pre_filter"]
}


class StepFailedException(Exception):
    """Can be named in an `except` clause. A failed job raises its task's own exception."""


class MRStep:
    """Takes any of `PART_NAMES`, and `jobconf`, as keywords."""

    def __init__(self, **parts: Any) -> None:
        for name in sorted(parts.keys() - {*PART_NAMES, "jobconf"}):
            raise TypeError(f"MRStep() got an unexpected keyword argument {name!r}")
        if parts.keys().isdisjoint(PART_NAMES):
            raise ValueError("a step needs a mapper, a combiner or a reducer")
        self._parts = {name: part for name, part in parts.items() if part}
        for name in self._parts:
            for other in _RULED_OUT.get(name, ()):
                if other != name and other in self._parts:
                    raise ValueError(f"a step cannot have both {name} and {other}")

    def __getitem__(self, name: str) -> Any:
        if name in self._parts:
            return self._parts[name]
        if name == Phase.MAPPER:
            return _pass_pair
        return _pass_values if name in _PARTS and self.has(Phase(name)) else None

    def has(self, phase: Phase) -> bool:
        return any(name in self._parts for name in _PARTS[phase])

    def names(self) -> set[str]:
        """Name the parts that were given."""
        return self._parts.keys() - {"jobconf"}

    def phases(self, is_first: bool) -> list[Phase]:
        """List the phases that run. Only a later step's reducer can do without a mapper."""
        maps = is_first or self.has(Phase.COMBINER)
        return [phase for phase in Phase if self.has(phase) or (maps and phase is Phase.MAPPER)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MRStep) and self._parts == other._parts

    def __repr__(self) -> str:
        return f"MRStep({', '.join(f'{name}={part!r}' for name, part in self._parts.items())})"


def _pass_pair(key: Any, value: Any) -> Iterator[Pair]:
    yield key, value


def _pass_values(key: Any, values: Iterable[Any]) -> Iterator[Pair]:
    for value in values:
        yield key, value
