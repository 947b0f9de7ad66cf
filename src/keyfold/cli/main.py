"""The `keyfold` command: finds the subcommand, and turns its errors into messages and codes."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from keyfold import __version__
from keyfold.errors import KeyfoldError, Terminated, UsageError
from keyfold.tables.messages import say

_TABLE_COMMANDS = ("stats", "top", "count", "words")
COMMANDS = (*_TABLE_COMMANDS, "run", "shell")


class _LazyGroup(click.Group):
    """Imports only the command that runs: `keyfold.cli.NAME` defines `NAME`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"keyfold.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def keyfold() -> None:
    """Fold large text files by key.

    \b
    Examples:
      keyfold stats weather.csv --by city --value tmax
      keyfold top weather.csv --by date:month --value tmax -n 2
      keyfold words novel.txt --lower --letters --limit 20
      keyfold run job.py

    \b
    For completion in bash (zsh and fish are alike):
      eval "$(_KEYFOLD_COMPLETE=bash_source keyfold)"
    """


def main() -> None:
    # As exceptions, these signals leave no drafts or temporary files behind.
    for name in ("SIGTERM", "SIGHUP"):
        if (ending := getattr(signal, name, None)) and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, _terminate)
    arguments = sys.argv[1:]
    if not arguments or arguments[0] not in _TABLE_COMMANDS:
        sys.exit(execute(arguments))
    # No user's code runs here, so the process can be tuned for a short life with little garbage.
    gc.set_threshold(200_000)
    code = execute(arguments)
    atexit._run_exitfuncs()
    os._exit(code)  # Taking down Python, LLVM and DuckDB piece by piece is slow.


def _terminate(number: int, _: object) -> None:
    raise Terminated(128 + number)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line, and give its exit code."""
    try:
        keyfold.main(arguments, prog_name="keyfold", standalone_mode=False)
    except click.ClickException as error:
        from keyfold.files.urls import redacted_message

        error.show(shown := io.StringIO())
        return _end(error.exit_code, redacted_message(shown.getvalue().rstrip()))
    except KeyfoldError as error:
        return _end(2 if isinstance(error, UsageError) else 1, f"keyfold: {error}")
    except MemoryError:
        return _end(1, "keyfold: out of memory; a lower --memory makes the job spill sooner")
    except (click.Abort, KeyboardInterrupt):
        return _end(130)
    except BrokenPipeError:
        pass
    except SystemExit as ending:
        if not isinstance(ending.__context__, BrokenPipeError):  # Click makes that a failure.
            raise
    return _end(0)


def _end(code: int, message: str = "") -> int:
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        # Python would flush once more as it exits, and complain of it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not code and not isinstance(error, BrokenPipeError):
            code, message = 1, f"keyfold: cannot write the output: {error.strerror}"
    if message:
        say(message, keep="\n")
    return code
