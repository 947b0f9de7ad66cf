"""What programs can see of partitions, captured values and shared variables."""

import collections
import datetime
import decimal
import os
import random
import subprocess
import sys
import time
from operator import add
from unittest import mock

import pytest

from keyfold import AccumulatorParam, KeyfoldError, Row, SparkContext, TaskContext, portable_hash
from keyfold.engines.local.rdds.tasks import Task
from keyfold.plan.captured import capture


def test_keys_leave_in_order_of_first_appearance(anywhere):
    pairs = anywhere.parallelize(
        [(word, word) for word in ["yew", "ash", "yew", "fir", "ash", "elm"]], 3
    )
    assert pairs.reduceByKey(add, 1).keys().collect() == ["yew", "ash", "fir", "elm"]
    assert pairs.keys().distinct(1).collect() == ["yew", "ash", "fir", "elm"]


def test_a_zero_counts_once_per_partition_and_is_never_shared(anywhere):
    zero = []
    numbers = anywhere.parallelize([1, 2, 3, 4], 2)
    assert numbers.fold(10, add) == 40
    assert numbers.map(lambda n: [n]).fold(zero, list.__iadd__) == [1, 2, 3, 4]
    lists = numbers.map(lambda n: (n % 2, [n])).foldByKey(zero, list.__iadd__)
    assert lists.collectAsMap() == {0: [2, 4], 1: [1, 3]}
    assert zero == []


def test_each_task_has_its_own_copy_of_what_is_captured(anywhere):
    seen = []

    class Tally:
        count = 0

    def count_in_class(_):
        Tally.count += 1

    lengths = anywhere.range(4, numSlices=2).map(lambda n: seen.append(n) or len(seen))
    assert lengths.collect() == [1, 2, 1, 2]
    anywhere.range(4).foreach(count_in_class)
    assert (seen, Tally.count) == ([], 0)


def test_values_are_captured_where_pyspark_captures_them(sc):
    factor = 1
    scaled = sc.parallelize([1]).map(lambda n: n * factor)
    factor = 2
    assert (scaled.sum(), scaled.collect()) == (2, [2])
    factor = 3
    assert (scaled.sum(), scaled.collect()) == (3, [2])


def test_parallelize_copies_at_the_call(sc):
    rows = [[1]]
    rdd = sc.parallelize(rows).cache()
    rows[0].append(2)
    rdd.foreach(lambda row: row.append(3))
    assert rdd.collect() == [[1]]


def test_caches_and_shuffles_are_computed_once(anywhere):
    calls = anywhere.accumulator(0)
    rdd = anywhere.range(6).map(lambda n: calls.add(1) or (n % 2, n))
    sums = rdd.reduceByKey(add)
    assert (sums.count(), sums.count(), calls.value) == (2, 2, 6)
    rdd.cache()
    assert (rdd.cartesian(rdd).count(), rdd.count(), calls.value) == (36, 6, 12)
    assert (rdd.unpersist().count(), calls.value) == (6, 18)


def test_take_computes_only_what_it_needs(sc):
    calls = sc.accumulator(0)
    assert sc.range(10**12).map(lambda n: calls.add(1) or n).take(3) == [0, 1, 2]
    assert calls.value == 3


def test_accumulators_of_any_type_and_only_the_driver_reads(anywhere):
    class Sets(AccumulatorParam):
        def zero(self, value):
            return set()

        def addInPlace(self, one, other):
            return one | other

    seen = anywhere.accumulator({"start"}, Sets())
    anywhere.range(3).foreach(lambda n: seen.add({n}))
    assert seen.value == {"start", 0, 1, 2}
    count = anywhere.accumulator(5)
    with pytest.raises(RuntimeError, match="only in the driver"):
        anywhere.range(3).foreach(lambda n: count.value)


def test_a_broadcast_is_a_copy_until_it_is_destroyed(anywhere):
    names = {n: str(n) for n in range(20_000)}
    shared = anywhere.broadcast(names)
    names.clear()
    shared.value[1] = "the driver's own"
    assert anywhere.parallelize([1, 19_999]).map(lambda n: shared.value[n]).collect() == [
        "1",
        "19999",
    ]
    shared.destroy()
    with pytest.raises(KeyfoldError, match="destroyed"):
        anywhere.range(1).map(lambda n: shared.value).collect()


