"""`keyfold count`"""

from typing import Any

import click

import keyfold.tables.count as library
from keyfold.cli.table_command import TableCommand, all_option, by_option, run_and_print


@click.command(cls=TableCommand)
@by_option
@all_option
def count(**options: Any) -> None:
    """Count the rows of each key, most frequent first.

    Without --by, it counts whole lines.

    \b
    Examples:
      keyfold count names.txt
      keyfold count logs/ --by status --where 'path~^/api/' --limit 10
    """
    run_and_print(library.count, **options)
