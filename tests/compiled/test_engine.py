"""When the engine compiles, what it says about that, and when it gives up."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from keyfold.engines.local.compiled import forecast, results, splits
from keyfold.kernel.kernel import Kernel

EXAMPLES = Path(__file__).parents[2] / "examples"
LOG = "".join(f"{'ERROR' if n % 9 == 0 else 'INFO'} {n}\n" for n in range(400))


def test_declined_lines_are_counted(same):
    run = same("result = lines.map(int).sum()", "1\n" * 500 + "1_0\n" * 3)
    assert run.outcome == "530"
    assert "503 lines read, 3 lines declined" in run.explanation


def test_a_kernel_that_declines_most_lines_is_given_up(same, monkeypatch):
    monkeypatch.setattr(splits, "_FAIR_TRIAL", 100)
    assert (
        "declined 100% of its input"
        in same("result = lines.map(int).sum()", "1_0\n" * 500).explanation
    )


@pytest.mark.parametrize(
    ("program", "line"),
    [
        ("lines.map(float).sum()", b"1e1"),
        ("lines.map(lambda l: sum(int(w) for w in l.split())).max()", b"1 " + b"9" * 20),
        ("lines.flatMap(lambda l: l.lower().split()).countByValue()", "Ёж Über".encode()),
        ("lines.map(len).sum()", b"caf\xe9"),
        ("lines.filter(lambda l: float(l) > 50).collect()", b"1e1"),
    ],
)
def test_no_kernel_is_built_to_decline_everything(same, monkeypatch, program, line):
    monkeypatch.setattr(forecast, "_FAIR_BLOCK", 100)
    monkeypatch.delattr(Kernel, "__init__")
    declined = same(f"result = {program}", (line + b"\r\n") * 500)
    assert "Error" not in declined.outcome
    assert "compiled" not in declined.explanation


def test_a_kernel_is_built_to_decline_some(same, monkeypatch):
    monkeypatch.setattr(forecast, "_FAIR_BLOCK", 100)
    source = "result = lines.map(lambda l: sum(int(w) for w in l.lower().split())).sum()"
    assert same(source, "1 2\n3\n4 5\n1_0\n6\n" * 100).is_compiled


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("lines.keyBy(len).values().max(key=len)", "keyBy > values > max\n"),
        ("lines.sample(False, 0.5).pipe('sort').glom().count()", "sample > pipe > glom > count\n"),
        ("lines.keyBy(len).join(sc.parallelize([(1, 2)])).count()", "cogroup > join > count\n"),
        ("lines.map(len).takeOrdered(1)", "map > takeOrdered\n"),
        ("sc.parallelize([(1, 2)]).partitionBy(2).take(1)", "parallelize > partitionBy\n"),
        ("lines.keyBy(len).sortByKey().saveAsTextFile(f'{path}2')", "sortByKey > saveAsTextFile"),
        ("lines.map(str.split).filter(lambda c: c[0] < 'F').collect()", "pass map > filter"),
        ("lines.map(len).map(__import__('math').log).sum()", "math.log is not compiled"),
        ("lines.map(lambda l: {1: l}.copy()).count()", "the method copy is not compiled"),
        ("lines.map(lambda l: l == {1}).count()", "type str and a value of type set"),
        ("lines.keyBy(len).groupByKey().mapValues(set).count()", "set needs the values one by one"),
        ("lines.keyBy(len).groupByKey().mapValues(max).count()", "Python: ordering by text"),
        ("lines.map(lambda l: int(l)).sum()", "a declined line raised ValueError: invalid"),
    ],
)
def test_explanations_use_the_words_of_the_program(run, program, said):
    assert said in run(f"result = {program}", LOG).explanation


def test_keys_that_do_not_fit_are_left_to_python(same, monkeypatch):
    monkeypatch.setattr(splits, "_BYTES_PER_CELL", 1 << 40)
    assert "do not fit in memory" in same("result = lines.distinct().count()", LOG).explanation


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "\ufeff\n\n", "a\r\n\r\rb\n\n", "\n" * 3000])
def test_every_line_counts(same, text):
    same("result = lines.count(), lines.countByValue()", text)


def test_a_selective_filter_runs_ahead_of_python(same):
    source = """
        errors = lines.map(str.split).filter(lambda cells: cells[0] == 'ERROR')
        result = errors.map(lambda cells: hex(int(cells[1]))).glom().collect()
    """
    assert "compiled: a filter" in same(source, "\ufeff" + LOG).explanation
    assert "line 401: 'ERROR x'" in same(source, LOG + "ERROR x\n").outcome


def test_a_filter_that_later_steps_steer_stays_in_python(same):
    source = """
        wanted = {'ERROR'}
        def note(line):
            wanted.add('INFO')
            return line
        result = lines.filter(lambda line: line.split()[0] in wanted).map(note).collect()
    """
    assert "compiled" not in same(source, LOG).explanation.replace("not compiled", "")


def test_explain_before_and_after_a_job(run, capsys):
    source = """
        counts = lines.map(lambda line: (line[0], 1)).reduceByKey(lambda a, b: a + b)
        counts.explain()
        result = counts.collect()
        counts.explain()
        lines.map(lambda line: line.title()).explain()
    """
    run(source, LOG)
    verdicts = [line.strip() for line in capsys.readouterr().out.splitlines()[1::2]]
    assert verdicts[0] == "compiles: cuts lines, and keeps sum for each key"
    assert verdicts[1].endswith("400 lines read, 0 lines declined")
    assert verdicts[2].endswith("line 6, `line.title()`: the method title is not compiled")


@pytest.mark.parametrize(
    ("program", "data"),
    [
        ("temps_reduce", "temps.txt"),
        ("temps_group", "temps.txt"),
        ("top_per_month", "weather.tsv"),
        ("word_count", "words.txt"),
        ("mean_clicks", "clicks.tsv"),
    ],
)
def test_the_examples_compile(same, capsys, program, data):
    source = (EXAMPLES / f"{program}.py").read_text()
    start = source.index("\n", source.index("sc = "))
    run = same(
        source[start:].replace("sc.stop()", "result = 0"), (EXAMPLES / "data" / data).read_bytes()
    )
    printed = capsys.readouterr().out
    assert run.is_compiled
    assert printed and printed == 2 * printed[: len(printed) // 2]


@pytest.mark.parametrize(("switch", "said"), [("1", "compiled: cuts"), ("0", "turned off")])
def test_the_command_explains_and_loads_only_what_it_needs(tmp_path, switch, said):
    (tmp_path / "in.txt").write_text("1\n" * 1_500_000)
    (tmp_path / "job.py").write_text(
        "import sys, pyspark\n"
        "print(pyspark.SparkContext('local').textFile('in.txt').map(int).sum())\n"
        "print(sorted({'duckdb', 'llvmlite'} & {*sys.modules}))\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "keyfold", "run", "--explain", "job.py"],
        cwd=tmp_path,
        env={**os.environ, "KEYFOLD_COMPILE": switch},
        capture_output=True,
        text=True,
    )
    assert done.stdout == f"1500000\n{['llvmlite'] * int(switch)}\n"
    assert said in done.stderr


@pytest.mark.parametrize("declined", ["", "1_0\n7_000\n"])
@pytest.mark.parametrize("partitions", [1, 3])
def test_many_keys_keep_their_partitions_and_order(same, monkeypatch, partitions, declined):
    monkeypatch.setattr(results, "BATCH_ROWS", 7)
    source = """
        pairs = lines.map(lambda l: (int(l), (int(l) % 7, 1)))
        sums = pairs.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
        result = sums.glom().collect(), sums.sortBy(lambda p: (-p[1][0], p[0])).glom().collect()
    """
    numbers = "".join(f"{n * 37 % 300}\n" for n in range(400))
    assert same(source, numbers + declined + numbers, partitions=partitions).is_compiled
