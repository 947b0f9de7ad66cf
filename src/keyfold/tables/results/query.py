"""The query that gives a result's rows, in order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from keyfold.engines.database import Database
from keyfold.engines.sql import identifier
from keyfold.frozen import frozen
from keyfold.tables.results.fields import Field
from keyfold.tables.results.headings import Heading

Order = Sequence[tuple[Field, bool]]  # With whether each descends.


@frozen
class Query:
    database: Database
    source: str
    headings: Sequence[Heading]
    fields: Sequence[Field]
    order: Order
    limit: int | None = None

    @property
    def names(self) -> list[str]:
        return [heading.name for heading in self.headings]

    def sql(self, expressions: Iterable[str]) -> str:
        # Users' names are put on last, so that none can hide a column of the source.
        columns = ", ".join(f"{sql} AS field{n}" for n, sql in enumerate(expressions))
        query = f"SELECT {columns} FROM ({self.source})"
        if terms := [
            f"{term} {'DESC' if descends else 'ASC'} NULLS LAST"
            for field, descends in self.order
            for term in field.order
        ]:
            query += f" ORDER BY {', '.join(terms)}"
        if self.limit is not None:
            query += f" LIMIT {self.limit}"
        return f"FROM ({query}) result({', '.join(map(identifier, self.names))})"

    def typed(self) -> str:
        return self.sql(field.value for field in self.fields)

    def printed(self) -> list[tuple[str, ...]]:
        texts = (f"coalesce({field.text}::VARCHAR, '')" for field in self.fields)
        return self.database.query(self.sql(texts))

    def first(self, count: int) -> Query:
        return replace(self, limit=count if self.limit is None else min(self.limit, count))

    def count(self) -> int:
        [(count,)] = self.database.query(f"SELECT count(*) FROM ({self.source})")
        return int(count if self.limit is None else min(count, self.limit))
