"""The key columns of a result: their form, their names and their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from keyfold.engines.database import Database
from keyfold.engines.relations import Relation
from keyfold.expr.cells import canonical
from keyfold.expr.nodes import SOURCE_NAME, Type
from keyfold.frozen import frozen
from keyfold.plan.fold import Rekey, Scan
from keyfold.tables.options import Settings
from keyfold.tables.reading.request import Reading
from keyfold.tables.reading.selectors import WHOLE_LINE, Selector
from keyfold.tables.results.fields import Field, date_field, text_field
from keyfold.tables.results.headings import Heading, Role

_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?"


@frozen
class Canonical:
    ignore_case: bool

    def __call__(self, keys: list[str]) -> tuple[list[str], None]:
        return [canonical(key, self.ignore_case) for key in keys], None

    def keeps_all(self, joined: str) -> bool:
        return canonical(joined, self.ignore_case) == joined


def canonical_keys(scans: Sequence[Scan], settings: Settings) -> dict[tuple[int, int], Rekey]:
    return {
        (index, place): Canonical(settings.ignore_case)
        for index, grouping in enumerate(scans[0].fold.groupings)
        for place, key in enumerate(grouping.keys)
        if key.type is Type.TEXT and key != SOURCE_NAME
    }


def key_headings(reading: Reading) -> list[Heading]:
    return [
        Heading(_name(reading, key), Role.KEY, (key.written, "key"), subject=key.part or "")
        for key in reading.keys
    ]


def key_fields(reading: Reading, relation: Relation, database: Database) -> list[Field]:
    return [
        text_key(column, relation, database)
        if isinstance(column, str)
        else date_field(column, selector.part or "")
        for selector, column in zip(reading.keys, relation.columns, strict=False)
    ]


def text_key(column: str, relation: Relation, database: Database) -> Field:
    """Texts sort as numbers when all are numbers, and else by code point."""

    def first_other(test: str) -> list[tuple[Any, ...]]:
        others = f"FROM ({relation.unmerged}) WHERE ({test}) IS NOT TRUE"
        return database.query(f"SELECT {is_number} {others} LIMIT 1")

    whole, is_number = f"try_cast({column} AS BIGINT)", f"regexp_full_match({column}, '{_NUMBER}')"
    if not (found := first_other(f"{whole}::VARCHAR = {column}")):
        return text_field(column, (whole,))
    if found == [(True,)] and not first_other(is_number):
        return text_field(column, (f"{column}::DOUBLE", f"try_cast({column} AS HUGEINT)", column))
    return text_field(column)


def _name(reading: Reading, selector: Selector) -> str:
    if selector is WHOLE_LINE:
        return "line"
    unnamed = "key" if len(reading.keys) == 1 else f"key{reading.keys.index(selector) + 1}"
    return selector.part or reading.file.columns.name(selector) or unnamed
