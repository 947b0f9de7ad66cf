"""Bring together what the aggregates of `stats` need, as one query with a row for each key."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from keyfold.engines.sql import Quantity, same_keys
from keyfold.engines.store import Store
from keyfold.errors import KeyfoldError
from keyfold.expr.numbers import MOST_DIGITS
from keyfold.kernel.columns import Numbers
from keyfold.tables.aggregates import Need
from keyfold.tables.ranks import BunchedRanks, Neighbours, Ranks

_ROWS_AT_ONCE = 1 << 16


class _Work(NamedTuple):
    function: Callable[..., Any]
    inputs: Sequence[Quantity]
    gives: Literal["DOUBLE", "BIGNUM"]


class KeyRows:
    """The first grouping's rows, which gain columns as the aggregates ask for them."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.main = store.merged(0)
        self.slots = self.main.kept
        self._keys = self.main.keys
        self._ranks: dict[int, Ranks] = {}
        self._distinct: dict[str, str] = {}
        self._named: dict[str, str] = {}
        self._computed: dict[str, _Work] = {}

    def finish(self) -> str:
        """Give the query, once the aggregates have asked for all that they need."""
        joined = [(ranks.columns, ranks.query()) for ranks in self._ranks.values()]
        joined += (([name], query) for name, query in self._distinct.items())
        columns = ["main.*", *(name for names, _ in joined for name in names)]
        joins = (
            f"LEFT JOIN ({query}) joined{n} ON {same_keys(self._keys, 'main', f'joined{n}')}"
            for n, (_, query) in enumerate(joined)
        )
        rows = f"SELECT {', '.join(columns)} FROM ({self.main.sql}) main {' '.join(joins)}"
        for name, sql in self._named.items():
            rows = f"SELECT *, {sql} AS {name} FROM ({rows})"
        if not self._computed:
            return rows
        # Python's answers find their rows by number.
        numbered = f"SELECT *, row_number() OVER () AS n FROM ({rows})"
        self.store.database.query(f"CREATE TABLE numbered AS {numbered}")
        for answer, work in self._computed.items():
            self._fill(answer, work)
        return " ".join(["FROM numbered", *(f"JOIN {name}s USING (n)" for name in self._computed)])

    def ranks(self, grouping: int) -> Ranks:
        if grouping not in self._ranks:
            arguments = f"ranks{grouping}", self.store.merged(grouping), self._keys
            self._ranks[grouping] = (
                BunchedRanks(*arguments, self.store.database)
                if self.store.groupings[grouping].bunches
                else Ranks(*arguments)
            )
        return self._ranks[grouping]

    def distinct(self, grouping: int) -> Quantity:
        """Count the values of a grouping that counts (key, value) pairs."""
        name, weight = f"distinct{grouping}", f"c{len(self._keys) + 1}"
        select = ", ".join([*self._keys, f"count(*) AS {name}"])
        pairs = self.store.merged(grouping).sql
        self._distinct[name] = f"SELECT {select} FROM ({pairs}) WHERE {weight} > 0 GROUP BY ALL"
        return Quantity(f"coalesce({name}, 0)", 0, 1 << 62)

    def has_any(self, condition: str) -> bool:
        return bool(self.store.database.query(f"FROM ({self.main.sql}) WHERE {condition} LIMIT 1"))

    def named(self, sql: str) -> str:
        self._named[name := f"named{len(self._named)}"] = sql
        return name

    def compute(self, work: _Work) -> str:
        """Add a column that Python works out, and give the SQL that reads it."""
        self._computed[answer := f"answer{len(self._computed)}"] = work
        return answer

    def _fill(self, answer: str, work: _Work) -> None:
        database = self.store.database
        database.query(f"CREATE TABLE {answer}s (n BIGINT, {answer} {work.gives})")
        select = f"SELECT n, {', '.join(each.sql for each in work.inputs)} FROM numbered"
        done = 0
        while batch := database.query(f"{select} WHERE n > {done} AND n <= {done + _ROWS_AT_ONCE}"):
            numbers, *columns = zip(*batch, strict=True)
            # A BIGNUM comes as text.
            answers = [*map(work.function, *([m and int(m) for m in some] for some in columns))]
            column = array("d", answers) if work.gives == "DOUBLE" else Numbers.of(answers)
            database.load(f"INSERT INTO {answer}s FROM batch", [array("q", numbers), column])
            done += len(batch)


class ValueFinisher:
    """The `Finisher` for one value column."""

    def __init__(
        self, rows: KeyRows, groupings: Mapping[Need, int], name: str, decimals: int | None
    ) -> None:
        self.decimals = decimals
        self._rows = rows
        self._groupings = groupings
        self._name = name

    def distinct(self) -> Quantity:
        return self._rows.distinct(self._groupings[Need.DISTINCT])

    def around(self, parts: int, whole: int) -> Neighbours:
        return self._rows.ranks(self._groupings[Need.ORDER]).around(parts, whole)

    def has_any(self, condition: str) -> bool:
        return self._rows.has_any(condition)

    def named(self, sql: str) -> str:
        return self._rows.named(sql)

    def double_from(self, function: Callable[..., float], *inputs: Quantity) -> str:
        return f"nullif({self._rows.compute(_Work(function, inputs, 'DOUBLE'))}, 'nan')"

    def mantissa_from(self, function: Callable[..., int | None], *inputs: Quantity) -> str:
        return self._rows.compute(_Work(function, inputs, "BIGNUM"))

    def check_digits(self, total: Quantity, count: Quantity) -> None:
        """Values such as 1e300 are approximate anyway, but a sum of exact ones is never rounded."""
        if total.bound < 10 ** (MOST_DIGITS + total.scale):
            return
        digits = f"length(ltrim({total.sql}::VARCHAR, '-')) - {total.scale}"
        # Only an approximate value takes a sum beyond what so many exact ones could reach.
        reach = f"{count.sql} * 1.000001e{MOST_DIGITS}"
        may_be_exact = f"{count.sql} > 1 AND abs({total.double()}) <= {reach}"
        if self.has_any(f"{digits} > {MOST_DIGITS} AND {may_be_exact}"):
            raise KeyfoldError(f"a sum of column {self._name} has more than {MOST_DIGITS} digits")
        if self.has_any(f"isinf({total.double()})"):
            raise KeyfoldError(f"a sum of column {self._name} is out of range, past 1e308")
