"""Aggregates over the distinct values of each key, each weighing as often as it occurred."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from keyfold.engines.database import Database
from keyfold.engines.sql import Quantity, integer_type
from keyfold.engines.store import Relation

_PAIRS_PER_BUCKET = 50


class Neighbours(NamedTuple):
    """The two values around a place in a key's sorted values."""

    low: Quantity
    high: Quantity  # Null if the place is the last.
    share: str  # How far the place is past the first, in the parts that it was given in.


class Pairs:
    """Collects what is asked of a grouping by key and value. Each query has a row for each key."""

    def __init__(
        self, name: str, counted: Relation, keys: Sequence[str], database: Database
    ) -> None:
        self.columns: list[str] = []
        self._name = name
        self._counted = counted
        self._keys = list(keys)
        self._database = database
        self._value, self._weight = (f"c{len(keys) + n}" for n in (0, 1))
        self._of_distinct: list[str] = []
        self._of_ranked: list[str] = []
        self._places: list[str] = []

    def distinct(self) -> Quantity:
        return Quantity(f"coalesce({self._add(self._of_distinct, 'count(*)')}, 0)", 0, 1 << 62)

    def around(self, parts: int, whole: int) -> Neighbours:
        """Find the place that is `parts / whole` of the way through a key's sorted values."""
        value, scaled = self._number, f"((total - 1) * {parts}::HUGEINT)"
        self._places.append(place := f"({scaled} // {whole})::BIGINT")
        reaching = (f"min({value.sql}) FILTER (upto > {place} + {step})" for step in (0, 1))
        low, high = (replace(value, sql=self._add(self._of_ranked, sql)) for sql in reaching)
        return Neighbours(
            low, high, self._add(self._of_ranked, f"(any_value({scaled}) % {whole})::BIGINT")
        )

    def queries(self) -> list[str]:
        wanted = [(self._of_distinct, self._distinct_values), (self._of_ranked, self._ranked)]
        return [
            f"SELECT {', '.join([*self._keys, *columns])} FROM ({rows()}) GROUP BY ALL"
            for columns, rows in wanted
            if columns
        ]

    @property
    def _number(self) -> Quantity:
        value = self._counted.columns[len(self._keys)]
        assert isinstance(value, Quantity)
        return value

    def _add(self, columns: list[str], aggregate: str) -> str:
        self.columns.append(name := f"{self._name}_{len(self.columns)}")
        columns.append(f"{aggregate} AS {name}")
        return name

    def _distinct_values(self) -> str:
        return f"FROM ({self._counted.sql}) WHERE {self._weight} > 0"

    def _ranked(self) -> str:
        """Give values with `upto`, the number up to and with each, and their key's `total`."""
        pairs = f"FROM ({self._counted.unmerged}) WHERE {self._weight} > 0"
        if bucket := self._bucket(pairs):
            pairs = self._near_places(f"SELECT *, {bucket} AS bucket {pairs}")
        else:
            pairs = (
                f"SELECT *, 0 AS bucket, 0 AS before, {self._sum(self._weight)} AS total {pairs}"
            )
        in_bucket = self._sum(self._weight, "bucket", upto=self._value)
        return f"SELECT *, before + {in_bucket} AS upto FROM ({pairs})"

    def _bucket(self, pairs: str) -> str | None:
        """Cut the range of values into buckets, if keys have too many values to sort them all."""
        value, key = self._number, f"hash({', '.join(self._keys) or 0})"
        if (kind := integer_type(2 * value.bound)) == "BIGNUM":
            return None
        survey = f"count(*), approx_count_distinct({key}), min({value.sql}), max({value.sql})"
        [(count, keys, least, greatest)] = self._database.query(f"SELECT {survey} {pairs}")
        per_key = count // max(keys, 1)
        buckets = min(per_key // _PAIRS_PER_BUCKET, 16 * math.isqrt(per_key))
        if buckets < 8 or least == greatest:
            return None
        # Every step keeps the order. The roots spread out data that has a long upper tail.
        share = f"({value.sql}::{kind} - ({least}))::DOUBLE / {greatest - least}::DOUBLE"
        return f"(sqrt(sqrt({share})) * {buckets})::INTEGER"

    def _near_places(self, pairs: str) -> str:
        """Keep only the buckets that hold a value which is asked for."""
        both = [*self._keys, "bucket"]
        size = f"sum({self._weight})::BIGINT AS size"
        sizes = f"SELECT {', '.join(both)}, {size} FROM ({pairs}) GROUP BY ALL"
        counts = (
            f"{self._sum('size', upto='bucket')} - size AS before, {self._sum('size')} AS total"
        )
        is_near = " OR ".join(
            f"{place} BETWEEN before - 1 AND before + size - 1" for place in self._places
        )
        near = f"FROM (SELECT *, {counts} FROM ({sizes})) WHERE {is_near}"
        same = " AND ".join(f"pairs.{name} IS NOT DISTINCT FROM near.{name}" for name in both)
        return f"SELECT pairs.*, before, total FROM ({pairs}) pairs JOIN ({near}) near ON {same}"

    def _sum(self, column: str, *within: str, upto: str | None = None) -> str:
        groups = ", ".join([*self._keys, *within])
        window = f"PARTITION BY {groups}" if groups else ""
        window += f" ORDER BY {upto} ROWS UNBOUNDED PRECEDING" if upto else ""
        return f"sum({column}) OVER ({window})::BIGINT"
