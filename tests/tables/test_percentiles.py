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
    monkeypatch.setattr("keyfold.tables.repetition._FEW_PAIRS", 0)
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


@pytest.mark.parametrize("size", ["1e-200", "0.001", "1", "12345", "1e7", "1e18", "1e200"])
def test_a_deviation_is_the_nearest_double(size, tmp_path):
    random = Random(size)
    groups = {
        f"k{n:03}": [random.randint(-99, 99) * Decimal(size) for _ in range(n % 30 + 1)]
        for n in range(1, 900)
    }
    rows = (f"{key},{value:e}\n" for key, values in groups.items() for value in values)
    (tmp_path / "v.csv").write_text("".join(rows))
    assert list(keyfold.stats(tmp_path / "v.csv", agg="stdev")) == [
        (key, statistics.stdev(map(Fraction, values)) if len(values) > 1 else None)
        for key, values in groups.items()
    ]


def test_a_wide_value_costs_no_other_key_its_digits(tmp_path):
    (tmp_path / "v.csv").write_text("a,-1000000\na,1.001\nb,1e25\nc,0.12345678901234567\nd,NA\n")
    found = list(keyfold.stats(tmp_path / "v.csv", agg="p99.9999"))
    assert found == [
        ("a", 0.000998999),
        ("b", 10**25),
        ("c", Decimal("0.12345678901234567")),
        ("d", None),
    ]


def test_two_values_may_be_one_column_in_some_files(tmp_path):
    (tmp_path / "a.csv").write_text("k,a,b\nx,1,2\n")
    (tmp_path / "b.csv").write_text("k,b,a\nx,5,3\n")
    assert list(keyfold.stats(tmp_path, by="k", value=["a", 2], agg="mean")) == [("x", 2, 3)]


@pytest.mark.parametrize(
    ("row", "are_few"),
    [
        (lambda random, n: (random.randrange(3), random.randrange(5000)), True),
        (lambda random, n: (random.randrange(300), random.choice([0, random.random()])), False),
        (lambda random, n: (n // 500, random.randrange(99)), False),
    ],
)
def test_only_few_pairs_are_counted(row, are_few, tmp_path, capsys):
    random = Random(0)
    (tmp_path / "v.csv").write_text(
        "".join("k{},{}\n".format(*row(random, n)) for n in range(4000))
    )
    keyfold.stats(tmp_path / "v.csv", agg="median", explain=True)
    assert ("all of number" not in capsys.readouterr().err) == are_few
