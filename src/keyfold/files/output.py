"""Output that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from keyfold.errors import KeyfoldError


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Report a failure of the operating system as one about the named output."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KeyfoldError(f"cannot write {name}: {error.strerror or error}") from error


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Give the path of an empty draft, which takes the file's place if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe stays what it is.
        if os.path.isdir(path):
            raise KeyfoldError(f"cannot write {path}: it is a folder")
        yield path
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".keyfold-{os.urandom(8).hex()}")
    try:
        with writing(path):
            open(draft, "xb").close()
            if os.path.exists(target):
                shutil.copymode(target, draft)
        yield draft
        with writing(path):
            os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)
