"""What the table functions return."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

from keyfold.errors import KeyfoldError
from keyfold.files.output import writing
from keyfold.tables.fields import FieldKind
from keyfold.tables.formats import is_numeric, table_lines, write_file
from keyfold.tables.query import Query
from keyfold.tables.terminal import printable

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

Cell = str | int | float | Decimal | None

_ROWS_SHOWN = 30


class Result:
    """A table that iterates as tuples.

    Keys are text. An exact number is an `int` if it is whole, else a `float` if that prints with
    the same digits, else a `Decimal`. A missing one is `None`.
    """

    def __init__(self, query: Query, notes: list[str]) -> None:
        self.query = query
        self.notes = notes

    @property
    def columns(self) -> list[str]:
        return list(self.query.names)

    def __iter__(self) -> Iterator[tuple[Cell, ...]]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | slice) -> Any:
        return self._rows[index]

    def __repr__(self) -> str:
        return "\n".join([*table_lines(self._preview), *self._omitted()])

    def _repr_html_(self) -> str:
        from html import escape

        def row(tag: str, cells: Any) -> str:
            sides = ("right" if numeric else "left" for numeric in is_numeric(self.query))
            return "".join(
                f'<{tag} style="text-align: {side}">{escape(printable(cell or ""))}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )

        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in self._preview.printed())
        head = f"<thead><tr>{row('th', self.columns)}</tr></thead>"
        return f"<table>{head}<tbody>{body}</tbody></table>{''.join(self._omitted())}"

    def to_arrow(self) -> pyarrow.Table:
        return self._convert("pyarrow", lambda relation: relation.to_arrow_table())

    def to_pandas(self) -> pandas.DataFrame:
        return self._convert("pandas", lambda relation: relation.df())

    def to_polars(self) -> polars.DataFrame:
        def convert(relation: Any) -> Any:
            import polars

            return polars.DataFrame(relation)  # Takes the stream as it is, with no pyarrow.

        return self._convert("polars", convert)  # type: ignore[no-any-return]

    def write_to(self, stream: BinaryIO, kind: str) -> None:
        """Nothing reaches the stream unless the whole result could be made."""
        draft = os.path.join(self.query.database.folder, "result")
        write_file(self.query, draft, kind, draft)
        with writing("the output"), open(draft, "rb") as file:
            shutil.copyfileobj(file, stream, 1 << 20)
            stream.flush()

    @cached_property
    def _rows(self) -> list[tuple[Cell, ...]]:
        fields = self.query.fields
        is_read = [f.kind is FieldKind.EXACT and f.text != f.order[0] for f in fields]
        pairs = zip(fields, is_read, strict=True)
        select = (f"{field.text}::VARCHAR" if read else field.value for field, read in pairs)
        rows = self.query.database.query(self.query.sql(select))
        if not any(is_read) or not rows:
            return rows
        columns = zip(zip(*rows, strict=True), is_read, strict=True)
        return list(zip(*(map(_exact, c) if read else c for c, read in columns), strict=True))

    @property
    def _preview(self) -> Query:
        limit = self.query.limit
        return replace(self.query, limit=_ROWS_SHOWN if limit is None else min(limit, _ROWS_SHOWN))

    def _omitted(self) -> list[str]:
        [(count,)] = self.query.database.query(f"SELECT count(*) FROM ({self.query.typed()})")
        return [f"and {count - _ROWS_SHOWN:,} more rows"] * (count > _ROWS_SHOWN)

    def _convert(self, package: str, convert: Any) -> Any:
        from importlib.util import find_spec

        if not find_spec(package):
            raise KeyfoldError(f"this needs {package}; run: pip install {package}")
        return self.query.database.run(
            lambda connection: convert(connection.sql(self.query.typed()))
        )


def _exact(text: str | None) -> Cell:
    if text is None:
        return None
    if text.lstrip("-").isdigit():
        return int(text)
    nearest = float(text)
    return nearest if len(text) <= 16 or Decimal(repr(nearest)) == Decimal(text) else Decimal(text)
