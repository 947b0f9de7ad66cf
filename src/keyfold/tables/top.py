"""`top`: the highest or lowest values of each key."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

from keyfold.engines.sql import Quantity
from keyfold.errors import UsageError
from keyfold.expr.cells import decoded
from keyfold.expr.fold import Grouping, Top
from keyfold.expr.nodes import RECORD, Expr
from keyfold.expr.numbers import negated
from keyfold.tables import sentinels
from keyfold.tables.job import start_job
from keyfold.tables.keys import canonical_keys, key_fields, key_headings
from keyfold.tables.options import Options, Paths, Several, at_least
from keyfold.tables.reading.request import Reading, Request
from keyfold.tables.results.fields import exact_field, text_field
from keyfold.tables.results.headings import Heading, Role
from keyfold.tables.results.result import Result

_RANK, _ROW = Heading("rank", Role.RANK), Heading("row", Role.TEXT)


def top(
    *files: Paths,
    by: Several = None,
    value: Several = None,
    n: int = 2,
    smallest: bool = False,
    distinct: bool = False,
    rows: bool = False,
    all: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Rank the `n` highest values of each key, as `keyfold top` does."""
    if at_least(1, "-n", n) is None:
        raise UsageError("-n takes a whole number from 1 up, not None")
    with start_job(files, options) as job:
        request = Request(job.settings, by, value, one_group=all, needs_value=True)
        numbers: list[Expr] = []  # As the first file has it.

        def plan(reading: Reading) -> list[Grouping]:
            if len(reading.values) > 1:
                raise UsageError("top ranks one --value")
            number = request.number(reading, 0)
            if reading is request.first:
                numbers[:] = [number]
            label = decoded(RECORD) if rows else None
            kept = Top(negated(number) if smallest else number, n, label, distinct)
            return sentinels.with_extremes([Grouping(reading.key_exprs, top=kept)], [number])

        scans = request.scans(job.sources, plan)
        job.note_files(request.notes, request.warnings)
        first = request.first
        name = first.file.columns.name(first.values[0]) or "value"
        headings = [*key_headings(first), _RANK, Heading(name, Role.MEASURE, ("value",))]
        headings += [_ROW] if rows else []
        store = job.run(scans, canonical_keys(scans, job.settings), headings)
        job.notes += sentinels.hints(name, sentinels.extremes(store, numbers[0]))

        best = store.merged(0)
        keys = key_fields(first, best, job.database)
        ranked = best.columns[len(keys)]
        assert isinstance(ranked, Quantity)
        shown = replace(ranked, sql=f"(-{ranked.sql})") if smallest else ranked
        rank = exact_field(Quantity("rank", 0, n), None)
        fields = [*keys, rank, exact_field(shown, job.settings.round)]
        fields += [text_field(str(best.columns[-1]))] if rows else []
        return job.finish(best.sql, fields, [(field, False) for field in (*keys, rank)])
