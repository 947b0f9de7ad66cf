"""Find the values at some places in each key's order, without sorting all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple

from keyfold.engines.sql import Quantity, same_keys
from keyfold.engines.store import Relation, Term, converted


class Neighbours(NamedTuple):
    """The two values around a place in a key's sorted values."""

    low: Quantity
    high: Quantity  # Null if the place is the last.
    share: str  # How far the place is past the first, in the parts that it was given in.


class Ranks:
    """Collects the places that are asked for, and answers with a row for each key.

    After its keys, a row of `values` is a value and how often it occurred, or else a bunch.
    """

    def __init__(self, name: str, values: Relation, keys: Sequence[str], *, bunched: bool) -> None:
        self._name = name
        self._values = values
        self._keys = list(keys)
        self._bunched = bunched
        self._value = self._after_keys(values.columns)[-1 if bunched else 0]
        self._places: list[tuple[int, int]] = []

    def around(self, parts: int, whole: int) -> Neighbours:
        """Find the place that is `parts / whole` of the way through a key's sorted values."""
        low, high, share = self._names(len(self._places))
        self._places.append((parts, whole))
        return Neighbours(replace(self._value, sql=low), replace(self._value, sql=high), share)

    @property
    def columns(self) -> list[str]:
        return [name for number in range(len(self._places)) for name in self._names(number)]

    def query(self) -> str:
        rows, own = self._values.unmerged, self._after_keys(self._values.columns)
        if not self._bunched:
            return self._neighbours(rows, own[0].sql, own[1].sql)
        # If all values were their bunch's least, no neighbour would be higher than it is.
        least, greatest, size, _ = own
        floors, roofs = (
            self._neighbours(rows, self._as_value(e), size.sql) for e in (least, greatest)
        )
        pairs = " UNION ALL ".join(starmap(self._opened, self._values.parts))
        bounds = f"floors AS MATERIALIZED ({floors}), roofs AS MATERIALIZED ({roofs})"
        return f"WITH {bounds} {self._neighbours(pairs, 'value', 'weight')}"

    def _after_keys(self, columns: list[Term]) -> list[Quantity]:
        return [each for each in columns[len(self._keys) :] if isinstance(each, Quantity)]

    def _as_value(self, number: Quantity) -> str:
        return converted(number, self._value)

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

    def _opened(self, rows: str, columns: list[Term]) -> str:
        """Give pairs with the same neighbours. A bunch that cannot hold one counts as its least."""
        least, greatest, size, values = self._after_keys(columns)
        low, high = self._as_value(least), self._as_value(greatest)
        near = " OR ".join(
            f"{high} >= floors.{floor} AND coalesce({low} <= roofs.{roof}, true)"
            for floor, roof, _ in map(self._names, range(len(self._places)))
        )
        keys = [
            f"{converted(own, common)} AS {key}"
            for key, own, common in zip(self._keys, columns, self._values.columns, strict=False)
        ]
        bunches = ", ".join([*keys, least.sql, greatest.sql, size.sql, values.sql])
        joins = (
            f"JOIN {to} ON {same_keys(self._keys, 'bunches', to)}" for to in ("floors", "roofs")
        )
        items = (
            f"SELECT bunches.*, {low} < {high} AND ({near}) AS is_open,"
            f" unnest(if(is_open, {values.sql}, [NULL])) AS item"
            f" FROM (SELECT {bunches} {rows}) bunches {' '.join(joins)}"
        )
        value = f"coalesce({self._as_value(replace(values, sql='item'))}, {low}) AS value"
        select = ", ".join([*self._keys, value, f"if(is_open, 1, {size.sql}) AS weight"])
        return f"SELECT {select} FROM ({items})"
