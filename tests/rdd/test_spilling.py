import gc
import itertools
import pickle
import random
import tracemalloc
from operator import add
from unittest import mock

import pytest

from keyfold.engines.local.rdds import memory
from keyfold.engines.local.rdds.spill import Spiller
from keyfold.plan.captured import dumps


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
        # The lower bound shows that the rows did pass through this process.
        assert budget // 8 < tracemalloc.get_traced_memory()[1] < budget
    finally:
        tracemalloc.stop()


def test_groups_past_the_budget_stay_on_disk_when_cached_or_sorted(make_context):
    budget = 4 << 20
    sc = make_context(memory=budget, workers=1, smallInput="1GB")
    groups = sc.range(2000, numSlices=2).map(lambda n: (n % 2, f"{n:8400}")).groupByKey().cache()
    tracemalloc.start()
    try:
        ordered = groups.sortByKey(False)
        sums = ordered.mapValues(lambda values: sum(map(int, values))).collect()
        assert budget // 8 < tracemalloc.get_traced_memory()[1] < budget
    finally:
        tracemalloc.stop()
    assert sums == [(1, 1_000_000), (0, 999_000)]
    groups.unpersist().cleanShuffleDependencies()
    _, odd = ordered.first()
    sc.stop()
    assert list(map(int, odd)) == list(range(1, 2000, 2))


def test_files_go_when_their_rdd_does(make_context):
    rdd = make_context().range(50_000).map(lambda n: (n, n)).partitionBy(2).cache()
    assert rdd.count() == 50_000
    assert list(make_context.scratch.glob("*/[0-9]*/*"))
    del rdd
    gc.collect()
    assert not list(make_context.scratch.glob("*/[0-9]*/*"))


def test_a_state_past_the_limit_is_not_measured_again_and_again(tmp_path):
    pairs = ((0, n) for n in range(20_000))
    with mock.patch.object(memory, "stretches", wraps=memory.stretches) as restarts:
        folded = Spiller(tmp_path, 50_000).fold(pairs, lambda n: {n}, lambda s, n: s.add(n) or s)
        assert list(folded) == [(0, set(range(20_000)))]
    assert restarts.call_count < 50


def test_measuring_a_table_does_not_walk_its_states():
    steps = itertools.count()

    class Watched(set):
        def __iter__(self):
            return (member for member, _ in zip(super().__iter__(), steps, strict=False))

    assert memory.estimate_size({"key": Watched(range(200_000))}) > 200_000 * 28
    assert next(steps) < 10_000


def test_an_unpickled_array_counts_with_its_buffer():
    numpy = pytest.importorskip("numpy")
    for array in (numpy.zeros(10_000), pickle.loads(dumps(numpy.zeros(10_000)))):
        assert 80_000 < memory.estimate_size([(1, array)]) < 81_000


def test_waiting_tasks_do_not_each_hold_a_copy_of_their_functions(make_context):
    table = bytes(1 << 20)
    rdd = make_context(smallInput=0).range(60, numSlices=60).map(lambda n: table[n])
    tracemalloc.start()
    try:
        assert rdd.count() == 60
        assert tracemalloc.get_traced_memory()[1] < 20 * len(table)
    finally:
        tracemalloc.stop()
