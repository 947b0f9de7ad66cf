"""A kernel reads text faster than Python reads rows back, so compiled stages store none.

That is the same only while the files are, which is what this watches.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakKeyDictionary, WeakSet

from keyfold.errors import KeyfoldError
from keyfold.plan.nodes import Node, TextFile, lineage


class Originals:
    def __init__(self) -> None:
        self._first_seen = WeakKeyDictionary[Node, list[object]]()
        self._skipped = WeakSet[Node]()

    def have_changed(self, source: Node) -> bool:
        if not isinstance(source, TextFile):
            return False
        paths = dict.fromkeys(split.source.path for split in source.splits)
        now = list(map(_identity, paths))
        return self._first_seen.setdefault(source, now) != now

    def skip(self, nodes: Iterable[Node]) -> None:
        """Note the caches and shuffles that Python would have filled."""
        self._skipped.update(nodes)

    def was_skipped(self, node: Node) -> bool:
        return node in self._skipped

    def forget(self, node: Node) -> None:
        self._skipped.discard(node)

    def before_filling(self, node: Node) -> None:
        if node in self._skipped:
            for source in filter(self.have_changed, lineage(node)):
                assert isinstance(source, TextFile)
                raise KeyfoldError(
                    f"{source.paths} has changed, and compiled stages kept no copy of its rows;"
                    " checkpoint the RDD, or set KEYFOLD_COMPILE=0"
                )
            self.forget(node)


def _identity(path: str) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
