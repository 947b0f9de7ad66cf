"""The errors whose message is all that a user needs."""

from importlib import import_module
from types import ModuleType


class KeyfoldError(Exception):
    """Bad data, or a read or write that failed."""


class UsageError(KeyfoldError):
    """Options that make no sense, whatever the data."""


class Terminated(SystemExit):
    """A signal has told the process to end."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise KeyfoldError(
            f"{purpose} needs the {extra} extra. In keyfold's folder, run: pip install '.[{extra}]'"
        ) from error
