"""A job that fails says why, and leaves every file as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from keyfold.tables import job

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits or devices")
MANY_KEYS = "".join(f"k{n},1\n" for n in range(20_000))


def files_here():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_outputs_are_replaced_only_on_success(run, write):
    for name in ("out.csv", "out.png"):
        write(name, "old")
    write("in.txt", "a,1\na,oops\na,2\n")
    before = files_here()
    run("stats in.txt -o out.csv --plot-file out.png").assert_refused("oops")
    assert files_here() == before
    assert run("stats in.txt -o out.csv --agg sum --skip-bad").out == ""
    assert files_here() == {**before, "out.csv": b"key,sum\na,3\n"}


@pytest.mark.parametrize("option", ["-o", "--rejects", "--plot-file"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_output_is_an_input_by_any_name(run, write, option, link):
    link(write("in.txt", "a,1\n"), "other.svg")
    line = f"stats in.txt --format tsv {option} other.svg"
    run(line).assert_refused("one of the inputs", code=2)
    assert Path("in.txt").read_text() == "a,1\n"


def test_standard_input_and_stop_words_are_inputs_too(run, start, write):
    with open(write("in.txt", "a\n")) as text:
        assert start("words -o in.txt", stdin=text).wait() == 2
    run(f"words in.txt --stopwords {write('s', 'a')} -o s").assert_refused("inputs", code=2)


def test_two_outputs_do_not_share_a_file(run):
    run("stats -o x --rejects ./x", "a,1\n").assert_refused("two outputs", code=2)


@posix
def test_a_replaced_file_keeps_its_mode_and_its_links(run, write):
    os.chmod(write("private.tsv", "old"), 0o600)
    os.symlink("private.tsv", "link.tsv")
    run("count -o link.tsv", "a\n")
    assert Path("private.tsv").read_text() == "line\tcount\na\t1\n"
    assert os.stat("private.tsv").st_mode & 0o777 == 0o600


@posix
def test_standard_output_by_name_is_appended_to(start, write):
    with open(write("log", "earlier\n"), "a") as log:
        start("count -o /dev/stdout", stdout=log).communicate(b"a\n")
    assert Path("log").read_text() == "earlier\nline\tcount\na\t1\n"


@posix
@pytest.mark.parametrize("output", ["-o old.tsv", "-o old.parquet", "--plot-file old.png", ""])
def test_a_disk_that_fills(run_process, write, output):
    import resource

    write("in.txt", MANY_KEYS)
    write(output.rpartition(" ")[2] or "old", "old")
    before = files_here()
    outcome = run_process(
        f"stats in.txt {output}",
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    outcome.assert_refused("cannot write", output.rpartition(" ")[2])
    assert files_here() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_standard_output_that_is_full(run_process):
    with open("/dev/full", "wb") as full:
        outcome = run_process("count", b"a\n", stdout=full)
    outcome.assert_refused("No space left")
    assert outcome.err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.csv", ["absent.csv", "No such file"]),
        ("in.txt '*.dat'", ["no file matches *.dat"]),
        ("in.txt -o nowhere/out.tsv", ["nowhere/out.tsv"]),
        ("in.txt -o .", ["folder"]),
    ],
)
def test_files_that_cannot_be_had(run, write, arguments, words):
    write("in.txt", "a,1\n")
    run(f"stats {arguments}").assert_refused(*words)


@posix
def test_an_unreadable_file_in_a_folder(run, write):
    write("logs/a", "x\n")
    os.symlink("gone", "logs/b")
    run("count logs").assert_refused("cannot read logs/b")


def test_a_file_that_shrinks_under_the_job(run, monkeypatch):
    def shrink_then_fold(*arguments, fold=job.run_fold):
        os.truncate("in.txt", 1000)
        return fold(*arguments)

    monkeypatch.setattr(job, "run_fold", shrink_then_fold)
    run("stats", MANY_KEYS).assert_refused("in.txt", "shrank")


@pytest.mark.parametrize("top", ["", 'a,1\n"'])
def test_a_row_over_the_limit(run, top):
    run("stats", top + "x" * (18 << 20) + ",1\n").assert_refused("16 MiB")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_an_open_quote_is_refused_within_a_gigabyte(run_process, write):
    import resource

    write("in.txt", 'a,1\n"b,2\n' + "c,3\n" * 5_000_000)
    outcome = run_process(
        "stats in.txt --threads 2",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    outcome.assert_refused("line 2", "16 MiB")


@posix
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_an_interrupted_job_leaves_nothing(start, write, name, code):
    write("out.tsv", "old")
    process = start(
        "stats -o out.tsv --rejects bad.txt",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(b"a,1\n" * 2_000_000)  # This returns only once the scan is under way.
    process.stdin.flush()
    process.send_signal(getattr(signal, name))
    assert process.wait(30) == code
    assert not process.stderr.read().strip()
    assert files_here() == {"out.tsv": b"old"}


def test_a_closed_pipe_ends_quietly(start, write):
    process = start(f"stats {write('in.txt', MANY_KEYS)}", stdin=subprocess.DEVNULL)
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_names_and_paths_stay_text_in_sql(run, write):
    name = "x\"'); DROP TABLE batch; --"
    write("it's/in.tsv", f"c0\t{name}\n');--\t1\n")
    run('stats "it\'s/in.tsv" --value 2,2 --agg median -o "it\'s/o\'ut*.tsv" --sort c0')
    assert Path("it's/o'ut*.tsv").read_text().endswith("\n');--\t1\t1\n")
    assert run('top "it\'s/in.tsv"').table[0] == ["c0", "rank", name]


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not valid text")
def test_an_output_folder_whose_name_does_not_decode(run, write):
    write("caf\udce9/old", "")
    run("count -o caf\udce9/out.csv", "a\n")
    assert Path("caf\udce9/out.csv").read_text() == "line,count\na,1\n"
