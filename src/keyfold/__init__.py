"""Fold large text files by key."""

from importlib import import_module

__version__ = "0.1.0"

# Each name is imported on first use, so that a command pays only for its own way in.
_HOMES = {
    "KeyfoldError": "keyfold.errors",
    "UsageError": "keyfold.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'keyfold' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
