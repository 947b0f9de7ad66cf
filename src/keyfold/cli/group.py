"""The `keyfold` command: finds the subcommand, and turns its errors into messages and codes."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from keyfold import __version__
from keyfold.cli import PROGRAM_COMMANDS, TABLE_COMMANDS
from keyfold.errors import KeyfoldError, UsageError
from keyfold.tables.messages import say

COMMANDS = (*TABLE_COMMANDS, *PROGRAM_COMMANDS)


class _LazyGroup(click.Group):
    """Imports only the command that runs: `keyfold.cli.NAME` defines `NAME`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"keyfold.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        with suppress(BrokenPipeError):  # Click would make that a failure.
            return super().invoke(ctx)
        return None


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
