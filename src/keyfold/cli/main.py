"""The process of a command: how it starts, before anything slow is imported, and how it ends."""

import atexit
import gc
import os
import signal
import sys

from keyfold.cli import PROGRAM_COMMANDS, TABLE_COMMANDS
from keyfold.errors import Terminated
from keyfold.machine import HASH_SEED


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else None
    if command in PROGRAM_COMMANDS:
        _restart_with_fixed_hashes()
    if command in TABLE_COMMANDS:  # They make little garbage, and looking for it slows imports.
        gc.set_threshold(200_000)
    # As exceptions, these signals leave no drafts or temporary files behind.
    for name in ("SIGTERM", "SIGHUP"):
        if (ending := getattr(signal, name, None)) and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, _terminate)
    from keyfold.cli.group import execute

    code = execute(sys.argv[1:])
    if command in TABLE_COMMANDS:  # No user's code has run, so no object needs a goodbye.
        atexit._run_exitfuncs()
        os._exit(code)
    sys.exit(code)


def _terminate(number: int, _: object) -> None:
    raise Terminated(128 + number)


def _restart_with_fixed_hashes() -> None:
    """Give the driver the workers' hash seed, so that sets have one order wherever a task runs."""
    # Windows cannot replace a process.
    if os.name == "posix" and "PYTHONHASHSEED" not in os.environ:
        environment = {**os.environ, "PYTHONHASHSEED": HASH_SEED}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
