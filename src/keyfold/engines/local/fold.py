"""Run a fold on this machine: threads take blocks, and partial results go to a sink."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Protocol

from keyfold.engines.database import Database
from keyfold.engines.local.block_folder import BlockFolder, Fallback
from keyfold.engines.local.chain import BrokenChain, Chain
from keyfold.engines.local.rejects import Rejects, rejects_for
from keyfold.engines.local.resources import Resources
from keyfold.engines.local.tuner import Tuner
from keyfold.engines.threads import POLL, run_all, running, sharing_the_gil
from keyfold.errors import KeyfoldError
from keyfold.expr.fold import Fold
from keyfold.files.blocks import BlockReader, open_split
from keyfold.frozen import frozen
from keyfold.plan.fold import FoldPlan, Partial


class Sink(Protocol):
    """Where partial results go, from any thread."""

    @property
    def database(self) -> Database | None: ...

    def add(self, partial: Partial) -> None: ...

    def clear(self) -> None: ...


@frozen
class FoldReport:
    rejects: list[Rejects]
    explanation: dict[Fold, str]  # How each fold ran.
    lines: int = 0


def run_fold(
    plan: FoldPlan, sink: Sink, resources: Resources, fallback: Fallback | None = None
) -> FoldReport:
    # A pipe cannot be read twice, so a job with one takes no chance of starting again.
    in_order = any(scan.split.source.pipe for scan in plan.scans)
    job = _Job(plan, sink, resources, fallback)
    try:
        return job.run(in_order=in_order)
    except BrokenChain:
        sink.clear()
        return job.run(in_order=True)


class _Job:
    def __init__(
        self, plan: FoldPlan, sink: Sink, resources: Resources, fallback: Fallback | None
    ) -> None:
        self._fallback = fallback
        self._plan = plan
        self._sink = sink
        self._resources = resources
        self._python_is_idle = threading.Event()
        sizes: Counter[Fold] = Counter()
        # Thousands of files may share a fold, which is slow to hash.
        runs = [(fold, list(scans)) for fold, scans in groupby(plan.scans, attrgetter("fold"))]
        for fold, scans in runs:
            sizes[fold] += sum(scan.split.source.size or 0 for scan in scans)
        self._tuners = {
            fold: Tuner(fold, size, self._python_is_idle.set) for fold, size in sizes.items()
        }
        self._tuner_of: list[Tuner] = []
        for fold, scans in runs:
            self._tuner_of += [self._tuners[fold]] * len(scans)
        self._is_over = False

    def run(self, *, in_order: bool) -> FoldReport:
        plan, resources = self._plan, self._resources
        numbers = range(len(plan.scans))
        database = self._sink.database
        rejects = rejects_for(
            plan, database.folder if database and resources.keep_rejects else None
        )
        self._chains = [Chain(plan.scans[n], rejects[n] if rejects else None) for n in numbers]
        self._readers = [self._open(number, in_order) for number in numbers]
        self._unstarted, self._unfinished = iter(numbers), set(numbers)
        self._wanted = len(plan.scans)  # Nothing after a failure matters.
        self._stored_bytes = 0
        for tuner in self._tuners.values():
            tuner.declined = 0

        budget = resources.memory // resources.threads
        folders = [
            BlockFolder(budget, plan.skip_bad, self._emit, self._fallback)
            for _ in range(resources.threads)
        ]
        try:
            with running([partial(self._work, folder) for folder in folders], self._cancel):
                # DuckDB takes as long to load as LLVM to compile, which it does without the GIL.
                while not self._python_is_idle.wait(POLL):
                    pass
                if database:
                    with sharing_the_gil():
                        database.connect()
        finally:
            self._close_readers()
        for chain in self._chains:
            if failure := chain.failure or chain.read_failure:
                raise failure
        self._is_over = True
        run_all([partial(_bring_together, folders)], self._cancel)
        run_all([folder.flush for folder in folders], self._cancel)
        explanation = {fold: str(tuner) for fold, tuner in self._tuners.items()}
        return FoldReport(rejects, explanation, sum(chain.lines for chain in self._chains))

    def _open(self, number: int, in_order: bool) -> BlockReader:
        scan = self._plan.scans[number]
        cut = partial(self._tuner_of[number].cut, scan.split.source.name)
        return open_split(scan.split, scan.fold.framing.boundary, cut=cut, in_order=in_order)

    def _close_readers(self) -> None:
        for scan, reader in zip(self._plan.scans, self._readers, strict=True):
            if not scan.split.source.pipe:  # A thread may still be waiting on it.
                reader.close()

    def _work(self, folder: BlockFolder) -> None:
        try:
            for number in self._scans_to_work_on():
                self._fold_scan(number, folder)
                if self._plan.apart:
                    folder.flush()
        finally:
            self._python_is_idle.set()

    def _scans_to_work_on(self) -> Iterator[int]:
        """Take files that no thread has, so that archives unpack side by side; then help out."""
        yield from self._unstarted
        yield from sorted(self._unfinished)

    def _fold_scan(self, number: int, folder: BlockFolder) -> None:
        scan, chain = self._plan.scans[number], self._chains[number]
        tuner, position = self._tuner_of[number], self._plan.position(number)
        while number < self._wanted:
            try:
                block = self._readers[number].read(folder.buffer)
            except KeyfoldError as error:
                block, chain.read_failure = None, error
            if block:
                chain.add(block.index, folder.fold(block, tuner, position, scan.split.source.name))
                self._stored_bytes += block.stored
                self._resources.on_progress(self._stored_bytes)
            if chain.failure and scan.split.source.pipe and not number:
                raise chain.failure  # Do not wait for a thread that waits for the pipe.
            if chain.failure or chain.read_failure:
                self._wanted = min(self._wanted, number)
            if not block:
                self._unfinished.discard(number)
                return

    def _emit(self, partial: Partial) -> None:
        self._sink.add(self._plan.finish_keys(replace(partial, is_final=self._is_over)))

    def _cancel(self) -> None:
        self._wanted = 0
        if self._sink.database:
            self._sink.database.interrupt()


def _bring_together(folders: list[BlockFolder]) -> None:
    first = next((folder for folder in folders if folder.native), folders[0])
    for other in folders:
        if other is not first:
            first.absorb(other)
