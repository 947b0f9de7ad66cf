"""Files in remote stores, through fsspec. Every failure is an OSError with no credentials in it."""

from __future__ import annotations

import errno
import glob
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from keyfold.errors import KeyfoldError, import_extra
from keyfold.files.urls import scheme_of, scrubbed, split_user
from keyfold.frozen import frozen

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

RANGE_SIZE = 8 << 20  # Each request takes as long to start as megabytes take to arrive.

Opener = Callable[[str], tuple[Any, str]]  # From a URL to a file system and the path in it.

_WEB, _S3 = ("http", "https"), ("s3", "s3a")
_CONNECT_SECONDS, _SILENCE_SECONDS = 10, 120
_other_openers: list[Opener] = []


@contextmanager
def falling_back_on(opener: Opener) -> Iterator[None]:
    """Give the URLs that fsspec cannot open to something else."""
    _other_openers.append(opener)
    try:
        yield
    finally:
        _other_openers.remove(opener)


@frozen
class Remote:
    """A place in a store."""

    url: str = field(repr=False)
    filesystem: Any = field(repr=False, compare=False)
    path: str = field(repr=False)

    @classmethod
    def locate(cls, url: str) -> Remote:
        if not _other_openers or scheme_of(url) in _WEB:
            with _guarded(url):
                return cls(url, *_open_with_fsspec(url))
        # s3a is Hadoop's own name for S3, and its settings may lead to another server.
        openers = [_open_with_fsspec, _other_openers[-1]]
        reasons = []
        for opener in reversed(openers) if scheme_of(url) == "s3a" else openers:
            try:
                with _guarded(url):
                    place = cls(url, *opener(url))
                place.kind()
                return place
            except OSError as error:
                reasons.append(error.strerror or str(error))
        raise OSError("; and ".join(reasons))

    @property
    def is_web(self) -> bool:
        return scheme_of(self.url) in _WEB

    @property
    def is_only_in_driver(self) -> bool:
        """Tell whether other processes need Spark to read and write for them."""
        return getattr(self.filesystem, "is_only_in_driver", False)

    @contextmanager
    def used(self) -> Iterator[Any]:
        """Give the file system, for calls whose errors may be shown."""
        with _guarded(self.url):
            yield self.filesystem

    def at(self, path: str) -> Remote:
        """Name another place in the same store."""
        own = self.path.strip("/")
        root = self.url.rstrip("/")
        if not root.endswith(own):
            return replace(self, url=self.filesystem.unstrip_protocol(path), path=path)
        root = root.removesuffix(own)
        return replace(self, url=root + "/" * (root[-1] not in "/@") + path.lstrip("/"), path=path)

    def files(self, is_hidden: Callable[[str], bool]) -> list[tuple[Remote, int | None]]:
        """List the files here, below here or that match, with sizes if they can be split."""
        with self.used() as store:
            if self.is_web:
                return [(self, self._size_on_web())]
            if glob.has_magic(self.path) and not store.exists(self.path):
                matches = store.glob(self.path, detail=True)
                tops = [
                    info
                    for path, info in sorted(matches.items())
                    if is_hidden(self.path) or not is_hidden(path)
                ]
                if not tops:
                    raise FileNotFoundError
            else:
                tops = [store.info(self.path)]
            sizes = dict(file for top in tops for file in self._walk(top, is_hidden))
        return [(self.at(path), size) for path, size in sizes.items()]

    def open(self, size: int | None) -> io.RawIOBase:
        with self.used() as store:
            if self.is_web:  # Without a size, it is read in one request.
                options = {"block_size": 0 if size is None else 1, "size": size}
                return _Reader(self, store.open(self.path, cache_type="none", **options))
            return _Reader(self, store.open(self.path, cache_type="none"))

    def kind(self) -> str | None:
        """Say "file" or "directory", unless nothing is here."""
        with self.used() as store, suppress(FileNotFoundError):
            return str(store.info(self.path)["type"])
        return None

    def _walk(self, top: Any, is_hidden: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
        if top["type"] != "directory":
            yield top["name"], top["size"]
            return
        folder = top["name"].rstrip("/")
        found = self.filesystem.find(folder, detail=True)
        for path in sorted(found, key=lambda path: path.split("/")):
            names = path.removeprefix(folder)[1:].split("/")
            # Object stores mark a folder with an empty object, whose name ends in a slash.
            if names[-1] and not any(map(is_hidden, names)):
                yield path, found[path]["size"]

    def _size_on_web(self) -> int | None:
        """Give no size unless the server sends ranges, which only asking for one can tell."""
        info = self.filesystem.info(self.path)
        size: int | None = info["size"]
        if not size or size < 2 or not info.get("partial", True):
            return None
        try:
            with self.filesystem.open(self.path, size=size, cache_type="none") as file:
                file.seek(1)
                return size if len(file.read(1)) == 1 else None
        except ValueError:
            return None


class _Reader(io.RawIOBase):
    def __init__(self, place: Remote, file: Any) -> None:
        self._place = place
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        with self._place.used():
            self._file.seek(offset, whence)
            self._position = int(self._file.tell())
        return self._position

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        view = memoryview(buffer)
        with self._place.used():
            data = self._file.read(len(view))
            view[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            with suppress(Exception):  # What was read is no worse for it.
                self._file.close()


def _open_with_fsspec(url: str) -> tuple[Any, str]:
    import fsspec

    scheme = scheme_of(url)
    options: dict[str, Any] = {}
    if scheme in _WEB:
        aiohttp = import_extra("aiohttp", "http", f"{scheme}://")
        # aiohttp's own limit is on the whole of a download.
        limits = aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=_SILENCE_SECONDS)
        options = {
            "client_kwargs": {"timeout": limits},
            "headers": {"Accept-Encoding": "identity"},
            "encoded": "%" in url,  # A signature covers the spelling.
        }
        return fsspec.filesystem("http", **options), url
    if scheme in _S3:
        import_extra("s3fs", "s3", f"{scheme}://")
        user, url = split_user(url)
        options = dict(zip(("key", "secret"), map(unquote, user.split(":", 1)), strict=False))
        options = {name: value for name, value in options.items() if value}
    elif scheme == "hdfs":
        import_extra("pyarrow", "hdfs", "hdfs://")
    filesystem, path = fsspec.core.url_to_fs(url, use_listings_cache=False, **options)
    return filesystem, path


@contextmanager
def _guarded(url: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each driver has error classes of its own.
        cause = error.__cause__ if scheme_of(url) in _WEB and error.__cause__ else error
        if isinstance(cause, FileNotFoundError):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from None
        if isinstance(cause, KeyfoldError):
            raise OSError(str(cause)) from None
        if type(error).__name__ == "ClientPayloadError":  # aiohttp's, which may not be installed.
            raise OSError("the connection closed before the end of the file") from None
        said = f"HTTP status {cause.status}" if hasattr(cause, "status") else str(cause)
        raise OSError(scrubbed(said, url).partition("\n")[0] or type(cause).__name__) from None
