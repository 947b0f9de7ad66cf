"""`count`: the number of rows of each key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from keyfold.engines.relations import Relation
from keyfold.engines.sql import Quantity
from keyfold.expr.fold import Grouping, Merge, Slot
from keyfold.expr.nodes import ONE, Expr
from keyfold.tables.job import Job, start_job
from keyfold.tables.keys import canonical_keys, key_fields, key_headings
from keyfold.tables.options import Options, Paths, Several
from keyfold.tables.reading.request import Request
from keyfold.tables.results.fields import Field, exact_field
from keyfold.tables.results.headings import Heading, Role
from keyfold.tables.results.result import Result

COUNT = Heading("count", Role.TALLY)


def count(
    *files: Paths, by: Several = None, all: bool = False, **options: Unpack[Options]
) -> Result:
    """Count the rows of each key, or else whole lines, as `keyfold count` does."""
    with start_job(files, options) as job:
        request = Request(job.settings, by, None, one_group=all, needs_value=False)
        scans = request.scans(job.sources, lambda reading: [counting(reading.key_exprs)])
        job.note_files(request.notes, request.warnings)
        headings = [*key_headings(request.first), COUNT]
        counts = job.run(scans, canonical_keys(scans, job.settings), headings).merged(0)
        return most_frequent_first(job, counts, key_fields(request.first, counts, job.database))


def counting(keys: tuple[Expr, ...]) -> Grouping:
    return Grouping(keys, (Slot(Merge.SUM, ONE),))


def most_frequent_first(job: Job, counts: Relation, keys: Sequence[Field]) -> Result:
    column = counts.columns[-1]
    assert isinstance(column, Quantity)
    field = exact_field(column, None)
    return job.finish(counts.sql, [*keys, field], [(field, True), *((key, False) for key in keys)])
