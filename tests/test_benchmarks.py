import json
import sys
from dataclasses import replace

import pytest

pytest.importorskip("chdb", reason="needs the bench extra")

import polars as pl
from click.testing import CliRunner

from benchmarks import datasets, suites
from benchmarks.__main__ import main
from benchmarks.answers import difference
from benchmarks.contenders import CONTENDERS, Contender, Role, Task
from benchmarks.dataset import files_of
from benchmarks.measure import Command, Failed, measure
from benchmarks.race import Rules, run_race
from benchmarks.results import Outcome, Race, Results
from benchmarks.table import markdown

MB = 1 << 20
JOBS = [job for suite in suites.SUITES.values() for job in suite.jobs]
BY_NAME = {contender.name: contender for contender in CONTENDERS}


def table(*rows):
    return pl.DataFrame([row.split() for row in rows], orient="row")


def python(script):
    return Command([sys.executable, "-c", script])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


def test_a_seed_fixes_the_input(tmp_path):
    first, again, other = (
        datasets.CLICKS.generate(tmp_path / folder, 50_000, seed).read_bytes()
        for folder, seed in [("a", 1), ("b", 1), ("a", 2)]
    )
    assert first == again != other
    assert len(first) == pytest.approx(50_000, rel=0.01)
    assert len(set(first.splitlines())) == first.count(b"\n")


def test_small_files_hold_whole_rows(data):
    files = files_of(datasets.SMALL_FILES.generate(data, 10_000, seed=1))
    assert len(files) > 20
    assert all(line.count(";") == 1 for file in files for line in file.read_text().splitlines())


def test_numbers_may_be_spelled_differently():
    assert not difference(table("a 3 0.30000000000000004"), table("a 3.0 0.3"), key_count=1)


@pytest.mark.parametrize(
    "wrong",
    [
        ["417 10000000000 1.5"],
        ["9 7 2.5", "417 10000000000 1.5"],
        ["0417 10000000000 1.5", "9 7 2.5"],
        ["417 10000000001 1.5", "9 7 2.5"],
        ["417 10000000000 1.500001", "9 7 2.5"],
        ["417 10000000000 nan", "9 7 2.5"],
        ["417 10000000000 none", "9 7 2.5"],
    ],
    ids=["short", "order", "key", "whole", "decimal", "nan", "text"],
)
def test_wrong_answers_are_caught(wrong):
    assert difference(table(*wrong), table("417 10000000000 1.5", "9 7 2.5"), key_count=1)


@pytest.mark.parametrize("job", [j for j in JOBS if not j.program], ids=lambda job: job.name)
def test_peers_agree(job, data, tmp_path):
    inputs = [job.data.generate(data, 40_000, seed=1)]
    answers = []
    for peer in (contender for contender in CONTENDERS if contender.role == Role.PEER):
        task = Task(job, inputs, tmp_path / f"{peer.name}.tsv")
        command = peer.command(task)
        if job.piped:
            measure(command, tmp_path, limit=60)
        else:  # starting a process for each would take most of a minute
            exec(command.argv[-1], {})
        answers.append(peer.read_answer(task))
    assert answers[0].height > 0
    assert [difference(answer, answers[0], job.key_count) for answer in answers] == [None] * 3


@pytest.mark.parametrize("job", [j for j in JOBS if j.program and j.command], ids=lambda j: j.name)
def test_programs_agree_with_their_sql(job, data):
    inputs = [job.data.generate(data, 40_000, seed=1)]
    contenders = [BY_NAME["keyfold-run"], BY_NAME["duckdb"]]
    race = run_race("programs", job, inputs, contenders, Rules(repeats=1))
    assert [outcome.problem for outcome in race.outcomes] == [None, None]
    assert race.agreeing == 2


def test_a_wrong_answer_earns_no_ratio(data):
    def ask_for_less(task):
        job = replace(task.job, options=task.job.options | {"smallest": True})
        return BY_NAME["duckdb"].command(replace(task, job=job))

    contenders = [Contender("wrong", Role.OURS, bool, ask_for_less), BY_NAME["duckdb"]]
    inputs = [datasets.WEATHER.generate(data, 40_000, seed=1)]
    race = run_race("main", suites.TOP, inputs, contenders, Rules(repeats=1))
    assert not race.sound
    assert race.speedup(race.outcomes[0], Role.PEER) is None
    assert "wrong differs from duckdb: row" in markdown(Results("", [race]))


def test_a_hopeless_peer_is_stopped(data):
    sleeper = Contender("sleeper", Role.PEER, bool, lambda _: python("import time; time.sleep(99)"))
    inputs = [datasets.TEMPS.generate(data, 1000, seed=1)]
    race = run_race("main", suites.TEMPS, inputs, [sleeper], Rules(timeout=0.2))
    assert "over 0.2 s" in markdown(Results("", [race]))


def test_peak_memory_is_the_commands_own(tmp_path):
    ballast = b"x" * (200 * MB)
    small, large = (measure(python(f"b'x' * {n}"), tmp_path, 60).peak_bytes for n in (1, 80 * MB))
    assert small < 40 * MB < 80 * MB < large < len(ballast)


def test_a_failure_is_not_a_time(tmp_path):
    with pytest.raises(Failed, match="out of luck"):
        measure(python("raise SystemExit('out of luck')"), tmp_path, limit=60)


def test_saved_results_give_the_table_and_the_chart(tmp_path):
    outcomes = [
        Outcome("keyfold", Role.OURS, [1, 2, 9], 90 * MB),
        Outcome("slow", Role.PEER, [12]),
        Outcome("quick", Role.PEER, [7]),
        Outcome("wc", Role.CONTEXT, [0.1]),
    ]
    saved, chart = tmp_path / "results.json", tmp_path / "chart.svg"
    Results("Two cores.", [Race("main", "temps", MB, outcomes, 125, 3)]).save(saved)
    shown = CliRunner().invoke(main, ["--load", saved, "--chart", chart])
    assert "| temps | 1 MB | 125 | **3.50** | 2.00 s, 90 MB |" in shown.stdout
    assert "3.5×" in chart.read_text(encoding="utf-8")


def test_the_command_runs_and_saves(data, tmp_path):
    saved = tmp_path / "results.json"
    options = ["--size=10KB", "--only=duckdb,polars,wc", "--repeats=1", f"--data={data}"]
    assert CliRunner().invoke(main, ["temps", *options, f"--save={saved}"]).exit_code == 0
    [race] = json.loads(saved.read_text())["races"]
    assert (race["result_rows"], race["agreeing"]) == (125, 2)
