"""One of Hadoop's file systems in the driver's JVM, behind fsspec's interface."""

from __future__ import annotations

import os
from contextlib import closing
from typing import Any, NoReturn

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from keyfold.engines.spark.cluster import Cluster
from keyfold.errors import KeyfoldError
from keyfold.files.urls import redacted


class HadoopFileSystem(AbstractFileSystem):  # type: ignore[misc]
    is_only_in_driver = True
    cachable = False
    root_marker = "/"

    def __init__(self, cluster: Cluster, root: str) -> None:
        super().__init__()
        self._cluster = cluster
        self._root = root
        self._hadoop = cluster.context._jvm.org.apache.hadoop.fs
        with cluster.calling():
            self._store = self._path("/").getFileSystem(cluster.context._jsc.hadoopConfiguration())

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        with self._cluster.calling():
            if not self._store.exists(self._path(path)):
                raise FileNotFoundError(path)
            return _describe(path.rstrip("/"), self._store.getFileStatus(self._path(path)))

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        entries = [self.info(path)]
        if entries[0]["type"] == "directory":
            with self._cluster.calling():
                entries = [
                    _describe(f"{path.rstrip('/')}/{status.getPath().getName()}", status)
                    for status in self._store.listStatus(self._path(path))
                ]
        return entries if detail else [entry["name"] for entry in entries]

    def cat_file(self, path: str, start: int = 0, end: int | None = None, **_: Any) -> bytes:
        with self._cluster.calling(), closing(self._store.open(self._path(path))) as stream:
            stream.seek(start)
            return bytes(stream.readAllBytes() if end is None else stream.readNBytes(end - start))

    def pipe_file(self, path: str, value: bytes, **_: Any) -> None:
        with self._cluster.calling(), closing(self._store.create(self._path(path))) as stream:
            stream.write(value)

    def put_file(self, lpath: str, rpath: str, **_: Any) -> None:
        with self._cluster.calling():
            local = self._hadoop.Path(f"file:{os.path.abspath(lpath)}")
            self._store.copyFromLocalFile(False, True, local, self._path(rpath))

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        with self._cluster.calling():
            self._store.mkdirs(self._path(path))

    def mv(self, path1: str, path2: str, **_: Any) -> None:
        if not self.isfile(path2):
            self._rename(path1, path2)
            return
        # Hadoop does not rename over a file.
        self._rename(path2, old := f"{path1}-old")
        try:
            self._rename(path1, path2)
        except BaseException:
            self._rename(old, path2)
            raise
        self.rm(old)

    def rm(self, path: str, recursive: bool = False, **_: Any) -> None:
        with self._cluster.calling():
            self._store.delete(self._path(path), recursive)

    def _rename(self, source: str, target: str) -> None:
        with self._cluster.calling():
            if not self._store.rename(self._path(source), self._path(target)):
                raise OSError(f"Hadoop refused to rename {source}")

    def _open(self, path: str, mode: str = "rb", **options: Any) -> AbstractBufferedFile:
        return AbstractBufferedFile(self, path, mode, **options)  # It reads with `cat_file`.

    def _path(self, path: str) -> Any:
        return self._hadoop.Path(self._root + path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _OutOfReach, (redacted(self._root),)


class _OutOfReach:
    """What a task gets in the file system's place."""

    is_only_in_driver = True

    def __init__(self, root: str) -> None:
        self._root = root

    def open(self, *_: Any, **__: Any) -> NoReturn:
        raise KeyfoldError(f"only Spark's reader can open {self._root}, and this task needs a file")


def _describe(path: str, status: Any) -> dict[str, Any]:
    kind = "directory" if status.isDirectory() else "file"
    return {
        "name": path,
        "type": kind,
        "size": status.getLen(),
        "block_size": status.getBlockSize(),
    }
