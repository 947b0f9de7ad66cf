"""The files that a job writes. They are drafts until all has gone well."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from keyfold.engines.local.rejects import Rejects
from keyfold.errors import UsageError
from keyfold.files.output import replacing, writing
from keyfold.files.sources import STANDARD_INPUT
from keyfold.files.urls import canonical_url, is_url, redacted, without_file_scheme
from keyfold.tables.options import Settings
from keyfold.tables.results.formats import format_of, write_file
from keyfold.tables.results.query import Query


class Outputs:
    def __init__(self, settings: Settings, inputs: Sequence[str]) -> None:
        self._settings = settings
        self._format = settings.format or format_of(redacted(settings.output or ""))
        self._paths = list(filter(None, (settings.output, settings.rejects, settings.plot_file)))
        self._drafts: dict[str, str] = {}
        _refuse_overwriting(self._paths, inputs)
        if settings.plot_file:
            from keyfold.tables.results.picture import picture_format

            picture_format(redacted(settings.plot_file))

    @contextmanager
    def drafting(self) -> Iterator[None]:
        with ExitStack() as drafts:
            self._drafts = {path: drafts.enter_context(replacing(path)) for path in self._paths}
            yield

    def write_rejects(self, rejects: Iterable[Rejects]) -> None:
        if path := self._settings.rejects:
            with writing(path), open(self._drafts[path], "wb") as target:
                for each in rejects:
                    each.move_to(target)

    def write_result(self, query: Query) -> list[str]:
        """Write the table and its picture, and give any notes about them."""
        if path := self._settings.output:
            write_file(query, self._drafts[path], self._format, redacted(path))
        if path := self._settings.plot_file:
            from keyfold.tables.results.chart import Chart
            from keyfold.tables.results.picture import draw

            return draw(Chart.of(query), self._drafts[path], redacted(path))
        return []


def _refuse_overwriting(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    outputs = [without_file_scheme(output) for output in outputs]
    targets = [canonical_url(one) if is_url(one) else os.path.realpath(one) for one in outputs]
    for output, target in zip(outputs, targets, strict=True):
        if targets.count(target) > 1:
            raise UsageError(f"{redacted(output)} cannot hold two outputs")
        if _is_among(output, inputs):
            raise UsageError(f"{redacted(output)} is one of the inputs, and would be overwritten")


def _is_among(output: str, inputs: Sequence[str]) -> bool:
    if is_url(output):
        return canonical_url(output) in map(canonical_url, inputs)
    if not os.path.isfile(output):
        return False
    paths = (0 if path == STANDARD_INPUT else path for path in inputs)
    statuses = map(os.stat, filter(os.path.exists, paths))
    return any(os.path.samestat(os.stat(output), status) for status in statuses)
