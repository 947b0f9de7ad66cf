"""Run a table command's fold on Spark: fold pieces, shuffle by key, merge, and check the chain."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from keyfold.engines.local.chain import BrokenChain, Chain
from keyfold.engines.local.fold import FoldReport
from keyfold.engines.local.rejects import Rejects, rejects_for
from keyfold.engines.local.resources import Resources
from keyfold.engines.spark.cluster import Cluster, SparkRdd
from keyfold.engines.spark.hadoop import RawLines, read_raw_lines
from keyfold.engines.spark.merging import Merger
from keyfold.engines.spark.pieces import Piece, PieceFolder, PieceReport, cut_into_pieces
from keyfold.engines.spark.sizing import share_out, task_size
from keyfold.engines.store import Store
from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.fold import Fold
from keyfold.files.hadoop import needs_hadoop
from keyfold.frozen import frozen
from keyfold.plan.fold import FoldPlan, Partial

_TABLES_SHARE, _DATABASE_SHARE = 0.4, 0.6  # Of a task's memory.

Numbered = list[tuple[int, Piece]]  # One task's pieces, each with its place among all of them.


def run_fold_on_spark(
    master: str | None, conf: Mapping[str, str], plan: FoldPlan, store: Store, resources: Resources
) -> FoldReport:
    for scan in plan.scans:
        if scan.split.source.pipe:
            raise UsageError(
                f"Spark's executors cannot read {scan.split.source.name};"
                " save it where they can, or run without a master"
            )
    job = _Job(Cluster.connect(master, conf), conf, plan, store, resources)
    try:
        return job.run()
    except BrokenChain:
        job.move_to_true_boundaries()
    try:
        return job.run()
    except BrokenChain:
        raise KeyfoldError("an input changed while it was read") from None


class _Job:
    def __init__(
        self,
        cluster: Cluster,
        conf: Mapping[str, str],
        plan: FoldPlan,
        store: Store,
        resources: Resources,
    ) -> None:
        self._cluster = cluster
        self._plan = plan
        self._store = store
        self._resources = resources
        self._size = task_size([scan.split for scan in plan.scans], cluster.parallelism, conf)
        self._lines: dict[int, tuple[SparkRdd, RawLines]] = {}  # For scans that Spark has to read.
        self._pieces = [piece for scan in range(len(plan.scans)) for piece in self._cut(scan)]

    def run(self) -> FoldReport:
        cluster, tasks = self._cluster, self._tasks()
        read = cluster.context.accumulator(0, _Progress(self._resources.on_progress))
        folded = cluster.union(list(self._fold(tasks, read)))
        results = cluster.collect(
            cluster.apply(cluster.exchange(folded, tasks.reducers), tasks.merge)
        )
        reports = dict(item for item in results if not isinstance(item, Partial))
        in_order = [reports[number] for number in range(len(self._pieces))]
        rejects = self._follow_chains(in_order)
        for item in results:
            if isinstance(item, Partial):
                self._store.add(item)
        return FoldReport(rejects, self._explain(in_order))

    def move_to_true_boundaries(self) -> None:
        """Start each piece where the last whole record of the one before it ends.

        Each round scans side by side from the best guesses. A wrong guess soon falls into step
        with the true rows, so few rounds are needed.
        """
        cluster, stops = self._cluster, dict[Piece, int | None]()
        # Where Spark's reader splits a file is not ours to say, so one task reads it all.
        scans = range(len(self._plan.scans))
        self._pieces = [piece for scan in scans for piece in self._cut(scan, lines_in_one=True)]
        while True:
            moved: list[Piece] = []
            for piece in self._pieces:
                if moved and (start := stops.get(moved[-1])) is not None:
                    piece = replace(piece, split=replace(piece.split, start=start))
                moved.append(piece)
            unknown = [piece for piece in moved if not piece.is_last and piece not in stops]
            if not unknown:
                break
            found = cluster.collect(
                cluster.apply(cluster.spread(unknown), self._tasks().find_stops)
            )
            stops.update(zip(unknown, found, strict=True))
        self._pieces = [replace(p, split=replace(p.split, stop=stops.get(p))) for p in moved]

    def _cut(self, number: int, lines_in_one: bool = False) -> list[Piece]:
        scan = self._plan.scans[number]
        source = replace(scan.split.source, folder=os.getcwd())
        if not needs_hadoop(source):
            starts = range(source.skip, source.size or 0, self._size) if source.splittable else ()
            return cut_into_pieces(number, source, scan.fold, starts)
        size = self._size if source.splittable and not lines_in_one else None
        rdd, _ = self._lines[number] = read_raw_lines(self._cluster, source, size)
        starts = range(
            source.skip, source.skip + rdd.getNumPartitions()
        )  # Only their order counts.
        return cut_into_pieces(number, replace(source, remote=None), scan.fold, starts)

    def _tasks(self) -> _Tasks:
        plan, memory = self._plan, self._cluster.task_memory
        return _Tasks(
            # Executors need the plan for its keys and positions, which count pieces and not files.
            replace(plan, scans=plan.scans[:1], others=(0, len(self._pieces))),
            PieceFolder(int(memory * _TABLES_SHARE), plan.skip_bad, self._resources.keep_rejects),
            int(memory * _DATABASE_SHARE),
            reducers=min(self._cluster.parallelism, len(self._pieces)),
        )

    def _fold(self, tasks: _Tasks, read: Any) -> Iterator[SparkRdd]:
        cluster = self._cluster
        own = [each for each in enumerate(self._pieces) if each[1].scan not in self._lines]
        if shares := share_out([piece.split for _, piece in own], self._size):
            bundles = [own[share.start : share.stop] for share in shares]
            yield cluster.apply(cluster.spread(bundles), tasks.fold, read)
        for scan, (rdd, lines) in self._lines.items():
            own = [each for each in enumerate(self._pieces) if each[1].scan == scan]
            yield cluster.apply(rdd, partial(tasks.fold_lines, own, lines), read)

    def _follow_chains(self, reports: list[PieceReport]) -> list[Rejects]:
        plan = self._plan
        folder = self._store.database.folder if self._resources.keep_rejects else None
        rejects = rejects_for(plan, folder)
        first = 0
        for number, (piece, report) in enumerate(zip(self._pieces, reports, strict=True)):
            if number == first:
                chain = Chain(plan.scans[piece.scan], rejects[piece.scan] if rejects else None)
            chain.add(number - first, report.link)
            if chain.failure:
                raise chain.failure
            if piece.is_last:
                first = number + 1
        return rejects

    def _explain(self, reports: list[PieceReport]) -> dict[Fold, str]:
        by_fold: dict[Fold, list[PieceReport]] = {}
        for piece, report in zip(self._pieces, reports, strict=True):
            by_fold.setdefault(piece.fold, []).append(report)
        return {fold: self._describe(own) for fold, own in by_fold.items()}

    def _describe(self, reports: list[PieceReport]) -> str:
        where = f"on Spark at {self._cluster.master}, splits: {len(reports):,}"
        if all(report.why_not_compiled for report in reports):
            return f"{where}; ran in Python: {reports[0].why_not_compiled}"
        declined = sum(report.declined for report in reports)
        return f"{where}; compiled; {declined:,} records were declined to Python"


@frozen
class _Progress:
    """How Spark adds up the bytes that finished tasks have read. The driver hears each total."""

    tell: Callable[[int], object]

    def zero(self, value: int) -> int:
        return 0

    def addInPlace(self, total: int, more: int) -> int:
        self.tell(total + more)
        return total + more

    def __reduce__(self) -> tuple[Any, ...]:
        from pyspark.accumulators import AddingAccumulatorParam

        return AddingAccumulatorParam, (0,)


@frozen
class _Tasks:
    """What executors do."""

    plan: FoldPlan
    folder: PieceFolder
    memory: int  # For merging.
    reducers: int

    def fold(self, index: int, bundles: Iterator[Numbered], read: Any) -> Iterator[tuple[int, Any]]:
        plan, merger = self.plan, self._merger()
        for bundle in bundles:
            for number, piece in bundle:
                report = self.folder.fold(
                    piece, plan.position(number), lambda part: merger.add(plan.finish_keys(part))
                )
                # It travels with the results, so that both come from the same attempt.
                yield number % self.reducers, (number, report)
                read.add(
                    max(0, (piece.split.stop or piece.split.source.size or 0) - piece.split.start)
                )
        yield from merger.shares(self.reducers)

    def fold_lines(
        self, pieces: Numbered, raw: RawLines, index: int, lines: Iterator[bytes], read: Any
    ) -> Iterator[tuple[int, Any]]:
        number, piece = pieces[index]
        split = replace(piece.split, source=raw.as_source(piece.split.source, index, lines))
        return self.fold(index, iter([[(number, replace(piece, split=split))]]), read)

    def merge(self, index: int, pairs: Iterator[tuple[int, Any]]) -> Iterator[Any]:
        merger = self._merger()
        for _, item in pairs:
            if isinstance(item, Partial):
                merger.add(item)
            else:
                yield item
        for _, part in merger.shares(1):
            yield part

    def find_stops(self, index: int, pieces: Iterator[Piece]) -> Iterable[int | None]:
        return map(self.folder.true_stop, pieces)

    def _merger(self) -> Merger:
        return Merger(self.plan.groupings, self.memory)
