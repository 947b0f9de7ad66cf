"""`keyfold stats`"""

from typing import Any

import click

import keyfold.tables.stats as library
from keyfold.cli.table_command import (
    TableCommand,
    all_option,
    by_option,
    run_and_print,
    value_option,
)


@click.command(cls=TableCommand)
@by_option
@value_option(help="The columns to aggregate.")
@click.option(
    "--agg",
    metavar="LIST",
    multiple=True,
    help="Any of max, min, mean, count, sum, stdev, median, p0 to p100 and distinct."
    f" By default, {library.DEFAULT_AGGREGATES}.",
)
@all_option
def stats(**options: Any) -> None:
    """Print the max, min, mean and count of each key.

    With two columns, the first is the key and the second the value. Memory grows with the number
    of keys; for percentiles and distinct, also with the values of each.

    \b
    Examples:
      keyfold stats temperatures.txt
      keyfold stats weather.csv --by city --by date:year --value tmax --agg median,stdev
      keyfold stats 1901.gz --by :16-19 --value :88-92 --missing 9999
    """
    run_and_print(library.stats, **options)
