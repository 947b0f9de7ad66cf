"""Each way of starting Spark, from a process of its own, and each reason why it does not start."""

import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import psutil
import pytest

from keyfold import SparkContext, UsageError

QUICK_START = "--conf spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1"
PROGRAM = """
    import os
    from {} import SparkContext

    sc = SparkContext("local[3]")
    on_spark = sc.range(1).map(lambda _: "SPARK_LOCAL_DIRS" in os.environ).collect()
    print(sc.master, sc.getConf().get("spark.mine"), on_spark)
"""


def test_master_overrides_the_program(has_spark, start, write):
    job = write("job.py", textwrap.dedent(PROGRAM.format("pyspark")) + "input()\n")
    line = f"run --master local[1] --conf spark.mine=yes {QUICK_START} {job}"
    process = start(line, env={"PYTHONUNBUFFERED": "1"})
    assert process.stdout.readline() == b"local[1] yes [True]\n"
    [jvm] = psutil.Process(process.pid).children()
    assert process.communicate(b"\n", timeout=60) == (b"", b"")
    assert process.returncode == 0 and not jvm.is_running()


def test_a_second_job_starts_spark_again(has_spark, start, write):
    source = """
        from mrjob.job import MRJob

        class Lengths(MRJob):
            def mapper(self, _, line):
                self.increment_counter("lines", "read")
                yield line, len(line)

        for path in ("one.txt", "two.txt"):
            job = Lengths([path])
            with job.make_runner() as runner:
                runner.run()
                print(*job.parse_output(runner.cat_output()), runner.counters())
    """
    write("one.txt", "a\n")
    write("two.txt", "bc\n")
    job = write("job.py", textwrap.dedent(source))
    out, err = start(f"run --master local[1] {QUICK_START} {job}").communicate(timeout=100)
    counters = [{"lines": {"read": 1}}]
    assert (out.decode(), err) == (f"('a', 1) {counters}\n('bc', 2) {counters}\n", b"")


def test_spark_submit(has_spark, write):
    words = f"import keyfold\nprint(*keyfold.words({write('in.txt', 'a a')!r}, explain=True))\n"
    job = write("job.py", textwrap.dedent(PROGRAM.format("keyfold")) + words)
    tools = Path(sys.executable).parent
    options = f"--master local[1] --conf spark.mine=yes --conf spark.ui.enabled=false {QUICK_START}"
    variables = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run(
        [tools / "spark-submit", *options.split(), job],
        env={**os.environ, **variables, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(
        s in done.stdout for s in ("local[1] yes [True]", "('a', 2)", "on Spark at local[1]")
    )


def test_without_java(has_spark, run_process, write, tmp_path):
    line = f"words --master local[1] {write('in.txt', 'a')}"
    run_process(line, env={"JAVA_HOME": str(tmp_path)}).assert_refused("Spark needs Java 17")


def test_a_setting_that_spark_refuses(has_spark, run_process, write):
    line = f"words --master local[1] --conf spark.driver.memory=lots {write('in.txt', 'a')}"
    run_process(line).assert_refused("Spark did not start", "lots")


def test_without_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.core", None)
    run("words --master local[1]", "a").assert_refused("pip install '.[spark]'")


def test_an_unreachable_master(has_spark, run_process, write):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{closed.getsockname()[1]}"
        outcome = run_process(f"words --master {master} {write('in.txt', 'a')}")
    outcome.assert_refused(f"cannot reach the Spark master at {master}")


def test_an_unreachable_yarn(has_spark, run_process, write, tmp_path):
    variables = {"HADOOP_CONF_DIR": str(tmp_path), "SPARK_LOCAL_IP": "127.0.0.1"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        conf = f"--conf spark.hadoop.yarn.resourcemanager.address={address} {QUICK_START}"
        outcome = run_process(f"words --master yarn {conf} {write('in.txt', 'a')}", env=variables)
    outcome.assert_refused(f"cannot reach the Spark master at yarn://{address}")


def test_bad_usage(run, run_process):
    run("words --master spark:7077", "a").assert_refused("spark://HOST:PORT", code=2)
    run("words --conf a=b", "a").assert_refused("needs --master", code=2)
    run("words --master local --conf a", "a").assert_refused("KEY=VALUE", code=2)
    run_process("words --master local", b"a").assert_refused("standard input", code=2)
    with pytest.raises(UsageError, match="the master must be"):
        SparkContext("local[0]")
