"""`stats`: aggregates of some value columns, for each key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from keyfold.expr.fold import Grouping, Slot
from keyfold.expr.nodes import Expr, Type
from keyfold.expr.numbers import take_apart, text_presence
from keyfold.plan.fold import Scan
from keyfold.tables import sentinels
from keyfold.tables.aggregates import Aggregate, how_many, parse_aggregates, total
from keyfold.tables.fields import Field
from keyfold.tables.finisher import Joins, ValueFinisher
from keyfold.tables.job import Job
from keyfold.tables.keys import canonical_keys, key_fields
from keyfold.tables.options import Options, Paths, Several, texts
from keyfold.tables.request import Reading, Request
from keyfold.tables.result import Result

DEFAULT_AGGREGATES = "max,min,mean,count"


def stats(
    *files: Paths,
    by: Several = None,
    value: Several = None,
    agg: Several = DEFAULT_AGGREGATES,
    all: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Aggregate value columns by key, as `keyfold stats` does."""
    aggregates = parse_aggregates(texts(agg) or [DEFAULT_AGGREGATES])
    with Job(files, options) as job:
        request = Request(job.settings, by, value, one_group=all, needs_value=True)
        plan = _StatsPlan(request, aggregates, job.settings.missing)
        scans = [plan.scan(reading) for reading in request.read(job.sources)]
        job.note_files(request.notes)
        store = job.run(scans, canonical_keys(scans[0].fold.groupings, job.settings.ignore_case))

        joins = Joins(store, len(request.first.keys))
        keys = key_fields(request.first, joins.main, job.database)
        fields = [
            field for index in range(len(plan.values)) for field in plan.finish(index, job, joins)
        ]
        return job.finish(joins.sql, [*keys, *fields], [(key, False) for key in keys])


class _StatsPlan:
    """The first grouping has every slot. Then comes one of pairs for each value, if any are needed."""

    def __init__(
        self, request: Request, aggregates: Sequence[Aggregate], missing: frozenset[str]
    ) -> None:
        self.values: list[Expr] = []  # As the first file has them.
        self._request = request
        self._aggregates = aggregates
        self._missing = missing
        self._keeps = list(dict.fromkeys(keep for each in aggregates for keep in each.keeps)) or [
            how_many
        ]
        self._needs_pairs = any(aggregate.needs_pairs for aggregate in aggregates)

    def scan(self, reading: Reading) -> Scan:
        values = [self._value(reading, index) for index in range(len(reading.values))]
        self.values = self.values or values
        keys = reading.key_exprs
        groupings = [Grouping(keys, tuple(slot for value in values for slot in self._slots(value)))]
        if self._needs_pairs:
            groupings += (Grouping((*keys, value), (self._weight(value),)) for value in values)
        numbers = [value for value in values if value.type is Type.NUMBER]
        return reading.file.scan(reading.filters, sentinels.with_extremes(groupings, numbers))

    def finish(self, index: int, job: Job, joins: Joins) -> list[Field]:
        reading, value = self._request.first, self.values[index]
        selector = reading.values[index]
        name = reading.file.columns.name(selector) or selector.written
        extremes = list(sentinels.extremes(joins.store, value)) if value.type is Type.NUMBER else []
        job.notes += sentinels.hints(name if not name.isdecimal() else f"column {name}", extremes)
        finisher = ValueFinisher(joins, 1 + index, name, extremes, job.settings.round)
        slots = joins.slots[index * len(self._keeps) :]
        fields = []
        for aggregate in self._aggregates:
            kept = (slots[self._keeps.index(keep)] for keep in aggregate.keeps)
            full_name = f"{name}_{aggregate.name}"
            shown = full_name if len(self.values) > 1 else aggregate.name
            aliases = [
                full_name,
                aggregate.name,
                *{"mean": ["avg"], "avg": ["mean"]}.get(aggregate.name, []),
            ]
            fields.append(aggregate.finish(finisher, *kept).named(shown, *aliases))
        return fields

    def _value(self, reading: Reading, index: int) -> Expr:
        selector = reading.values[index]
        if self.values:
            is_text = self.values[index].type is Type.TEXT
        else:
            cells = reading.file.first_values(selector)
            is_text = all(
                aggregate.takes_text for aggregate in self._aggregates
            ) and not _are_numbers(cells)
        return (
            reading.file.text(selector)
            if is_text and not selector.part
            else self._request.number(reading, index)
        )

    def _slots(self, value: Expr) -> list[Slot]:
        return [self._weight(value) if keep is how_many else keep(value) for keep in self._keeps]

    def _weight(self, value: Expr) -> Slot:
        return (
            total(text_presence(value, self._missing))
            if value.type is Type.TEXT
            else how_many(value)
        )


def _are_numbers(cells: Sequence[str]) -> bool:
    """Codes such as 17 and 17B look like numbers, but not of one unit."""
    numbers = [take_apart(cell) or take_apart(cell, ",") for cell in cells]
    return bool(cells) and all(numbers) and len({number.unit for number in numbers if number}) == 1
