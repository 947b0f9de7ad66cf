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
from keyfold.tables.aggregates import how_many
from keyfold.tables.fields import exact_field, text_field
from keyfold.tables.job import Job
from keyfold.tables.keys import canonical_keys, key_fields
from keyfold.tables.options import Options, Paths, Several, at_least
from keyfold.tables.request import Request
from keyfold.tables.result import Result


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
    at_least(1, "-n", n)
    with Job(files, options) as job:
        request = Request(job.settings, by, value, one_group=all, needs_value=True)
        scans, numbers = [], []
        for reading in request.read(job.sources):
            if len(reading.values) > 1:
                raise UsageError("top ranks one --value")
            numbers.append(number := request.number(reading, 0))
            kept = Top(
                negated(number) if smallest else number, n, decoded(RECORD) if rows else None
            )
            grouping = (_once_each if distinct else _all_of)(reading.key_exprs, kept)
            scans.append(
                reading.file.scan(reading.filters, sentinels.with_extremes([grouping], [number]))
            )
        job.note_files(request.notes)
        store = job.run(scans, canonical_keys(scans[0].fold.groupings, job.settings.ignore_case))

        candidates, first = store.merged(0), request.first
        keys = key_fields(first, candidates, job.database)
        name = first.file.columns.name(first.values[0]) or "value"
        job.notes += sentinels.hints(name, list(sentinels.extremes(store, numbers[0])))
        ranked = candidates.columns[len(keys)]
        assert isinstance(ranked, Quantity)
        shown = replace(ranked, sql=f"(-{ranked.sql})") if smallest else ranked
        rank = exact_field(Quantity("rank", 0, n), None).named("rank")
        fields = [*keys, rank, exact_field(shown, job.settings.round).named(name, "value")]
        last = len(candidates.columns) - 1
        fields += [text_field(f"c{last}").named("row")] * rows
        source = _ranking(candidates.sql, len(keys), n, f"c{last - 1}" if rows else None, distinct)
        return job.finish(source, fields, [(field, False) for field in (*keys, rank)])


def _all_of(keys: tuple[Expr, ...], kept: Top) -> Grouping:
    return Grouping(keys, top=kept)


def _once_each(keys: tuple[Expr, ...], kept: Top) -> Grouping:
    """Make the value part of the key. Only a label needs a top, to keep the earliest."""
    if kept.label:
        return Grouping((*keys, kept.value), top=replace(kept, n=1))
    return Grouping((*keys, kept.value), (how_many(kept.value),))


def _ranking(candidates: str, key_count: int, n: int, position: str | None, distinct: bool) -> str:
    keys, value = [f"c{place}" for place in range(key_count)], f"c{key_count}"
    candidates = f"FROM ({candidates}) WHERE {value} IS NOT NULL"
    if distinct and position:
        same_value = f"PARTITION BY {', '.join([*keys, value])} ORDER BY {position}"
        candidates += f" QUALIFY row_number() OVER ({same_value}) = 1"
    window = f"PARTITION BY {', '.join(keys)} " * bool(keys) + f"ORDER BY {value} DESC"
    window += f", {position}" * bool(position)
    return f"SELECT *, row_number() OVER ({window}) AS rank FROM ({candidates}) QUALIFY rank <= {n}"
