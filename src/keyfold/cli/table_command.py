"""What the four table commands share: their common options, and printing the result."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from keyfold.cli.completion import complete_column
from keyfold.engines.spark.masters import parse_conf
from keyfold.errors import UsageError
from keyfold.tables.messages import show_plot
from keyfold.tables.options import FORMATS
from keyfold.tables.results.result import Result

_columns = partial(click.option, multiple=True, shell_complete=complete_column)
value_option = partial(_columns, "--value", metavar="COLUMN")
by_option = _columns("--by", metavar="KEY", help="Group by this. Repeatable.")
all_option = click.option("--all", is_flag=True, help="Make one group, with no key column.")

_ARGUMENTS = {
    "FILE": "A file, a folder, a glob, a URL, or - for standard input, which is the default."
    " gzip, bzip2, xz and zstd are read as they are.",
    "COLUMN": "A name, or a number from 1; 1,2 is a list. COLUMN:3-5 takes those characters of it,"
    " and :16-19 those of the whole line.",
    "KEY": "A COLUMN, :file, or a date column with :year, :month, :day, :hour, :monthofyear,"
    " :weekday or :hourofday.",
}


def _option(declaration: str, help: str, **settings: Any) -> click.Option:
    """Declare an option as its help shows it, such as `-o --output FILE`."""
    names, words = [], declaration.split()
    while words and words[0].startswith("-"):
        names.append(words.pop(0))
    if not words:
        return click.Option(names, is_flag=True, help=help, **settings)
    settings.setdefault("type", {"N": int, "FILE": click.Path()}.get(words[0], str))
    return click.Option(names, metavar=words[0], help=help, **settings)


_SECTIONS = {
    "Choosing": [
        _option(
            "--where CONDITION",
            "Keep rows where KEY=TEXT; also != < <= > >=, and ~ !~ for a regular expression."
            " Repeated, all must hold.",
            multiple=True,
            shell_complete=complete_column,
        ),
    ],
    "Reading": [
        _option("--sep TEXT", "The separator. A space stands for runs of blanks."),
        _option("--header/--no-header", "Whether the table starts with a header.", default=None),
        _option("--skip N", "Pass over the first N lines of each file."),
        _option("--encoding NAME", "The encoding, if it is not UTF-8, such as cp1252 or gbk."),
        _option("--decimal MARK", "The decimal mark: . or ,"),
        _option("--date-format FORMAT", "Such as %d/%m/%Y, epoch, epoch-ms or excel."),
        _option("--missing TEXT", "This stands for no value. Repeatable.", multiple=True),
        _option("--ignore-case", "Make one key of those that differ only in case."),
        _option("--skip-bad", "Go on past bad rows, and count them."),
        _option("--rejects FILE", "Go on past bad rows, and keep them there."),
    ],
    "Showing": [
        _option("--sort NAME", "Sort by a column of the result. Repeatable.", multiple=True),
        _option("--desc", "Sort from high to low."),
        _option("--limit N", "Print only the first N rows."),
        _option("--round N", "Round to N decimals."),
        _option(
            "--format FORMAT",
            f"One of {', '.join(FORMATS)}. A terminal gets a table, and a pipe TSV.",
            type=click.Choice(FORMATS),
        ),
        _option("-o --output FILE", "Write to a file, in the format of its suffix."),
        _option("--plot", "Also draw the result in the terminal."),
        _option("--plot-file FILE", "Also draw the result in a .png, .svg or .pdf file."),
    ],
    "Running": [
        _option("--master URL", "Run on Apache Spark, such as spark://HOST:7077 or yarn."),
        _option("--conf KEY=VALUE", "A setting for Spark. Repeatable.", multiple=True),
        _option("--threads N", "By default, one for each usable CPU."),
        _option("--memory SIZE", "Spill to disk past this much, such as 2GB."),
        _option("--explain", "Show the plan and how it ran, on standard error."),
        _option("-q --quiet", "Show no notes and no progress."),
    ],
}


class TableCommand(click.Command):
    """Takes files and the shared options, and lists those by section in its help."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._own = list(self.params)
        files = click.Argument(["files"], nargs=-1, metavar="[FILE]...", type=click.Path())
        self.params += [files, *(option for section in _SECTIONS.values() for option in section)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Arguments"):
            formatter.write_dl(list(_ARGUMENTS.items()))
        own = [*self._own, self.get_help_option(ctx)]
        sections: dict[str, Sequence[click.Parameter | None]] = {"Options": own, **_SECTIONS}
        for title, options in sections.items():
            records = (option.get_help_record(ctx) for option in options if option)
            with formatter.section(title):
                formatter.write_dl(list(filter(None, records)))


def run_and_print(
    function: Callable[..., Result], files: tuple[str, ...], plot: bool, **options: Any
) -> None:
    if not sys.stdout:
        raise UsageError("standard output is closed")
    if options["output"] == "-":
        options["output"] = None
    options["conf"] = parse_conf(options["conf"])
    prints, is_terminal = options["output"] is None, sys.stdout.isatty()
    if not files and sys.stdin and sys.stdin.isatty():
        raise UsageError("name a file, or pipe some text in; - reads from the keyboard")
    if options["format"] == "parquet" and prints and is_terminal:
        raise UsageError("Parquet is not for a terminal; add -o FILE")
    result = function(*files, **options)
    if prints:
        result.write_to(sys.stdout.buffer, options["format"] or ("table" if is_terminal else "tsv"))
    if plot:
        show_plot(result.plot(), is_aside=prints and not is_terminal)
