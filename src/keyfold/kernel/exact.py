"""An exact number as the kernel holds it: a whole mantissa, at a scale fixed in the code."""

from __future__ import annotations

from keyfold.frozen import frozen
from keyfold.kernel.staged import Value


def bits_for(limit: int) -> int:
    """Whole words, with one bit for the sign and one to keep clear of the extreme values."""
    return -(-(limit.bit_length() + 2) // 64) * 64


@frozen(eq=False)
class Exact:
    mantissa: Value  # Of `bits_for(limit)` bits, and zero if the number is missing.
    scale: int
    limit: int  # No mantissa is further from zero.
    present: Value

    @classmethod
    def whole(cls, value: Value, limit: int) -> Exact:
        return cls(value.resize(bits_for(limit)), 0, limit, value.code.constant(1, 1))

    def holding(self, mantissa: Value, present: Value) -> Exact:
        """Give a number of the same scale, such as one read back from a table."""
        return Exact(present.choose(mantissa, 0), self.scale, highest(mantissa.bits), present)

    def or_else(self, default: int) -> Value:
        return self.mantissa if self.present.known else self.present.choose(self.mantissa, default)


def lowest(bits: int) -> int:
    return -(1 << bits - 1)


def highest(bits: int) -> int:
    return (1 << bits - 1) - 1
