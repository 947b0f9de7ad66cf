"""The `keyfold` command: finds the subcommand, and turns its errors into messages and codes."""

import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from keyfold import __version__
from keyfold.errors import KeyfoldError, UsageError

COMMANDS = ("stats", "top", "count", "words", "run", "shell")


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
    """Fold large text files by key."""


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        keyfold.main(prog_name="keyfold", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except KeyfoldError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        _fail("out of memory; a lower --memory makes the job spill to disk sooner", 1)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"keyfold: {message}", err=True)
    sys.exit(code)
