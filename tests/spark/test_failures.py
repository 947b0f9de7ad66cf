"""Executors that die change no answer, and those that cannot do the work are named."""

import io
import os
import venv
from operator import add

import psutil
import pytest

import keyfold
from keyfold import KeyfoldError, MRJob, SparkContext
from keyfold.engines.spark.cluster import Cluster


@pytest.fixture
def executor_dies(cluster, monkeypatch, tmp_path):
    """The first task to read a shuffle kills its own executor, which loses its map output."""
    mark, exchange = str(tmp_path / "killed"), Cluster.exchange

    def kill_once(items):
        try:
            os.mkdir(mark)
        except FileExistsError:
            return items
        executor = psutil.Process().parent().parent()
        assert "CoarseGrainedExecutorBackend" in " ".join(executor.cmdline())
        executor.kill()
        os._exit(1)

    monkeypatch.setattr(Cluster, "exchange", lambda *args: exchange(*args).mapPartitions(kill_once))
    yield
    assert os.path.exists(mark)


def test_a_command_outlives_an_executor(executor_dies, master, write):
    path = write("t.tsv", "".join(f"k{n % 2}\t{'bad' if n == 900 else 1}\n" for n in range(1000)))
    conf = {"keyfold.splitSize": 1300}
    result = keyfold.stats(path, agg="sum", skip_bad=True, master=master, conf=conf)
    assert list(result) == [("k0", 499), ("k1", 500)]
    assert "1 bad row" in result.notes[-1]


def test_counters_count_once(executor_dies, sc, write):
    class Tally(MRJob):
        def mapper(self, _, line):
            self.increment_counter("lines", "read")
            yield line, 1

        def reducer(self, key, ones):
            yield key, sum(ones)

    job = Tally([write(f"{name}.txt", "x\n" * 10) for name in "abcd"])
    job.sandbox(stdout=io.BytesIO())
    with job.make_runner() as runner:
        runner.run()
        assert b"".join(runner.cat_output()) == b'"x"\t40\n'
        assert runner.counters() == [{"lines": {"read": 40}}]


def test_accumulators_count_once(sc, cluster, tmp_path):
    seen, runs = sc.accumulator(0), tmp_path / "runs"

    def note(n):
        seen.add(1)
        with open(runs, "a") as file:
            print(psutil.Process().parent().ppid(), file=file)
        return n % 2, n

    sums = sc.range(4, numSlices=4).map(note).reduceByKey(add, 2)
    assert sums.collect() == [(0, 2), (1, 4)]
    executor = psutil.Process(int(runs.read_text().split()[0]))
    assert executor.ppid() == cluster.context._gateway.proc.pid
    executor.kill()
    assert sums.collect() == [(0, 2), (1, 4)]
    assert len(runs.read_text().split()) > 4 == seen.value


def test_executors_with_another_version(run, master, monkeypatch):
    version = keyfold.__version__
    monkeypatch.setattr(keyfold, "__version__", "99.0")
    outcome = run(f"words --master {master}", "a\n")
    outcome.assert_refused(f"has keyfold {version}, and the driver has 99.0")


def test_executors_without_keyfold_or_python(run, cluster, master, monkeypatch, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    monkeypatch.setattr(cluster.context, "pythonExec", str(tmp_path / "bare" / "bin" / "python"))
    run(f"words --master {master}", "a\n").assert_refused("bare/bin/python", "has no keyfold")
    cluster.context.pythonExec = "/no/such/python"
    run(f"words --master {master}", "a\n").assert_refused("have no /no/such/python")


def test_a_cluster_in_use_keeps_its_settings(master):
    with pytest.raises(KeyfoldError, match="in use at local-cluster"):
        SparkContext("local-cluster[1,1,1024]")
