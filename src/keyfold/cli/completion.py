"""Complete the names of columns in the shell, from the file that is already on the line."""

from __future__ import annotations

import os
from contextlib import suppress

import click

from keyfold.errors import KeyfoldError
from keyfold.files.sources import find_sources
from keyfold.files.terminal import printable
from keyfold.tables.options import Options, Settings
from keyfold.tables.reading.evidence import Evidence
from keyfold.tables.reading.head import Head
from keyfold.tables.reading.selectors import DATE_PARTS
from keyfold.tables.reading.table import Table


def complete_column(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    if ":" in incomplete:
        column = incomplete.rpartition(":")[0]
        choices = [f"{column}:{part}" for part in (DATE_PARTS if column else ["file"])]
    else:
        listed = incomplete[: incomplete.rfind(",") + 1]
        choices = [listed + printable(name) for name in _names(context) if name]
    return [choice for choice in choices if choice.casefold().startswith(incomplete.casefold())]


def _names(context: click.Context) -> list[str]:
    given = context.params.get
    paths = map(os.path.expanduser, [*(given("files") or ()), *context.args])
    # To read from a pipe would take its data, or hang the shell.
    stored = [path for path in paths if os.path.isfile(path) or os.path.isdir(path)]
    options = Options(
        sep=given("sep"), header=given("header"), skip=given("skip"), encoding=given("encoding")
    )
    with suppress(KeyfoldError):
        settings = Settings(options)
        for source in find_sources(stored[:1]):
            if not source.pipe:
                head = Head.read(source, settings.encoding, settings.skip or 0)
                return Table(head, settings, [], Evidence(), needs_cells=True).layout.names or []
    return []
