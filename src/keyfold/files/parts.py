"""Output as Hadoop writes it: a folder of part files, which appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module

from keyfold.errors import KeyfoldError
from keyfold.files import uploads
from keyfold.files.output import replacing, writing
from keyfold.files.streams import COMPRESSIONS
from keyfold.files.urls import is_url, redacted

_SUCCESS = "_SUCCESS"


class FolderExists(KeyfoldError):
    pass


@contextmanager
def new_folder(path: str, *, replace: bool = False) -> Iterator[str]:
    """Give a hidden draft folder, which becomes `path` if the block succeeds."""
    with (_remote_folder if is_url(path) else _local_folder)(path, replace) as draft:
        yield draft


@contextmanager
def _remote_folder(url: str, replace: bool) -> Iterator[str]:
    def refuse_existing() -> None:
        with writing(url):
            kind = target.kind()
        if kind:
            _refuse_taken(url, kind == "directory", replace)

    with writing(url):
        target = uploads.locate_output(url)
    refuse_existing()
    draft = uploads.hidden_beside(target)
    try:
        yield draft.url
        refuse_existing()
        with writing(url):
            uploads.publish_folder(draft, target, _SUCCESS)
    finally:
        uploads.discard(draft)


@contextmanager
def _local_folder(path: str, replace: bool) -> Iterator[str]:
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".keyfold-{os.urandom(8).hex()}")
    _refuse_existing(path, replace)
    try:
        with writing(path):
            os.makedirs(draft)
        yield draft
        _refuse_existing(path, replace)
        with writing(path):
            for name in os.listdir(draft):
                if name.startswith("."):  # The draft of a task that was killed, and run again.
                    os.remove(os.path.join(draft, name))
            open(os.path.join(draft, _SUCCESS), "xb").close()
            _move_in(draft, target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_part(folder: str, index: int, pieces: Iterable[bytes], compression: str | None) -> None:
    name = f"part-{index:05}"
    opener = open
    if compression:
        name += COMPRESSIONS[compression].suffix
        opener = import_module(COMPRESSIONS[compression].module).open
    # Each attempt at a task has its own draft, so one that fails late spoils nothing.
    with replacing(f"{folder}/{name}") as draft:
        # Only our own calls are guarded: an OSError from `pieces` is the user's.
        with writing(name):
            file = opener(draft, "wb")
        try:
            for piece in pieces:
                with writing(name):
                    file.write(piece)
        finally:
            with writing(name):
                file.close()


def _move_in(draft: str, target: str) -> None:
    if not os.path.lexists(target):
        return os.rename(draft, target)
    old = f"{draft}-old"
    try:
        os.rename(target, old)
        os.rename(draft, target)
    finally:
        if os.path.lexists(target):
            shutil.rmtree(old, ignore_errors=True)
        else:
            os.rename(old, target)


def _refuse_existing(path: str, replace: bool) -> None:
    if os.path.lexists(path):
        _refuse_taken(path, os.path.isdir(path), replace)


def _refuse_taken(path: str, is_folder: bool, replace: bool) -> None:
    if not is_folder:
        raise KeyfoldError(f"{redacted(path)} already exists, and is not a folder")
    if not replace:
        raise FolderExists(f"the output folder {redacted(path)} already exists")
