"""What happens to the rows of one partition: users' functions, each with how it is applied."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any

from keyfold.frozen import frozen

Function = Callable[..., Any]
Rows = Iterable[Any]
Sorter = Callable[[Rows, Function, bool], Rows]  # Rows, their key, and whether to descend.


class StepKind(Enum):
    MAP = auto()
    FILTER = auto()
    FLAT_MAP = auto()
    KEY_BY = auto()
    MAP_VALUES = auto()
    FLAT_MAP_VALUES = auto()
    MAP_PARTITIONS = auto()
    MAP_PARTITIONS_WITH_INDEX = auto()
    SORT_ASCENDING = auto()
    SORT_DESCENDING = auto()


@frozen
class Step:
    kind: StepKind
    function: Function
    name: str = ""  # Of the method that the program called, if the kind does not tell.


def apply_steps(steps: Iterable[Step], index: int, rows: Rows, sort: Sorter) -> Rows:
    """Give steps their Python meaning. The engine sorts, because that may need its disk."""
    for step in steps:
        match step.kind:
            case StepKind.MAP_PARTITIONS:
                rows = step.function(rows)
            case StepKind.MAP_PARTITIONS_WITH_INDEX:
                rows = step.function(index, rows)
            case StepKind.SORT_ASCENDING | StepKind.SORT_DESCENDING:
                rows = sort(rows, step.function, step.kind is StepKind.SORT_DESCENDING)
            case kind:
                rows = _ROW_BY_ROW[kind](step.function, rows)
    return rows


def apply_row_steps(steps: Iterable[Step], rows: Rows) -> Rows:
    """Do the same for steps that take one row at a time, and so need no partition."""
    for step in steps:
        rows = _ROW_BY_ROW[step.kind](step.function, rows)
    return rows


def identity(value: Any) -> Any:
    return value


# Generators, because the builtin `map` and `filter` would take a StopIteration from the user's
# function for the end of the rows. They also call Python functions faster than C code can.


def _map(function: Function, rows: Rows) -> Iterator[Any]:
    for row in rows:
        yield function(row)


def _filter(function: Function, rows: Rows) -> Iterator[Any]:
    for row in rows:
        if function(row):
            yield row


def _flat_map(function: Function, rows: Rows) -> Iterator[Any]:
    for row in rows:
        yield from function(row)


def _key_by(function: Function, rows: Rows) -> Iterator[Any]:
    for row in rows:
        yield function(row), row


def _map_values(function: Function, rows: Rows) -> Iterator[Any]:
    for row in rows:
        yield row[0], function(row[1])


def _flat_map_values(function: Function, rows: Rows) -> Iterator[Any]:
    for row in rows:
        for value in function(row[1]):
            yield row[0], value


_ROW_BY_ROW = {
    StepKind.MAP: _map,
    StepKind.FILTER: _filter,
    StepKind.FLAT_MAP: _flat_map,
    StepKind.KEY_BY: _key_by,
    StepKind.MAP_VALUES: _map_values,
    StepKind.FLAT_MAP_VALUES: _flat_map_values,
}
