"""The reduce side of a fold: partial results go into DuckDB, and come out merged, as SQL."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field, replace

from keyfold.engines.database import Database
from keyfold.engines.sql import Quantity
from keyfold.expr.fold import Grouping, Merge
from keyfold.expr.nodes import Type
from keyfold.frozen import frozen
from keyfold.kernel.columns import Column, Lists, Numbers, columns_of
from keyfold.plan.fold import Partial

Term = str | Quantity  # The SQL for a text, or for a number or a list of them.

_TYPE_OF_WIDTH = {8: "BIGINT", 16: "HUGEINT"}


@frozen
class Relation:
    """A query, and its columns in the order of `Grouping.columns`."""

    sql: str
    columns: list[Term]
    unmerged: str  # The same keys, perhaps repeated, and cheaper to look through.
    parts: list[tuple[str, list[Term]]]  # Those rows as they are stored, each at its own scales.


@dataclass
class _Table:
    """Holds the partial results that agree in their scales and widths."""

    rows: str
    scales: list[int]
    bounds: list[int]
    partials: list[bool] = field(default_factory=list)  # Whether each had unique keys.


class Store:
    def __init__(self, groupings: tuple[Grouping, ...], database: Database) -> None:
        self.database = database
        self.groupings = groupings
        self._tables: list[dict[object, _Table]] = [{} for _ in groupings]
        self._lock = threading.Lock()

    def add(self, partial: Partial) -> None:
        columns, tables = partial.columns, self._tables[partial.grouping]
        numbers = [column.items if isinstance(column, Lists) else column for column in columns]
        scales = [column.scale if isinstance(column, Numbers) else 0 for column in numbers]
        types = [_stored_type(column) for column in columns]
        select = ", ".join(f"c{index}::{kind} AS c{index}" for index, kind in enumerate(types))
        with self._lock:
            name = f"part{partial.grouping}_{len(tables)}"
            fresh = _Table(name, scales, [0] * len(columns))
            table = tables.setdefault(name if partial.is_final else (*scales, *types), fresh)
            if partial.is_final:
                self.database.lend(name, columns)
                table.rows = f"(SELECT {select} FROM {name})"
            else:
                verb = "CREATE TABLE {} AS" if table is fresh else "INSERT INTO {}"
                self.database.load(f"{verb.format(table.rows)} SELECT {select} FROM batch", columns)
            table.partials.append(partial.has_unique_keys)
            merges = _merges(self.groupings[partial.grouping])
            for index, (column, merge) in enumerate(zip(numbers, merges, strict=True)):
                if isinstance(column, Numbers) and merge is Merge.SUM:
                    repeats = 1 if partial.has_unique_keys else column.count
                    table.bounds[index] += column.bound * repeats
                elif isinstance(column, Numbers):
                    table.bounds[index] = max(table.bounds[index], column.bound)

    def clear(self) -> None:
        """Forget what was added, none of which is final."""
        for tables in self._tables:
            for table in tables.values():
                self.database.query(f"DROP TABLE {table.rows}")
            tables.clear()

    def merged(self, index: int) -> Relation:
        """Give a row for each key; or each bunch; or for a top each candidate, yet to be ranked."""
        grouping = self.groupings[index]
        if not self._tables[index]:
            self.add(Partial(index, columns_of(grouping.columns, []), has_unique_keys=False))
        tables, merges = list(self._tables[index].values()), _merges(grouping)
        columns = _terms(tables, grouping)
        parts = [(f"FROM {table.rows}", _terms([table], grouping)) for table in tables]
        union = " UNION ALL ".join(_aligned(*part, columns, grouping) for part in parts)
        if grouping.many or [unique for table in tables for unique in table.partials] == [True]:
            return Relation(union, columns, union, parts)
        select = ", ".join(
            f"{_aggregate(merge, column)} AS {column.sql}"
            if merge and isinstance(column, Quantity)
            else f"c{place}"
            for place, (column, merge) in enumerate(zip(columns, merges, strict=True))
        )
        return Relation(f"SELECT {select} FROM ({union}) GROUP BY ALL", columns, union, parts)


def _merges(grouping: Grouping) -> list[Merge | None]:
    others = len(grouping.columns) - len(grouping.slots)
    return [*[None] * others, *(slot.merge for slot in grouping.slots)]


def _aggregate(merge: Merge, column: Quantity) -> str:
    merged = f"{merge.value}({column.sql})::{column.type}"
    return f"coalesce({merged}, 0)" if merge is Merge.SUM else merged


def _stored_type(column: Column) -> str:
    if isinstance(column, Lists):
        return f"{_stored_type(column.items)}[]"
    return _TYPE_OF_WIDTH.get(column.width, "BIGNUM") if isinstance(column, Numbers) else "VARCHAR"


def _terms(tables: list[_Table], grouping: Grouping) -> list[Term]:
    """Describe columns that can hold what all these tables do, once it is merged."""
    return [
        f"c{place}" if expr.type is Type.TEXT else _common(tables, place, merge)
        for place, (expr, merge) in enumerate(zip(grouping.columns, _merges(grouping), strict=True))
    ]


def _common(tables: list[_Table], place: int, merge: Merge | None) -> Quantity:
    scale = max(table.scales[place] for table in tables)
    bounds = [table.bounds[place] * 10 ** (scale - table.scales[place]) for table in tables]
    return Quantity(f"c{place}", scale, sum(bounds) if merge is Merge.SUM else max(bounds))


def _aligned(rows: str, own: list[Term], common: list[Term], grouping: Grouping) -> str:
    select = []
    for place, (mine, wanted) in enumerate(zip(own, common, strict=True)):
        sql = converted(mine, wanted)
        if isinstance(mine, Quantity) and grouping.columns[place].type is Type.NUMBERS:
            sql = f"[{converted(replace(mine, sql='item'), wanted)} FOR item IN {mine.sql}]"
        select.append(f"{sql} AS c{place}")
    return f"SELECT {', '.join(select)} {rows}"


def converted(own: Term, common: Term) -> str:
    if isinstance(own, Quantity) and isinstance(common, Quantity):
        return own.converted(common.scale, common.type)
    return str(own)
