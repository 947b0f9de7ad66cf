"""What every table command does around its own plan: find files, run, report and write."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from keyfold import machine
from keyfold.engines.database import Database
from keyfold.engines.local.fold import FoldReport, run_fold
from keyfold.engines.local.resources import Resources
from keyfold.engines.store import Store
from keyfold.errors import UsageError
from keyfold.files.sources import STANDARD_INPUT, Source, find_sources
from keyfold.plan.fold import FoldPlan, Rekey, Scan
from keyfold.tables.messages import say, show_plot
from keyfold.tables.options import Options, Path, Paths, Settings
from keyfold.tables.outputs import Outputs
from keyfold.tables.progress import ProgressBar
from keyfold.tables.results.fields import Field
from keyfold.tables.results.headings import Heading, find_columns, made_distinct
from keyfold.tables.results.query import Order, Query
from keyfold.tables.results.result import Result

# Of --memory. The rest is for the interpreter, the libraries and the hand-over between the two.
_TABLES_SHARE, _DATABASE_SHARE = 0.35, 0.55
_MOST_NOTES = 20  # Each of thousands of files may have its own.

_FilesByNote = Mapping[str, Sequence[str]]


@contextmanager
def start_job(
    files: Sequence[Paths], options: Options, also_reads: Sequence[Path] = ()
) -> Iterator[Job]:
    """The job's files take their places, and its notes are printed, if the block succeeds."""
    settings = Settings(options)
    machine.spare_address_space()
    with _stores(settings):
        sources = find_sources(_patterns(files) if files else [STANDARD_INPUT])
        inputs = [*(source.path for source in sources), *(os.fspath(path) for path in also_reads)]
        outputs = Outputs(settings, inputs)
        sizes = [source.size for source in sources]
        total = None if None in sizes else sum(filter(None, sizes))
        with outputs.drafting(), ProgressBar(total, is_wanted=not settings.quiet) as progress:
            job = Job(settings, sources, outputs, progress)
            yield job
    job.report()


def _stores(settings: Settings) -> AbstractContextManager[None]:
    """On Spark, Hadoop's file systems stand behind fsspec's."""
    if not settings.is_on_spark:
        return nullcontext()
    from keyfold.engines.spark.hadoop import falling_back_on_hadoop

    return falling_back_on_hadoop(settings.master, settings.conf)


class Job:
    """A command plans its scans, calls `run`, and then `finish` with the fields that it wants."""

    def __init__(
        self, settings: Settings, sources: list[Source], outputs: Outputs, progress: ProgressBar
    ) -> None:
        self.settings = settings
        self.sources = sources
        self._for_tables = int(settings.memory * _TABLES_SHARE)  # It is free after the scan.
        for_database = int(settings.memory * _DATABASE_SHARE)
        self.database = Database(for_database, settings.threads, reserve=self._for_tables)
        self.notes: list[str] = []
        self._outputs = outputs
        self._progress = progress
        self._headings: list[Heading] = []
        self._sorted_by: list[int] = []
        self._warnings: list[str] = []  # These are printed even with --quiet.
        self._explanation: list[str] = []
        self._plot = ""

    def note_files(self, notes: _FilesByNote, warnings: _FilesByNote) -> None:
        self.notes += _about_files(notes)
        self._warnings += _about_files(warnings)

    def run(
        self,
        scans: Sequence[Scan],
        rekeys: Mapping[tuple[int, int], Rekey],
        headings: Sequence[Heading],
    ) -> Store:
        settings = self.settings
        self._headings = made_distinct(headings)
        self._sorted_by = [n for name in settings.sort for n in find_columns(self._headings, name)]
        plan = FoldPlan(tuple(scans), rekeys, settings.skip_bad)
        store = Store(plan.groupings, self.database)
        resources = Resources(
            settings.threads, self._for_tables, bool(settings.rejects), self._progress.reach
        )
        if settings.is_on_spark:
            from keyfold.engines.spark.fold import run_fold_on_spark

            report = run_fold_on_spark(settings.master, settings.conf, plan, store, resources)
        else:
            report = run_fold(plan, store, resources)
        if settings.where and not self.database.query(f"FROM ({store.merged(0).unmerged}) LIMIT 1"):
            self.notes.append(f"no row matched --where {' and '.join(map(repr, settings.where))}")
        self._warnings += _skipped(report)
        self._outputs.write_rejects(report.rejects)
        if settings.explain:
            self._explanation += _explained(plan, report)
        return store

    def finish(self, source: str, fields: Sequence[Field], order: Order) -> Result:
        """`source` is a query for the fields to read. The user's order comes before `order`."""
        settings = self.settings
        first = [fields[place] for place in self._sorted_by]
        if settings.desc and not first:
            first = [field for field, _ in order[:1]]
        order = [*((field, settings.desc) for field in first), *order]
        query = Query(self.database, source, self._headings, fields, order, settings.limit)
        self._warnings += self._outputs.write_result(query)
        result = Result(query, [*self.notes, *self._warnings])
        self._plot = result.plot() if settings.plot else ""
        return result

    def report(self) -> None:
        notes = self._warnings if self.settings.quiet else [*self.notes, *self._warnings]
        for line in [*self._explanation, *(f"keyfold: {note}" for note in notes)]:
            say(line)
        if self._plot:
            show_plot(self._plot)


def _about_files(notes: _FilesByNote) -> list[str]:
    lines = [f"{_some(names)}: {note}" for note, names in notes.items()]
    more = len(lines) - _MOST_NOTES
    return [*lines[:_MOST_NOTES], f"and {more:,} more notes on files"] if more > 1 else lines


def _skipped(report: FoldReport) -> Iterator[str]:
    count = sum(rejects.count for rejects in report.rejects)
    first = next((rejects.first for rejects in report.rejects if rejects.first), None)
    if count == 1:
        yield f"1 bad row was skipped: {first}"
    elif count:
        yield f"{count} bad rows were skipped. The first: {first}"


def _explained(plan: FoldPlan, report: FoldReport) -> Iterator[str]:
    for fold, how in report.explanation.items():
        yield f"read {_some([s.split.source.name for s in plan.scans if s.fold == fold])}"
        yield from (f"  {line}" for line in [*fold.describe(), how])
    yield "merge, sort and write in DuckDB"


def _some(names: Sequence[str]) -> str:
    return f"{names[0]} and {len(names) - 1:,} more" if len(names) > 1 else names[0]


def _patterns(files: Iterable[Paths]) -> list[str]:
    paths: list[Path] = []
    for each in files:
        paths += [each] if isinstance(each, str | os.PathLike) else each
    if not paths:
        raise UsageError("the list of files is empty")
    if paths.count(STANDARD_INPUT) > 1:
        raise UsageError("standard input can be read only once")
    return [os.fspath(path) for path in paths]
