"""Notice extreme values such as -999, which files use for "not measured"."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from keyfold.engines.sql import Quantity
from keyfold.engines.store import Store
from keyfold.expr.fold import Grouping, Merge, Slot
from keyfold.expr.nodes import Expr
from keyfold.tables.results.fields import exact_field

_SENTINEL = re.compile(r"(-9{3,12}|9{4,12})(\.9+)?|(-99|999)\.9+")


def extremes_of(values: Sequence[Expr]) -> list[Slot]:
    return [Slot(merge, value) for value in values for merge in (Merge.MIN, Merge.MAX)]


def with_extremes(groupings: Sequence[Grouping], values: Sequence[Expr]) -> list[Grouping]:
    """Add a grouping for the least and greatest values, unless the first keeps them anyway."""
    lacking = tuple(slot for slot in extremes_of(values) if slot not in groupings[0].slots)
    return [*groupings, Grouping((), lacking)] if lacking else list(groupings)


def extremes(store: Store, value: Expr) -> list[str]:
    """Give a value's least and greatest over all keys, as they print."""
    queries = []
    for slot in extremes_of([value]):
        index = 0 if slot in store.groupings[0].slots else len(store.groupings) - 1
        grouping, relation = store.groupings[index], store.merged(index)
        column = relation.columns[len(grouping.keys) + grouping.slots.index(slot)]
        assert isinstance(column, Quantity)
        overall = exact_field(replace(column, sql=f"{slot.merge.value}({column.sql})"), None)
        queries.append(f"(SELECT {overall.text}::VARCHAR FROM ({relation.unmerged}))")
    [texts] = store.database.query(f"SELECT {', '.join(queries)}")
    return list(filter(None, texts))


def hints(name: str, extremes: Sequence[str]) -> Iterator[str]:
    for text in dict.fromkeys(filter(_SENTINEL.fullmatch, extremes)):
        yield f"{name} reaches {text}; if that stands for no value, add --missing={text}"
