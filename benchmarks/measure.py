"""Run one command as a whole process, and take its time and peak memory."""

import contextlib
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

_LAUNCHER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
_SECONDS_BETWEEN_LOOKS = 0.25  # a look costs about a millisecond
# Installed packages come compiled. A checkout must not pay for compiling on every run.
_AS_USERS_RUN_PYTHON = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONUNBUFFERED": ""}


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    piped_in: Path | None = None
    stdout: Path | None = None

    def __str__(self) -> str:
        line = shlex.join([*map("=".join, self.env.items()), *self.argv])
        return f"cat {shlex.quote(str(self.piped_in))} | {line}" if self.piped_in else line


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int


class TooSlow(Exception):
    """The command was stopped at its time limit."""


class Failed(Exception):
    """The command ended with an error."""


def measure(command: Command, scratch: Path, limit: float) -> Measurement:
    report, errors = scratch / "report", scratch / "stderr"
    with contextlib.ExitStack() as stack:
        stdin = subprocess.DEVNULL
        if command.piped_in:  # a real pipe, since a redirected file could be read in parallel
            cat = subprocess.Popen(["cat", command.piped_in], stdout=subprocess.PIPE)
            stdin = stack.enter_context(cat).stdout
        launcher = psutil.Popen(
            [*_LAUNCHER, report, *command.argv],
            cwd=scratch,
            env=os.environ | _AS_USERS_RUN_PYTHON | command.env,
            stdin=stdin,
            stdout=stack.enter_context(open(command.stdout or os.devnull, "wb")),
            stderr=stack.enter_context(errors.open("wb")),
        )
        peak_together = _watch(launcher, limit)
    # The launcher itself fails where there is no such program.
    seconds, peak_alone, code = (0, 0, 1) if launcher.returncode else report.read_text().split()
    if int(code):
        last_lines = errors.read_text(errors="replace").strip().splitlines()[-3:]
        raise Failed(" ".join([f"failed with exit code {code}:", *last_lines]))
    return Measurement(float(seconds), max(int(peak_alone), peak_together))


def _watch(launcher: psutil.Popen, limit: float) -> int:
    """Wait for the end, and return the most memory that its processes were seen to hold together.

    The system keeps only the peak of the largest process, which misses workers and a JVM.
    """
    deadline, peak, seen = time.monotonic() + limit, 0, {launcher}
    try:
        while time.monotonic() < deadline:
            with contextlib.suppress(psutil.TimeoutExpired):
                launcher.wait(_SECONDS_BETWEEN_LOOKS)
                return peak
            family = launcher.children(recursive=True)
            seen.update(family)
            peak = max(peak, sum(map(_resident_bytes, family)))
        raise TooSlow
    finally:  # nothing may linger into the next measurement
        with contextlib.suppress(psutil.NoSuchProcess):
            seen.update(launcher.children(recursive=True))
        for process in seen:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        launcher.wait()


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0
