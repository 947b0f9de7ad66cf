"""A fold: which records count, their keys, and what is kept for each key."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from keyfold.expr.flow import Flow
from keyfold.expr.framing import Framing
from keyfold.expr.nodes import ONE, POSITION, Expr, Type, operation
from keyfold.expr.numbers import Number
from keyfold.frozen import frozen


class Merge(Enum):
    """How two values of a slot become one. The values are SQL's names for the same."""

    SUM = "sum"
    MIN = "min"
    MAX = "max"


@frozen
class Slot:
    """One number for each key. Missing values leave it as it is; a sum starts at zero."""

    merge: Merge
    value: Expr

    def __str__(self) -> str:
        return f"{self.merge.value}({self.value})"


@frozen
class Top:
    """The `n` largest values of each key. Of equal values, the earliest are kept."""

    value: Expr
    n: int
    label: Expr | None = None  # Text that is kept with each value, along with its position.
    distinct: bool = False  # Equal values count once.

    @property
    def columns(self) -> tuple[Expr, ...]:
        return (self.value, POSITION, self.label) if self.label else (self.value,)

    def __str__(self) -> str:
        kept = f"top {self.n}{' distinct' * self.distinct} of {self.value}"
        return f"{kept} with {self.label}" if self.label else kept


@operation(Type.NUMBER, gives=Type.NUMBERS)
def listed(value: Number | None) -> list[Number]:
    return [] if value is None else [value]


@frozen
class Bunches:
    """All the values of each key. A bunch is its least, its greatest, its size and its values.

    Any bunching is right. But if each holds close values, a rank is found by opening only a few.
    """

    value: Expr

    @property
    def columns(self) -> tuple[Expr, ...]:
        return self.value, self.value, ONE, listed(self.value)

    def __str__(self) -> str:
        return f"all of {self.value}"


@frozen
class Grouping:
    """Gives a row of slots for each key, or a row for each value of its top or each bunch."""

    keys: tuple[Expr, ...]
    slots: tuple[Slot, ...] = ()
    top: Top | None = None
    bunches: Bunches | None = None
    # A kernel gives its rows in the order of the first slot. Python objects that are made in
    # their final order are several times faster to go through.
    is_sorted: bool = False

    @property
    def many(self) -> Top | Bunches | None:
        """What gives a key several rows."""
        return self.top or self.bunches

    @property
    def columns(self) -> tuple[Expr, ...]:
        kept = self.many.columns if self.many else (slot.value for slot in self.slots)
        return (*self.keys, *kept)


@frozen
class Fold:
    framing: Framing
    filters: tuple[Expr, ...]  # Tried in order. Nothing else is computed for a record they drop.
    groupings: tuple[Grouping, ...]
    flow: Flow | None = None  # With one, the groupings take the entries that it emits.
    checks: tuple[Expr, ...] = ()  # Computed for each entry, only because they may fail.

    def describe(self) -> Iterator[str]:
        yield f"cut into {self.framing}"
        for condition in self.filters:
            yield f"keep if {condition}"
        for grouping in self.groupings:
            yield f"by {', '.join(map(str, grouping.keys))}" if grouping.keys else "over all"
            for kept in [grouping.many] if grouping.many else grouping.slots:
                yield f"  {kept}"


class Bad(NamedTuple):
    position: int
    record: bytes
    reason: str
