"""Jobs as scripts."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

COUNTING = """
    from keyfold import MRJob

    class Halves(MRJob):
        def mapper(self, _, line):
            self.increment_counter("lines", "read")
            yield line, 2 // int(line)

    if __name__ == "__main__":
        Halves.run()
"""


def test_the_examples(run_script):
    weather = b"1949-10-01 14:21:02\t9c\n1950-01-01 11:21:02\t-3c\n1949-10-01 19:21:02\t38c\n"
    done = run_script(ROOT / "examples" / "mr_top_per_month.py", stdin=weather * 2)
    assert done.stdout == b"1949-10\t38\t38\n1950-01\t-3\t-3\n"
    done = run_script(ROOT / "examples" / "mr_mean_clicks.py", stdin=b"b\t5\na\t1\nb\t2\n")
    assert done.stdout == b'"a"\t1\n"b"\t3\n'


def test_plain_python_runs_a_job_and_counters_go_to_standard_error(run_script):
    done = run_script(COUNTING, stdin=b"1\n2\n", through=())
    assert done.stdout == b'"1"\t2\n"2"\t1\n'
    assert done.stderr == "Counters of step 1:\n\tlines\n\t\tread=2\n"


def test_a_failed_job_prints_only_its_own_traceback(run_script, tmp_path):
    (tmp_path / "good").write_text("1\n")
    (tmp_path / "bad").write_text("1\n0\n")
    done = run_script(COUNTING, "good", "bad")
    assert (done.returncode, done.stdout) == (1, b"")
    assert "yield line, 2 // int(line)" in done.stderr
    assert "bad, line 2: '0'" in done.stderr
    assert "mapreduce" not in done.stderr


def test_another_runner_is_refused(run_script):
    done = run_script(COUNTING, "-r", "emr")
    assert done.returncode == 2
    assert "--master" in done.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["absent"], "keyfold: job.py, line 10: cannot read absent"),
        (["--master", "spark://me:hunter22@127.0.0.1:1"], "--master goes between"),
    ],
)
def test_mistakes_on_the_command_line(run_script, args, message):
    done = run_script(COUNTING, *args)
    assert message in done.stderr
    assert "hunter22" not in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["s3://me:hunter22@bucket/job.py"], "s3://bucket/job.py"),
        (["--master", "spark://me:hunter22@127.0.0.1:1"], "takes no name or password"),
    ],
)
def test_credentials_before_the_script(run_script, words, message):
    done = run_script(COUNTING, through=("-m", "keyfold", "run", *words))
    assert message in done.stderr
    assert "hunter22" not in done.stderr


def test_the_example_in_the_docs(run_script):
    page = (ROOT / "docs" / "mapreduce.md").read_text()
    source = re.findall(r"```python\n(.*?)```", page, re.S)[0]
    done = run_script(source, stdin=b"to be or not to be\n")
    assert done.stdout.decode() in page
    assert done.stdout
