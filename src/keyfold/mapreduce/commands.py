"""The phases of a step that are other programs: `mapper_cmd`, `mapper_pre_filter` and the like."""

import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from keyfold.errors import KeyfoldError
from keyfold.files.urls import redacted
from keyfold.mapreduce.job import MRJob
from keyfold.mapreduce.lines import Chunks, output_file, read_file

_NO_MATCH = 1  # The exit code of a filter such as grep that let no line through.
_LAST_LINES = 20
_COUNT = re.compile(r"reporter:counter:(?P<group>[^,]*),(?P<name>[^,]*),(?P<amount>-?\d+)\s*")


def run_command(command: str | Sequence[str], chunks: Chunks, job: MRJob) -> Chunks:
    return _pipe(shlex.split(command) if isinstance(command, str) else command, chunks, job)


def run_filter(command: str, chunks: Chunks, job: MRJob) -> Chunks:
    return _pipe(["sh", "-c", command], chunks, job, _NO_MATCH)


def _pipe(words: Sequence[str], chunks: Chunks, job: MRJob, harmless_code: int = 0) -> Chunks:
    shown = shlex.join(map(redacted, words))
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as stderr,
        output_file() as stdout,
    ):
        stdin.writelines(chunks)
        stdin.seek(0)
        try:
            done = subprocess.run(words, stdin=stdin, stdout=stdout, stderr=stderr, check=False)
        except OSError as error:
            raise KeyfoldError(f"cannot run {shown}: {error.strerror}") from error
        stderr.seek(0)
        said = [line for line in stderr if not _take_report(line, job)]
        if done.returncode not in (0, harmless_code):
            # In the message, since Spark does not bring back what a failed task printed.
            ending = f"the command {shown} exited with code {done.returncode}\n"
            raise KeyfoldError("".join([ending, *map(redacted, said[-_LAST_LINES:])]).strip())
        sys.stderr.writelines(said)
    return read_file(stdout)


def _take_report(line: str, job: MRJob) -> bool:
    """In Hadoop Streaming, a program counts and sets its status through its standard error."""
    if found := _COUNT.fullmatch(line):
        job.increment_counter(found["group"], found["name"], int(found["amount"]))
    return bool(found) or line.startswith("reporter:status:")
