"""Write a result as a table, TSV, CSV, JSON or Parquet."""

from __future__ import annotations

import os
import shutil

from keyfold.engines.sql import literal
from keyfold.errors import KeyfoldError, UsageError
from keyfold.files.output import writing
from keyfold.tables.results.query import Query

_BY_SUFFIX = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".pq": "parquet"}
_MISLEADING_SUFFIXES = (
    *(".xls", ".xlsx", ".ods", ".jsonl", ".ndjson", ".html", ".png", ".svg", ".pdf"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip"),
)
_COPY_OPTIONS = {
    "tsv": "FORMAT csv, DELIMITER '\t', COMPRESSION none",
    "csv": "FORMAT csv, COMPRESSION none",
    "json": "FORMAT json, ARRAY true, COMPRESSION uncompressed",
    "parquet": "FORMAT parquet",
}


def format_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in _MISLEADING_SUFFIXES:
        raise UsageError(f"-o cannot write {suffix} files; use .tsv, .csv, .json or .parquet")
    return _BY_SUFFIX.get(suffix, "tsv")


def write_file(query: Query, path: str, kind: str, shown_name: str) -> None:
    if kind == "table":
        from keyfold.tables.results.table import table_lines

        with writing(shown_name), open(path, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in table_lines(query))
        return
    target = os.path.abspath(path)
    is_nameable = target.isprintable()  # SQL has no way to write a path that is not valid text.
    written = target if is_nameable else os.path.join(query.database.folder, "output")
    options = f"{_COPY_OPTIONS[kind]}, USE_TMP_FILE false"
    try:
        query.database.query(f"COPY ({_select(query, kind)}) TO {literal(written)} ({options})")
    except KeyfoldError as error:
        raise KeyfoldError(str(error).replace(written, shown_name)) from error
    if not is_nameable:
        with writing(shown_name):
            shutil.copyfile(written, target)


def _select(query: Query, kind: str) -> str:
    if kind == "parquet":
        return query.typed()
    if kind == "json":  # As JSON text, a number keeps all its digits.
        fields = query.fields
        return query.sql(f"{f.text}::VARCHAR::JSON" if f.is_number else f.value for f in fields)
    return query.sql(field.text for field in query.fields)
