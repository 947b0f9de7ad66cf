"""Write a result as a table, TSV, CSV, JSON or Parquet."""

from __future__ import annotations

import os
from collections.abc import Iterator

from keyfold.engines.sql import literal
from keyfold.errors import KeyfoldError, UsageError
from keyfold.files.output import writing
from keyfold.tables.fields import FieldKind
from keyfold.tables.query import Query
from keyfold.tables.terminal import aligned

_SUFFIXES = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".pq": "parquet"}
_MISLEADING_SUFFIXES = (".xls", ".xlsx", ".ods", ".gz", ".bz2", ".xz", ".zst", ".zip", ".jsonl")


def format_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in _MISLEADING_SUFFIXES:
        raise UsageError(f"cannot write {suffix} files; use .tsv, .csv, .json or .parquet")
    return _SUFFIXES.get(suffix, "tsv")


def is_numeric(query: Query) -> list[bool]:
    return [field.kind in (FieldKind.EXACT, FieldKind.APPROXIMATE) for field in query.fields]


def table_lines(query: Query) -> Iterator[str]:
    rows = [[cell or "" for cell in row] for row in query.printed()]
    return aligned([query.names, *rows], is_numeric(query))


def write_file(query: Query, path: str, kind: str, shown_name: str) -> None:
    if kind == "table":
        with writing(shown_name), open(path, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in table_lines(query))
        return
    texts = [field.text for field in query.fields]
    if kind == "json":  # As JSON text, a number keeps all its digits.
        numeric = zip(query.fields, is_numeric(query), strict=True)
        texts = [f"{f.text}::VARCHAR::JSON" if is_number else f.value for f, is_number in numeric]
    select = query.typed() if kind == "parquet" else query.sql(texts)
    options = {
        "tsv": "FORMAT csv, DELIMITER '\t', COMPRESSION none",
        "csv": "FORMAT csv, COMPRESSION none",
        "json": "FORMAT json, ARRAY true, COMPRESSION uncompressed",
        "parquet": "FORMAT parquet",
    }[kind]
    target = literal(os.path.abspath(path))
    try:
        query.database.query(f"COPY ({select}) TO {target} ({options}, USE_TMP_FILE false)")
    except KeyfoldError as error:
        raise KeyfoldError(str(error).replace(os.path.abspath(path), shown_name)) from error
