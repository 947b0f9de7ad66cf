"""The reduce side of a fold: partial results go into DuckDB, and come out merged, as SQL."""

from __future__ import annotations

import threading
from dataclasses import dataclass, replace

from keyfold.engines.database import Database
from keyfold.engines.sql import Quantity, same_keys, window
from keyfold.expr.fold import Grouping, Merge, Top
from keyfold.expr.nodes import Type
from keyfold.frozen import frozen
from keyfold.kernel.columns import Column, Lists, Numbers, columns_of
from keyfold.plan.fold import Partial

Term = str | Quantity  # The SQL for a text, or for a number or a list of them.

_FEW = 100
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
    has_unique_keys: bool
    count: int = 0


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
            fresh = _Table(name, scales, [0] * len(columns), partial.has_unique_keys)
            table = tables.setdefault(name if partial.is_final else (*scales, *types), fresh)
            if partial.is_final:
                self.database.lend(name, columns)
                table.rows = f"(SELECT {select} FROM {name})"
            else:
                verb = "CREATE TABLE {} AS" if table is fresh else "INSERT INTO {}"
                self.database.load(f"{verb.format(table.rows)} SELECT {select} FROM batch", columns)
            table.has_unique_keys &= table is fresh
            table.count += columns[0].count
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
        """Give a row for each key, for each bunch, or for each value of a top with its `rank`."""
        grouping = self.groupings[index]
        if not self._tables[index]:
            self.add(Partial(index, columns_of(grouping.columns, []), has_unique_keys=False))
        tables = sorted(self._tables[index].values(), key=lambda table: -table.count)
        columns = _terms(tables, grouping)
        parts = [(f"FROM {table.rows}", _terms([table], grouping)) for table in tables]
        largest, *others = (_aligned(*part, columns, grouping) for part in parts)
        union = " UNION ALL ".join([largest, *others])
        strays = sum(table.count for table in tables[1:])
        if grouping.top:
            sql = _ranked(union, _keys_of(grouping), grouping.top)
        elif grouping.bunches:
            sql = union
        elif tables[0].has_unique_keys and tables[0].count >= _FEW * strays:
            sql = _with_strays(largest, others, columns, grouping) if strays else largest
        else:
            sql = _grouped(union, columns, grouping)
        return Relation(sql, columns, union, parts)


def _keys_of(grouping: Grouping) -> list[str]:
    return [f"c{place}" for place in range(len(grouping.keys))]


def _with_strays(most: str, others: list[str], columns: list[Term], grouping: Grouping) -> str:
    """Group only the keys that a few stray rows have, such as those that a kernel declined."""
    strays = " UNION ALL ".join(others)
    join = f"JOIN ({strays}) strays ON {same_keys(_keys_of(grouping), 'most', 'strays')}"
    touched = _grouped(f"FROM ({most}) most SEMI {join} UNION ALL {strays}", columns, grouping)
    return f"FROM ({most}) most ANTI {join} UNION ALL {touched}"


def _grouped(rows: str, columns: list[Term], grouping: Grouping) -> str:
    select = (
        f"{_aggregate(merge, column)} AS {column.sql}"
        if merge and isinstance(column, Quantity)
        else f"c{place}"
        for place, (column, merge) in enumerate(zip(columns, _merges(grouping), strict=True))
    )
    return f"SELECT {', '.join(select)} FROM ({rows}) GROUP BY ALL"


def _ranked(rows: str, keys: list[str], top: Top) -> str:
    value, position = (f"c{len(keys) + place}" for place in (0, 1))
    order = [f"{value} DESC", position] if top.label else [f"{value} DESC"]
    if top.distinct:
        rows = f"FROM ({rows}) QUALIFY row_number() OVER {window([*keys, value], order)} = 1"
    rank = f"row_number() OVER {window(keys, order)}"
    return f"SELECT *, {rank} AS rank FROM ({rows}) QUALIFY rank <= {top.n}"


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
