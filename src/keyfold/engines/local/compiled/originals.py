"""A kernel reads text faster than Python reads rows back, so compiled stages store none.

That is the same only while the files are. So they are watched, and held open: a program may delete
its input once it has cached it, in order to save in its place.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import IO
from weakref import WeakKeyDictionary, WeakSet

from keyfold.engines.local.rdds.folders import make_folder
from keyfold.errors import KeyfoldError
from keyfold.files.output import writing
from keyfold.plan.compiled.chains import chain_of
from keyfold.plan.nodes import Node, Pipeline, Shuffle, TextFile

_MOST_HELD = 100  # Files of one `textFile`. A process may have only so many open.
_MOST_COPIED = 256 << 20  # Bytes. Copying takes about as long as the kernel does.

_content = attrgetter("st_size", "st_mtime_ns")
_ownership = attrgetter("st_nlink", "st_mode", "st_uid", "st_gid")


class Originals:
    def __init__(self, folder: str) -> None:
        self._folder = folder  # For copies.
        self._first_seen = WeakKeyDictionary[TextFile, list[object]]()
        self._held = WeakKeyDictionary[TextFile, dict[str, _Held]]()
        self._copies = WeakKeyDictionary[TextFile, TextFile]()
        self._skipped = WeakSet[Node]()
        self._rescued = WeakKeyDictionary[Node, Node | None]()  # None if it has no need to be.

    def have_changed(self, source: Node) -> bool:
        """Compare a text file with how it was at the first such call."""
        if not isinstance(source, TextFile):
            return False
        now = list(map(_identity, _paths(source)))
        return self._first_seen.setdefault(source, now) != now

    @staticmethod
    def can_hold(source: TextFile) -> bool:
        paths = _paths(source)
        return len(paths) <= _MOST_HELD and all(map(os.path.isfile, paths))

    def skip(self, node: Node, source: TextFile, *, is_cache: bool) -> None:
        """Note a cache or a shuffle that Python would have filled from some files."""
        self._skipped.add(node)
        with suppress(OSError):  # That matters only if the files change.
            if source not in self._held and self.can_hold(source):
                self._held[source] = {path: _Held(path) for path in _paths(source)}
            files = self._held.get(source, {}).values()
            if is_cache and sum(file.size for file in files) <= _MOST_COPIED:
                make_folder(self._folder)
                for file in files:
                    file.detach(self._folder)

    def was_skipped(self, node: Node) -> bool:
        return node in self._skipped

    def forget(self, node: Node) -> None:
        self._skipped.discard(node)
        self._rescued.pop(node, None)

    def close(self) -> None:
        """Let go of the files. Windows would not remove a folder with an open one."""
        self._held.clear()

    def as_first_read(self, node: Node) -> Node:
        """Give what Python has to compute for a node: if it was skipped, the rows of that time."""
        if node not in self._rescued:
            source = _source_of(node) if node in self._skipped else None
            if isinstance(source, TextFile) and self.have_changed(source):
                if source not in self._copies:
                    self._copies[source] = self._copy(source)
                self._rescued[node] = _with_source(node, self._copies[source])
            elif isinstance(node, Shuffle):  # Python fills all of one at once, and keeps it.
                self._rescued[node] = None
        return self._rescued.get(node) or node

    def _copy(self, source: TextFile) -> TextFile:
        held, copy = self._held.get(source), replace(source)
        if not held or not all(file.is_intact() for file in held.values()):
            raise KeyfoldError(
                f"{source.paths} has changed, and compiled stages kept no copy of its rows;"
                " checkpoint the RDD, or set KEYFOLD_COMPILE=0"
            )
        with writing("a temporary copy of the input"):
            make_folder(self._folder)
            folder = tempfile.mkdtemp(prefix="keyfold-", dir=self._folder)
            weakref.finalize(copy, shutil.rmtree, folder, ignore_errors=True)
            paths = {path: os.path.join(folder, str(number)) for number, path in enumerate(held)}
            for path, file in held.items():
                with open(paths[path], "wb") as target:
                    file.write_to(target)
        vars(copy)["splits"] = [
            replace(split, source=replace(split.source, path=paths[split.source.path]))
            for split in source.splits
        ]
        return copy


class _Held:
    """A file that is kept open. It outlasts being deleted or replaced, but not being written to."""

    def __init__(self, path: str) -> None:
        self._path: str | None = path
        self._take(open(path, "rb"))  # noqa: SIM115
        self.size = self._status.st_size

    def detach(self, folder: str) -> None:
        """Change to a nameless copy, which nothing can write to and no crash leaves behind."""
        if self._path:
            copy = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            try:
                self.write_to(copy)
            except OSError:
                copy.close()
                raise
            self._close()
            self._take(copy)
            self._path = None

    def is_intact(self) -> bool:
        if not self._path:
            return True
        then, now = self._status, os.fstat(self._file.fileno())
        # A writer can set the mtime back, but not the ctime. That also moves for other reasons.
        is_in_place = _identity(self._path) == _identity(self._file.fileno())
        is_explained = not is_in_place or _ownership(now) != _ownership(then)
        is_untouched = now.st_ctime_ns == then.st_ctime_ns or is_explained
        return is_untouched and _content(now) == _content(then)

    def write_to(self, target: IO[bytes]) -> None:
        self._file.seek(0)
        shutil.copyfileobj(self._file, target)
        target.flush()

    def _take(self, file: IO[bytes]) -> None:
        self._file, self._status = file, os.fstat(file.fileno())
        self._close = weakref.finalize(self, file.close)


def _source_of(node: Node) -> Node:
    return chain_of(node.parents[0] if isinstance(node, Shuffle) else node)[0]


def _with_source(node: Node, source: TextFile) -> Node:
    match node:
        case Pipeline(parent):
            return replace(node, parent=_with_source(parent, source))
        case Shuffle([parent]):
            return replace(node, parents=(_with_source(parent, source),))
    return source


def _paths(source: TextFile) -> list[str]:
    return list(dict.fromkeys(split.source.path for split in source.splits))


def _identity(file: str | int) -> object:
    with suppress(OSError):
        status = os.stat(file)
        return status.st_ino, status.st_ctime_ns, _content(status)
    return None
