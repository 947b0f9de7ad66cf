import os
import signal
import subprocess
import sys
import textwrap

import pytest

from keyfold import SparkConf, SparkContext


@pytest.fixture
def make_context(tmp_path_factory):
    """Start a context with some settings, and check that it leaves no files when it stops."""
    scratch = tmp_path_factory.mktemp("scratch")

    def make(master="local[2]", **settings):
        conf = SparkConf().set("spark.local.dir", scratch).set("keyfold.workers", 2)
        conf.setAll((f"keyfold.{key}", value) for key, value in settings.items())
        return SparkContext(master, conf=conf)

    make.scratch = scratch
    yield make
    SparkContext.getOrCreate().stop()
    assert not list(scratch.iterdir())


@pytest.fixture
def sc(make_context):
    return make_context()


@pytest.fixture(params=["driver", "workers"])
def anywhere(request, make_context):
    """A context whose small jobs run in the driver, and then one where they run in workers."""
    return make_context(smallInput="1MB" if request.param == "driver" else 0)


@pytest.fixture
def start_program(tmp_path):
    """Start a script in `tmp_path`, with its temporary files in `tmp_path / "tmp"`."""
    (tmp_path / "tmp").mkdir()
    environment = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    environment.pop("PYTHONHASHSEED", None)
    started = []

    def start(source, *args, command=("-m", "keyfold", "run")):
        (tmp_path / "job.py").write_text(textwrap.dedent(source))
        process = subprocess.Popen(
            [sys.executable, *command, "job.py", *args],
            cwd=tmp_path,
            env=environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run_program(start_program):
    def run(*args, **options):
        process = start_program(*args, **options)
        out, err = process.communicate(timeout=120)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    return run
