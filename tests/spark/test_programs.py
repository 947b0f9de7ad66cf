"""RDD programs and MapReduce jobs give the embedded engine's answers on Spark."""

import builtins
import gc
import gzip
import sys
import zipfile
from operator import add
from pathlib import Path

import pytest

from keyfold import SparkFiles
from keyfold.engines.tracebacks import TaskTraceback
from keyfold.rdd import imports
from keyfold.rdd.conf import system_properties
from keyfold.rdd.context import SparkContext

EXAMPLES = Path(__file__).parents[2] / "examples"
INPUTS = {"mr_mean_clicks.py": "clicks.tsv", "mr_top_per_month.py": "weather.tsv"}


@pytest.fixture
def run_here(run, monkeypatch):
    """Run `keyfold run` in this process, where the cluster is, and undo what it sets."""
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    monkeypatch.setattr(builtins, "__import__", builtins.__import__)
    monkeypatch.setattr(imports, "_original_import", None)
    monkeypatch.setattr(sys, "argv", sys.argv)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run_here(line):
        try:
            return run(f"run --conf spark.default.parallelism=2 {line}")
        finally:
            system_properties.clear()
            if SparkContext._active_spark_context:
                SparkContext._active_spark_context.stop()

    return run_here


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(run_here, master, name):
    line = f"{EXAMPLES / name} {EXAMPLES / 'data' / INPUTS[name] if name in INPUTS else ''}"
    on_spark = run_here(f"--master {master} {line}")
    assert on_spark.code == 0 and on_spark.out
    assert on_spark == run_here(line)


def test_every_kind_of_node(on_both):
    def program(sc):
        numbers = sc.parallelize(range(3000), 2).cache()
        # One key's values are too many to travel inside their pair.
        groups = numbers.map(lambda n: (min(n % 100, 2), str(n) * 9)).groupByKey().mapValues(list)
        mixed = groups.union(sc.parallelize([(9, ["x"])], 1)).coalesce(2)
        few = numbers.filter(lambda n: n % 1000 == 0)
        return mixed.glom().collect(), few.zip(few).cartesian(sc.range(2, numSlices=1)).collect()

    groups, pairs = on_both(program)
    assert sum(len(values) for part in groups for _, values in part) == 3001
    assert len(pairs) == 6


def test_compiled_stages_run_on_the_executors(on_both, write, capfd):
    odd = "k1,99999999999999999999999\n"  # The kernel declines it.
    path = write("pairs.csv", "".join(f"k{n * 7 % 50},{n}\n" for n in range(60_000)) + odd)

    def program(sc):
        cells = sc.textFile(path, 3).map(lambda line: line.split(","))
        pairs = cells.map(lambda row: (row[0], int(row[1])))
        sums = pairs.reduceByKey(add)
        best = pairs.groupByKey(2).mapValues(lambda values: sorted(values)[-2:])
        answers = sums.glom().collect(), best.collect(), pairs.values().max()
        assert capfd.readouterr().err.count("60,001 lines read") == 3
        return answers

    assert on_both(program, leastCompiled=0, splitSize="200KB", explain="true")[2] == 10**23 - 1


def test_broadcasts_files_and_prints(on_both, write, capfd):
    write("folder/greeting.txt", "hello")
    with zipfile.ZipFile("shipped.zip", "w") as archive:
        archive.writestr("shipped_module.py", "MARK = '!'")

    def program(sc):
        sc.addFile("folder", recursive=True)
        sc.addPyFile("shipped.zip")
        inner = sc.broadcast(["a", "b"])
        outer = sc.broadcast({"letters": inner})

        def say(n):
            import shipped_module

            greeting = Path(SparkFiles.get("folder/greeting.txt")).read_text()
            print(greeting, outer.value["letters"].value[n] + shipped_module.MARK)

        sc.range(2, numSlices=2).foreach(say)
        return capfd.readouterr().out

    assert on_both(program) == "hello a!\nhello b!\n"


def test_added_files_outlast_their_context_on_a_warm_cluster(master, write):
    with SparkContext(master) as sc:
        sc.addFile(write("never_fetched.txt", "a"))
    with SparkContext(master) as sc:
        assert sc.range(4, numSlices=2).sum() == 6


