"""The query that gives a result's rows, in order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from keyfold.engines.database import Database
from keyfold.engines.sql import identifier
from keyfold.errors import UsageError
from keyfold.tables.fields import Field


@dataclass(frozen=True)
class Query:
    database: Database
    source: str
    fields: Sequence[Field]
    order: Sequence[tuple[Field, bool]]  # With whether each descends.
    limit: int | None = None

    @cached_property
    def names(self) -> list[str]:
        """The fields' names, made to differ even when case is ignored."""
        names: list[str] = []
        for field in self.fields:
            name = field.name
            while name.casefold() in map(str.casefold, names):
                name += "_"
            names.append(name)
        return names

    def arranged(self, sort: Sequence[str], descending: bool, limit: int | None) -> Query:
        """Apply the user's order. The command's own then breaks ties."""
        first = [field for written in sort for field in self._find(written)]
        if descending and not first:
            first = [field for field, _ in self.order[:1]]
        order = [*((field, descending) for field in first), *self.order]
        return replace(self, order=order, limit=limit)

    def sql(self, expressions: Iterable[str]) -> str:
        # Users' names are put on last, so that none can hide a column of the source.
        columns = ", ".join(f"{sql} AS field{n}" for n, sql in enumerate(expressions))
        order = ", ".join(
            f"{term}{' DESC' * descending} NULLS LAST"
            for field, descending in self.order
            for term in field.order
        )
        query = f"SELECT {columns} FROM ({self.source})"
        query += f" ORDER BY {order}" * bool(order) + f" LIMIT {self.limit}" * (
            self.limit is not None
        )
        return f"FROM ({query}) result({', '.join(map(identifier, self.names))})"

    def typed(self) -> str:
        return self.sql(field.value for field in self.fields)

    def printed(self) -> list[tuple[str | None, ...]]:
        return self.database.query(self.sql(f"{field.text}::VARCHAR" for field in self.fields))

    def _find(self, written: str) -> list[Field]:
        wanted = written.strip().casefold()
        named = [
            f for f, name in zip(self.fields, self.names, strict=True) if name.casefold() == wanted
        ]
        if not named and wanted.isdecimal() and 1 <= int(wanted) <= len(self.fields):
            named = [self.fields[int(wanted) - 1]]
        named = named or [f for f in self.fields if wanted in map(str.casefold, f.aliases)]
        if not named and "," in written:
            return [field for piece in written.split(",") for field in self._find(piece)]
        if not named:
            raise UsageError(f"cannot sort by {written!r}; the result has {', '.join(self.names)}")
        return named
