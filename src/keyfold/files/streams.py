"""Read a source from its start as UTF-8, through any decompression and change of encoding."""

import codecs
import io
import re
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, BinaryIO, Self

from keyfold.errors import KeyfoldError
from keyfold.files.remote import RANGE_SIZE
from keyfold.files.sources import Source, reading
from keyfold.frozen import frozen

_STORED_AT_ONCE = 1 << 16
_LONGEST_WINDOW_BITS = 31


@frozen
class Compression:
    suffix: str
    magic: bytes  # A regular expression for the first bytes.
    module: str
    decompressor: str | None = None  # Without one, the module's `open` can be trusted.


COMPRESSIONS = {
    "gzip": Compression(".gz", rb"\x1f\x8b", "isal.igzip"),
    "bzip2": Compression(".bz2", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", "bz2", "BZ2Decompressor"),
    "xz": Compression(".xz", rb"\xfd7zXZ\x00", "lzma", "LZMADecompressor"),
    "zstd": Compression(
        ".zst",
        rb"\(\xb5/\xfd|[P-_]\*M\x18",
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
        "ZstdDecompressor",
    ),
}

# What does not decode becomes invalid UTF-8, so that it is an error only where it is used.
codecs.register_error("keyfold.invalid", lambda error: ("\udcff", error.end))


def detect_compression(source: Source) -> str | None:
    """Name the compression that a source's first bytes announce."""
    with reading(source.name), io.BufferedReader(source.open_stored(peek=True), 16) as stored:
        start = stored.read(10)
    return next((name for name, kind in COMPRESSIONS.items() if re.match(kind.magic, start)), None)


class Stream:
    """The text of a source, from its first byte; or a span of one that can be split."""

    def __init__(self, source: Source, *, peek: bool = False, span: range | None = None) -> None:
        self._source = source
        self._left = sys.maxsize if span is None else len(span)
        with reading(source.name):
            self._stored = source.open_stored(peek=peek)
            if span:
                self._stored.seek(span.start)
        buffering = RANGE_SIZE if source.remote and not peek else io.DEFAULT_BUFFER_SIZE
        stream: BinaryIO = io.BufferedReader(self._stored, buffering)
        if source.compression:
            stream = _decompressed(stream, COMPRESSIONS[source.compression])
        self._readinto: Callable[[memoryview], int] = (
            _Transcoder(stream, source.encoding) if source.encoding else stream
        ).readinto  # type: ignore[union-attr]

    @property
    def stored_position(self) -> int:
        return self._stored.tell()

    def fill(self, view: memoryview) -> int:
        """Read until the view is full or the text ends, and return the number of bytes."""
        filled, view = 0, view[: self._left]
        with reading(self._source.name):
            while filled < len(view) and (count := self._read_some(view[filled:])):
                filled += count
            if filled < len(view) and self.stored_position < (self._source.size or 0):
                raise OSError("it shrank while it was read, or has stray bytes at its end")
        self._left -= filled
        return filled

    def read(self, size: int) -> bytes:
        view = memoryview(bytearray(size))
        return bytes(view[: self.fill(view)])

    def close(self) -> None:
        self._stored.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_some(self, view: memoryview) -> int:
        try:
            return self._readinto(view)
        except UnicodeError as error:
            name, encoding = self._source.name, self._source.encoding
            raise KeyfoldError(f"{name} is not {encoding} text: {error}") from error
        except Exception as error:  # Each decompressor has error classes of its own.
            if not self._source.compression:
                raise
            raise KeyfoldError(
                f"{self._source.name} is a truncated or corrupt {self._source.compression} file:"
                f" {error}"
            ) from error


def _decompressed(stored: BinaryIO, kind: Compression) -> BinaryIO:
    module = import_module(kind.module)
    if kind.decompressor:
        start = getattr(module, kind.decompressor)
        if parameters := getattr(module, "DecompressionParameter", None):  # As for zstd --long.
            start = partial(start, options={parameters.window_log_max: _LONGEST_WINDOW_BITS})
        return io.BufferedReader(_Members(stored, start))
    return module.open(stored)  # type: ignore[no-any-return]


class _Members(io.RawIOBase):
    """Archives one after another. `bz2.open` and `lzma.open` take a damaged one for the end."""

    def __init__(self, stored: BinaryIO, decompressor: Callable[[], Any]) -> None:
        self._stored = stored
        self._start = decompressor
        self._member = decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, view: Any, /) -> int:
        text = b""
        while not text:
            data = b""
            if self._member.eof:
                data = self._member.unused_data.lstrip(b"\0")  # Zeros may pad an archive.
                while not data and (more := self._stored.read(_STORED_AT_ONCE)):
                    data = more.lstrip(b"\0")
                if not data:
                    return 0
                self._member = self._start()
            elif self._member.needs_input and not (data := self._stored.read(_STORED_AT_ONCE)):
                raise EOFError("it ends too soon")
            text = self._member.decompress(data, len(view))
        view[: len(text)] = text
        return len(text)


class _Transcoder:
    def __init__(self, stream: BinaryIO, encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, "keyfold.invalid", newline="")
        self._pending = memoryview(b"")

    def readinto(self, view: memoryview) -> int:
        if not self._pending:
            self._pending = memoryview(self._text.read(len(view)).encode(errors="surrogatepass"))
        count = min(len(view), len(self._pending))
        view[:count], self._pending = self._pending[:count], self._pending[count:]
        return count
