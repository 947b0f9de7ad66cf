"""Rows through an outside command."""

import contextvars
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from keyfold.plan.steps import Rows


def pipe_rows(command: str, env: Mapping[str, str], check: bool, rows: Rows) -> Iterator[str]:
    pipe = subprocess.PIPE
    process = subprocess.Popen(shlex.split(command), env=env, stdin=pipe, stdout=pipe)
    assert process.stdin and process.stdout
    with ThreadPoolExecutor(1) as feeder, process.stdout:
        # Earlier steps run on the feeding thread, and have to find their task there.
        feeding = feeder.submit(contextvars.copy_context().run, _feed, rows, process)
        try:
            for line in process.stdout:
                yield line.removesuffix(b"\n").decode()
        except BaseException:  # Also when no more rows are wanted.
            process.kill()
            raise
        finally:
            process.wait()
        feeding.result()
    if check and process.returncode:
        raise RuntimeError(f"the command {command!r} exited with code {process.returncode}")


def _feed(rows: Rows, process: subprocess.Popen[bytes]) -> None:
    stdin = process.stdin
    assert stdin
    try:
        for row in rows:
            if process.returncode is not None:  # A write would tell only once the buffer is full.
                return
            try:
                stdin.write(str(row).rstrip("\n").encode() + b"\n")
            except BrokenPipeError:  # A command such as `head` need not read it all.
                return
    finally:
        with suppress(BrokenPipeError):
            stdin.close()
