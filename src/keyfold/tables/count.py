"""`count`: the number of rows of each key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from keyfold.engines.sql import Quantity
from keyfold.engines.store import Relation
from keyfold.expr.fold import Grouping, Merge, Slot
from keyfold.expr.nodes import ONE, Expr
from keyfold.tables.fields import Field, exact_field
from keyfold.tables.job import Job
from keyfold.tables.keys import canonical_keys, key_fields
from keyfold.tables.options import Options, Paths, Several
from keyfold.tables.request import Request
from keyfold.tables.result import Result


def count(
    *files: Paths, by: Several = None, all: bool = False, **options: Unpack[Options]
) -> Result:
    """Count the rows of each key, or else whole lines, as `keyfold count` does."""
    with Job(files, options) as job:
        request = Request(job.settings, by, None, one_group=all, needs_value=False)
        readings = request.read(job.sources)
        scans = [each.file.scan(each.filters, [counting(each.key_exprs)]) for each in readings]
        job.note_files(request.notes)
        store = job.run(scans, canonical_keys(scans[0].fold.groupings, job.settings.ignore_case))
        counts = store.merged(0)
        return most_frequent_first(job, counts, key_fields(request.first, counts, job.database))


def counting(keys: tuple[Expr, ...]) -> Grouping:
    return Grouping(keys, (Slot(Merge.SUM, ONE),))


def most_frequent_first(job: Job, counts: Relation, keys: Sequence[Field]) -> Result:
    column = counts.columns[-1]
    assert isinstance(column, Quantity)
    field = exact_field(column, None).named("count")
    return job.finish(counts.sql, [*keys, field], [(field, True), *((key, False) for key in keys)])
