"""`keyfold top`"""

from typing import Any

import click

import keyfold.tables.top as library
from keyfold.cli.table_command import (
    TableCommand,
    all_option,
    by_option,
    run_and_print,
    value_option,
)


@click.command(cls=TableCommand)
@by_option
@value_option(help="The column to rank.")
@click.option("-n", metavar="N", default=2, show_default=True, help="Values to keep for each key.")
@click.option("--smallest", is_flag=True, help="Keep the lowest values.")
@click.option("--distinct", is_flag=True, help="Count equal values as one.")
@click.option("--rows", is_flag=True, help="Print each value's whole row too.")
@all_option
def top(**options: Any) -> None:
    """Print the highest values of each key, ranked.

    Equal values keep the order of the input.

    \b
    Examples:
      keyfold top weather.tsv --by 1:month -n 2
      keyfold top sales.csv --all --value price -n 10 --smallest --rows
    """
    run_and_print(library.top, **options)
