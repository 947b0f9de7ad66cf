"""Runs a mapper, combiner or reducer over a partition, as Hadoop Streaming runs a process.

Each task has a new instance of the job, its own working folder, and the jobconf in its
environment. It runs to its end before anything reads its output, so tasks that share a process
never see each other's surroundings.
"""

import io
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import replace
from itertools import chain
from operator import length_hint
from typing import IO, Any

from keyfold.files.blocks import Split
from keyfold.files.sources import Source
from keyfold.files.urls import redacted
from keyfold.frozen import frozen
from keyfold.mapreduce.commands import run_command, run_filter
from keyfold.mapreduce.inputs import keep_text
from keyfold.mapreduce.job import MRJob
from keyfold.mapreduce.jobconf import as_environment
from keyfold.mapreduce.lines import Chunks, lines_in, output_file, read_file, read_split
from keyfold.mapreduce.protocols import to_unicode
from keyfold.mapreduce.step import Phase
from keyfold.rdd.shared import Accumulator, AccumulatorParam, SparkFiles, TaskContext

Counts = Counter[tuple[int, str, str]]  # By step, group and name.

_LONGEST_QUOTE = 200


class AddingCounts(AccumulatorParam[Counts]):
    def zero(self, value: Counts) -> Counts:
        return Counter()

    def addInPlace(self, value1: Counts, value2: Counts) -> Counts:
        value1.update(value2)  # Unlike `+=`, this keeps totals of zero and less.
        return value1


@frozen
class Launch:
    """What all the tasks of one run of a job share."""

    name: str  # Of the run, and of its folder of uploads.
    job_class: type[MRJob]
    args: Sequence[str]
    variables: Mapping[str, str]
    has_uploads: bool
    upload_names: Mapping[str, str]
    counts: Accumulator[Counts]


@frozen
class Task:
    launch: Launch
    step: int
    phase: Phase
    jobconf: Mapping[str, str]

    def on_chunks(self, chunks: Chunks, origin: Source | None = None) -> Chunks:
        return self._run(_Input(chunks), _describe(Split(origin)) if origin else {})

    def on_split(self, split: Split) -> Chunks:
        def locate(line: int) -> str:
            earlier = read_split(Split(split.source, 0, split.start)) if split.start else ()
            before = sum(chunk.count(b"\n") for chunk in earlier)
            return f"{split.source.name}, line {before + line}"

        return self._run(_Input(read_split(split), locate), _describe(split))

    def on_whole_file(self, source: Source) -> Chunks:
        """Run a `mapper_raw`."""
        return self._run(_Input(()), _describe(Split(source)), source)

    def _make_job(self) -> MRJob:
        launch = self.launch
        job = launch.job_class.__new__(launch.job_class)
        job._upload_names, job._counts = launch.upload_names, Counter()
        job.__init__([f"--{self.phase}", f"--step-num={self.step}", *launch.args])  # type: ignore[misc]
        job.options.args = []
        return job

    def _run(self, stdin: "_Input", about: dict[str, Any], whole: Source | None = None) -> Chunks:
        with self._surroundings(about):
            job = self._make_job()
            if whole:
                job.options.args = [_local_copy(whole, job), redacted(whole.path)]
            output = self._output_of(job, stdin)
        self.launch.counts.add(
            Counter({(self.step, *k): n for k, n in (job._counts or {}).items()})
        )
        return output

    def _output_of(self, job: MRJob, stdin: "_Input") -> Chunks:
        step = job._step(self.step)
        if command := step[f"{self.phase}_cmd"]:
            return run_command(command, stdin.chunks, job)
        if command := step[f"{self.phase}_pre_filter"]:
            stdin = _Input(run_filter(command, stdin.chunks, job))
        with output_file() as output:
            self._execute(job, stdin, output)
        return read_file(output)

    def _execute(self, job: MRJob, stdin: "_Input", output: IO[bytes]) -> None:
        job._stdin, job._stdout = stdin, output
        # What a task prints is part of its output. A buffer of its own would tear lines in two.
        printed = io.TextIOWrapper(output, "utf-8", newline="\n", write_through=True)
        try:
            with redirect_stdout(printed):
                job.execute()
        except Exception as error:
            error.add_note(
                f"In the {self.phase} of step {self.step + 1}. {stdin.position()}".strip()
            )
            raise
        finally:
            printed.detach()

    @contextmanager
    def _surroundings(self, about: dict[str, Any]) -> Iterator[None]:
        launch, context = self.launch, TaskContext.get()
        assert context
        task = f"{launch.name}_{self.phase}_{self.step:04}{context.partitionId()}"
        with tempfile.TemporaryDirectory(prefix="keyfold-task-") as folder:
            if launch.has_uploads:
                for entry in os.scandir(SparkFiles.get(launch.name)):
                    _link(entry, folder)
            identity = {
                "mapreduce.job.id": launch.name,
                "mapreduce.job.local.dir": folder,
                "mapreduce.task.id": f"task_{task}",
                "mapreduce.task.attempt.id": f"attempt_{task}_{context.attemptNumber()}",
                "mapreduce.task.ismap": self.phase is Phase.MAPPER,
                "mapreduce.task.partition": context.partitionId(),
            }
            variables = as_environment({**self.jobconf, **identity, **about})
            with chdir(folder), _environment({**variables, **launch.variables}):
                sys.path.insert(0, folder)
                try:
                    yield
                finally:
                    sys.path.remove(folder)


class _Input:
    """A task's standard input. It knows which line it gave last, at no cost for each line."""

    def __init__(self, chunks: Chunks, locate: Callable[[int], str] | None = None) -> None:
        self.chunks = chunks
        self._locate = locate
        self._earlier = 0
        self._lines: list[bytes] = []
        self._unread = iter(self._lines)
        self._all = chain.from_iterable(self._batches())

    def __iter__(self) -> Iterator[bytes]:
        return self._all

    def position(self) -> str:
        if not (read := len(self._lines) - length_hint(self._unread)):
            return ""
        place = f"{self._locate(self._earlier + read)}: " if self._locate else ""
        return f"Last line read: {place}{to_unicode(self._lines[read - 1])[:_LONGEST_QUOTE]!r}"

    def _batches(self) -> Iterator[Iterable[bytes]]:
        for chunk in self.chunks:
            self._earlier += len(self._lines)
            self._lines = lines_in(chunk)
            self._unread = iter(self._lines)
            yield self._unread


def _describe(split: Split) -> dict[str, Any]:
    source = split.source
    return {
        "mapreduce.map.input.file": source.name if source.remote else f"file://{source.path}",
        "mapreduce.map.input.start": split.start,
        "mapreduce.map.input.length": (split.stop or source.size or 0) - split.start,
    }


def _local_copy(source: Source, job: MRJob) -> str:
    # Of mrjob's runners, only the inline one leaves a compressed file as it is.
    name = os.path.basename(source.name)
    if source.compression and job.options.runner == "local":
        return keep_text(source, os.path.splitext(name)[0]).path
    return keep_text(replace(source, compression=None), name).path if source.remote else source.path


def _link(entry: os.DirEntry[str], folder: str) -> None:
    target = os.path.join(folder, entry.name)
    try:
        os.symlink(entry.path, target)
    except OSError:  # Windows lets few users make links.
        (shutil.copytree if entry.is_dir() else shutil.copy)(entry.path, target)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    _follow_time_zone()
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        _follow_time_zone()


def _follow_time_zone() -> None:
    """A process reads TZ when it starts, and a task is not a new process."""
    if sys.platform != "win32":
        time.tzset()
