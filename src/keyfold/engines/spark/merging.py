"""Merge a task's partial results as the embedded engine does, and share them out by key."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from keyfold.engines.database import Database
from keyfold.engines.sql import Quantity
from keyfold.engines.store import Store, Term
from keyfold.expr.fold import Grouping
from keyfold.expr.nodes import Expr, Type
from keyfold.kernel.columns import Column, Lists, Numbers, Texts, all_present, width_for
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
                for columns in _fetch(
                    database, grouping, relation.columns, f"shares WHERE share = {number}"
                ):
                    yield number, Partial(index, columns)


def _share_of(keys: list[Term], count: int) -> str:
    # Tasks may hold one number at different scales, but its leading digits are the same.
    texts = [key if isinstance(key, str) else f"rtrim({key.sql}::VARCHAR, '0')" for key in keys]
    return f"hash({', '.join(texts)}) % {count}" if texts and count > 1 else "0::BIGINT"


def _fetch(
    database: Database, grouping: Grouping, terms: list[Term], rows: str
) -> list[list[Column]]:
    import nanoarrow as arrow

    def fetch(connection: Any) -> list[list[Column]]:
        select = ", ".join(map(_exported, terms, grouping.columns))
        stream = connection.sql(f"SELECT {select} FROM {rows}")
        return [
            [_column(term, child) for term, child in zip(terms, batch.view().children, strict=True)]
            for batch in arrow.c_array_stream(stream)
        ]

    return database.run(fetch)


def _exported(term: Term, expr: Expr) -> str:
    if isinstance(term, str):
        return term
    kind = {"BIGINT": "BIGINT", "HUGEINT": "DECIMAL(38, 0)", "BIGNUM": "VARCHAR"}[term.type]
    return f"{term.sql}::{kind}{'[]' * (expr.type is Type.NUMBERS)}"


def _column(term: Term, array: Any) -> Column:
    count = len(array)
    flags, *buffers = (memoryview(bytes(buffer)) for buffer in array.buffers)
    if not isinstance(term, Quantity):
        return Texts(count, buffers[1], buffers[0])
    if array.n_children:
        items = _column(term, array.child(0))
        assert isinstance(items, Numbers)
        return Lists(count, items, buffers[0])
    validity = flags or all_present(count)
    if term.type != "BIGNUM":
        return Numbers(count, buffers[0], validity, width_for(term.bound), term.scale, term.bound)
    digits = Texts(count, buffers[1], buffers[0]).tolist()
    whole = Numbers.of([int(text or 0) for text in digits])
    return replace(whole, validity=validity, scale=term.scale)


def packed(partial: Partial) -> tuple[int, list[Any]]:
    """Give a partial result in a form that can be pickled, which a view of memory cannot."""
    return partial.grouping, [_converted(column, memoryview, bytes) for column in partial.columns]


def unpacked(grouping: int, columns: list[Any]) -> Partial:
    return Partial(grouping, [_converted(column, bytes, memoryview) for column in columns])


def _converted(part: Any, old: type, new: type) -> Any:
    if isinstance(part, Column):
        return type(part)(*(_converted(field, old, new) for field in vars(part).values()))
    return new(part) if isinstance(part, old) else part
