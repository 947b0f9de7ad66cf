"""How a job is described: once, in keyfold's own terms, from which each peer's query follows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from benchmarks.dataset import Column, Dataset, Kind

# The characters that each part takes from a time such as 1949-10-01 14:00:00.
_DATE_PARTS = {"year": "1-4", "month": "1-7", "day": "1-10", "hour": "1-13"}


class Field(NamedTuple):
    """A column, or some of its characters, and the kind that a peer reads it as."""

    column: Column
    kind: Kind
    characters: range | None


class Condition(NamedTuple):
    field: Field
    operator: str
    operand: str


@dataclass(frozen=True)
class Program:
    """A script in examples/ that does the job."""

    script: str
    more_inputs: tuple[Dataset, ...] = ()
    ordered: bool = True
    written_for: str = "pyspark"
    # Turns the table that a peer writes into the rows that the script prints.
    as_printed: Callable[[pl.DataFrame], pl.DataFrame] = lambda table: table


@dataclass(frozen=True)
class Job:
    name: str
    data: Dataset
    command: str | None  # None where only a program does the job
    options: dict[str, Any]  # as keyfold's functions take them
    piped: bool = False
    # keyfold cannot know that 0417 will not follow 417. Where reading the keys as integers is most
    # of a peer's lead, this makes it keep them as text too, and its other time is shown beside.
    text_keys: bool = False
    program: Program | None = None

    @property
    def datasets(self) -> list[Dataset]:
        return [self.data, *(self.program.more_inputs if self.program else ())]

    @property
    def ordered(self) -> bool:
        return self.program is None or self.program.ordered

    @property
    def keys(self) -> list[Field]:
        if self.command == "words" or self.options.get("all"):
            return []
        return [self._field(key, Kind.TEXT) for key in self.options.get("by", ["1"])]

    @property
    def values(self) -> list[Field]:
        if self.command in ("count", "words"):
            return []
        return [self._field(value, Kind.INTEGER) for value in self.options.get("value", ["2"])]

    @property
    def conditions(self) -> list[Condition]:
        parts = (re.split("(>|=|~)", text, maxsplit=1) for text in self.options.get("where", []))
        return [Condition(self._field(key, Kind.TEXT), *rest) for key, *rest in parts]

    @property
    def percentiles(self) -> dict[str, float]:
        """The fraction that each of the job's percentiles stands for."""
        numbers = {name: name.replace("median", "p50")[1:] for name in self.options.get("agg", [])}
        return {name: int(number) / 100 for name, number in numbers.items() if number.isdigit()}

    @property
    def key_count(self) -> int:
        """The number of leading cells in a result that must match as text."""
        return 1 if self.command == "words" else len(self.keys)

    def read_as(self, column: Column) -> Kind:
        """Say how a peer should parse a column. What it has no use for is cheapest as text."""
        compared = [*self.values, *(condition.field for condition in self.conditions)]
        fields = compared if self.text_keys else compared + self.keys
        used = any(field.column is column for field in fields) or self.options.get("rows")
        return column.kind if used else Kind.TEXT

    def _field(self, spelling: str, kind_of_part: Kind) -> Field:
        name, _, part = spelling.partition(":")
        column = self.data.column(name or "1")
        if not part:
            return Field(column, column.kind, None)
        first, last = map(int, _DATE_PARTS.get(part, part).split("-"))
        return Field(column, kind_of_part, range(first - 1, last))


def _describer(command: str):
    def describe(name: str, data: Dataset, *, piped=False, text_keys=False, **options) -> Job:
        for listed in options.keys() & {"by", "value", "agg", "where"}:
            options[listed] = options[listed].split()
        return Job(name, data, command, options, piped, text_keys)

    return describe


stats, top, count, words = map(_describer, ("stats", "top", "count", "words"))
