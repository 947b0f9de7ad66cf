"""Percentiles are exact, whether from pairs or from bunches; and so are deviations."""

import statistics
from decimal import Decimal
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


@pytest.mark.parametrize("count", [1, 2, 1500, 30_000])
@pytest.mark.parametrize(("odd", "bytes_in_list"), [("7", 50), ("0.125", 10**6), ("1e-45", 10**12)])
def test_bunches_are_ranked_together(count, odd, bytes_in_list, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("keyfold.tables.ranks._BYTES_IN_LIST", bytes_in_list)
    random = Random(count)
    spreads = {"a": 10**6, "A": 10**4, "b": 3}
    rows = [(key, random.randint(-n, n)) for _ in range(count) for key, n in spreads.items()]
    rows += [("b", odd), ("b", 10**22)]
    (tmp_path / "v.csv").write_text("".join(f"{k},{v}\n" for k, v in [*rows, ("c", "NA")]))

    aggregates = [f"p{percent}" for percent in PERCENTS]
    *found, empty = keyfold.stats(
        tmp_path / "v.csv", agg=aggregates, ignore_case=True, memory="1GB", explain=True
    )
    assert "all of number" in capsys.readouterr().err
    assert empty == ("c", *[None] * len(PERCENTS))
    for key, *cells in found:
        values = sorted(Fraction(value) for other, value in rows if other.lower() == key)
        expected = [percentile(values, percent) for percent in PERCENTS]
        assert [Fraction(str(cell)) for cell in cells] == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("count", [0, 5, 5000])
def test_a_median_of_all(count, tmp_path):
    (tmp_path / "v.csv").write_text("".join(["v\nNA\n", *(f"{n * n}\n" for n in range(count))]))
    median = percentile([n * n for n in range(count)], 50) if count else None
    assert list(keyfold.stats(tmp_path / "v.csv", all=True, agg="median", header=True)) == [
        (median,)
    ]


@pytest.mark.parametrize("size", ["1e-200", "0.001", "1", "1e18", "1e200"])
def test_a_deviation_is_the_nearest_double(size, tmp_path):
    random = Random(size)
    groups = {
        f"k{n:02}": [random.randint(-99, 99) * Decimal(size) for _ in range(n)]
        for n in range(1, 40)
    }
    rows = (f"{key},{value:e}\n" for key, values in groups.items() for value in values)
    (tmp_path / "v.csv").write_text("".join(rows))
    assert list(keyfold.stats(tmp_path / "v.csv", agg="stdev")) == [
        (key, statistics.stdev(map(Fraction, values)) if len(values) > 1 else None)
        for key, values in groups.items()
    ]
