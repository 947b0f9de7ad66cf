"""Sorting in memory."""

from functools import partial
from operator import eq, itemgetter
from typing import Any

from keyfold.plan.lazy_rows import Column, take

_WIDEST = 3  # Each place of a key costs a sort, even if the first settles the order.


def sorted_by(rows: Column, keys: list[Any], descending: bool) -> Column:
    """Do as `sorted` does, given each row's key."""
    if not (columns := _taken_apart(keys)):
        # A sort asks for each key once, in order. To `next`, the row is a default it never needs.
        return sorted(rows, key=partial(next, iter(keys)), reverse=descending)
    places = list(range(len(keys)))
    for column in reversed(columns):
        places.sort(key=column.__getitem__, reverse=descending)
    return take(rows, places)


def _taken_apart(keys: list[Any]) -> list[list[Any]]:
    """Make columns of short tuples, which sort faster, if any two keys can be compared."""
    if not keys or type(keys[0]) is not tuple or (width := len(keys[0])) > _WIDEST:
        return []
    if {*map(type, keys)} != {tuple} or {*map(len, keys)} != {width}:
        return []
    columns = [list(map(itemgetter(place), keys)) for place in range(width)]
    return columns if all(map(_is_ordered, columns)) else []


def _is_ordered(column: list[Any]) -> bool:
    kinds = {*map(type, column)}
    if kinds in ({str}, {int}):
        return True
    return kinds <= {int, float} and all(map(eq, column, column))  # No NaN.
