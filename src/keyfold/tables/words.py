"""`words`: how often each word occurs."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Unpack

from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.cells import decoded
from keyfold.expr.fold import Fold
from keyfold.expr.nodes import RECORD, Expr
from keyfold.files.blocks import Split
from keyfold.files.sources import reading
from keyfold.plan.fold import Scan
from keyfold.tables.count import COUNT, counting, most_frequent_first
from keyfold.tables.job import start_job
from keyfold.tables.keys import text_key
from keyfold.tables.options import Options, Path, Paths, Settings
from keyfold.tables.reading.conditions import Condition
from keyfold.tables.reading.head import Head
from keyfold.tables.results.headings import Heading, Role
from keyfold.tables.results.result import Result
from keyfold.tables.tokens import Tokenizer

_HEAD_SIZE = 1 << 12  # Enough to tell text from other files.


def words(
    *files: Paths,
    lower: bool = False,
    letters: bool = False,
    stopwords: Path | None = None,
    chinese: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Count words, most frequent first, as `keyfold words` does."""
    for name in ("sep", "decimal", "date_format", "missing"):
        if options.get(name):
            option = name.replace("_", "-")
            raise UsageError(f"words reads no cells, so it does not take --{option}")
    with start_job(files, options, also_reads=[stopwords] if stopwords else []) as job:
        settings = job.settings
        tokenizer = Tokenizer(lower, settings.ignore_case, letters, chinese)
        listed = _read(os.fspath(stopwords)) if stopwords else ""
        stopped = frozenset(tokenizer.words_in(listed))
        tokenizer = replace(tokenizer, stopwords=stopped, filters=_filters(settings))

        fold = Fold(tokenizer.framing, (), (counting((decoded(RECORD),)),))
        skip = (settings.skip or 0) + bool(settings.header)
        heads = (Head.read(source, settings.encoding, skip, _HEAD_SIZE) for source in job.sources)
        scans = [Scan(Split(head.source), fold, head.lines_before) for head in heads]
        headings = [Heading("word", Role.KEY, ("key",)), COUNT]
        counts = job.run(scans, {(0, 0): tokenizer}, headings).merged(0)
        return most_frequent_first(job, counts, [text_key("c0", counts, job.database)])


def _read(path: str) -> str:
    try:
        with reading(path), open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise KeyfoldError(f"{path} is not UTF-8 text; save the stop words as that") from None


def _filters(settings: Settings) -> tuple[Expr, ...]:
    conditions = [Condition.parse(written) for written in settings.where]
    if any(condition.key.casefold() not in ("word", "1") for condition in conditions):
        raise UsageError("words has one column to test, as in --where 'word~^un'")
    return tuple(condition.on_text(RECORD, settings) for condition in conditions)
