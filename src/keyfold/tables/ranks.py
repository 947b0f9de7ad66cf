"""Find the values at some places in each key's order, without sorting all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from keyfold.engines.sql import Quantity, same_keys
from keyfold.engines.store import Relation


class Neighbours(NamedTuple):
    """The two values around a place in a key's sorted values."""

    low: Quantity
    high: Quantity  # Null if the place is the last.
    share: str  # How far the place is past the first, in the parts that it was given in.


class Ranks:
    """Collects the places that are asked for, and answers with a row for each key.

    The values come as (value, weight) pairs, or as bunches.
    """

    def __init__(self, name: str, values: Relation, keys: Sequence[str]) -> None:
        self._name = name
        self._rows = values.unmerged
        self._own = [each for each in values.columns[len(keys) :] if isinstance(each, Quantity)]
        self._keys = list(keys)
        self._places: list[tuple[int, int]] = []

    def around(self, parts: int, whole: int) -> Neighbours:
        """Find the place that is `parts / whole` of the way through a key's sorted values."""
        value = self._own[0 if len(self._own) == 2 else -1]
        low, high, share = self._names(len(self._places))
        self._places.append((parts, whole))
        return Neighbours(replace(value, sql=low), replace(value, sql=high), share)

    @property
    def columns(self) -> list[str]:
        return [name for number in range(len(self._places)) for name in self._names(number)]

    def query(self) -> str:
        if len(self._own) == 2:
            return self._neighbours(self._rows, *(column.sql for column in self._own))
        least, greatest, size, values = self._own
        low, high = (end.converted(values.scale, values.type) for end in (least, greatest))
        return self._neighbours(self._opened(low, high, size.sql, values.sql), "value", "weight")

    def _names(self, number: int) -> tuple[str, str, str]:
        name = f"{self._name}_{number}"
        return f"{name}_low", f"{name}_high", f"{name}_share"

    def _neighbours(self, rows: str, value: str, weight: str) -> str:
        by_key = f"PARTITION BY {', '.join(self._keys)}" if self._keys else ""
        upto = f"sum({weight}) OVER ({by_key} ORDER BY {value} ROWS UNBOUNDED PRECEDING)::BIGINT"
        total = f"sum({weight}) OVER ({by_key})::BIGINT"
        select = list(self._keys)
        for number, (parts, whole) in enumerate(self._places):
            low, high, share = self._names(number)
            # Dividing first keeps every product within 64 bits.
            rest = f"((total - 1) % {whole} * {parts})"
            place = f"(total - 1) // {whole} * {parts} + {rest} // {whole}"
            select += [
                f"min(value) FILTER (upto > {place}) AS {low}",
                f"min(value) FILTER (upto > {place} + 1) AS {high}",
                f"any_value({rest} % {whole}) AS {share}",
            ]
        counted = f"{', '.join([*self._keys, value])} AS value, {upto} AS upto, {total} AS total"
        ranked = f"SELECT {counted} FROM ({rows}) WHERE {weight} > 0"
        return f"SELECT {', '.join(select)} FROM ({ranked}) GROUP BY ALL"

    def _opened(self, least: str, greatest: str, size: str, values: str) -> str:
        """Give pairs with the same neighbours: any bunch that cannot hold one stays closed.

        If all values were their bunch's least, a neighbour could be no higher than it really is;
        and likewise for the greatest.
        """
        near = []
        for number in range(len(self._places)):
            low, high, _ = self._names(number)
            near.append(f"{greatest} >= floors.{low} AND coalesce({least} <= roofs.{high}, true)")
        joins = (
            f"JOIN ({self._neighbours(self._rows, end, size)}) {name}"
            f" ON {same_keys(self._keys, 'bunches', name)}"
            for name, end in [("floors", least), ("roofs", greatest)]
        )
        opens = f"{least} < {greatest} AND ({' OR '.join(near)})"
        select = [
            *(f"bunches.{key}" for key in self._keys),
            f"unnest(if({opens}, {values}, [{least}])) AS value",
            f"if({opens}, 1, {size}) AS weight",
        ]
        return f"SELECT {', '.join(select)} FROM ({self._rows}) bunches {' '.join(joins)}"
