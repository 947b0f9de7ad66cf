"""Bring together what the aggregates of `stats` need, as one query with a row for each key."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal

from keyfold.engines.sql import Quantity
from keyfold.engines.store import Store
from keyfold.errors import KeyfoldError
from keyfold.expr.numbers import EXACT, MOST_DIGITS
from keyfold.kernel.columns import Texts

_ROWS_AT_ONCE = 1 << 16


class Joins:
    """The main grouping's rows, and further columns that are joined to them."""

    def __init__(self, store: Store, key_count: int) -> None:
        self.store = store
        self.main = store.merged(0)
        self.keys = [f"c{place}" for place in range(key_count)]
        self.slots = [c for c in self.main.columns[key_count:] if isinstance(c, Quantity)]
        self.rows = self.main.sql
        self.of_pairs: dict[int, dict[str, str]] = {}  # By grouping, the name of each aggregate.
        self.tables = 0

    @property
    def sql(self) -> str:
        joined = (name for aggregates in self.of_pairs.values() for name in aggregates.values())
        query = f"SELECT {', '.join(['main.*', *joined])} FROM ({self.rows}) main"
        for index, aggregates in self.of_pairs.items():
            same = [f"main.{key} IS NOT DISTINCT FROM pairs{index}.{key}" for key in self.keys]
            query += f" LEFT JOIN ({self._over_pairs(index, aggregates)}) pairs{index}"
            query += f" ON {' AND '.join(same) or 'true'}"
        return query

    def _over_pairs(self, index: int, aggregates: dict[str, str]) -> str:
        value, weight = (f"c{len(self.keys) + n}" for n in (0, 1))
        by_key = f"PARTITION BY {', '.join(self.keys)}" if self.keys else ""
        ranked = (
            f"SELECT *, {value} AS value, sum({weight}) OVER ({by_key})::BIGINT AS total,"
            f" sum({weight}) OVER ({by_key} ORDER BY {value} ROWS UNBOUNDED PRECEDING)::BIGINT AS upto"
            f" FROM ({self.store.merged(index).sql}) WHERE {weight} > 0"
        )
        columns = [*self.keys, *(f"{sql} AS {name}" for sql, name in aggregates.items())]
        return f"SELECT {', '.join(columns)} FROM ({ranked}) GROUP BY ALL"


class ValueFinisher:
    """The `Finisher` for one value column."""

    def __init__(
        self, joins: Joins, pairs: int, name: str, extremes: Sequence[str], decimals: int | None
    ) -> None:
        self.decimals = decimals
        self._joins = joins
        self._pairs = pairs
        self._name = name
        self._extremes = extremes

    def of_pairs(self, aggregate: str, like_value: bool = False) -> Quantity:
        names = self._joins.of_pairs.setdefault(self._pairs, {})
        name = names.setdefault(aggregate, f"p{self._pairs}_{len(names)}")
        value = self._joins.store.merged(self._pairs).columns[len(self._joins.keys)]
        if like_value and isinstance(value, Quantity):
            return Quantity(name, value.scale, value.bound)
        return Quantity(name, 0, 1 << 62)

    def in_python(self, function: Callable[..., float | None], *inputs: Quantity) -> str:
        joins, database = self._joins, self._joins.store.database
        joins.tables += 1
        rows, answers = f"rows{joins.tables}", f"answers{joins.tables}"
        database.query(
            f"CREATE TABLE {rows} AS {joins.rows}; CREATE TABLE {answers} ({answers} DOUBLE)"
        )
        select = f"SELECT {', '.join(f'{each.sql}::VARCHAR' for each in inputs)} FROM {rows}"
        done = 0
        while batch := database.query(
            f"{select} WHERE rowid >= {done} AND rowid < {done + _ROWS_AT_ONCE}"
        ):
            numbers = (
                [EXACT.scaleb(Decimal(m), -each.scale) for m, each in zip(row, inputs, strict=True)]
                for row in batch
            )
            results = Texts.of([repr(function(*row)) for row in numbers])
            database.load(
                f"INSERT INTO {answers} SELECT try_cast(c0 AS DOUBLE) FROM batch", [results]
            )
            done += len(batch)
        joins.rows = f"FROM {rows} POSITIONAL JOIN {answers}"
        return f"{answers}::DOUBLE"

    def check_digits(self, total: Quantity) -> None:
        """Values such as 1e300 are approximate anyway, but a sum of exact ones is never rounded."""
        limit = 10**MOST_DIGITS
        if total.bound < limit * 10**total.scale or any(
            abs(Decimal(e)) >= limit for e in self._extremes
        ):
            return
        digits = f"length(ltrim({total.sql}::VARCHAR, '-')) - {total.scale}"
        if self._joins.store.database.query(
            f"FROM ({self._joins.rows}) WHERE {digits} > {MOST_DIGITS} LIMIT 1"
        ):
            raise KeyfoldError(f"a sum of column {self._name} has more than {MOST_DIGITS} digits")
