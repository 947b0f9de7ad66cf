"""Count, mean, spread and extremes of numbers, in one pass."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from typing import Any


class StatCounter:
    """Running statistics by Welford's method. Values are numbers or NumPy arrays."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        self.m2: Any = 0.0  # The sum of squared distances from the mean.
        self.maxValue: Any = -math.inf
        self.minValue: Any = math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: Any) -> StatCounter:
        distance = value - self.mu
        self.n += 1
        self.mu = self.mu + distance / self.n
        self.m2 = self.m2 + distance * (value - self.mu)
        self._widen(value, value)
        return self

    def mergeStats(self, other: StatCounter) -> StatCounter:
        if not isinstance(other, StatCounter):
            raise TypeError(f"can only merge a StatCounter, not {type(other).__name__}")
        if not self.n:
            vars(self).update(vars(other))
        elif other.n:
            count, distance = self.n + other.n, other.mu - self.mu
            self.m2 = self.m2 + (other.m2 + distance * distance * self.n * other.n / count)
            # Moving the mean of a far larger side loses fewer digits than weighing both.
            if self.n > 10 * other.n:
                self.mu = self.mu + distance * other.n / count
            elif other.n > 10 * self.n:
                self.mu = other.mu - distance * self.n / count
            else:
                self.mu = (self.mu * self.n + other.mu * other.n) / count
            self.n = count
            self._widen(other.minValue, other.maxValue)
        return self

    def copy(self) -> StatCounter:
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu

    def sum(self) -> Any:
        return self.n * self.mu

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> Any:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return _root(self.variance())

    def sampleStdev(self) -> Any:
        return _root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        # PySpark gives the sample's spread unless `sample` is set, and programs expect that.
        variance = self.variance() if sample else self.sampleVariance()
        return {
            "count": self.n,
            "mean": self.mu,
            "sum": self.sum(),
            "min": self.minValue,
            "max": self.maxValue,
            "stdev": _root(variance),
            "variance": variance,
        }

    def __repr__(self) -> str:
        return (
            f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()},"
            f" max: {self.maxValue}, min: {self.minValue})"
        )

    def _widen(self, low: Any, high: Any) -> None:
        if not isinstance(self.mu, float):
            import numpy

            self.minValue = numpy.minimum(self.minValue, low)
            self.maxValue = numpy.maximum(self.maxValue, high)
            return
        if low < self.minValue or low != low:
            self.minValue = float(low)
        if high > self.maxValue or high != high:
            self.maxValue = float(high)


def _root(variance: Any) -> Any:
    return math.sqrt(variance) if isinstance(variance, float) else variance**0.5
