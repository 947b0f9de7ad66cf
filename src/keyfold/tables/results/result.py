"""What the table functions return."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar, overload

from keyfold.errors import KeyfoldError
from keyfold.files.output import send, writing
from keyfold.tables.options import known_format
from keyfold.tables.results.fields import FieldKind
from keyfold.tables.results.formats import write_file
from keyfold.tables.results.query import Query

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

Row = tuple[Any, ...]

_T = TypeVar("_T")
_ROWS_SHOWN = 30


class Result:
    """A table that iterates as tuples.

    Keys are text. An exact number is an `int` if it is whole, else a `float` if that prints with
    the same digits, else a `Decimal`. A missing one is `None`.
    """

    def __init__(self, query: Query, notes: list[str]) -> None:
        self._query = query
        self.notes = notes

    @property
    def columns(self) -> list[str]:
        return self._query.names

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def __len__(self) -> int:
        return self._query.count()

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self._rows[index]

    def __repr__(self) -> str:
        from keyfold.tables.results.table import table_lines

        return "\n".join([*table_lines(self._query.first(_ROWS_SHOWN)), *self._omitted()])

    def _repr_html_(self) -> str:
        from keyfold.tables.results.table import table_html

        return "".join([table_html(self._query.first(_ROWS_SHOWN)), *self._omitted()])

    def to_arrow(self) -> pyarrow.Table:
        return self._convert("pyarrow", lambda relation: relation.to_arrow_table())

    def to_pandas(self) -> pandas.DataFrame:
        return self._convert("pandas", lambda relation: relation.df())

    def to_polars(self) -> polars.DataFrame:
        def convert(relation: Any) -> polars.DataFrame:
            import polars

            return polars.DataFrame(relation)  # Takes the stream as it is, with no pyarrow.

        return self._convert("polars", convert)

    def plot(self) -> str:
        """Draw the result in characters."""
        from keyfold.tables.results.chart import Chart
        from keyfold.tables.results.text_plot import plot_lines

        return "\n".join(plot_lines(Chart.of(self._query)))

    def write_to(self, stream: BinaryIO, format: str = "tsv") -> None:
        """Nothing reaches the stream unless the whole result could be made."""
        known_format(format)
        draft = os.path.join(self._query.database.folder, "result")
        write_file(self._query, draft, format, draft)
        with writing("the output"):
            send(draft, stream)

    @cached_property
    def _rows(self) -> list[Row]:
        # Only as text do exact numbers keep all their digits.
        fields = self._query.fields
        as_text = [field.kind is FieldKind.EXACT for field in fields]
        pairs = zip(fields, as_text, strict=True)
        select = (f"{field.text}::VARCHAR" if is_text else field.value for field, is_text in pairs)
        rows = self._query.database.query(self._query.sql(select))
        if not any(as_text) or not rows:
            return rows
        columns = zip(zip(*rows, strict=True), as_text, strict=True)
        return list(zip(*(map(_exact, c) if is_text else c for c, is_text in columns), strict=True))

    def _omitted(self) -> list[str]:
        more = len(self) - _ROWS_SHOWN
        return [f"and {more:,} more rows"] if more > 0 else []

    def _convert(self, package: str, convert: Callable[[Any], _T]) -> _T:
        if not find_spec(package):
            raise KeyfoldError(f"this needs {package}; run: pip install {package}")
        query = self._query
        return query.database.run(lambda connection: convert(connection.sql(query.typed())))


def _exact(text: str | None) -> int | float | Decimal | None:
    if text is None:
        return None
    if text.lstrip("-").isdigit():
        return int(text)
    nearest = float(text)
    return nearest if len(text) <= 16 or Decimal(repr(nearest)) == Decimal(text) else Decimal(text)
