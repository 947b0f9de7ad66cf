"""Output as Hadoop writes it: a folder of part files, which appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module

from keyfold.errors import KeyfoldError
from keyfold.files.output import writing
from keyfold.files.streams import COMPRESSIONS


@contextmanager
def new_folder(path: str) -> Iterator[str]:
    """Give a hidden draft folder, which becomes `path` if the block succeeds."""
    target = os.path.abspath(path)
    draft = os.path.join(os.path.dirname(target), f".keyfold-{os.urandom(8).hex()}")
    _refuse_existing(path)
    try:
        with writing(path):
            os.makedirs(draft)
        yield draft
        _refuse_existing(path)
        with writing(path):
            open(os.path.join(draft, "_SUCCESS"), "xb").close()
            os.rename(draft, target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_part(folder: str, index: int, pieces: Iterable[bytes], compression: str | None) -> None:
    name = f"part-{index:05}"
    opener = open
    if compression:
        name += COMPRESSIONS[compression].suffix
        opener = import_module(COMPRESSIONS[compression].module).open
    # Only our own calls are guarded: an OSError from `pieces` is the user's.
    with writing(name):
        file = opener(os.path.join(folder, name), "wb")
    try:
        for piece in pieces:
            with writing(name):
                file.write(piece)
    finally:
        with writing(name):
            file.close()


def _refuse_existing(path: str) -> None:
    if os.path.lexists(path):
        raise KeyfoldError(f"the output folder {path} already exists")
