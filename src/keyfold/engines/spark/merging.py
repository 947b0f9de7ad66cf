"""Merge a task's partial results as the embedded engine does, and share them out by key."""

from __future__ import annotations

from collections.abc import Iterator

from keyfold.engines.database import Database
from keyfold.engines.relations import Term
from keyfold.engines.store import Store
from keyfold.expr.fold import Grouping
from keyfold.kernel.columns import Column
from keyfold.plan.fold import Partial


class Merger:
    def __init__(self, groupings: tuple[Grouping, ...], memory: int) -> None:
        self._store = Store(groupings, Database(memory, threads=1))
        self._filled: set[int] = set()

    def add(self, partial: Partial) -> None:
        self._store.add(partial)
        self._filled.add(partial.grouping)

    def shares(self, count: int) -> Iterator[tuple[int, Partial]]:
        """Give the merged results, each with the number of the share that its keys belong to."""
        database = self._store.database
        for index in sorted(self._filled):
            grouping, relation = self._store.groupings[index], self._store.merged(index)
            share = _share_of(relation.columns[: len(grouping.keys)], count)
            database.query(
                "SET arrow_large_buffer_size = true; CREATE OR REPLACE TABLE shares AS"
                f" SELECT *, {share} AS share FROM ({relation.sql})"
                " ORDER BY share"
            )
            for (number,) in database.query("SELECT DISTINCT share FROM shares"):
                for columns in _fetch(database, relation.columns, f"shares WHERE share = {number}"):
                    yield number, Partial(index, columns)


def _share_of(keys: list[Term], count: int) -> str:
    # Tasks may hold one number at different scales, but its leading digits are the same.
    texts = [key if isinstance(key, str) else f"rtrim({key.sql}::VARCHAR, '0')" for key in keys]
    return f"hash({', '.join(texts)}) % {count}" if texts and count > 1 else "0::BIGINT"


def _fetch(database: Database, terms: list[Term], rows: str) -> list[list[Column]]:
    from keyfold.engines.arrow import columns_from

    return database.run(lambda connection: columns_from(connection, terms, rows))
