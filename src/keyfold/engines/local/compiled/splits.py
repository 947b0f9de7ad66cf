"""Run a compiled stage on some splits. A cluster's executors can do so just as the driver does."""

from __future__ import annotations

import codecs
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

from keyfold.engines.local.compiled.leavings import Leavings
from keyfold.engines.local.compiled.table import Table
from keyfold.engines.local.fold import run_fold
from keyfold.engines.local.resources import Resources
from keyfold.errors import KeyfoldError
from keyfold.expr.flow import ENTRIES_PER_BYTE
from keyfold.expr.fold import Bad, Top
from keyfold.expr.framing import Span
from keyfold.expr.nodes import Type
from keyfold.expr.refusal import Refusal, spelled
from keyfold.files.blocks import Block, Split
from keyfold.files.sources import Source
from keyfold.files.streams import Stream
from keyfold.frozen import frozen
from keyfold.plan.compiled.shapes import Misfit, build, leaf_types
from keyfold.plan.compiled.stage import CompiledStage
from keyfold.plan.compiled.tallies import from_words
from keyfold.plan.fold import FoldPlan, Partial, Scan
from keyfold.plan.lazy_rows import Column

_BYTES_PER_CELL = 120  # Of a table, with the rows that are made of it.
_FAIR_TRIAL = 400 << 10  # Declined bytes, before their share is held against the kernel.
_TOO_MANY_KEYS = "its keys do not fit in memory"


class Abandoned(Refusal):
    """Python has to run the stage after all, from its start. The message says why."""

    def __init__(self, reason: str, failing_split: int | None = None) -> None:
        super().__init__(reason)
        self.failing_split = failing_split  # No earlier one raises an exception.


@frozen
class Folded:
    """Pairs of key and result, in the order in which the keys first appeared."""

    parts: dict[int, tuple[Column, Column]]  # By split; all under 0 if they were one whole.
    declined: int
    lines: int


def fold_splits(stage: CompiledStage, splits: Sequence[Split], resources: Resources) -> Folded:
    """Fold splits, or raise `Abandoned`. Neither has any effect that a program could see."""
    tables, declined, lines = tabulate(stage, splits, resources)
    return Folded(finish_tables(stage, tables), declined, lines)


def tabulate(
    stage: CompiledStage,
    splits: Sequence[Split],
    resources: Resources,
    others: tuple[int, int] = (0, 0),
) -> tuple[dict[int, Table], int, int]:
    """Give tables that can be merged with those of other splits, and the counts of `Folded`."""
    if not splits:
        return {}, 0, 0
    run = None
    try:
        scans = tuple(Scan(split, stage.fold) for split in without_marks(splits))
        run = _Run(stage, FoldPlan(scans, apart=not stage.is_whole, others=others), resources)
        with _merging():
            report = run_fold(run.plan, run, resources, run.take_declined)
        return run.tables, run.declined, report.lines
    except KeyfoldError as error:
        if run and run.failures:
            raise run.failures[min(run.failures)] from None
        raise Abandoned(str(error)) from None


def finish_tables(
    stage: CompiledStage, tables: dict[int, Table]
) -> dict[int, tuple[Column, Column]]:
    parts = {}
    with _merging():
        for split, table in sorted(tables.items()):
            [results] = stage.tally.finish(table.columns)
            parts[split] = table.in_order(results)
    return parts


@contextmanager
def _merging() -> Iterator[None]:
    try:
        yield
    except Misfit as misfit:
        raise Abandoned(f"its results hold {misfit}") from None
    except (ArithmeticError, MemoryError, ValueError) as error:
        raise Abandoned(f"its results could not be merged ({spelled(error)})") from None


def most_keys(stage: CompiledStage, memory: int) -> int:
    return memory // _BYTES_PER_CELL // (len(stage.kept) + 2)


