"""What a program sends to executors beside its functions: broadcasts, files and its modules."""

from __future__ import annotations

import functools
import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from keyfold.engines.local.rdds.store import copy_into
from keyfold.engines.spark.cluster import Cluster
from keyfold.files.output import writing
from keyfold.plan.captured import Captured, dumps
from keyfold.plan.task import ARCHIVES, FILES_VARIABLE, current_task

_BROADCASTS_HELD = 16

broadcasts: dict[str, Any] = {}  # Spark's own, by our names. Both the driver and tasks look here.


@dataclass(frozen=True)
class Broadcast:
    name: str

    def load(self) -> Any:
        # The tasks of a process share one copy.
        return _load_once(self) if current_task.get() else self.copy()

    def copy(self) -> Any:
        return broadcasts[self.name].value.copy()


_load_once = functools.lru_cache(_BROADCASTS_HELD)(Broadcast.copy)


@dataclass(frozen=True)
class Surroundings:
    """What lets a task find the files and modules that the driver finds."""

    bundles: tuple[str, ...]  # Archives that Spark has fetched, each with one added file in it.
    import_path: list[str]  # The driver's. Some of it is there if the machines share a disk.
    prepare: Callable[[], None] | None

    def enter(self) -> None:
        entries = [entry for entry in self.import_path if entry not in sys.path]
        sys.path += filter(os.path.exists, entries)
        if self.bundles:
            os.environ[FILES_VARIABLE] = _unpacked(self.bundles)
        if self.prepare:
            self.prepare()


@functools.cache
def _unpacked(bundles: tuple[str, ...]) -> str:
    from pyspark import SparkFiles

    folder = tempfile.mkdtemp(prefix="keyfold-files-")
    for bundle in bundles:
        shutil.unpack_archive(SparkFiles.get(bundle), folder, filter="tar")
    archives = (name for name in os.listdir(folder) if name.lower().endswith(ARCHIVES))
    sys.path[1:1] = [folder, *(os.path.join(folder, name) for name in archives)]
    importlib.invalidate_caches()
    return folder


class Shipper:
    """The driver's side."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._values: dict[str, Captured[Any]] = {}
        self._bundles: list[str] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="keyfold-")

    def share(self, value: Captured[Any]) -> Broadcast:
        name = os.urandom(16).hex()
        with self._cluster.calling():
            broadcasts[name], self._values[name] = self._cluster.context.broadcast(value), value
        return Broadcast(name)

    def unshare(self, name: str) -> None:
        # Not destroyed: Spark may have to run an earlier stage again. It frees it after that.
        if self._values.pop(name, None):
            broadcasts.pop(name).unpersist()

    def broadcasts_in(self, work: object) -> dict[str, Any]:
        """Find the broadcasts that some work uses, itself or through a later broadcast."""
        found, pickles = {}, [dumps(work)] if self._values else []
        for name, value in reversed(self._values.items()):
            if any(name.encode() in pickled for pickled in pickles):
                found[name] = broadcasts[name]
                pickles.append(value.pickled)
        return found

    def add_file(self, path: str) -> str:
        """Spark takes no folder, and no name twice, so each file goes in an archive of its own."""
        folder = os.path.join(self._scratch.name, "files")
        copy = copy_into(folder, path)
        # Spark serves a file from where it is, to every executor that joins until Spark stops.
        lasting = self._cluster.temporary_folder
        with writing(f"the temporary folder {lasting}"):
            base = os.path.join(lasting, f"keyfold-{os.urandom(8).hex()}")
            bundle = shutil.make_archive(base, "tar", folder, os.path.basename(copy))
        with self._cluster.calling():
            self._cluster.context.addFile(bundle)
        self._bundles.append(os.path.basename(bundle))
        return copy

    def surroundings(self, prepare: Callable[[], None] | None) -> Surroundings:
        return Surroundings(tuple(self._bundles), list(map(os.path.abspath, sys.path)), prepare)

    def close(self) -> None:
        for name in self._values:
            del broadcasts[name]
        self._values.clear()
        self._scratch.cleanup()
