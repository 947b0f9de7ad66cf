"""Fixtures for running the table commands, in this process or as one of their own."""

import csv
import gc
import io
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from keyfold.cli.group import execute
from keyfold.engines.local import tuner

pytest_plugins = ["s3_server"]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return list(csv.reader(io.StringIO(self.out, newline=""), delimiter="\t"))

    @property
    def rows(self):
        """The rows under the header, each with its cells joined by bars."""
        return ["|".join(row) for row in self.table[1:]]

    def assert_refused(self, *words, code=1):
        assert (self.code, self.out) == (code, ""), self
        assert "Traceback" not in self.err
        assert all(word in self.err for word in words), self.err


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Make a file, byte for byte, in an empty working folder."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def write(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def run(write, capfd):
    """Run a command line here. Any `text` becomes the file `in.txt`, which is added to it."""
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()

    def run(line, text=None):
        files = [] if text is None else [write("in.txt", text)]
        return Outcome(execute([*shlex.split(line), *files]), *capfd.readouterr())

    yield run
    sys.setswitchinterval(interval)
    gc.set_threshold(*thresholds)


@pytest.fixture
def start(write, tmp_path):
    """Start a command line as a process, and check that it leaves no temporary files."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    started = []

    def start(line, env=(), **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {**os.environ, "TMPDIR": str(scratch), **dict(env)}
        command = [sys.executable, "-m", "keyfold", *shlex.split(line)]
        started.append(subprocess.Popen(command, env=environment, **{**streams, **options}))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
    assert not list(scratch.iterdir())


@pytest.fixture
def run_process(start):
    def run_process(line, stdin=b"", **options):
        process = start(line, **options)
        out, err = process.communicate(stdin, timeout=60)
        return Outcome(process.returncode, (out or b"").decode(), (err or b"").decode())

    return run_process


@pytest.fixture
def kernel_always(monkeypatch):
    monkeypatch.setattr(tuner, "SMALL_INPUT", 0)


@pytest.fixture(params=["python", "kernel"])
def either_path(request):
    """Run a test as small inputs are folded, and again as large ones are."""
    if request.param == "kernel":
        request.getfixturevalue("kernel_always")
