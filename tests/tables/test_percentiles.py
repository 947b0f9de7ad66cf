"""Percentiles are exact, whether values are counted in pairs or kept in bunches."""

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


@pytest.mark.parametrize("count", [1, 2, 30, 30_000])
@pytest.mark.parametrize("odd", ["7", "0.125", "1e-45"])
def test_bunches_of_several_kinds_are_ranked_together(count, odd, tmp_path, capsys):
    random = Random(count)
    spreads = {"a": 10**6, "A": 10**4, "b": 3}
    rows = [(key, random.randint(-n, n)) for _ in range(count) for key, n in spreads.items()]
    rows += [("b", odd), ("b", 10**22)]
    (tmp_path / "v.csv").write_text("".join(f"{k},{v}\n" for k, v in [*rows, ("c", "NA")]))

    aggregates = [f"p{percent}" for percent in PERCENTS]
    *found, empty = keyfold.stats(
        tmp_path / "v.csv", agg=aggregates, ignore_case=True, explain=True
    )
    assert "all of number" in capsys.readouterr().err
    assert empty == ("c", *[None] * len(PERCENTS))
    for key, *cells in found:
        values = sorted(Fraction(value) for other, value in rows if other.lower() == key)
        expected = [percentile(values, percent) for percent in PERCENTS]
        assert [Fraction(str(cell)) for cell in cells] == pytest.approx(expected, rel=1e-14)
