"""Turn the files, folders, globs and pipes that users name into sources."""

from __future__ import annotations

import glob
import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING

from keyfold.errors import KeyfoldError
from keyfold.files.remote import Remote
from keyfold.files.urls import is_url, redacted, without_file_scheme
from keyfold.frozen import frozen

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STANDARD_INPUT = "-"
_HIDDEN = ("_", ".")  # How the names start that a folder or a glob leaves out.


@frozen
class Source:
    """Where some text is, and what stands between its stored bytes and UTF-8."""

    path: str = field(repr=False)  # A URL may hold credentials.
    size: int | None  # Stored bytes, unless only reading to the end can tell.
    compression: str | None = None
    encoding: str | None = None
    skip: int = 0  # Leading bytes of the UTF-8 text that belong to no record.
    pipe: Pipe | None = None
    remote: Remote | None = None  # Only for a URL.
    folder: str = ""  # What the path is relative to, for a process that works elsewhere.

    @cached_property
    def name(self) -> str:
        """The path as valid text, for messages and keys."""
        if self.path == STANDARD_INPUT:
            return "standard input"
        return os.fsencode(redacted(self.path)).decode(errors="replace")

    @property
    def splittable(self) -> bool:
        return bool(self.size) and not self.compression and not self.encoding

    def open_stored(self, *, peek: bool = False) -> io.RawIOBase:
        """Open the stored bytes. What is read from a pipe with `peek` can be read again."""
        if self.pipe:
            return self.pipe.open(peek)
        if self.remote:
            return self.remote.open(self.size)
        return io.FileIO(os.path.join(self.folder, self.path))

    def stored_start(self, most: int) -> bytes | None:
        """Read a local file's first bytes in one call. If it takes more, or fails, give None."""
        if not self.size or self.remote or self.folder:
            return None
        try:
            with io.FileIO(self.path) as stored:
                data = stored.read(min(most, self.size + 1))
        except OSError:
            return None
        return data if len(data) == min(most, self.size) else None


def find_sources(patterns: Iterable[str]) -> list[Source]:
    """List what the patterns name, in their order, with each folder's files in name order."""
    return [source for pattern in patterns for source in _expand(without_file_scheme(pattern))]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a failure of the operating system as one about the named input."""
    try:
        yield
    except OSError as error:
        raise _unreadable(name, error) from error


def list_url(url: str) -> list[Source]:
    """List the files that a URL names, by the rules for local ones. A folder may have none."""
    with reading(url):
        found = Remote.locate(url).files(_is_hidden)
    return [Source(remote.url, size, remote=remote) for remote, size in found]


def _expand(pattern: str) -> list[Source]:
    if pattern == STANDARD_INPUT:
        with reading("standard input"):
            return [Source(pattern, None, pipe=Pipe(io.FileIO(0, closefd=False)))]
    if is_url(pattern):
        if sources := list_url(pattern):
            return sources
        raise KeyfoldError(f"{redacted(pattern)} holds no files")
    is_glob = glob.has_magic(pattern) and not os.path.lexists(pattern)
    paths = [pattern]
    if is_glob:
        matches = sorted(glob.glob(pattern, recursive=True))
        paths = [path for path in matches if _hidden_parts(path) <= _hidden_parts(pattern)]
    # A recursive glob can match both a folder and the files in it.
    sources = list({source.path: source for path in paths for source in _walk(path)}.values())
    if not sources:
        raise KeyfoldError(f"no file matches {pattern}" if is_glob else f"{pattern} holds no files")
    return sources


def _walk(path: str) -> Iterator[Source]:
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            yield Source(path, status.st_size)
        elif stat.S_ISDIR(status.st_mode):
            folder = os.path.join(path, "")
            for name in sorted(os.listdir(path)):
                if not name.startswith(_HIDDEN):
                    yield from _walk(folder + name)
        else:
            yield Source(path, None, pipe=Pipe(io.FileIO(path)))
    except OSError as error:  # To enter `reading` for each file would double the time.
        raise _unreadable(path, error) from error


def _unreadable(name: str, error: OSError) -> KeyfoldError:
    return KeyfoldError(f"cannot read {redacted(name)}: {error.strerror or error}")


def _is_hidden(path: str) -> bool:
    return os.path.basename(path).startswith(_HIDDEN)


def _hidden_parts(path: str) -> int:
    """A wildcard never stands for a hidden name, so a match has no more than its pattern."""
    return sum(map(_is_hidden, os.path.normpath(path).split(os.sep)))


class Pipe:
    """A stream that can be read only once, and whose start can be looked at before that."""

    def __init__(self, stream: io.RawIOBase) -> None:
        self.stream = stream
        self.seen = bytearray()
        # Linux lets a pipe hold more than 64 KB, which spares most of the context switches.
        with suppress(ImportError, AttributeError, OSError):
            import fcntl

            fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, 1 << 20)

    def open(self, peek: bool) -> io.RawIOBase:
        return _PipeReader(self, peek)


class _PipeReader(io.RawIOBase):
    def __init__(self, pipe: Pipe, peek: bool) -> None:
        self._pipe = pipe
        self._peek = peek
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        view = memoryview(buffer)
        if again := self._pipe.seen[self._position : self._position + len(view)]:
            count = len(again)
            view[:count] = again
        else:
            count = self._pipe.stream.readinto(view)
            if self._peek:
                self._pipe.seen += view[:count]
        self._position += count
        return count
