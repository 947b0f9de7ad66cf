"""A kernel reads text faster than Python reads rows back, so compiled stages store none.

That is the same only while the files are. So they are watched, and held open: a program may delete
its input once it has cached it, in order to save in its place.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary, WeakSet

from keyfold.errors import KeyfoldError
from keyfold.files.output import writing
from keyfold.plan.nodes import Node, TextFile, lineage

_MOST_HELD = 100  # Files of one `textFile`. A process may have only so many open.


class Originals:
    def __init__(self) -> None:
        self._first_seen = WeakKeyDictionary[Node, dict[str, object]]()
        self._held = WeakKeyDictionary[Node, dict[str, int]]()
        self._rescued = WeakSet[Node]()
        self._skipped = WeakSet[Node]()

    def have_changed(self, source: Node) -> bool:
        if not isinstance(source, TextFile):
            return False
        now = {path: _identity(path) for path in _paths(source)}
        return self._first_seen.setdefault(source, now) != now

    @staticmethod
    def can_hold(source: TextFile) -> bool:
        paths = _paths(source)
        return len(paths) <= _MOST_HELD and all(map(os.path.isfile, paths))

    def skip(self, nodes: Iterable[Node]) -> None:
        """Note the caches and shuffles that Python would have filled."""
        for node in nodes:
            self._skipped.add(node)
            for source in lineage(node):
                if isinstance(source, TextFile) and source not in self._held:
                    self._hold(source)

    def was_skipped(self, node: Node) -> bool:
        return node in self._skipped

    def forget(self, node: Node) -> None:
        self._skipped.discard(node)

    def before_filling(self, node: Node) -> bool:
        """Make sure that a skipped node reads what it would have. Say if its splits have moved."""
        if node not in self._skipped:
            return False
        changed = [one for one in lineage(node) if self.have_changed(one)]
        for source in changed:
            if isinstance(source, TextFile) and source not in self._rescued:
                self._rescue(source)
        self.forget(node)
        return bool(changed)

    def _hold(self, source: TextFile) -> None:
        held = self._held[source] = {}
        for path in _paths(source) if self.can_hold(source) else ():
            with suppress(OSError):
                held[path] = os.open(path, os.O_RDONLY)
                weakref.finalize(source, os.close, held[path])

    def _rescue(self, source: TextFile) -> None:
        """Point the splits at copies of the files that were deleted or replaced."""
        held, first_seen = self._held[source], self._first_seen[source]
        gone = [path for path, identity in first_seen.items() if _identity(path) != identity]
        if any(path not in held or _identity(held[path]) != first_seen[path] for path in gone):
            raise KeyfoldError(
                f"{source.paths} has changed, and compiled stages kept no copy of its rows;"
                " checkpoint the RDD, or set KEYFOLD_COMPILE=0"
            )
        with writing("a temporary copy of the input"):
            folder = tempfile.mkdtemp(prefix="keyfold-")
            weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
            copies = {path: os.path.join(folder, str(n)) for n, path in enumerate(gone)}
            for path, copy in copies.items():
                with open(held[path], "rb", closefd=False) as old, open(copy, "wb") as new:
                    old.seek(0)
                    shutil.copyfileobj(old, new)
        for index, split in enumerate(source.splits):
            if copy := copies.get(split.source.path, ""):
                source.splits[index] = replace(split, source=replace(split.source, path=copy))
        self._rescued.add(source)


def _paths(source: TextFile) -> list[str]:
    return list(dict.fromkeys(split.source.path for split in source.splits))


def _identity(file: str | int) -> object:
    with suppress(OSError):
        status = os.stat(file)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
