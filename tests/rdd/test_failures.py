import os
import signal
import time

import psutil
import pytest

from keyfold import KeyfoldError


def test_an_error_is_the_users_own_and_names_the_line(anywhere, tmp_path):
    (tmp_path / "t").write_text("1\r\n" * 400_000 + "warm\n2\n")
    with pytest.raises(ValueError, match="invalid literal") as caught:
        anywhere.textFile(tmp_path / "t").map(lambda line: (int(line), 1)).reduceByKey(max).count()
    assert caught.value.__notes__ == [f"Last line read: {tmp_path}/t, line 400001: 'warm'"]
    assert anywhere.range(4).sum() == 6


def test_stop_iteration_never_shortens_a_result(sc):
    def stop(*_):
        raise StopIteration

    pairs = sc.parallelize([(1, 1), (1, 2)], 1)
    steps = ["map", "filter", "flatMap", "keyBy", "mapValues", "flatMapValues", "mapPartitions"]
    jobs = [getattr(pairs, name)(stop) for name in [*steps, "reduceByKey", "sortBy"]]
    for job in [*jobs, pairs.partitionBy(2, stop), pairs.sortByKey(keyfunc=stop)]:
        with pytest.raises((RuntimeError, StopIteration)):
            job.union(pairs).collect()


def test_an_exception_with_its_own_constructor_arrives_unchanged(make_context):
    class Odd(Exception):
        def __init__(self, number, unit):
            super().__init__(f"{number} {unit}")
            self.unit = unit

    def fail(_):
        raise Odd(3, "degrees")

    with pytest.raises(Odd) as caught:
        make_context(smallInput=0).range(2).foreach(fail)
    assert (str(caught.value), caught.value.unit) == ("3 degrees", "degrees")


def test_an_exception_that_cannot_travel_is_described(make_context):
    def fail(_):
        raise LookupError("no row", (n for n in ()))

    with pytest.raises(RuntimeError, match=r"LookupError.*no row"):
        make_context(smallInput=0).range(2).foreach(fail)


def test_an_error_after_a_pipe_ends_the_command(sc):
    rows = sc.range(50_000, numSlices=1).map(lambda n: f"{n:40}").pipe("cat")
    with pytest.raises(ZeroDivisionError) as caught:
        rows.map(lambda line: 1 / 0).collect()
    left = [child for child in psutil.Process().children() if child.name() == "cat"]
    for child in left:  # Or the thread that feeds it would keep Python from exiting.
        child.kill()
    assert caught.value and not left


def test_a_pipe_is_not_fed_after_its_command_has_ended(sc):
    fed = sc.accumulator(0)
    rows = sc.range(300, numSlices=1).map(lambda n: fed.add(1) or time.sleep(0.01) or n)
    assert rows.pipe("echo done").first() == "done"
    assert fed.value < 300


def test_exit_in_a_task_fails_the_job(anywhere):
    def leave(_):
        raise SystemExit(0)

    with pytest.raises(RuntimeError, match="exit"):
        anywhere.range(2).foreach(leave)


def test_an_rdd_inside_a_task_is_refused(sc):
    rdd = sc.range(2)
    with pytest.raises(RuntimeError, match="only in the driver"):
        rdd.map(lambda n: rdd.count()).collect()


def test_a_killed_worker_is_an_error(sc):
    with pytest.raises(KeyfoldError, match="worker process died"):
        sc.range(8, numSlices=4).map(lambda n: n == 5 and os.kill(os.getpid(), 9)).collect()
    assert sc.range(4).map(lambda n: os.getpid()).count() == 4


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_program_leaves_no_workers_or_files(start_program, tmp_path, how):
    process = start_program("""
        import os, time
        from pyspark import SparkContext

        def wait(rows):
            open("started", "w").close()
            time.sleep(os.getpid() and 100)

        rdd = SparkContext().range(100_000).map(lambda n: (n, n)).groupByKey()
        rdd.mapPartitions(wait).saveAsTextFile("out")
    """)
    while not (tmp_path / "started").exists():
        assert process.poll() is None
        time.sleep(0.01)
    children = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if how == "SIGINT" else os.kill)(process.pid, getattr(signal, how))
    _, errors = process.communicate(timeout=60)  # The pipes close when the last child has gone.
    assert children
    assert os.listdir(tmp_path / "tmp") == []
    assert not (tmp_path / "out").exists()
    if how != "SIGKILL":
        assert (process.returncode, errors.strip()) == (128 + getattr(signal, how), "")
        assert sorted(os.listdir(tmp_path)) == ["job.py", "started", "tmp"]


def test_a_worker_that_is_starting_does_not_hear_ctrl_c(run_program, tmp_path):
    (tmp_path / "early").mkdir()
    (tmp_path / "early" / "sitecustomize.py").write_text(
        "import os, signal\nos.kill(os.getpid(), signal.SIGINT)\n"
    )
    done = run_program("""
        import os, sys
        from pyspark import SparkContext
        path = os.pathsep.join([os.path.abspath("early"), *sys.path])
        sc = SparkContext(environment={"PYTHONPATH": path})
        print(sc.range(2).map(lambda n: os.getpid() and n).sum())
    """)
    assert (done.stdout, done.stderr) == ("1\n", "")
