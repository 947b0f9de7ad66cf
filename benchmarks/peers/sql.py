"""The SQL that DuckDB and ClickHouse have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

from benchmarks.dataset import Kind
from benchmarks.job import Condition, Field, Job


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


class Query(ABC):
    """A job as one SELECT. A subclass supplies what its dialect spells differently."""

    TYPES: ClassVar[dict[Kind, str]]
    AGGREGATES: ClassVar[dict[str, str]]
    PERCENTILES: ClassVar[str]  # an array, so that several share one copy of the values
    MATCHES: ClassVar[str]

    def __init__(self, job: Job, source: str) -> None:
        self.job = job
        self.source = source
        self.keys = [f"key{i}" for i in range(len(job.keys))]

    @abstractmethod
    def table(self) -> str:
        """Read the input as the dataset's columns."""

    @abstractmethod
    def word_table(self) -> str:
        """Read the input as a column named `word`."""

    @abstractmethod
    def best(self, value: str, payload: str) -> str:
        """Aggregate the `payload`s of the top values into an array, the best first."""

    @abstractmethod
    def ranked(self, table: str) -> str:
        """Give each `item` of the table's array `best` a row, with its `place` from 1."""

    @abstractmethod
    def member(self, item: str, number: int) -> str:
        """Take a member of a tuple, counting from 1."""

    def __str__(self) -> str:
        return getattr(self, self.job.command)()

    def stats(self) -> str:
        names = self.job.options["agg"]
        results = [self._aggregate(name, value) for value in self.job.values for name in names]
        return self._grouped(*results) + self._ordered()

    def top(self) -> str:
        value = self._cell(self.job.values[0])
        payload, shown = value, ["item"]
        if self.job.options.get("rows"):
            cells = [value, *(column.name for column in self.job.data.columns)]
            payload = f"({', '.join(cells)})"
            shown = [self.member("item", i + 1) for i in range(len(cells))]
        ranked = self.ranked(f"({self._grouped(f'{self.best(value, payload)} AS best')})")
        selected = ", ".join([*self.keys, "place", *shown])
        return f"SELECT {selected} FROM {ranked}" + self._ordered(after=["place"])

    def count(self) -> str:
        return self._grouped("count(*) AS n") + self._ordered(before=["n DESC"])

    def words(self) -> str:
        counts = f"SELECT word, count(*) AS n FROM {self.word_table()} GROUP BY word"
        # Naming `n` keeps the optimiser from testing every word, where once per key will do.
        return f"{counts} HAVING word != '' OR n = 0 ORDER BY n DESC, word"

    def schema(self) -> dict[str, str]:
        return {c.name: self.TYPES[self.job.read_as(c)] for c in self.job.data.columns}

    def _grouped(self, *results: str) -> str:
        keys = [
            f"{self._cell(f)} AS {key}" for f, key in zip(self.job.keys, self.keys, strict=True)
        ]
        where = " AND ".join(map(self._condition, self.job.conditions)) or "true"
        query = f"SELECT {', '.join([*keys, *results])} FROM {self.table()} WHERE {where}"
        return f"{query} GROUP BY {', '.join(self.keys)}" if keys else query

    def _ordered(self, before=(), after=()) -> str:
        keys = [self._integer(key) for key in self.keys] if self.job.text_keys else self.keys
        return (
            f" ORDER BY {', '.join([*before, *keys, *after])}" if keys and self.job.ordered else ""
        )

    def _aggregate(self, name: str, value: Field) -> str:
        cell, percentiles = self._cell(value), self.job.percentiles
        if name in percentiles:
            fractions = ", ".join(map(str, percentiles.values()))
            array = self.PERCENTILES.format(cell=cell, fractions=fractions)
            return f"{array}[{list(percentiles).index(name) + 1}]"
        return self.AGGREGATES.get(name, f"{name}({{}})").format(cell)

    def _condition(self, condition: Condition) -> str:
        field, operator, operand = condition
        cell, operand = self._cell(field), literal(operand) if field.kind is Kind.TEXT else operand
        return (
            f"{self.MATCHES}({cell}, {operand})" if operator == "~" else cell + operator + operand
        )

    def _cell(self, field: Field) -> str:
        name, part = field.column.name, field.characters
        if field.kind is Kind.CELSIUS:
            return self._integer(f"left({name}, -1)")
        if part is None:
            return name
        text = f"substring({name}, {part.start + 1}, {len(part)})"
        text = text if part.start else f"left({name}, {len(part)})"
        return self._integer(text) if field.kind is Kind.INTEGER else text

    def _integer(self, text: str) -> str:
        return f"CAST({text} AS {self.TYPES[Kind.INTEGER]})"
