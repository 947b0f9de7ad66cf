"""`stats`: aggregates of some value columns, for each key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Unpack

from keyfold.expr.fold import Bunches, Grouping, Slot
from keyfold.expr.nodes import Expr, Type
from keyfold.expr.numbers import text_presence
from keyfold.tables import sentinels
from keyfold.tables.aggregates import Aggregate, Keep, Need, how_many, parse_aggregates, total
from keyfold.tables.finisher import KeyRows, ValueFinisher
from keyfold.tables.job import Job, start_job
from keyfold.tables.keys import canonical_keys, key_fields, key_headings
from keyfold.tables.options import Options, Paths, Several, texts
from keyfold.tables.reading.kinds import Kind
from keyfold.tables.reading.request import Reading, Request
from keyfold.tables.reading.selectors import Selector
from keyfold.tables.reading.table_file import TableFile
from keyfold.tables.repetition import has_few_pairs
from keyfold.tables.results.fields import Field
from keyfold.tables.results.headings import Heading, Role
from keyfold.tables.results.result import Result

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
    with start_job(files, options) as job:
        request = Request(job.settings, by, value, one_group=all, needs_value=True)
        plan = _StatsPlan(job, request, aggregates)
        scans = request.scans(job.sources, plan.groupings)
        job.note_files(request.notes, request.warnings)
        headings = [*key_headings(request.first), *plan.headings()]
        store = job.run(scans, canonical_keys(scans, job.settings), headings)

        rows = KeyRows(store)
        keys = key_fields(request.first, rows.main, job.database)
        fields = [*keys, *plan.fields(rows)]
        return job.finish(rows.finish(), fields, [(key, False) for key in keys])


class _Extra(NamedTuple):
    """A grouping for what aggregates need of a value: its bunches, or else (key, value) pairs."""

    value: int
    serves: set[Need]
    is_bunched: bool


class _StatsPlan:
    """The first grouping has the slots of every value, one value after another. Extras follow."""

    def __init__(self, job: Job, request: Request, aggregates: Sequence[Aggregate]) -> None:
        self._job = job
        self._request = request
        self._aggregates = aggregates
        keeps = (keep for aggregate in aggregates for keep in aggregate.keeps)
        self._keeps = list(dict.fromkeys(keeps)) or [how_many]
        self._values: list[Expr] = []  # As the first file has them.
        self._needs = {aggregate.need for aggregate in aggregates if aggregate.need}
        self._extras: list[_Extra] = []

    def groupings(self, reading: Reading) -> list[Grouping]:
        keys = reading.key_exprs
        values = [self._value(reading, index) for index in range(len(reading.values))]
        if reading is self._request.first:
            self._values = values
            self._extras = [
                extra
                for n, value in enumerate(values)
                for extra in self._extras_for(reading, n, value)
            ]
        slots = (self._slot(keep, value) for value in values for keep in self._keeps)
        groupings = [Grouping(keys, tuple(slots))]
        for index, _, is_bunched in self._extras:
            value = values[index]
            pairs = Grouping((*keys, value), (self._slot(how_many, value),))
            groupings.append(Grouping(keys, bunches=Bunches(value)) if is_bunched else pairs)
        return sentinels.with_extremes(groupings, [v for v in values if v.type is Type.NUMBER])

    def headings(self) -> list[Heading]:
        headings = []
        for name in self._names:
            for aggregate in self._aggregates:
                full_name = f"{name}_{aggregate.name}"
                headings.append(
                    Heading(
                        full_name if len(self._names) > 1 else aggregate.name,
                        Role.TALLY if aggregate.takes_text else Role.MEASURE,
                        aliases=(full_name, aggregate.name, *aggregate.aliases),
                        subject=_subject(name),
                    )
                )
        return headings

    def fields(self, rows: KeyRows) -> list[Field]:
        fields, slots = [], iter(rows.slots)
        for index, (name, value) in enumerate(zip(self._names, self._values, strict=True)):
            kept = {keep: next(slots) for keep in self._keeps}
            extremes = sentinels.extremes(rows.store, value) if value.type is Type.NUMBER else []
            self._job.notes += sentinels.hints(_subject(name), extremes)
            extras = enumerate(self._extras, 1)
            serving = {need: n for n, each in extras if each.value == index for need in each.serves}
            finisher = ValueFinisher(rows, serving, name, self._job.settings.round)
            for aggregate in self._aggregates:
                fields.append(aggregate.finish(finisher, *(kept[k] for k in aggregate.keeps)))
        return fields

    @property
    def _names(self) -> list[str]:
        first = self._request.first
        return [first.file.columns.name(value) or value.written for value in first.values]

    def _extras_for(self, reading: Reading, index: int, value: Expr) -> list[_Extra]:
        table, needs = reading.file.table, self._needs
        # Bunches never shrink by merging, so a cluster would send every value to its driver.
        may_bunch = Need.ORDER in needs and not self._job.settings.is_on_spark
        if may_bunch and not has_few_pairs(
            table.body.data, table.cutter.framing, reading.key_exprs, value
        ):
            return [_Extra(index, {need}, need is Need.ORDER) for need in Need if need in needs]
        return [_Extra(index, needs, False)] if needs else []

    def _value(self, reading: Reading, index: int) -> Expr:
        """Where text will do, the values are numbers only if those of all files are."""
        file, selector = reading.file, reading.values[index]
        takes_text = all(aggregate.takes_text for aggregate in self._aggregates)
        if takes_text and selector.part:
            return file.key(selector)
        if takes_text and not self._are_numbers(file, selector):
            return file.text(selector)
        return self._request.number(reading, index)

    def _are_numbers(self, file: TableFile, selector: Selector) -> bool:
        """It matters to `distinct`, and to --missing. 01234 is a code, and not 1234."""
        tells_apart = bool(self._needs)
        if not tells_apart and not self._job.settings.missing:
            return False
        kind, is_uniform, _ = file.contents(selector)
        is_padded = tells_apart and file.is_padded(selector)
        return kind is Kind.NUMBER and is_uniform and not is_padded

    def _slot(self, keep: Keep, value: Expr) -> Slot:
        if value.type is Type.TEXT:  # All that can be kept of texts is their number.
            return total(text_presence(value, self._job.settings.missing))
        return keep(value)


def _subject(name: str) -> str:
    return f"column {name}" if name.isdecimal() else name
