"""What every table command does around its own plan: find files, run, report and write."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Self

from keyfold.engines.database import Database
from keyfold.engines.local.fold import FoldReport, Resources, run_fold
from keyfold.engines.store import Store
from keyfold.errors import UsageError
from keyfold.files.output import replacing, writing
from keyfold.files.sources import STANDARD_INPUT, find_sources
from keyfold.plan.fold import FoldPlan, Rekey, Scan
from keyfold.tables.fields import Field
from keyfold.tables.formats import format_of, write_file
from keyfold.tables.options import Options, Path, Paths, Settings
from keyfold.tables.query import Query
from keyfold.tables.result import Result
from keyfold.tables.terminal import printable

# Of --memory. The rest is for the interpreter, the libraries and the hand-over between the two.
_TABLES_SHARE, _DATABASE_SHARE = 0.35, 0.55


class Job:
    """Inside `with`, the outputs are drafts. They take their places only if all goes well."""

    def __init__(
        self, files: Sequence[Paths], options: Options, also_reads: Sequence[Path] = ()
    ) -> None:
        self.settings = settings = Settings.of(options)
        self.sources = find_sources(_patterns(files) if files else [STANDARD_INPUT])
        self.database = Database(int(settings.memory * _DATABASE_SHARE), settings.threads)
        self._inputs = [*(source.path for source in self.sources), *map(os.fspath, also_reads)]
        self.notes: list[str] = []
        self._explanation: list[str] = []
        self._skipped: list[str] = []
        self._drafts = ExitStack()
        self._format = settings.format or format_of(settings.output or "")

    def __enter__(self) -> Self:
        outputs = [self.settings.output, self.settings.rejects]
        _refuse_overwriting(filter(None, outputs), self._inputs)
        with ExitStack() as drafts:
            self._output, self._rejects = (
                p and drafts.enter_context(replacing(p)) for p in outputs
            )
            self._drafts = drafts.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._drafts.__exit__(*failure)  # type: ignore[arg-type]

    def note_files(self, notes: Iterable[tuple[str, str]]) -> None:
        """Say each thing once, however many files it is said of."""
        files: dict[str, list[str]] = {}
        for name, note in notes:
            files.setdefault(note, []).append(name)
        for note, (name, *others) in files.items():
            self.notes.append(f"{name}{f' and {len(others):,} more' if others else ''}: {note}")

    def run(self, scans: Iterable[Scan], rekeys: Mapping[tuple[int, int], Rekey]) -> Store:
        settings = self.settings
        plan = FoldPlan(tuple(scans), rekeys, settings.skip_bad)
        store = Store(plan.groupings, self.database)
        memory = int(settings.memory * _TABLES_SHARE)
        report = run_fold(plan, store, Resources(settings.threads, memory, bool(settings.rejects)))
        self._account_for_rejects(report)
        if settings.explain:
            self._explain(plan, report)
        return store

    def finish(
        self, source: str, fields: Sequence[Field], order: Sequence[tuple[Field, bool]]
    ) -> Result:
        """`source` is a query for the fields to read, and `order` says which of them descend."""
        settings = self.settings
        query = Query(self.database, source, fields, order).arranged(
            settings.sort, settings.desc, settings.limit
        )
        if self._output and settings.output:
            write_file(query, self._output, self._format, settings.output)
        for line in self._explanation:
            print(printable(line), file=sys.stderr)
        for line in [*self.notes * (not settings.quiet), *self._skipped]:
            print(f"keyfold: {printable(line)}", file=sys.stderr)
        return Result(query, [*self.notes, *self._skipped])

    def _account_for_rejects(self, report: FoldReport) -> None:
        if count := sum(rejects.count for rejects in report.rejects):
            first = next(rejects.first for rejects in report.rejects if rejects.first)
            rows = (
                "1 bad row was skipped:"
                if count == 1
                else f"{count} bad rows were skipped. The first:"
            )
            self._skipped.append(f"{rows} {first}")
        if self._rejects:
            with writing(self.settings.rejects or ""), open(self._rejects, "wb") as target:
                for rejects in report.rejects:
                    rejects.move_to(target)

    def _explain(self, plan: FoldPlan, report: FoldReport) -> None:
        for fold, how in report.explanation.items():
            first, *others = (scan.split.source.name for scan in plan.scans if scan.fold == fold)
            self._explanation.append(
                f"read {first}{f' and {len(others):,} more' if others else ''}"
            )
            self._explanation += (f"  {line}" for line in [*fold.describe(), how])
        self._explanation.append("merge, sort and write in DuckDB")


def _patterns(files: Iterable[Paths]) -> list[str]:
    paths: list[Path] = []
    for each in files:
        paths += [each] if isinstance(each, str | os.PathLike) else each
    if not paths:
        raise UsageError("the list of files is empty")
    return [os.fspath(path) for path in paths]


def _refuse_overwriting(outputs: Iterable[str], inputs: Sequence[str]) -> None:
    targets = set()
    for output in outputs:
        if os.path.realpath(output) in targets:
            raise UsageError(f"{output} cannot hold two outputs")
        targets.add(os.path.realpath(output))
        if os.path.isfile(output):
            paths = (0 if path == STANDARD_INPUT else path for path in inputs)
            statuses = map(os.stat, filter(os.path.exists, paths))
            if any(os.path.samestat(os.stat(output), status) for status in statuses):
                raise UsageError(f"{output} is one of the inputs, and would be overwritten")
