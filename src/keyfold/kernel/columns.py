"""Partial results: columns of texts, exact numbers and lists, laid out as Arrow lays them out."""

from __future__ import annotations

from array import array
from collections.abc import Sequence, Sized
from decimal import Decimal
from itertools import accumulate, chain, pairwise
from typing import Any

from keyfold.expr.nodes import Expr, Type
from keyfold.expr.numbers import EXACT, MOST_DIGITS, Number
from keyfold.frozen import frozen


def width_for(bound: int) -> int:
    """Give the bytes for whole numbers up to a bound. Only 8 and 16 are types of Arrow."""
    if bound < 10**MOST_DIGITS:
        return 8 if bound < 1 << 63 else 16
    return max(24, bound.bit_length() // 8 + 1)


class _Viewing:
    """A view of memory cannot be pickled, so it travels as bytes."""

    def __getstate__(self) -> dict[str, Any]:
        return {n: bytes(v) if isinstance(v, memoryview) else v for n, v in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({n: memoryview(v) if type(v) is bytes else v for n, v in state.items()})


@frozen
class Texts(_Viewing):
    count: int
    data: memoryview
    offsets: memoryview

    @classmethod
    def of(cls, texts: Sequence[str]) -> Texts:
        encoded = list(map(str.encode, texts))
        return cls(len(texts), memoryview(b"".join(encoded)), _offsets_of(encoded))

    def joined(self) -> str:
        return str(self.data[: self.offsets.cast("q")[self.count]], "utf-8")

    def tolist(self) -> list[str]:
        joined, spans = self.joined(), pairwise(self.offsets.cast("q").tolist())
        if joined.isascii():
            return [joined[start:stop] for start, stop in spans]
        data = bytes(self.data)
        return [data[start:stop].decode() for start, stop in spans]

    def take(self, rows: Sequence[int]) -> Texts:
        texts = self.tolist()
        return Texts.of([texts[row] for row in rows])


@frozen
class Numbers(_Viewing):
    """Each number is its mantissa divided by ten to the `scale`."""

    count: int
    data: memoryview
    validity: memoryview
    width: int
    scale: int
    bound: int  # No mantissa is further from zero.

    @classmethod
    def of(cls, numbers: Sequence[Number | None]) -> Numbers:
        decimals = (number for number in numbers if isinstance(number, Decimal))
        scale = max([0, *(-int(number.as_tuple().exponent) for number in decimals)])
        mantissas = [None if n is None else int(EXACT.scaleb(n, scale)) for n in numbers]
        return cls._of_mantissas(mantissas, scale)

    @classmethod
    def _of_mantissas(cls, mantissas: Sequence[int | None], scale: int) -> Numbers:
        values = [mantissa or 0 for mantissa in mantissas]
        bound = max(map(abs, values), default=0)
        width = width_for(bound)
        data = b"".join([value.to_bytes(width, "little", signed=True) for value in values])
        flags = int("0" + "".join(["01"[m is not None] for m in reversed(mantissas)]), 2)
        validity = flags.to_bytes(len(values) // 8 + 1, "little")
        return cls(len(values), memoryview(data), memoryview(validity), width, scale, bound)

    def mantissas(self) -> list[int | None]:
        data, width = self.data[: self.count * self.width], self.width
        values: list[int | None] = []
        if width == 8:
            values += data.cast("q")
        else:
            starts = range(0, len(data), width)
            values += [int.from_bytes(data[n : n + width], "little", signed=True) for n in starts]
        flags = f"{int.from_bytes(self.validity, 'little'):0{self.count}b}"
        if "0" not in flags:
            return values
        return [
            v if flag == "1" else None for v, flag in zip(values, reversed(flags), strict=False)
        ]

    def tolist(self) -> list[Number | None]:
        mantissas: list[Any] = self.mantissas()
        if not self.scale:
            return mantissas
        return [None if m is None else EXACT.scaleb(m, -self.scale) for m in mantissas]

    def take(self, rows: Sequence[int]) -> Numbers:
        mantissas = self.mantissas()
        return Numbers._of_mantissas([mantissas[row] for row in rows], self.scale)


@frozen
class Lists(_Viewing):
    """Lists of numbers, none of which is missing."""

    count: int
    items: Numbers
    offsets: memoryview

    @classmethod
    def of(cls, lists: Sequence[Sequence[Number | None]]) -> Lists:
        return cls(len(lists), Numbers.of([*chain.from_iterable(lists)]), _offsets_of(lists))

    def tolist(self) -> list[list[Number | None]]:
        items = self.items.tolist()
        return [items[start:stop] for start, stop in pairwise(self.offsets.cast("q"))]

    def take(self, rows: Sequence[int]) -> Lists:
        lists = self.tolist()
        return Lists.of([lists[row] for row in rows])


Column = Texts | Numbers | Lists

_KINDS: dict[Type, type[Column]] = {Type.TEXT: Texts, Type.NUMBERS: Lists}


def columns_of(exprs: Sequence[Expr], rows: Sequence[Sequence[Any]]) -> list[Column]:
    kinds = (_KINDS.get(expr.type, Numbers) for expr in exprs)
    return [kind.of([row[place] for row in rows]) for place, kind in enumerate(kinds)]


def all_present(count: int) -> memoryview:
    return memoryview(b"\xff" * (count // 8 + 1))


def _offsets_of(pieces: Sequence[Sized]) -> memoryview:
    return memoryview(array("q", accumulate(map(len, pieces), initial=0))).cast("B")
