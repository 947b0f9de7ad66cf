"""Bring together what the aggregates of `stats` need, as one query with a row for each key."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence

from keyfold.engines.sql import Quantity, same_keys
from keyfold.engines.store import Store
from keyfold.errors import KeyfoldError
from keyfold.expr.numbers import MOST_DIGITS
from keyfold.tables.ranks import BunchedRanks, Neighbours, Ranks

_ROWS_AT_ONCE = 1 << 16


class KeyRows:
    """The first grouping's rows, which gain columns as the aggregates ask for them."""

    def __init__(self, store: Store, key_count: int) -> None:
        self.store = store
        self.main = store.merged(0)
        self.slots = [c for c in self.main.columns[key_count:] if isinstance(c, Quantity)]
        self._keys = [f"c{place}" for place in range(key_count)]
        self._rows = self.main.sql
        self._ranks: dict[int, Ranks] = {}
        self._distinct: dict[str, str] = {}
        self._computed = 0

    def finish(self) -> str:
        """Give the query, once the aggregates have asked for all that they need."""
        joined = [(ranks.columns, ranks.query()) for ranks in self._ranks.values()]
        joined += (([name], query) for name, query in self._distinct.items())
        columns = ["main.*", *(name for names, _ in joined for name in names)]
        joins = (
            f"LEFT JOIN ({query}) joined{n} ON {same_keys(self._keys, 'main', f'joined{n}')}"
            for n, (_, query) in enumerate(joined)
        )
        return f"SELECT {', '.join(columns)} FROM ({self._rows}) main {' '.join(joins)}"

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
        return bool(self.store.database.query(f"FROM ({self._rows}) WHERE {condition} LIMIT 1"))

    def compute(self, function: Callable[..., float], inputs: Sequence[Quantity]) -> str:
        """Add a column of doubles that Python works out, and give the SQL that reads it."""
        database = self.store.database
        self._computed += 1
        if self._computed == 1:  # Answers find their rows by number.
            database.query(
                f"CREATE TABLE numbered AS SELECT *, row_number() OVER () AS n FROM ({self._rows})"
            )
            self._rows = "FROM numbered"
        answer = f"answer{self._computed}"
        database.query(f"CREATE TABLE {answer}s (n BIGINT, {answer} DOUBLE)")
        select = f"SELECT n, {', '.join(each.sql for each in inputs)} FROM numbered"
        insert = f"INSERT INTO {answer}s SELECT c0, nullif(c1, 'nan') FROM batch"
        done = 0
        while batch := database.query(f"{select} WHERE n > {done} AND n <= {done + _ROWS_AT_ONCE}"):
            numbers, *columns = zip(*batch, strict=True)
            answers = map(function, *(map(int, column) for column in columns))
            database.load(insert, [array("q", numbers), array("d", answers)])
            done += len(batch)
        self._rows += f" JOIN {answer}s USING (n)"
        return answer


class ValueFinisher:
    """The `Finisher` for one value column."""

    def __init__(self, rows: KeyRows, grouping: int, name: str, decimals: int | None) -> None:
        self.decimals = decimals
        self._rows = rows
        self._grouping = grouping
        self._name = name

    def distinct(self) -> Quantity:
        return self._rows.distinct(self._grouping)

    def around(self, parts: int, whole: int) -> Neighbours:
        return self._rows.ranks(self._grouping).around(parts, whole)

    def in_python(self, function: Callable[..., float], *inputs: Quantity) -> str:
        return self._rows.compute(function, inputs)

    def check_digits(self, total: Quantity, count: Quantity) -> None:
        """Values such as 1e300 are approximate anyway, but a sum of exact ones is never rounded."""
        if total.bound < 10 ** (MOST_DIGITS + total.scale):
            return
        digits = f"length(ltrim({total.sql}::VARCHAR, '-')) - {total.scale}"
        # Only an approximate value takes a sum beyond what so many exact ones could reach.
        reach = f"{count.sql} * 1.000001e{MOST_DIGITS}"
        may_be_exact = f"{count.sql} > 1 AND abs({total.double()}) <= {reach}"
        if self._rows.has_any(f"{digits} > {MOST_DIGITS} AND {may_be_exact}"):
            raise KeyfoldError(f"a sum of column {self._name} has more than {MOST_DIGITS} digits")
        if self._rows.has_any(f"isinf({total.double()})"):
            raise KeyfoldError(f"a sum of column {self._name} is out of range, past 1e308")
