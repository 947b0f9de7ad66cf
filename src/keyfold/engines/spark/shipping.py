"""What a program sends to executors beside its functions: broadcasts, files and its modules."""

from __future__ import annotations

import functools
import importlib
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from keyfold.engines.local.rdds.folders import copy_into
from keyfold.engines.spark.cluster import Cluster
from keyfold.files.output import writing
from keyfold.frozen import frozen
from keyfold.plan.captured import Captured, capture
from keyfold.plan.handles import Handle
from keyfold.plan.task import ARCHIVES, FILES_VARIABLE

_broadcasts: dict[str, Any] = {}  # Spark's own, by our names. Both the driver and tasks look here.


@frozen
class _Broadcast:
    name: str

    def copy(self) -> Any:
        return _broadcasts[self.name].value.copy()


@frozen
class Surroundings:
    """What lets a task find the files, modules and broadcasts that the driver finds."""

    bundles: tuple[str, ...]  # Archives that Spark has fetched, each with one added file in it.
    import_path: list[str]  # The driver's. Some of it is there if the machines share a disk.
    prepare: Callable[[], None] | None

    def enter(self, broadcasts: Mapping[str, Any]) -> None:
        _broadcasts.update(broadcasts)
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
        self._bundles: list[str] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="keyfold-")

    def share(self, value: Captured[Any]) -> Handle:
        handle = Handle(_Broadcast(os.urandom(16).hex()), value.handles)
        with self._cluster.calling():
            _broadcasts[handle.place.name] = self._cluster.context.broadcast(value)
        weakref.finalize(handle, _broadcasts.pop, handle.place.name, None)  # Spark then frees it.
        return handle

    def unshare(self, handle: Handle) -> None:
        # Not destroyed: Spark may have to run an earlier stage again. It frees it after that.
        if broadcast := _broadcasts.pop(handle.place.name, None):
            broadcast.unpersist()

    def broadcasts_in(self, work: object) -> dict[str, Any]:
        """Find the broadcasts that some work uses, itself or through another broadcast."""
        names = (handle.place.name for handle in capture(work).handles) if _broadcasts else ()
        return {name: _broadcasts[name] for name in names if name in _broadcasts}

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
        _broadcasts.clear()
        self._scratch.cleanup()