def test_portable_hash_is_that_of_a_process_with_seed_zero():
    keys = ["", "ash", "é", "北京", "🌲", "\ud800", b"elm", 2**70, -1, 2.5]
    code = f"print([hash(key) for key in {keys!a}])"
    environment = os.environ | {"PYTHONHASHSEED": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == str([portable_hash(key) for key in keys])


def test_keys_meet_when_the_driver_and_the_workers_each_wrote_some(make_context):
    keys = [frozenset([str(n)]) for n in range(20)] + [datetime.date(2020, 1, 1), ("a", None)]
    rdd = make_context().parallelize([(key, 1) for key in keys]).partitionBy(7)
    from_workers = rdd.context.parallelize(keys).map(lambda key: (key, os.getpid())).partitionBy(7)
    assert rdd.keys().glom().collect() == from_workers.keys().glom().collect()


def test_what_tasks_print_comes_in_partition_order(anywhere, capsys):
    def show(number):
        time.sleep(0.15 * (number == 0))  # Long enough for the driver to hand the rest on.
        print(number)

    anywhere.parallelize(range(40)[::-1], 4).sortBy(int).foreach(show)
    assert capsys.readouterr().out.split() == [str(n) for n in range(40)]


def test_slow_tasks_on_little_data_run_side_by_side(sc, tmp_path):
    def meet(index):
        (tmp_path / str(index)).touch()
        for _ in range(3000):
            if (tmp_path / str(1 - index)).exists():
                return TaskContext.get().partitionId()
            time.sleep(0.01)
        return "alone"

    assert sc.range(2, numSlices=2).map(meet).collect() == [0, 1]


def test_long_lineages(sc):
    chained = grown = sc.parallelize([(0, 0)], 1)
    one = sc.parallelize([(0, 1)], 1)
    for _ in range(1100):
        chained = chained.mapValues(lambda n: n + 1).reduceByKey(max)
        grown += one
    assert (chained.collect(), grown.values().sum()) == ([(0, 1100)], 1100)


def test_samples_have_the_right_size_and_repeat(sc):
    rdd = sc.range(10_000, numSlices=3)
    for replace, fraction in [(False, 0.2), (True, 0.2), (True, 3)]:
        sample = rdd.sample(replace, fraction, 7).collect()
        assert len(sample) == pytest.approx(10_000 * fraction, rel=0.1)
        assert sample == rdd.sample(replace, fraction, 7).collect()
        assert (len(set(sample)) < len(sample)) == replace
    few, many = rdd.randomSplit([1, 3])
    assert sorted((few + many).collect()) == list(range(10_000))
    assert len(set(rdd.takeSample(False, 50, 1))) == 50


def test_sorted_partitions_are_even(sc):
    rows = sc.range(30_000, numSlices=3).map(lambda n: n * n % 30_011).sortBy(int, False, 4)
    assert all(5000 < size < 10_000 for size in rows.glom().map(len).collect())
    assert rows.collect() == sorted((n * n % 30_011 for n in range(30_000)), reverse=True)


@pytest.mark.parametrize("count", [0, 1, 3000])
def test_a_small_shuffle_is_sorted_as_a_large_one_is(make_context, count):
    def results(small):
        with make_context(smallInput=small) as sc:
            sums = sc.range(count, numSlices=3).map(lambda n: (n * n % 701, n % 3)).reduceByKey(add)
            by_sum = sums.map(lambda pair: [pair[1], pair[0]]).sortByKey(False, 4, lambda n: n % 5)
            sorts = by_sum, sums.sortBy(lambda pair: pair[1]), sums.sortByKey(True, 2)
            return [(rdd.glom().collect(), rdd.collect(), rdd.lookup(4)) for rdd in sorts]

    assert results("1MB") == results(0)


def test_a_small_shuffle_is_sorted_by_one_task(make_context, capsys):
    sums = make_context().range(900).map(lambda n: (n % 300, n)).reduceByKey(add)
    assert sums.count() == 300
    with mock.patch.object(Task, "run", autospec=True, side_effect=Task.run) as tasks:
        ordered = sums.sortBy(lambda pair: -pair[1])
        assert (ordered.collect()[0], tasks.call_count) == ((299, 1797), 1)
    ordered.explain()
    assert "map > reduceByKey" in capsys.readouterr().out


def test_a_partitioner_tells_where_keys_go(sc):
    pairs = sc.parallelize([(n, n) for n in range(9)])
    assert pairs.partitionBy(3, abs).partitioner.partitionFunc is abs
    for rdd in (pairs.partitionBy(3, lambda n: 7 * n), pairs.sortByKey(False, 3)):
        partitioner = rdd.partitioner
        assert partitioner.numPartitions == 3
        for index, keys in enumerate(rdd.keys().glom().collect()):
            assert {partitioner(key) for key in keys} == {index}
            assert {partitioner.partitionFunc(key) % 3 for key in keys} == {index}


def test_a_context_spares_address_space(make_context):
    with mock.patch("keyfold.rdd.engines.spare_address_space") as spare:
        make_context()
    spare.assert_called_once()


def test_pipe(anywhere):
    rdd = anywhere.range(50_000, numSlices=2)
    assert rdd.pipe("head -n 1").collect() == ["0", "25000"]
    assert rdd.pipe("cat").first() == "0"
    with pytest.raises(RuntimeError, match="code 1"):
        rdd.pipe("false", checkCode=True).collect()
    with pytest.raises(ZeroDivisionError):
        rdd.map(lambda n: 1 / (n - 9)).pipe("cat").collect()


def test_a_captured_function_still_names_its_source():
    original = lambda line: line.split()  # noqa: E731
    code = capture(original).copy().__code__
    assert code.co_filename == __file__
    assert list(code.co_positions()) == list(original.__code__.co_positions())


def test_rows_and_named_tuples_travel(anywhere):
    point = collections.namedtuple("Point", "x y")
    rows = anywhere.range(1).map(lambda n: Row(at=point(n, 2), tag=Row("a")(1)))
    [row] = rows.distinct().collect()
    assert (row.at, row["tag"].a, "tag" in row) == (point(0, 2), 1, True)
    assert repr(row) == "Row(at=Point(x=0, y=2), tag=Row(a=1))"
    assert row.asDict(recursive=True)["tag"] == {"a": 1}


def test_a_checkpoint_is_written_by_the_next_job(sc, tmp_path):
    rdd = sc.range(4).map(str)
    with pytest.raises(KeyfoldError, match="setCheckpointDir"):
        rdd.checkpoint()
    sc.setCheckpointDir(tmp_path)
    rdd.checkpoint()
    assert (rdd.isCheckpointed(), rdd.first(), rdd.isCheckpointed()) == (False, "0", True)
    assert len(list(tmp_path.glob("*/rdd-*/*"))) == 2


def test_one_context_at_a_time(sc):
    with pytest.raises(ValueError, match="only one SparkContext"):
        SparkContext()
    rdd = SparkContext.getOrCreate().range(3)
    sc.stop()
    with pytest.raises(KeyfoldError, match="stopped"):
        rdd.count()


def test_separate_sorts_are_never_partitioned_alike(sc):
    pairs = sc.parallelize([(n, n) for n in range(4)], 2)
    one, other = pairs.sortByKey(), pairs.sortByKey()
    assert (one + other).keys().collect() == [0, 1, 2, 3] * 2
    assert (one.join(other).getNumPartitions(), (one + one).getNumPartitions()) == (4, 2)


def test_lookup_computes_only_the_partition_of_its_key(sc):
    calls = sc.accumulator(0)
    pairs = sc.parallelize([(n, -n) for n in range(8)])
    for placed in (pairs.partitionBy(4), pairs.sortByKey(False, 4)):
        [home] = [part for part in placed.keys().glom().collect() if 5 in part]
        calls.value = 0
        assert placed.mapValues(lambda v: calls.add(1) or v).lookup(5) == [-5]
        assert calls.value == len(home)
    days = [datetime.date(2020, 1, day) for day in range(1, 5)]  # Their hashes are salted.
    by_day = sc.parallelize(days).keyBy(lambda day: day).partitionBy(7)
    assert [by_day.lookup(day) for day in days] == [[day] for day in days]


def test_a_side_that_lacks_the_key_is_an_empty_list(sc):
    [(_, sides)] = sc.parallelize([(1, 2)]).cogroup(sc.emptyRDD()).collect()
    assert [side.data for side in sides] == [[2], []]


def test_a_task_does_not_see_the_drivers_decimal_context(anywhere):
    with decimal.localcontext(prec=2):
        thirds = anywhere.range(1, 2).map(lambda n: str(decimal.Decimal(n) / 3))
        assert thirds.collect() == ["0." + "3" * 28]


def test_a_module_imported_inside_a_function_is_not_the_drivers(sc):
    def outer(seed):
        def inner():
            import random

            random.seed(seed)

        inner()

    before = random.getstate()
    sc.range(1, numSlices=1).foreach(outer)
    assert random.getstate() == before
