"""Columns to DuckDB, with no copying, and back. Both go through Arrow."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import nanoarrow as arrow
from nanoarrow.c_array_stream import CArrayStream

from keyfold.engines.relations import Term
from keyfold.kernel.columns import Column, Lists, Numbers, Texts, all_present, width_for

_EXPORTED = {"BIGINT": "BIGINT", "HUGEINT": "DECIMAL(38, 0)", "BIGNUM": "VARCHAR"}
_LEAST_ROWS = 2048
# DuckDB's own name for 128-bit integers in Arrow. It converts decimals a hundred times more slowly.
_HUGEINT = '{"type_name":"hugeint","vendor_name":"DuckDB"}'


class ArrowTable:
    """Its columns are named c0 and so on. DuckDB reads each of its pieces on one thread."""

    def __init__(self, columns: Sequence[Column | array[Any]], pieces: int) -> None:
        arrays = [_array(column) for column in columns]
        count = len(arrays[0])
        schema = arrow.struct({f"c{index}": each.schema for index, each in enumerate(arrays)})
        size = max(_LEAST_ROWS, -(-count // pieces))
        self._pieces = [
            arrow.c_array_from_buffers(schema, min(size, count - start), [None], 0, start, arrays)
            for start in range(0, count or 1, size)
        ]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return CArrayStream.from_c_arrays(self._pieces, self._pieces[0].schema).__arrow_c_stream__()


def _array(column: Column | array[Any]) -> Any:
    if isinstance(column, array):
        return arrow.c_array(column)
    buffers: list[memoryview | None]
    if isinstance(column, Lists):
        items = _array(column.items)
        kind, buffers = arrow.large_list(items.schema), [None, column.offsets]
        return arrow.c_array_from_buffers(kind, column.count, buffers, children=[items])
    if isinstance(column, Texts):
        kind, buffers = arrow.large_string(), [None, column.offsets, column.data]
    elif column.width <= 16:
        hugeint = arrow.extension_type(arrow.fixed_size_binary(16), "arrow.opaque", _HUGEINT)
        kind = arrow.int64() if column.width == 8 else hugeint
        buffers = [column.validity, column.data]
    else:
        digits = Texts.of([str(mantissa or 0) for mantissa in column.mantissas()])
        kind, buffers = arrow.large_string(), [column.validity, digits.offsets, digits.data]
    return arrow.c_array_from_buffers(kind, column.count, buffers)


def columns_from(connection: Any, terms: list[Term], rows: str) -> list[list[Column]]:
    """Fetch texts and numbers from DuckDB, in batches."""
    select = (t if isinstance(t, str) else f"{t.sql}::{_EXPORTED[t.type]}" for t in terms)
    stream = connection.sql(f"SELECT {', '.join(select)} FROM {rows}")
    return [
        [_column(term, child) for term, child in zip(terms, batch.view().children, strict=True)]
        for batch in arrow.c_array_stream(stream)
    ]


def _column(term: Term, view: Any) -> Column:
    count = len(view)
    flags, *buffers = (memoryview(bytes(buffer)) for buffer in view.buffers)
    if isinstance(term, str):
        return Texts(count, buffers[1], buffers[0])
    validity = flags or all_present(count)
    if term.type != "BIGNUM":
        return Numbers(count, buffers[0], validity, width_for(term.bound), term.scale, term.bound)
    digits = Texts(count, buffers[1], buffers[0]).tolist()
    whole = Numbers.of([int(text or 0) for text in digits])
    return replace(whole, validity=validity, scale=term.scale)
