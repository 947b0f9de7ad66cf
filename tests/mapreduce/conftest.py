import io
import os
import subprocess
import sys
import textwrap

import pytest

from keyfold import SparkConf, SparkContext


@pytest.fixture(scope="module")
def sc():
    """One context for a module's jobs, which spares each of them the start of its workers."""
    with SparkContext(conf=SparkConf().set("keyfold.workers", 2)) as context:
        yield context


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run_script(tmp_path):
    """Run a script, or some source as job.py, in `tmp_path`. It must leave no temporary files."""
    scratch = tmp_path / "tmp"
    scratch.mkdir()

    def run(script, *args, stdin=b"", through=("-m", "keyfold", "run")):
        if isinstance(script, str):
            (tmp_path / "job.py").write_text(textwrap.dedent(script))
            script = "job.py"
        done = subprocess.run(
            [sys.executable, *through, script, *args],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(scratch)},
            input=stdin,
            capture_output=True,
            timeout=120,
        )
        assert not list(scratch.iterdir())
        done.stderr = done.stderr.decode()
        return done

    return run


@pytest.fixture
def run_job(sc, folder):
    """Run a job's class on some text, and give its output."""

    def run(job_class, text="", *args):
        job = job_class(args).sandbox(io.BytesIO(text.encode() if isinstance(text, str) else text))
        with job.make_runner() as runner:
            runner.run()
            run.counters = runner.counters()
            return b"".join(runner.cat_output()).decode(errors="surrogateescape")

    return run
