"""The reduce side of a fold: partial results go into DuckDB, and come out merged, as SQL."""

from __future__ import annotations

import threading

from keyfold.engines.database import Database
from keyfold.engines.relations import Relation, Stored, merged, merges_of
from keyfold.engines.sql import adding_to
from keyfold.expr.fold import Grouping, Merge
from keyfold.kernel.columns import Column, Lists, Numbers, columns_of
from keyfold.plan.fold import Partial

_SHORT_OF_MEMORY = 100
_TYPE_OF_WIDTH = {8: "BIGINT", 16: "HUGEINT"}


class Store:
    def __init__(self, groupings: tuple[Grouping, ...], database: Database) -> None:
        self.database = database
        self.groupings = groupings
        self._tables: list[dict[object, Stored]] = [{} for _ in groupings]
        self._lock = threading.Lock()
        self._copied = 0  # Bytes, roughly.

    def add(self, partial: Partial) -> None:
        columns, tables = partial.columns, self._tables[partial.grouping]
        numbers = [column.items if isinstance(column, Lists) else column for column in columns]
        scales = [column.scale if isinstance(column, Numbers) else 0 for column in numbers]
        types = [_stored_type(column) for column in columns]
        select = ", ".join(f"c{index}::{kind} AS c{index}" for index, kind in enumerate(types))
        with self._lock:
            name = f"part{partial.grouping}_{len(tables)}"
            fresh = Stored(name, scales, [0] * len(columns), partial.has_unique_keys)
            # Where memory has run short before, DuckDB had better be able to spill these too.
            is_lent = partial.is_final and self._copied < self.database.memory // _SHORT_OF_MEMORY
            table = tables.setdefault(name if is_lent else (*scales, *types), fresh)
            if is_lent:
                self.database.lend(name, columns)
                table.rows = f"(SELECT {select} FROM {name})"
            else:
                statement = adding_to(table.rows, f"SELECT {select} FROM batch", table is fresh)
                self.database.load(statement, columns)
                self._copied += columns[0].count * len(columns) * 8
            table.has_unique_keys &= table is fresh
            table.count += columns[0].count
            merges = merges_of(self.groupings[partial.grouping])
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
        grouping = self.groupings[index]
        if not self._tables[index]:
            self.add(Partial(index, columns_of(grouping.columns, []), has_unique_keys=False))
        return merged(self._tables[index].values(), grouping)


def _stored_type(column: Column) -> str:
    if isinstance(column, Lists):
        return f"{_stored_type(column.items)}[]"
    return _TYPE_OF_WIDTH.get(column.width, "BIGNUM") if isinstance(column, Numbers) else "VARCHAR"
