"""Runs a job's steps on an RDD engine, and keeps their output and counters."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

from keyfold.errors import UsageError
from keyfold.expr.refusal import Refusal
from keyfold.files.blocks import BLOCK_SIZE, Split
from keyfold.files.hadoop_paths import path_or_url
from keyfold.files.output import writing
from keyfold.files.sources import STANDARD_INPUT, Source
from keyfold.mapreduce import jobconf
from keyfold.mapreduce.folding import fold_files
from keyfold.mapreduce.inputs import count_mappers, find_inputs, keep, keep_text
from keyfold.mapreduce.job import MRJob, refuse_step
from keyfold.mapreduce.jobconf import StepSettings
from keyfold.mapreduce.lines import read_split
from keyfold.mapreduce.output import new_output, protect
from keyfold.mapreduce.step import MRStep, Phase
from keyfold.mapreduce.streaming import Round
from keyfold.mapreduce.task import AddingCounts, Counts, Launch
from keyfold.mapreduce.uploads import gather_uploads
from keyfold.plan.actions import SaveChunks
from keyfold.rdd.conf import SparkConf
from keyfold.rdd.context import SparkContext
from keyfold.rdd.engines import explain, least_compiled
from keyfold.rdd.rdd import RDD


class Runner:
    """What `MRJob.make_runner` gives. Leaving its `with` block removes the temporary files."""

    def __init__(self, job: MRJob) -> None:
        self._job = job
        self._steps = job.steps()
        _check_job(job, self._steps)
        self._settings = [_settle(job, step) for step in self._steps]
        self._name = f"{type(job).__name__}-{os.urandom(4).hex()}"
        self._cleanups = ExitStack()
        self._counts: Counts = Counter()
        self._output: RDD[bytes] | None = None
        self._has_run = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup()

    def run(self) -> None:
        if self._has_run:
            raise UsageError("this runner has run its job; make another")
        options = self._job.options
        with writing("a temporary folder"):
            if parent := options.local_tmp_dir:
                os.makedirs(parent := os.path.abspath(parent), exist_ok=True)
            temporary = tempfile.TemporaryDirectory(prefix="keyfold-job-", dir=parent or None)
        scratch = self._cleanups.enter_context(temporary)
        sc = self._start_context()  # Only a cluster may be able to open the paths.
        if folder := self.get_output_dir():
            with new_output(folder, self._job) as draft:
                sources = self._find_sources(scratch)
                protect(folder, sources, self._job)
                save = SaveChunks(draft, self._settings[-1].compression)
                self._plan(sc, sources, scratch)._run(save)
        else:
            # Whole before any of it is read, so that a job that fails prints nothing.
            self._output = self._plan(sc, self._find_sources(scratch), scratch).cache()
            self._cleanups.callback(self._output.unpersist)
            self._output.count()
        self._has_run = True

    def cat_output(self) -> Iterator[bytes]:
        """Give the output's bytes, one reducer's after another's."""
        if not self._has_run:
            raise UsageError("there is no output before the job has run")
        if self._output:
            return self._output.toLocalIterator()
        parts = find_inputs(self.get_output_dir() or "")
        return (chunk for part in parts for chunk in read_split(Split(part)))

    def counters(self) -> list[dict[str, dict[str, int]]]:
        """List each step's totals, by group and name."""
        steps: list[dict[str, dict[str, int]]] = [{} for _ in self._steps]
        for (step, group, name), total in sorted(self._counts.items()):
            steps[step].setdefault(group, {})[name] = total
        return steps

    def describe_counters(self) -> str:
        lines = []
        for number, groups in enumerate(self.counters(), 1):
            lines += [f"Counters of step {number}:\n"] if groups else []
            for group, totals in groups.items():
                lines += [f"\t{group}\n", *(f"\t\t{name}={n}\n" for name, n in totals.items())]
        return "".join(lines)

    def get_output_dir(self) -> str | None:
        folder = self._job.options.output_dir
        return path_or_url(folder) if folder else None

    def cleanup(self) -> None:
        self._cleanups.close()

    def _find_sources(self, scratch: str) -> list[Source]:
        sources: list[Source] = []
        for number, pattern in enumerate(self._job.options.args or [STANDARD_INPUT]):
            copy = os.path.join(scratch, f"input-{number}")
            if pattern == STANDARD_INPUT:
                sources.append(keep(iter(partial(self._job.stdin.read, BLOCK_SIZE), b""), copy))
                continue
            for source in find_inputs(pattern):
                sources.append(
                    keep_text(source, f"{copy}-{len(sources)}") if source.pipe else source
                )
        return sources

    def _plan(self, sc: SparkContext, sources: Sequence[Source], scratch: str) -> RDD[bytes]:
        launch, sorts_values = self._launch(sc, scratch), bool(self._job.sort_values())
        first, *later = (
            Round(launch, number, step, settings, sorts_values)
            for number, (step, settings) in enumerate(zip(self._steps, self._settings, strict=True))
        )
        chunks = _run_first(first, sc, sources)
        for each in later:
            chunks = each.from_chunks(chunks)
        return chunks

    def _start_context(self) -> SparkContext:
        """Use the program's own context if it has one."""
        if active := SparkContext._active_spark_context:
            return active
        options, conf = self._job.options, SparkConf().setAppName(type(self._job).__name__)
        if options.num_cores:
            conf.set("keyfold.workers", options.num_cores)
        if options.local_tmp_dir:
            conf.set("spark.local.dir", options.local_tmp_dir)
        return self._cleanups.enter_context(SparkContext(conf=conf))

    def _launch(self, sc: SparkContext, scratch: str) -> Launch:
        job, uploads = self._job, os.path.join(scratch, self._name)
        os.mkdir(uploads)
        names = gather_uploads(job, uploads)
        if has_uploads := bool(os.listdir(uploads)):
            sc.addFile(uploads, recursive=True)
        for path in job.options.py_files or ():
            sc.addPyFile(path)
        counts = sc.accumulator(self._counts, AddingCounts())
        variables = job.options.cmdenv or {}
        return Launch(self._name, type(job), job._cl_args, variables, has_uploads, names, counts)


