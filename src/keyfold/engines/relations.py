"""From partial results, as they are stored in DuckDB, to the SQL that merges them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from keyfold.engines.sql import Quantity, same_keys, window
from keyfold.expr.fold import Grouping, Merge, Top
from keyfold.expr.nodes import Type
from keyfold.frozen import frozen

Term = str | Quantity  # The SQL for a text, or for a number or a list of them.

_ROWS_PER_STRAY = 100


@dataclass
class Stored:
    """Partial results that agree in their scales and widths."""

    rows: str
    scales: list[int]
    bounds: list[int]
    has_unique_keys: bool
    count: int = 0


@frozen
class Relation:
    """A query, and its columns in the order of `Grouping.columns`."""

    sql: str
    columns: list[Term]
    keys: list[str]
    unmerged: str  # The same keys, perhaps repeated, and cheaper to look through.
    parts: list[tuple[str, list[Term]]]  # Those rows as they are stored, each at its own scales.

    @property
    def kept(self) -> list[Quantity]:
        return [each for each in self.columns[len(self.keys) :] if isinstance(each, Quantity)]


def merged(stored: Iterable[Stored], grouping: Grouping) -> Relation:
    """Give a row for each key, for each bunch, or for each value of a top with its `rank`."""
    tables = sorted(stored, key=lambda table: -table.count)
    columns, keys = _terms(tables, grouping), [f"c{n}" for n in range(len(grouping.keys))]
    parts = [(f"FROM {table.rows}", _terms([table], grouping)) for table in tables]
    largest, *others = (_aligned(*part, columns, grouping) for part in parts)
    union = " UNION ALL ".join([largest, *others])
    strays = sum(table.count for table in tables[1:])
    if grouping.top:
        sql = _ranked(union, keys, grouping.top)
    elif grouping.bunches:
        sql = union
    elif tables[0].has_unique_keys and tables[0].count >= _ROWS_PER_STRAY * strays:
        sql = _with_strays(largest, others, keys, columns, grouping) if strays else largest
    else:
        sql = _grouped(union, columns, grouping)
    return Relation(sql, columns, keys, union, parts)


def _with_strays(
    most: str, others: list[str], keys: list[str], columns: list[Term], grouping: Grouping
) -> str:
    """Group only the keys that a few stray rows have, such as those that a kernel declined."""
    strays = " UNION ALL ".join(others)
    join = f"JOIN ({strays}) strays ON {same_keys(keys, 'most', 'strays')}"
    touched = _grouped(f"FROM ({most}) most SEMI {join} UNION ALL {strays}", columns, grouping)
    return f"FROM ({most}) most ANTI {join} UNION ALL {touched}"


def _grouped(rows: str, columns: list[Term], grouping: Grouping) -> str:
    select = (
        f"{_aggregate(merge, column)} AS {column.sql}"
        if merge and isinstance(column, Quantity)
        else f"c{place}"
        for place, (column, merge) in enumerate(zip(columns, merges_of(grouping), strict=True))
    )
    return f"SELECT {', '.join(select)} FROM ({rows}) GROUP BY ALL"


def _ranked(rows: str, keys: list[str], top: Top) -> str:
    value, position = (f"c{len(keys) + place}" for place in (0, 1))
    order = [f"{value} DESC", position] if top.label else [f"{value} DESC"]
    if top.distinct:
        rows = f"FROM ({rows}) QUALIFY row_number() OVER {window([*keys, value], order)} = 1"
    rank = f"row_number() OVER {window(keys, order)}"
    return f"SELECT *, {rank} AS rank FROM ({rows}) QUALIFY rank <= {top.n}"


def merges_of(grouping: Grouping) -> list[Merge | None]:
    others = len(grouping.columns) - len(grouping.slots)
    return [*[None] * others, *(slot.merge for slot in grouping.slots)]


def _aggregate(merge: Merge, column: Quantity) -> str:
    merged = f"{merge.value}({column.sql})::{column.type}"
    return f"coalesce({merged}, 0)" if merge is Merge.SUM else merged


def _terms(tables: list[Stored], grouping: Grouping) -> list[Term]:
    """Describe columns that can hold what all these tables do, once it is merged."""
    return [
        f"c{place}" if expr.type is Type.TEXT else _common(tables, place, merge)
        for place, (expr, merge) in enumerate(
            zip(grouping.columns, merges_of(grouping), strict=True)
        )
    ]


def _common(tables: list[Stored], place: int, merge: Merge | None) -> Quantity:
    scale = max(table.scales[place] for table in tables)
    bounds = [table.bounds[place] * 10 ** (scale - table.scales[place]) for table in tables]
    return Quantity(f"c{place}", scale, sum(bounds) if merge is Merge.SUM else max(bounds))


def _aligned(rows: str, own: list[Term], common: list[Term], grouping: Grouping) -> str:
    select = []
    for place, (mine, wanted) in enumerate(zip(own, common, strict=True)):
        sql = converted(mine, wanted)
        if isinstance(mine, Quantity) and grouping.columns[place].type is Type.NUMBERS:
            sql = f"[{converted(replace(mine, sql='item'), wanted)} FOR item IN {mine.sql}]"
        select.append(f"{sql} AS c{place}")
    return f"SELECT {', '.join(select)} {rows}"


def converted(own: Term, common: Term) -> str:
    if isinstance(own, Quantity) and isinstance(common, Quantity):
        return own.converted(common.scale, common.type)
    return str(own)
