"""`keyfold run`: a PySpark or mrjob program."""

import os
import runpy
import sys
import traceback

import click

from keyfold.cli.programs import prepare_for_pyspark, program_options
from keyfold.engines.tracebacks import format_for_user, users_frames
from keyfold.errors import KeyfoldError


@click.command(context_settings={"allow_interspersed_args": False})
@program_options
@click.option("--explain", is_flag=True, help="Say of each stage what was compiled, or why not.")
@click.argument("script", type=click.Path(exists=True, dir_okay=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED, metavar="[ARG]...")
def run(
    script: str,
    args: tuple[str, ...],
    master: str | None,
    memory: str | None,
    conf: tuple[str, ...],
    explain: bool,
) -> None:
    """Run a PySpark RDD program, with no JVM.

    Inside it, `pyspark` names keyfold's API. What follows SCRIPT is the program's own.

    \b
    Example:
      keyfold run examples/word_count.py book.txt
    """
    prepare_for_pyspark(master, memory, (*conf, "keyfold.explain=true") if explain else conf)
    sys.argv = [script, *args]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    try:
        runpy.run_path(os.path.abspath(script), run_name="__main__")
    except BrokenPipeError:
        raise
    except KeyfoldError as error:
        for frame in users_frames(traceback.extract_tb(sys.exc_info()[2]))[-1:]:
            error.args = (f"{os.path.basename(frame.filename)}, line {frame.lineno}: {error}",)
        raise
    except Exception as error:
        sys.stdout.flush()
        sys.exit(format_for_user(error).rstrip())
