"""Floats that exist only when the kernel runs. None is ever NaN, and no rounding is relaxed."""

from __future__ import annotations

import math
from collections.abc import Callable

from llvmlite import ir

from keyfold.kernel.staged import Code, Value

_DOUBLE = ir.DoubleType()


def _arithmetic(instruction: str) -> Callable[[Real, Real | float], Real]:
    def apply(self: Real, other: Real | float) -> Real:
        return Real(
            self.code, getattr(self.code.builder, instruction)(self.ir, self.like(other).ir)
        )

    return apply


def _comparison(symbol: str) -> Callable[[Real, Real | float], Value]:
    def apply(self: Real, other: Real | float) -> Value:
        return Value(
            self.code, self.code.builder.fcmp_ordered(symbol, self.ir, self.like(other).ir)
        )

    return apply


class Real:
    def __init__(self, code: Code, value: ir.Value) -> None:
        self.code = code
        self.ir = value

    @classmethod
    def constant(cls, code: Code, number: float) -> Real:
        return cls(code, _DOUBLE(float(number)))

    @classmethod
    def nearest(cls, whole: Value) -> Real:
        return cls(whole.code, whole.code.builder.sitofp(whole.ir, _DOUBLE))

    @classmethod
    def of_word(cls, word: Value) -> Real:
        return cls(word.code, word.code.builder.bitcast(word.ir, _DOUBLE))

    __add__, __sub__ = _arithmetic("fadd"), _arithmetic("fsub")
    __mul__, __truediv__ = _arithmetic("fmul"), _arithmetic("fdiv")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]
    remainder = _arithmetic("frem")  # With the sign of the dividend, as in C.

    def __neg__(self) -> Real:
        return Real(self.code, self.code.builder.fneg(self.ir))

    def __abs__(self) -> Real:
        return self.function("fabs")

    @property
    def word(self) -> Value:
        return Value(self.code, self.code.builder.bitcast(self.ir, ir.IntType(64)))

    def like(self, other: Real | float) -> Real:
        return other if isinstance(other, Real) else Real.constant(self.code, other)

    def is_finite(self) -> Value:
        return abs(self) < math.inf

    def truncated(self) -> Value:
        """The whole part, which must fit in a word."""
        return Value(self.code, self.code.builder.fptosi(self.ir, ir.IntType(64)))

    def unless(self, condition: Value, other: Real) -> Real:
        return Real(self.code, self.code.builder.select(condition.ir, other.ir, self.ir))

    def function(self, name: str, *more: Real | float) -> Real:
        arguments = (self.like(value).ir for value in (self, *more))
        return Real(self.code, self.code.intrinsic(f"llvm.{name}.f64", _DOUBLE, *arguments))
