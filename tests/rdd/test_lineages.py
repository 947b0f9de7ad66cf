"""Long and wide plans, and how long their files are kept."""

import gc
import os
from operator import add
from unittest import mock

import pytest

from keyfold.engines.local.compiled.compiler import Compiler


@pytest.fixture
def count_folders(make_context):
    def count():
        gc.collect()
        return len({path.parent for path in make_context.scratch.glob("*/[0-9]*/*")})

    return count


@pytest.mark.parametrize(
    "link",
    [
        lambda rdd: rdd.coalesce(2),
        lambda rdd: rdd + rdd.context.emptyRDD(),
        lambda rdd: rdd.zip(rdd.context.range(4, numSlices=2)).keys(),
    ],
    ids=["coalesce", "union", "zip"],
)
def test_a_long_lineage_without_a_shuffle(anywhere, link):
    calls = anywhere.accumulator(0)
    rdd = anywhere.range(4, numSlices=2).map(lambda n: calls.add(1) or n)
    for _ in range(600):
        rdd = link(rdd.map(lambda n: n + 1))
    assert rdd.glom().collect() == [[600, 601], [602, 603]]
    assert (rdd.count(), calls.value) == (4, 8)


def test_a_union_of_many_shuffles_is_planned_in_linear_time(sc):
    pairs = sc.parallelize([(0, 1)], 1)
    union = pairs.reduceByKey(add)
    for _ in range(199):
        union += pairs.reduceByKey(add)
    with mock.patch.object(Compiler, "stand_in", side_effect=lambda node: node) as visits:
        assert union.glom().collect() == [[(0, 1)] * 200]
    assert visits.call_count < 5 * 200


def test_a_stage_that_two_others_wait_for_runs_once(sc):
    calls = sc.accumulator(0)
    kept = sc.range(4, numSlices=2).map(lambda n: calls.add(1) or (n, n)).cache()
    moved = kept.mapValues(lambda n: calls.add(10) or n).partitionBy(2)
    assert (moved.partitionBy(3) + moved + kept).count() == 12
    assert calls.value == 44


def test_a_broadcast_stays_while_a_plan_or_another_broadcast_names_it(anywhere, count_folders):
    def plan():
        inner = anywhere.broadcast(os.urandom(50_000))
        outer = anywhere.broadcast([inner, bytes(50_000)])
        return anywhere.range(2).map(lambda n: len(outer.value[0].value)).coalesce(1)

    rdd = plan()
    assert (count_folders(), rdd.collect()) == (2, [50_000] * 2)
    del rdd
    anywhere.broadcast(0).destroy()  # Tasks in the driver then forget the values that they loaded.
    assert count_folders() == 0


def test_a_broadcast_that_comes_back_from_a_task_keeps_its_value(sc, count_folders):
    returned = sc.parallelize([sc.broadcast(bytes(50_000))]).map(lambda one: one).first()
    assert (count_folders(), len(returned.value)) == (1, 50_000)


@pytest.mark.parametrize("last", [lambda rdd: rdd, lambda rdd: rdd.mapValues(abs)])
def test_a_checkpoint_frees_the_ancestors_that_nothing_else_needs(
    sc, tmp_path, count_folders, last
):
    sc.setCheckpointDir(tmp_path)
    calls = sc.accumulator(0)
    wanted = sc.range(30_000).map(lambda n: calls.add(1) or (n, n)).partitionBy(2)
    rdd = last(wanted.partitionBy(3).cache().partitionBy(2))
    rdd.checkpoint()
    assert (rdd.count(), count_folders()) == (30_000, 1)
    assert (wanted.count(), calls.value) == (30_000, 30_000)
    del wanted
    assert (count_folders(), rdd.lookup(7), rdd.getNumPartitions()) == (0, [7], 2)
    assert b"ParallelCollectionRDD" not in rdd.toDebugString()
    rdd.explain()


def test_a_sort_keeps_only_its_shuffle(sc, count_folders):
    calls = sc.accumulator(0)
    rdd = sc.range(30_000).map(lambda n: calls.add(1) or n).sortBy(lambda n: -n)
    assert (rdd.first(), rdd.count(), calls.value) == (29_999, 30_000, 30_000)
    assert count_folders() == 1


def test_a_sort_leaves_the_programs_own_cache(sc):
    calls = sc.accumulator(0)
    pairs = sc.range(9).map(lambda n: calls.add(1) or (n, n)).cache()
    assert (pairs.sortByKey().count(), pairs.count(), calls.value) == (9, 9, 9)
