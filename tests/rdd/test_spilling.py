import gc
import random
import tracemalloc
from operator import add

import pytest


def _results(sc):
    chance = random.Random(2)
    rows = [(chance.choice([0, chance.randrange(900)]), chance.randrange(99)) for _ in range(3000)]
    pairs = sc.parallelize(rows, 2)
    jobs = [
        pairs.foldByKey(1000, lambda a, b: a * 3 % 1009 + b),
        pairs.mapValues(lambda v: [v]).reduceByKey(add),
        pairs.groupByKey().sortByKey().mapValues(list),
        pairs.distinct(),
        pairs.sortBy(lambda pair: pair[1], False),
        pairs.fullOuterJoin(sc.parallelize([(0, "a"), (0, "b"), (5, "c"), (-1, "d")])),
        sc.range(3).cartesian(pairs),
    ]
    results = [job.glom().collect() for job in jobs]
    sc.stop()
    return results


def test_spilling_changes_neither_results_nor_their_order(make_context):
    assert _results(make_context(memory="32KB")) == _results(make_context())


def test_keys_with_equal_hashes_are_folded(make_context):
    keys = make_context(memory="8KB").range(200, numSlices=1).map(lambda n: n % 100 * (2**61 - 1))
    assert keys.distinct().count() == 100


@pytest.mark.parametrize("keys", [1, 300, 5000, None], ids=["one", "some", "many", "sort"])
def test_ten_times_the_budget_stays_within_it(make_context, keys):
    budget, count = 4 << 20, 5000
    # One worker, and nothing too large for the driver, where allocations can be traced.
    sc = make_context(memory=budget, workers=1, smallInput="1GB")
    rows = sc.range(count, numSlices=2).map(lambda n: (n * 7919 % (keys or count), f"{n:8400}"))
    if keys:
        job = rows.groupByKey().mapValues(lambda values: sum(1 for _ in values)).values().sum
    else:
        job = rows.sortBy(lambda pair: pair[0]).count
    tracemalloc.start()
    try:
        assert job() == count
        assert tracemalloc.get_traced_memory()[1] < budget
    finally:
        tracemalloc.stop()


def test_files_go_when_their_rdd_does(make_context):
    rdd = make_context().range(50_000).map(lambda n: (n, n)).partitionBy(2).cache()
    assert rdd.count() == 50_000
    assert list(make_context.scratch.glob("*/[0-9]*/*"))
    del rdd
    gc.collect()
    assert not list(make_context.scratch.glob("*/[0-9]*/*"))