def test_a_file_is_replaced_through_hadoop(run, master, mounted, monkeypatch):
    from keyfold.engines.spark.hadoop_filesystem import HadoopFileSystem

    def refuse_the_draft(self, source, target, rename=HadoopFileSystem._rename):
        if target.endswith("kept.tsv") and not source.endswith("-old"):
            raise OSError("refused")
        rename(self, source, target)

    (mounted / "kept.tsv").write_text("old")
    line = f"words --master {master} -o viewfs://test/data/kept.tsv"
    with monkeypatch.context() as patch:
        patch.setattr(HadoopFileSystem, "_rename", refuse_the_draft)
        run(line, "new\n").assert_refused("refused")
    assert (mounted / "kept.tsv").read_text() == "old"
    assert run(line, "new\n").code == 0
    assert "new" in (mounted / "kept.tsv").read_text()
    assert not list(mounted.glob(".keyfold-*"))


def test_a_cache_is_lazy_and_a_checkpoint_is_whole(on_both, write):
    def program(sc):
        seen = sc.accumulator(0)
        rdd = sc.range(4, numSlices=2).map(lambda n: seen.add(1) or n).cache()
        counts = [(rdd.first(), seen.value)]
        sc.setCheckpointDir("checkpoints")
        doubled = rdd.map(lambda n: 2 * n)
        doubled.checkpoint()
        return [*counts, (doubled.collect(), seen.value, doubled.isCheckpointed())]

    assert on_both(program) == [(0, 2), ([0, 2, 4, 6], 4, True)]


def test_a_long_lineage_and_a_wide_one(on_both):
    def program(sc):
        long = sc.range(2, numSlices=1)
        for _ in range(250):
            long = long.map(lambda n: n + 1).coalesce(1)
        pairs = sc.parallelize([(0, 1)], 1)
        return long.collect(), sc.union([pairs.reduceByKey(add, 1) for _ in range(3)]).collect()

    assert on_both(program) == ([250, 251], [(0, 1)] * 3)


def test_what_was_dropped_is_let_go(sc, cluster):
    from keyfold.engines.spark.shipping import _broadcasts

    def plan():
        shared = sc.broadcast(10)
        return sc.range(4, numSlices=2).map(lambda n: -n * shared.value).sortBy(int, True, 2)

    before = {*cluster.context._jsc.getPersistentRDDs()}
    rdd = plan()
    gc.collect()
    assert (rdd.collect(), len(_broadcasts)) == ([-30, -20, -10, 0], 1)
    assert {*cluster.context._jsc.getPersistentRDDs()} <= before
    del rdd
    gc.collect()
    assert not _broadcasts


def test_an_exception_comes_back_with_its_line(sc, write):
    path = write("numbers.txt", "1\n2\nthree\n")
    with pytest.raises(ValueError, match="three") as caught:
        sc.textFile(path, 1).map(lambda line: int(line)).sum()
    assert "numbers.txt, line 3" in caught.value.__notes__[0]
    assert isinstance(caught.value.__cause__, TaskTraceback)


def test_s3_in_and_out(sc, bucket):
    sc.textFile(bucket.put("in.txt", "a\nb\nc\nd\n"), 2).saveAsTextFile(f"{bucket.url}/out")
    parts = {"out/_SUCCESS": b"", "out/part-00000": b"a\nb\nc\n", "out/part-00001": b"d\n"}
    assert bucket.contents() == {"in.txt": b"a\nb\nc\nd\n", **parts}


def test_a_url_that_only_hadoop_can_open(sc, mounted):
    (mounted / "lines.txt").write_text("é\n\nb\nc\n")
    lines = sc.textFile("viewfs://test/data/lines.*", 2).map(str.upper)
    lines.saveAsTextFile("viewfs://test/data/saved", "org.apache.hadoop.io.compress.GzipCodec")
    parts = sorted((mounted / "saved").glob("part-*.gz"))
    assert b"".join(gzip.decompress(part.read_bytes()) for part in parts) == "É\n\nB\nC\n".encode()
    assert len(parts) == 2 and (mounted / "saved" / "_SUCCESS").exists()


def test_a_mapreduce_job_on_urls_that_only_hadoop_can_open(run_here, master, mounted):
    job, clicks = EXAMPLES / "mr_mean_clicks.py", EXAMPLES / "data" / "clicks.tsv"
    (mounted / "clicks.tsv").write_bytes(clicks.read_bytes())
    paths = "viewfs://test/data/clicks.tsv --output-dir viewfs://test/data/means"
    assert run_here(f"--master {master} {job} {paths}").code == 0
    assert (mounted / "means" / "part-00000").read_text() == run_here(f"{job} {clicks}").out


def test_a_stage_that_its_kernel_gives_up_runs_in_python(sc, write):
    path = write("mixed.txt", "1\n" * 1_200_000 + "oops\n")
    pairs = sc.textFile(path, 2).map(lambda line: (int(line), 1))
    with pytest.raises(ValueError, match="oops") as caught:
        pairs.reduceByKey(add).collect()
    assert "line 1200001" in caught.value.__notes__[0]
