"""From packed table entries to columns in Arrow's layout."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

from keyfold.kernel.columns import Column, Numbers, Texts, width_for
from keyfold.kernel.exact import Exact
from keyfold.kernel.frame import ColumnHeader, Staged
from keyfold.kernel.memory import Region
from keyfold.kernel.staged import WORD, Code, Value
from keyfold.kernel.table import NativeTable
from keyfold.kernel.text import Text


@dataclass(frozen=True)
class NumberFormat:
    scale: int
    size: int  # In bytes, as the table holds it.


class Exporter:
    """The function runs twice: once to measure the columns, and once to write them."""

    def __init__(self, table: NativeTable) -> None:
        self._table = table
        self._formats: list[NumberFormat | None] = []

    def write(self, code: Code, headers: Value, start: Value, stop: Value, writing: Value) -> Value:
        count = code.variable(0)
        with (
            code.range(start, stop, self._table.entry_size) as entry,
            self._table.rows(entry) as row,
        ):
            for index, value in enumerate(row):
                header = Staged(ColumnHeader, headers, index)
                if isinstance(value, Text):
                    self._formats.append(None)
                    _write_text(header, value, count.value, writing != 0)
                else:
                    self._formats.append(NumberFormat(value.scale, value.mantissa.bits // 8))
                    _write_number(header, value, count.value, writing != 0)
            count.value += 1
        return count.value

    def run(self, function: Callable[..., int], start: int, stop: int) -> list[Column]:
        headers = (ColumnHeader * len(self._formats))()
        count = function(ctypes.addressof(headers), start, stop, False)
        columns: list[Column] = []
        for header, number in zip(headers, self._formats, strict=True):
            if number:
                bound = 1 << header.most_bits
                width = min(number.size, width_for(bound))
                data, extra = Region(count * width + number.size), Region(count // 8 + 1)
                columns.append(Numbers(count, data.view, extra.view, width, number.scale, bound))
                header.stride = width
            else:
                data, extra = Region(header.text_size + 1), Region((count + 1) * WORD)
                columns.append(Texts(count, data.view, extra.view))
                header.text_size = 0
            header.data, header.extra = data.address, extra.address
        function(ctypes.addressof(headers), start, stop, True)
        return columns


def _write_text(header: Staged, text: Text, row: Value, writing: Value) -> None:
    offset = header.text_size.value
    header.text_size.value = offset + text.size
    with row.code.when(writing):
        (header.data.value + offset).copy_from(text.start, text.size)
        (header.extra.value + (row + 1) * WORD).store(offset + text.size)


def _write_number(header: Staged, number: Exact, row: Value, writing: Value) -> None:
    mantissa = number.mantissa
    magnitude = mantissa ^ mantissa.signed_shift(mantissa.bits - 1)
    bits = mantissa.bits - magnitude.leading_zeros().resize(64)
    header.most_bits.value = header.most_bits.value.max(bits)
    with row.code.when(writing):
        # The next number overwrites the high bytes that this one does not need.
        (header.data.value + row * header.stride.value).store(mantissa)
        flags = header.extra.value + row // 8
        flags.store(flags.load(8) | number.present.resize(64) << row % 8, 8)
