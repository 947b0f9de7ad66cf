"""Estimate the memory that rows take, so as to stop gathering them in time.

The process's own size would not do: it seldom falls when objects are freed, and in the driver it
counts the user's data too.
"""

import gc
import sys
from collections.abc import Collection, Iterator
from itertools import chain, islice
from types import FunctionType, ModuleType
from typing import Any

from keyfold.plan.steps import Rows

_SAMPLE = 61  # A prime, which is seldom in step with a pattern in the data.
_GLANCE = 5  # Enough of a sample to tell that the limit is far off.
_DEPTH = 8
_REACH = 1 << 10  # How far to walk into a set or dict that is inside something else.
_STRETCH = 1 << 15


def until_full(rows: Iterator[Any], held: Collection[Any], limit: int) -> Iterator[Any]:
    """Pass rows on until they end, or until `held`, which the caller fills, passes the limit."""
    return chain.from_iterable(stretches(rows, held, limit))


def stretches(rows: Iterator[Any], held: Collection[Any], limit: int) -> Iterator[Rows]:
    """Do as `until_full` does, giving the rows between two looks at `held` together."""
    taken, stretch = 0, 8
    for first in rows:
        yield (first,)
        yield islice(rows, stretch)
        taken += 1 + stretch
        size = estimate_size(held, _GLANCE)
        if size * _SAMPLE > limit:
            size = estimate_size(held)
        if size > limit:
            return
        # Look again about where the limit would be met at the rate so far, or well before.
        fitting = max((limit - size) * taken // size, taken // 16)
        stretch = min(fitting, 3 * taken, max(_STRETCH, len(held)))


def remaining(rows: Iterator[Any]) -> Iterator[Any] | None:
    """Give the rows that are left, if there are any."""
    for first in rows:
        return chain([first], rows)
    return None


def estimate_size(value: object, sample: int = _SAMPLE, depth: int = _DEPTH) -> int:
    if isinstance(value, type | ModuleType | FunctionType):  # These are there anyway.
        return 0
    size = sys.getsizeof(value) + 8  # The allocator rounds up.
    if isinstance(value, str | bytes | int | float) or not depth:
        return size
    collections: list[Collection[object]]
    if isinstance(value, dict):
        collections = [value.keys(), value.values()]
    elif isinstance(value, list | tuple | set | frozenset):
        collections = [value]
    else:
        collections = [gc.get_referents(value)]
        if type(value).__name__ == "ndarray":  # An unpickled one borrows its buffer.
            size = max(size, getattr(value, "nbytes", 0))
    for members in filter(None, collections):
        chosen = _spread(members, sample, len(members) if depth == _DEPTH else _REACH)
        total = sum(
            estimate_size(one, max(3, sample // len(chosen) * 4), depth - 1) for one in chosen
        )
        size += total * len(members) // len(chosen)
    return size


def _spread(members: Collection[object], count: int, reach: int) -> list[object]:
    """Pick about so many members, evenly. Only a list is searched beyond the reach."""
    if type(members) is list:
        return members[:: -(-len(members) // count) | 1]
    return [*islice(members, 0, reach, -(-min(len(members), reach) // count) | 1)]
