"""From packed table entries to columns in Arrow's layout."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import replace

from keyfold.frozen import frozen
from keyfold.kernel.bunches import Bunch
from keyfold.kernel.columns import Column, Lists, Numbers, Texts, all_present, width_for
from keyfold.kernel.exact import Exact
from keyfold.kernel.frame import ColumnHeader, Struct
from keyfold.kernel.memory import Region
from keyfold.kernel.staged import WORD, Code, Value
from keyfold.kernel.table import NativeTable
from keyfold.kernel.text import Text


@frozen
class NumberFormat:
    scale: int
    size: int  # In bytes, as the table holds it.
    is_list: bool = False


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
                header = Struct(ColumnHeader, headers, index)
                if isinstance(value, Text):
                    self._formats.append(None)
                    _write_text(header, value, count.value, writing != 0)
                elif isinstance(value, Bunch):
                    self._formats.append(replace(_format_of(value.least), is_list=True))
                    _write_bunch(header, value, count.value, writing != 0)
                else:
                    self._formats.append(_format_of(value))
                    _write_number(header, value, count.value, writing != 0)
            count.value += 1
        return count.value

    def run(
        self, function: Callable[..., int], start: int, stop: int, bunched: memoryview
    ) -> list[Column]:
        """`bunched` holds the values of any bunches, which stay where they are."""
        headers = (ColumnHeader * len(self._formats))()
        count = function(ctypes.addressof(headers), start, stop, False)
        columns: list[Column] = []
        for header, number in zip(headers, self._formats, strict=True):
            bound, length, header.length = 1 << header.most_bits, header.length, 0
            if not number:
                data, extra = Region(length + 1), Region((count + 1) * WORD)
                columns.append(Texts(count, data.view, extra.view))
            elif number.is_list:
                data = extra = Region((count + 1) * WORD)
                values, present = bunched[: length * number.size], all_present(length)
                items = Numbers(length, values, present, number.size, number.scale, bound)
                columns.append(Lists(count, items, extra.view))
            else:
                width = header.stride = min(number.size, width_for(bound))
                data, extra = Region(count * width + number.size), Region(count // 8 + 1)
                columns.append(Numbers(count, data.view, extra.view, width, number.scale, bound))
            header.data, header.extra = data.address, extra.address
        function(ctypes.addressof(headers), start, stop, True)
        return columns


def _format_of(number: Exact) -> NumberFormat:
    return NumberFormat(number.scale, number.mantissa.bits // 8)


def _write_text(header: Struct, text: Text, row: Value, writing: Value) -> None:
    with row.code.when(writing):
        (header.data.value + header.length.value).copy_from(text.start, text.size)
    _write_offset(header, text.size, row, writing)


def _write_bunch(header: Struct, bunch: Bunch, row: Value, writing: Value) -> None:
    _measure(header, bunch.least.mantissa)
    _measure(header, bunch.greatest.mantissa)
    _write_offset(header, bunch.size.mantissa, row, writing)


def _write_offset(header: Struct, size: Value, row: Value, writing: Value) -> None:
    header.length.value += size
    with row.code.when(writing):
        (header.extra.value + (row + 1) * WORD).store(header.length.value)


def _measure(header: Struct, mantissa: Value) -> None:
    magnitude = mantissa ^ mantissa.signed_shift(mantissa.bits - 1)
    bits = mantissa.bits - magnitude.leading_zeros().resize(64)
    header.most_bits.value = header.most_bits.value.max(bits)


def _write_number(header: Struct, number: Exact, row: Value, writing: Value) -> None:
    mantissa = number.mantissa
    _measure(header, mantissa)
    with row.code.when(writing):
        # The next number overwrites the high bytes that this one does not need.
        (header.data.value + row * header.stride.value).store(mantissa)
        flags = header.extra.value + row // 8
        flags.store(flags.load(8) | number.present.resize(64) << row % 8, 8)
