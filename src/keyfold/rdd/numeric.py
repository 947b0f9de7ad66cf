"""The methods of `RDD` that describe numbers."""

from __future__ import annotations

import functools
import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from keyfold.plan.actions import Reduce, Stats
from keyfold.plan.statistics import StatCounter
from keyfold.rdd.actions import Actions
from keyfold.rdd.pairs import Pairs

_FINEST_RELATIVE_SD = 0.000017
_EVEN_WITHIN = 1e-10


class BoundedFloat(float):
    """An estimate and its bounds. Ours are exact, so the bounds are the value."""

    confidence = 1.0

    @property
    def low(self) -> float:
        return float(self)

    high = low


class Numeric(Actions, Pairs):
    def stats(self) -> StatCounter:
        return functools.reduce(StatCounter.mergeStats, self._run(Stats()), StatCounter())

    def mean(self) -> Any:
        return self.stats().mean()

    def variance(self) -> Any:
        return self.stats().variance()

    def stdev(self) -> Any:
        return self.stats().stdev()

    def sampleVariance(self) -> Any:
        return self.stats().sampleVariance()

    def sampleStdev(self) -> Any:
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """Count rows between edges, or in so many even buckets. The last includes its end."""
        present = self.filter(_is_present)
        width = None
        if isinstance(buckets, int):
            if buckets < 1:
                raise ValueError("the number of buckets must be at least 1")
            if not (spans := present.map(_as_span)._run(Reduce(_join_spans))):
                raise ValueError("cannot choose buckets for an empty RDD")
            low, high = functools.reduce(_join_spans, spans)
            if buckets == 1 or low == high:
                return [low, high], [present.count()]
            width = _bucket_width(low, high, buckets)
            edges: Sequence[Any] = [*(low + index * width for index in range(buckets)), high]
        else:
            edges = _check_edges(buckets)
            width = _common_width(edges)
        counts = present.map(partial(_find_bucket, edges, width)).countByValue()
        return edges, [counts[index] for index in range(len(edges) - 1)]

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return BoundedFloat(self.sum())

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return BoundedFloat(self.map(float).mean())

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        if relativeSD < _FINEST_RELATIVE_SD:
            raise ValueError(f"relativeSD must be at least {_FINEST_RELATIVE_SD:f}")
        return self.distinct().count()


def _is_present(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def _as_span(value: Any) -> tuple[Any, Any]:
    return value, value


def _join_spans(one: tuple[Any, Any], other: tuple[Any, Any]) -> tuple[Any, Any]:
    return min(one[0], other[0]), max(one[1], other[1])


def _bucket_width(low: Any, high: Any, buckets: int) -> Any:
    try:
        width = (high - low) / buckets
    except TypeError:
        raise TypeError("only numbers can be put in even buckets; give a list of edges") from None
    if math.isinf(width):
        raise ValueError("cannot choose buckets for infinite values")
    return int(width) if int(width) * buckets == high - low else width


def _check_edges(edges: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(edges, list | tuple):
        raise TypeError("buckets must be a number, or a list or tuple of edges")
    if len(edges) < 2 or not all(map(_is_present, edges)):
        raise ValueError("buckets need at least two edges, and none may be None or NaN")
    if not all(low < high for low, high in pairwise(edges)):
        raise ValueError("the edges of buckets must be sorted, without repeats")
    return edges


def _common_width(edges: Sequence[Any]) -> Any:
    try:
        widths = [high - low for low, high in pairwise(edges)]
        is_even = max(widths) - min(widths) < _EVEN_WITHIN
    except TypeError:
        return None
    return (edges[-1] - edges[0]) / len(widths) if is_even else None


def _find_bucket(edges: Sequence[Any], width: Any, value: Any) -> int | None:
    if not edges[0] <= value <= edges[-1]:
        return None
    # PySpark divides where it can, which rounds some values on an edge the other way.
    index = int((value - edges[0]) / width) if width else bisect_right(edges, value) - 1
    return min(index, len(edges) - 2)
