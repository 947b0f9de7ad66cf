"""Find the values at some places in each key's order, without sorting more than is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple

from keyfold.engines.database import Database
from keyfold.engines.relations import Relation, Term, converted
from keyfold.engines.sql import Quantity, adding_to, same_keys, window

_SHORT_LIST = 2000  # For a key with no more values, sorting them all beats choosing among bunches.
_BYTES_IN_LIST = 50  # For a value and its copies. DuckDB cannot spill the lists that it gathers.
_MOST_PASSES = 32


class Neighbours(NamedTuple):
    """The two values around a place in a key's sorted values."""

    low: Quantity
    high: Quantity  # Null if the place is the last.
    share: str  # How far the place is past the first, in the parts that it was given in.


class Ranks:
    """Collects the places that are asked for, and answers with a row for each key.

    After its keys, a row of `values` is a value and how often it occurred.
    """

    def __init__(self, name: str, values: Relation, keys: Sequence[str]) -> None:
        self._name = name
        self._values = values
        self._keys = list(keys)
        self._own = self._after_keys(values.columns)
        self._value = self._own[0]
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
        value, weight = self._own
        return self._among_pairs(self._values.unmerged, value.sql, weight.sql)

    def _after_keys(self, columns: list[Term]) -> list[Quantity]:
        return [each for each in columns[len(self._keys) :] if isinstance(each, Quantity)]

    def _names(self, number: int) -> tuple[str, str, str]:
        name = f"{self._name}_{number}"
        return f"{name}_low", f"{name}_high", f"{name}_share"

    def _select(self, at: Callable[[str], str], total: str) -> str:
        """List the answer's columns, given the SQL for the value at a place from 0."""
        select = list(self._keys)
        for number, (parts, whole) in enumerate(self._places):
            # Dividing first keeps every product within 64 bits.
            place = f"(total - 1) // {whole} * {parts} + (total - 1) % {whole} * {parts} // {whole}"
            share = f"({total} - 1) % {whole} * {parts} % {whole}"
            answers = zip((at(place), at(f"{place} + 1"), share), self._names(number), strict=True)
            select += map(" AS ".join, answers)
        return ", ".join(select)

    def _among_pairs(self, rows: str, value: str, weight: str) -> str:
        upto = f"sum({weight}) OVER {window(self._keys, [value])}::BIGINT"
        total = f"sum({weight}) OVER {window(self._keys)}::BIGINT"
        counted = f"{', '.join([*self._keys, value])} AS value, {upto} AS upto, {total} AS total"
        ranked = f"SELECT {counted} FROM ({rows}) WHERE {weight} > 0"
        select = self._select(lambda place: f"min(value) FILTER (upto > {place})", "max(total)")
        return f"SELECT {select} FROM ({ranked}) GROUP BY ALL"


class BunchedRanks(Ranks):
    """After its keys, a row of `values` is a bunch."""

    def __init__(
        self, name: str, values: Relation, keys: Sequence[str], database: Database
    ) -> None:
        super().__init__(name, values, keys)
        self._value = self._own[-1]
        self._database = database

    def query(self) -> str:
        for number, step in enumerate(self._steps()):
            self._database.query(adding_to(self._name, step, is_new=not number))
        return f"FROM {self._name}"

    def _steps(self) -> Iterator[str]:
        """Keys with many values go one way, and the rest another, as many at a time as fit."""
        query, rows, size = self._database.query, self._values.unmerged, self._own[2].sql
        totals = f"SELECT {', '.join([*self._keys, f'sum({size})'])} AS total FROM ({rows})"
        query(
            f"CREATE OR REPLACE TABLE large AS {totals} GROUP BY ALL HAVING total > {_SHORT_LIST}"
        )
        [(in_all, in_large)] = query(
            f"SELECT coalesce(sum({size}), 0), (SELECT coalesce(sum(total), 0) FROM large)"
            f" FROM ({rows})"
        )
        passes = (in_all - in_large) * _BYTES_IN_LIST // self._database.memory + 1
        if 0 < in_all == in_large or passes > _MOST_PASSES:
            yield self._among_bunches(rows)
            return
        join = f"JOIN large ON {same_keys(self._keys, 'bunches', 'large')}"
        if in_large:
            yield self._among_bunches(f"FROM ({rows}) bunches SEMI {join}")
            rows = f"FROM ({rows}) bunches ANTI {join}"
        for share in range(passes):
            chosen = f"hash({', '.join(self._keys) or 0}) % {passes} = {share}"
            yield self._in_sorted_lists(f"FROM ({rows}) WHERE {chosen}")

    def _in_sorted_lists(self, rows: str) -> str:
        lists = ", ".join([*self._keys, f"list_sort(flatten(list({self._value.sql}))) AS sorted"])
        counted = f"SELECT *, len(sorted) AS total FROM (SELECT {lists} FROM ({rows}) GROUP BY ALL)"
        select = self._select(lambda place: f"sorted[{place} + 1]", "total")
        return f"SELECT {select} FROM ({counted})"

    def _among_bunches(self, rows: str) -> str:
        """If all values were their bunch's least, no neighbour would be higher than it is."""
        least, greatest, size, _ = self._own
        floors = self._among_pairs(rows, converted(least, self._value), size.sql)
        roofs = self._among_pairs(rows, converted(greatest, self._value), size.sql)
        pairs = " UNION ALL ".join(starmap(self._opened, self._values.parts))
        bounds = f"floors AS MATERIALIZED ({floors}), roofs AS MATERIALIZED ({roofs})"
        return f"WITH {bounds} {self._among_pairs(pairs, 'value', 'weight')}"

    def _opened(self, rows: str, columns: list[Term]) -> str:
        """Give pairs with the same neighbours. A bunch that cannot hold one counts as its least.

        Values are brought to the common scale last, since few are needed.
        """
        least, greatest, size, values = own = self._after_keys(columns)
        low, high, item = (
            converted(each, self._value) for each in (least, greatest, replace(values, sql="item"))
        )
        near = " OR ".join(
            f"{high} >= floors.{floor} AND coalesce({low} <= roofs.{roof}, true)"
            for floor, roof, _ in map(self._names, range(len(self._places)))
        )
        keys = zip(self._keys, map(converted, columns, self._values.columns), strict=False)
        bunches = ", ".join([*(f"{sql} AS {key}" for key, sql in keys), *(n.sql for n in own)])
        items = (
            f"SELECT bunches.*, {low} < {high} AND ({near}) AS is_open,"
            f" unnest(if(is_open, {values.sql}, [NULL])) AS item"
            f" FROM (SELECT {bunches} {rows}) bunches"
            f" JOIN floors ON {same_keys(self._keys, 'bunches', 'floors')}"
            f" JOIN roofs ON {same_keys(self._keys, 'bunches', 'roofs')}"
        )
        pair = f"coalesce({item}, {low}) AS value, if(is_open, 1, {size.sql}) AS weight"
        return f"SELECT {', '.join([*self._keys, pair])} FROM ({items})"
