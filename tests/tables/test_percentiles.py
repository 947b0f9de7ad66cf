"""Percentiles are exact, whether all values are sorted or only the buckets around each place."""

from fractions import Fraction
from random import Random

import pytest

import keyfold

PERCENTS = ["0", "0.1", "25", "50", "99", "100"]


def percentile(values, percent):
    place = (len(values) - 1) * Fraction(percent) / 100
    low, high = values[int(place)], values[min(int(place) + 1, len(values) - 1)]
    return low + (high - low) * (place % 1)


@pytest.mark.parametrize("count", [1, 2, 30, 4000, 30_000])
@pytest.mark.parametrize("spread", [5, 10**4, 10**24])
def test_percentiles_and_distinct(count, spread, tmp_path):
    random = Random(count)
    groups = {key: [random.randint(-spread, spread) for _ in range(count)] for key in "ab"}
    groups["b"].append(1000 * spread)
    rows = [f"{key},{value}\n" for key, values in groups.items() for value in values]
    (tmp_path / "v.csv").write_text("".join([*rows, "c,NA\n"]))

    aggregates = [*(f"p{percent}" for percent in PERCENTS), "distinct"]
    *found, empty = keyfold.stats(tmp_path / "v.csv", agg=aggregates, quiet=True)
    assert empty == ("c", *[None] * len(PERCENTS), 0)
    assert [[Fraction(str(cell)) for cell in row[1:]] for row in found] == [
        [*(percentile(sorted(values), percent) for percent in PERCENTS), len(set(values))]
        for values in groups.values()
    ]
