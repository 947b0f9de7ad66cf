"""`keyfold words`"""

from typing import Any

import click

import keyfold.tables.words as library
from keyfold.cli.table_command import TableCommand, run_and_print


@click.command(cls=TableCommand)
@click.option("--lower", is_flag=True, help="Put words in lower case.")
@click.option("--letters", is_flag=True, help="Take runs of letters and digits, not punctuation.")
@click.option("--stopwords", metavar="FILE", type=click.Path(), help="Leave out a file's words.")
@click.option("--chinese", is_flag=True, help="Segment Chinese text into words.")
def words(**options: Any) -> None:
    """Count words, most frequent first.

    Words are split at white space, and keep their case and punctuation.

    \b
    Examples:
      keyfold words novel.txt --lower --letters --limit 20
      keyfold words 小说.txt --chinese --stopwords stop.txt
    """
    run_and_print(library.words, **options)
