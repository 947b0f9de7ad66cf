"""What the four table commands share: their common options, and printing the result."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Any

import click

from keyfold.errors import UsageError
from keyfold.tables.options import FORMATS
from keyfold.tables.result import Result

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

by_option = click.option(
    "--by",
    metavar="KEY",
    multiple=True,
    help="Group by a column (a name, or a number from 1), COLUMN:3-5, COLUMN:month or :file.",
)
all_option = click.option("--all", is_flag=True, help="Make one group, with no key column.")

_SHARED: list[Decorator] = [
    click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path()),
    click.option(
        "--where",
        metavar="CONDITION",
        multiple=True,
        help="Keep rows where KEY=TEXT; also != < <= > >=, and ~ !~ for a regular expression.",
    ),
    click.option("--sep", metavar="TEXT", help="The separator. A space stands for runs of blanks."),
    click.option("--header/--no-header", default=None, help="Whether the first row is a header."),
    click.option("--skip", metavar="N", type=int, help="Pass over the first N lines of each file."),
    click.option("--encoding", metavar="NAME", help="The encoding, if it is not UTF-8."),
    click.option("--decimal", metavar="[.|,]", help="The decimal mark."),
    click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y, epoch or epoch-ms."),
    click.option("--missing", metavar="TEXT", multiple=True, help="This stands for no value."),
    click.option("--ignore-case", is_flag=True, help="Make one key of those that differ in case."),
    click.option("--skip-bad", is_flag=True, help="Go on past bad rows, and count them."),
    click.option("--rejects", metavar="FILE", type=click.Path(), help="Also keep the bad rows."),
    click.option("--sort", metavar="NAME", multiple=True, help="Sort by a column of the result."),
    click.option("--desc", is_flag=True, help="Sort from high to low."),
    click.option("--limit", metavar="N", type=int, help="Print only the first N rows."),
    click.option("--round", metavar="N", type=int, help="Round to N decimals."),
    click.option(
        "--format", type=click.Choice(FORMATS), help="By default, TSV unless on a terminal."
    ),
    click.option(
        "-o",
        "--output",
        metavar="FILE",
        type=click.Path(),
        help="Write, in the format of the suffix.",
    ),
    click.option("--threads", metavar="N", type=int, help="By default, one for each usable CPU."),
    click.option("--memory", metavar="SIZE", help="Spill to disk past this, such as 2GB."),
    click.option(
        "--explain", is_flag=True, help="Show the plan and how it ran, on standard error."
    ),
    click.option("--quiet", "-q", is_flag=True, help="Show no notes and no progress."),
]


def shared_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for add in reversed(_SHARED):
        command = add(command)
    return command


def run_and_print(function: Callable[..., Result], files: tuple[str, ...], **options: Any) -> None:
    is_terminal = sys.stdout.isatty()
    if options["output"] == "-":
        options["output"] = None
    if not files and sys.stdin and sys.stdin.isatty():
        raise UsageError("name a file, or pipe some text in; - reads from the keyboard")
    if options["format"] == "parquet" and is_terminal and not options["output"]:
        raise UsageError("Parquet is not for a terminal; add -o FILE")
    # The libraries load while other threads scan, and would keep the GIL from them for too long.
    sys.setswitchinterval(1e-4)
    # A command makes little garbage. Looking for it, during imports and at exit, is the cost.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    result = function(*files, **options)
    if not options["output"]:
        result.write_to(sys.stdout.buffer, options["format"] or ("table" if is_terminal else "tsv"))