def without_marks(splits: Sequence[Split]) -> list[Split]:
    """Have each file's byte-order mark skipped, as `textFile` does."""
    sources: dict[Source, Source] = {}
    for source in dict.fromkeys(split.source for split in splits):
        with Stream(source) as stream:
            is_marked = stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
        sources[source] = replace(source, skip=len(codecs.BOM_UTF8)) if is_marked else source
    if any(split.stop and split.stop <= sources[split.source].skip for split in splits):
        raise Abandoned("a partition ends inside a byte-order mark")
    return [replace(split, source=sources[split.source]) for split in splits]


class _Run:
    """Takes a fold's partial results, and the records that it declines."""

    database = None

    def __init__(self, stage: CompiledStage, plan: FoldPlan, resources: Resources) -> None:
        self.plan = plan
        self.declined = 0
        self.failures: dict[int, Abandoned] = {}  # By position.
        self._stage = stage
        self._leavings = Leavings(stage)
        self.tables = defaultdict[int, Table](lambda: Table(stage.kept))
        self._lock = threading.Lock()
        self._most_keys = self._keys_left = most_keys(stage, resources.memory)
        # Python has one core here, where workers would have all of them.
        self._most_declined = 1 / (2 * resources.threads)
        self._bytes = self._declined_bytes = 0

    def add(self, partial: Partial) -> None:
        stage, kinds = self._stage, leaf_types(self._stage.key)
        if partial.columns[0].count > self._most_keys:
            raise Abandoned(_TOO_MANY_KEYS)
        columns: list[Column] = [column.tolist() for column in partial.columns]
        if isinstance(top := stage.kept[-1], Top):
            columns = _gather_best(columns, len(kinds), top)
        leaves = map(from_words, columns[: len(kinds)], kinds)
        keys = list(build(stage.key, leaves, len(columns[-1])))
        # To a kernel, 0.0 and -0.0 are two keys.
        are_distinct = partial.has_unique_keys and Type.FLOAT not in kinds
        self._merge(keys, columns[len(kinds) :], are_distinct=are_distinct)

    def clear(self) -> None:
        self.tables.clear()

    def take_declined(self, block: Block, spans: list[Span], position: int) -> list[Bad]:
        self._bytes += block.stop - block.start
        if not spans:
            return []
        self._declined_bytes += sum([stop - start for start, stop in spans]) + len(spans)
        if self._declined_bytes > max(_FAIR_TRIAL, self._bytes * self._most_declined):
            share = self._declined_bytes / self._bytes
            raise Abandoned(f"the kernel declined {share:.0%} of its input")
        split = position >> self.plan.offset_bits
        try:
            keys, columns = self._leavings.rows(block.tobytes(), spans, position)
            self._merge(keys, columns, len(spans))
        except Misfit as misfit:
            self.failures[position] = Abandoned(f"a declined line gave {misfit}")
        except Abandoned:
            raise
        except (Exception, SystemExit) as error:
            self.failures[position] = Abandoned(f"a declined line raised {spelled(error)}", split)
        return [Bad(position, b"", "")] if position in self.failures else []

    def _merge(
        self, keys: Column, columns: list[Column], declined: int = 0, *, are_distinct: bool = False
    ) -> None:
        with self._lock:
            self.declined += declined
            if keys:
                split = columns[0][0] // ENTRIES_PER_BYTE >> self.plan.offset_bits
                table = self.tables[split if self.plan.apart else 0]
                self._keys_left += len(table.keys)
                table.add(keys, columns, are_distinct=are_distinct)
                self._keys_left -= len(table.keys)
        if self._keys_left < 0:
            raise Abandoned(_TOO_MANY_KEYS)


def _gather_best(columns: list[Column], first: int, top: Top) -> list[Column]:
    """A kernel gives a row for each value that it kept. Make one of each key's rows."""
    shared, (values, *labelled) = columns[: -len(top.columns)], columns[-len(top.columns) :]
    kept = list(zip(values, labelled[-1], strict=True)) if labelled else values
    runs = [list(rows) for _, rows in groupby(range(len(kept)), columns[first].__getitem__)]
    best = [sorted(kept[rows[0] : rows[-1] + 1], reverse=True) for rows in runs]
    return [*([column[rows[0]] for rows in runs] for column in shared), best]