def _run_first(first: Round, sc: SparkContext, sources: Sequence[Source]) -> RDD[bytes]:
    mappers = first.settings.mappers or count_mappers(sources, sc.defaultParallelism)
    try:
        if least_compiled(sc._conf) is None:
            raise Refusal("compiling is turned off")
        return fold_files(first, sc, sources, mappers)
    except Refusal as refusal:
        if report := explain(sc._conf):
            report(f"step 1 passes lines between its tasks, in Python: {refusal}")
    return first.from_files(sc, sources, mappers)


def _check_job(job: MRJob, steps: Sequence[MRStep]) -> None:
    if not steps:
        raise UsageError(f"{type(job).__name__} has no mapper, reducer or steps")
    for number, step in enumerate(steps):
        if not isinstance(step, MRStep):
            refuse_step(type(step).__name__)
        if number and step["mapper_raw"]:
            raise UsageError("only the first step can have a mapper_raw")
    partitioner = job.partitioner()
    needs_java = {
        "PARTITIONER": partitioner != jobconf.FIELD_PARTITIONER and partitioner,
        "HADOOP_INPUT_FORMAT": job.hadoop_input_format(),
        "HADOOP_OUTPUT_FORMAT": job.hadoop_output_format(),
    }
    for setting, value in needs_java.items():
        if value:
            raise UsageError(f"{setting} = {value} would change the result, and needs Hadoop")


def _settle(job: MRJob, step: MRStep) -> StepSettings:
    reducers = job.options.keyfold_reducers
    settings = jobconf.settle(
        job.jobconf(),
        job.options.jobconf,
        {jobconf.REDUCERS: reducers} if reducers else None,
        step["jobconf"],
        sorts_values=bool(job.sort_values()),
    )
    if not settings.reducers and step.has(Phase.REDUCER):
        raise UsageError(f"{jobconf.REDUCERS}=0 would skip a step's reducer; remove one of them")
    return settings
