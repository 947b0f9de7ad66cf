"""Quicker ways to sort, hold and return rows, which must not show in the results."""

import math
import random
import time
from collections import namedtuple

import pytest

from keyfold.engines.local.rdds import dispatch
from keyfold.plan import captured
from keyfold.plan.lazy_rows import Zipped, take
from keyfold.plan.ordering import sorted_by

Point = namedtuple("Point", "x y")


def _outcome(call):
    try:
        return list(call())
    except TypeError as error:
        return str(error)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("widths", [[0], [1], [2], [3], [4], [1, 2]])
@pytest.mark.parametrize(
    "values",
    [[1, 2, 3], ["a", "é", "ab"], [0, -0.0, 1.5, 2**70], [1.0, 2.0, math.nan], [1, 2, "a", None]],
)
def test_sorting_is_pythons(values, widths, descending):
    chance, rows = random.Random(1), range(200)
    keys = [tuple(chance.choices(values, k=chance.choice(widths))) for _ in rows]
    expected = _outcome(lambda: sorted(rows, key=keys.__getitem__, reverse=descending))
    assert _outcome(lambda: sorted_by(rows, keys, descending)) == expected


def test_columns_give_their_rows_through_batches(monkeypatch):
    monkeypatch.setattr(captured, "BATCH_ROWS", 2)
    rows = Zipped(tuple, ("abc", Zipped(Point, ([1, 2, 3], Zipped(list, ([4, 5, 6],))))))
    expected = [("a", Point(1, [4])), ("b", Point(2, [5])), ("c", Point(3, [6]))]
    assert repr(list(captured.capture_rows(rows).copy())) == repr(expected)
    assert list(take(rows, [2, 0])) == [rows[-1], expected[0]]


def test_a_late_batch_can_share_state(monkeypatch):
    monkeypatch.setattr(captured, "BATCH_ROWS", 2)
    assert not captured.capture_rows([1, 2, 3]).shares_state
    assert captured.capture_rows([1, 2, random]).shares_state


def test_collected_rows_are_copies(anywhere):
    shared = anywhere.broadcast([1])
    rdd = anywhere.range(100, numSlices=1).map(lambda n: (n, (shared.value if n > 50 else (),)))
    rdd.collect()[-1][1][0].append(2)
    assert rdd.collect() == [(n, ([1] if n > 50 else (),)) for n in range(100)]
    assert len(anywhere.range(4, numSlices=4).map(lambda n: math.nan).countByValue()) == 4
    with pytest.raises(TypeError, match="generator"):
        anywhere.range(1).map(lambda n: (n, (m for m in ()))).collect()


def test_quick_rows_need_no_workers(make_context, monkeypatch):
    monkeypatch.setattr(dispatch, "_PATIENCE_SECONDS", 60)
    sc = make_context(smallInput="1KB")
    assert sc.range(9000).map(lambda n: (n, n / 2)).collect() == [(n, n / 2) for n in range(9000)]
    assert not sc._engine._dispatcher._pool


def test_slow_rows_go_to_workers(make_context, monkeypatch):
    monkeypatch.setattr(dispatch, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(dispatch, "_SECONDS_PER_ROW", 0)
    sc = make_context(smallInput="1KB")
    rdd = sc.range(9000).map(lambda n: n or time.sleep(0.2) or 0)
    assert rdd.collect() == list(range(9000))
    assert sc._engine._dispatcher._pool


def test_rows_that_may_multiply_are_not_sorted_in_one_task(make_context):
    counts = make_context().parallelize([("a", 2), ("b", 3)], 2).reduceByKey(max)
    assert counts.map(lambda pair: pair[1])._is_small_shuffle()
    assert not counts.flatMap(lambda pair: [pair[0]] * pair[1])._is_small_shuffle()
