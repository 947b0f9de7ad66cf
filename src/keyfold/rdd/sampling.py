"""The methods of `RDD` that draw rows at random. A seed fixes the draw for a partitioning."""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from keyfold.plan.actions import Count
from keyfold.plan.steps import Rows, StepKind
from keyfold.rdd.transformations import Transformations

if TYPE_CHECKING:
    from keyfold.rdd.rdd import RDD


class Sampling(Transformations):
    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[Any]:
        """Take each row with a probability, or with replacement so many times on average."""
        _require_non_negative("the fraction", fraction)
        drawing = partial(_draw, withReplacement, fraction, _settle(seed))
        return self._then(StepKind.MAP_PARTITIONS_WITH_INDEX, drawing, True, "sample")

    def sampleByKey(
        self, withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None
    ) -> RDD[Any]:
        _require_non_negative("a fraction", *fractions.values())
        drawing = partial(_draw, withReplacement, fractions, _settle(seed))
        return self._then(StepKind.MAP_PARTITIONS_WITH_INDEX, drawing, True, "sampleByKey")

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[RDD[Any]]:
        """Give each row to exactly one of several RDDs."""
        _require_non_negative("a weight", *weights)
        sums = list(accumulate(weights, initial=0.0))
        if not sums[-1] > 0:
            raise ValueError("the sum of the weights must be positive")
        seed = _settle(seed)
        shares = pairwise(partial_sum / sums[-1] for partial_sum in sums)
        return [
            self.mapPartitionsWithIndex(partial(_draw_share, *share, seed), True)
            for share in shares
        ]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[Any]:
        """List `num` rows in random order; without replacement, at most all of them."""
        _require_non_negative("the sample size", num)
        if num >= sys.maxsize:
            raise ValueError(f"Sample size cannot be greater than {sys.maxsize - 1}.")
        starts = list(accumulate(self._run(Count()) if num else [], initial=0))
        if not starts[-1]:
            return []
        chance, everything = random.Random(seed), range(starts[-1])
        if withReplacement:
            positions = chance.choices(everything, k=num)
        else:
            positions = chance.sample(everything, min(num, len(everything)))
        rows = self.mapPartitionsWithIndex(partial(_pick, Counter(positions), starts)).collect()
        chance.shuffle(rows)
        return rows


def _require_non_negative(what: str, *numbers: float) -> None:
    for number in numbers:
        if not number >= 0:
            raise ValueError(f"{what} cannot be negative, but is {number}")


def _settle(seed: int | None) -> int:
    """Choose a seed now, so that every job on the RDD sees the same rows."""
    return random.getrandbits(64) if seed is None else seed


def _chance(seed: int, index: int) -> random.Random:
    return random.Random(f"{seed} {index}")


def _draw(
    replace: bool, fractions: float | Mapping[Any, float], seed: int, index: int, rows: Rows
) -> Iterator[Any]:
    chance = _chance(seed, index)
    by_key: Any = fractions if isinstance(fractions, Mapping) else None
    for row in rows:
        fraction: Any = fractions if by_key is None else by_key[row[0]]
        if not replace:
            if chance.random() < fraction:
                yield row
            continue
        # The number of arrivals within `fraction` of time follows Poisson's distribution.
        while (fraction := fraction - chance.expovariate(1)) > 0:
            yield row


def _draw_share(low: float, high: float, seed: int, index: int, rows: Rows) -> Iterator[Any]:
    chance = _chance(seed, index)
    return (row for row in rows if low <= chance.random() < high)


def _pick(times: Mapping[int, int], starts: Sequence[int], index: int, rows: Rows) -> Iterator[Any]:
    for position, row in enumerate(rows, starts[index]):
        if position in times:
            yield from [row] * times[position]
