"""`keyfold shell`: a Python prompt with a SparkContext ready."""

import code
import sys
from contextlib import suppress
from types import ModuleType

import click

from keyfold import __version__
from keyfold.cli.programs import prepare_for_pyspark, program_options


@click.command()
@program_options
def shell(master: str | None, memory: str | None, conf: tuple[str, ...]) -> None:
    """Open a Python prompt with a SparkContext as `sc`."""
    prepare_for_pyspark(master, memory, conf)
    from keyfold.rdd.session import SparkSession

    # What is defined at the prompt belongs to `__main__`, and so reaches the workers by value.
    main = sys.modules["__main__"] = ModuleType("__main__")
    sys.path.insert(0, "")
    with suppress(ImportError):  # Windows has no readline.
        import readline
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(vars(main)).complete)
        readline.parse_and_bind("tab: complete")
    with SparkSession.builder.getOrCreate() as spark:
        vars(main).update(spark=spark, sc=spark.sparkContext)
        banner = f"keyfold {__version__}. The SparkContext is `sc`."
        code.interact(banner, local=vars(main), exitmsg="")
