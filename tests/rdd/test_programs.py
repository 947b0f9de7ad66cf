"""Whole programs, as users start them."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TEMPS = "1931 -3\n1930 54\n1930 23\n1931 99\n1930 67\n"
WEATHER = "".join(
    f"1949-{m}-01 14:21:02\t{t}c\n" for m, t in [(10, 9), (11, 3), (10, 38), (10, 36)]
)


def keyfold(*args, **options):
    command = [sys.executable, "-m", "keyfold", *args]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("temps_reduce", [TEMPS], "1930 67 23 48.0,1931 99 -3 48.0"),
        ("temps_group", [TEMPS], "1931 99 -3 48.0,1930 67 23 48.0"),
        ("word_count", ["b a  c\nc a c"], "c 3,a 2,b 1"),
        ("top_per_month", [WEATHER], "1949-10 38 36,1949-11 3"),
        ("mean_clicks", ["g1\t5\ng1\t2\n"], "g1 3.5"),
        ("join", ["a\t1\na\t2\nb\t4\n", "a\t8\nc\t16\n"], "matches 2,clicks 3,orders 16"),
    ],
)
def test_examples(name, inputs, expected, tmp_path):
    paths = [tmp_path / str(number) for number in range(len(inputs))]
    for path, text in zip(paths, inputs, strict=True):
        path.write_text(text)
    script = ROOT / "examples" / f"{name}.py"
    assert keyfold("run", script, *paths).replace("\t", " ").splitlines() == expected.split(",")
    assert keyfold("run", script, cwd=tmp_path)


def test_the_actions_example():
    lines = keyfold("run", ROOT / "examples" / "actions.py").splitlines()
    assert {"reduce 30", "fold 330", "aggregate 5.0", "top [12, 8]", "foreach 30"} <= set(lines)


def test_the_shell_has_a_context():
    typed = "import os\nprint('sum', sc.range(5).map(lambda n: os.getpid() and n).sum())\n"
    assert "sum 10" in keyfold("shell", input=typed)


def test_usual_preambles_are_harmless(run_program):
    done = run_program(
        """
        import os, sys
        os.environ["PYSPARK_PYTHON"] = "/nowhere/python"
        import findspark
        findspark.init("/nowhere/spark")
        import pyspark.sql.functions as F
        from pyspark import *
        from pyspark.mllib.clustering import KMeans
        from pyspark.rdd import portable_hash
        from pyspark.sql import DataFrame, SparkSession, SQLContext
        from pyspark.sql.types import *
        import pyspark

        spark = SparkSession.builder.master("local[3]").enableHiveSupport().getOrCreate()
        sc = spark.sparkContext
        sc.setLogLevel("ERROR")
        SQLContext(sc)
        rows = sc.range(1).map(lambda n: pyspark.Row(n=os.getpid() and n))
        print(rows.persist(StorageLevel.DISK_ONLY).collect(), sc.defaultParallelism, sys.argv[1:])
        """,
        "--memory",
        "x",
    )
    assert (done.stdout, done.stderr) == ("[Row(n=0)] 3 ['--memory', 'x']\n", "")


@pytest.mark.parametrize("use", ["spark.read.csv('a')", "KMeans.train()", "functions.col('a')"])
def test_what_needs_pyspark_is_one_message(run_program, use):
    done = run_program(f"""\
        from pyspark.mllib.clustering import KMeans
        from pyspark.sql import SparkSession, functions
        spark = SparkSession.builder.getOrCreate()
        {use}
    """)
    assert done.returncode == 1
    assert re.fullmatch(r"keyfold: job.py, line 4: .* Use PySpark for that.\n", done.stderr)


@pytest.mark.parametrize("small", ["1MB", "0"])
def test_a_traceback_shows_the_users_code_alone(run_program, tmp_path, small):
    (tmp_path / "t.txt").write_text("1\nwarm\n")
    source = """
        from pyspark import SparkContext
        def parse(line):
            return int(line)
        SparkContext().textFile("t.txt").map(parse).sum()
    """
    done = run_program(
        source, command=["-m", "keyfold", "run", f"--conf=keyfold.smallInput={small}"]
    )
    assert done.returncode == 1
    assert "return int(line)" in done.stderr
    assert "t.txt, line 2: 'warm'" in done.stderr
    assert set(re.findall(r'File ".*?(\w+\.py)"', done.stderr)) == {"job.py"}


def test_workers_see_the_scripts_modules_and_added_files(run_program, tmp_path):
    (tmp_path / "near.py").write_text("from pyspark import Row\ndef wrap(n): return Row(n=n)")
    (tmp_path / "note.txt").write_text("noted")
    with zipfile.ZipFile(tmp_path / "far.zip", "w") as archive:
        archive.writestr("far.py", "def double(n): return 2 * n")
    done = run_program("""
        from pyspark import SparkContext, SparkFiles
        import near
        sc = SparkContext()
        print(sc.range(2).map(near.wrap).collect())
        sc.addPyFile("far.zip")
        sc.addFile("note.txt")
        import far
        start = lambda n: open(SparkFiles.get("note.txt")).read(far.double(n))
        print(sc.range(2).map(start).collect())
    """)
    assert (done.stdout, done.stderr) == ("[Row(n=0), Row(n=1)]\n['', 'no']\n", "")


def test_a_plain_script_needs_no_main_guard_or_stop(run_program, tmp_path):
    source = """
        import os
        from keyfold import SparkContext
        print(os.getpid() in SparkContext().range(4).map(lambda n: os.getpid()).collect())
    """
    done = run_program(source, command=[])
    assert (done.stdout, done.stderr) == ("False\n", "")
    assert not list((tmp_path / "tmp").iterdir())


def test_a_pytest_suite_can_use_keyfold_for_pyspark(run_program, tmp_path):
    (tmp_path / "conftest.py").write_text("import keyfold\nkeyfold.replace_pyspark()\n")
    source = """
        from pyspark import SparkContext
        def double(n):
            return 2 * n
        def test_it():
            assert SparkContext.__module__.startswith("keyfold")
            assert SparkContext().range(4).map(double).sum() == 12
    """
    done = run_program(source, command=["-m", "pytest"])
    assert done.returncode == 0, done.stdout


def test_the_real_pyspark_stays_within_reach(run_program):
    pytest.importorskip("pyspark")
    done = run_program("""
        import importlib, pickle
        real = importlib.import_module("pyspark.sql")
        from pyspark.sql import Row
        print(Row.__module__, type(pickle.loads(pickle.dumps(real.Row(a=1)))).__module__)
    """)
    assert done.stdout == "keyfold.rdd.row pyspark.sql.types\n"


def test_the_example_in_the_docs():
    [source] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "rdd.md").read_text(), re.S)
    printed = subprocess.check_output([sys.executable, "-c", source], cwd=ROOT, text=True)
    assert f"# {printed}" in source
