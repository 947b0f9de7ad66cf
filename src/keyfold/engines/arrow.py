"""Columns as an Arrow table, with no copying."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

import nanoarrow as arrow
from nanoarrow.c_array_stream import CArrayStream

from keyfold.kernel.columns import Column, Lists, Texts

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
