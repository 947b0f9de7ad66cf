"""An engine's temporary folders."""

import os
import shutil
import weakref

from keyfold.files.output import writing
from keyfold.files.sources import reading


class Folder:
    """The path of a temporary folder, which is removed when nothing refers to this any more."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.remove = weakref.finalize(self, shutil.rmtree, path, ignore_errors=True)
        self.remove.atexit = False  # The engine removes them all, after it has ended the workers.


def make_folder(path: str) -> None:
    """Make a folder and any that are missing above it, for this user alone."""
    if not os.path.isdir(parent := os.path.dirname(path)):
        make_folder(parent)
    os.makedirs(path, mode=0o700, exist_ok=True)


def copy_into(folder: str, path: str) -> str:
    """Copy a file or folder into a temporary folder, and give the copy's path."""
    with writing(f"the temporary folder {folder}"):
        make_folder(folder)
    target = os.path.join(folder, os.path.basename(os.path.abspath(path)))
    with reading(path):
        if os.path.isdir(path):
            return shutil.copytree(path, target, dirs_exist_ok=True)
        return shutil.copy(path, target)
