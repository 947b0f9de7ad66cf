"""The start of a file, from which its layout and spellings are settled."""

from __future__ import annotations

import codecs
import re
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from keyfold.errors import KeyfoldError
from keyfold.expr.framing import LINES, count_lines
from keyfold.files.sources import Source, reading
from keyfold.files.streams import COMPRESSIONS, Stream, detect_compression

HEAD_SIZE = 1 << 20
_TAIL_SIZE = 1 << 13


class _Signatures:
    """Names a kind of file by a regular expression for its first bytes."""

    def __init__(self, names: dict[bytes, str]) -> None:
        self._pattern = re.compile(b"|".join(b"(%s)" % start for start in names))
        self._names = list(names.values())

    def name(self, data: bytes) -> str | None:
        found = self._pattern.match(data)
        return self._names[found.lastindex - 1] if found and found.lastindex else None


_NOT_TEXT = _Signatures(
    {
        rb"PK\x03\x04": "a spreadsheet or zip archive; save or unpack it as CSV",
        rb"\xd0\xcf\x11\xe0": "an Excel or Office file; save it as CSV",
        rb"PAR1[\x00-\x1f]": "a Parquet file",
        rb"ARROW1\0": "an Arrow file",
        rb"ORC[\x00-\x08]": "an ORC file",
        rb"Obj\x01": "an Avro file",
        rb"SEQ[\x00-\x08]": "a Hadoop sequence file",
        rb"SQLite format 3\0": "an SQLite database",
        rb"%PDF-": "a PDF file",
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
        rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar\0|(?s:.{257})ustar  \0": "an archive; unpack it",
        rb"\xff\xfe\0\0|\0\0\xfe\xff": "in UTF-32; add --encoding utf-32",
        rb"\xff\xfe|\xfe\xff": "in UTF-16; add --encoding utf-16",
        rb"(?:[^\0]\0){2}": "binary, or in UTF-16; if so, add --encoding utf-16-le",
        rb"(?:\0[^\0]){2}": "binary, or in UTF-16; if so, add --encoding utf-16-be",
        # Exports pad their cells with NUL, so only other control codes near one give it away.
        rb"[^\0]{0,512}+\0[^\x01-\x08]{0,64}+[\x01-\x08]|\0{64}": "binary",
    }
)
_NOT_A_TABLE = _Signatures(
    {
        rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[\s*["0-9-]|\s*\[\s*\n\s*["0-9-]': "JSON",
        rb"\s*<(?i:\?xml|!doctype|html|table)": "XML or HTML",
    }
)
_NOT_PLAIN = re.compile(b"|".join([codecs.BOM_UTF8, *(c.magic for c in COMPRESSIONS.values())]))


class Head(NamedTuple):
    source: Source  # Its `skip` is where `data` starts.
    data: bytes  # Whole lines.
    is_whole: bool  # Nothing follows in the file.
    lines_before: int

    @classmethod
    def read(cls, source: Source, encoding: str | None, skip: int, size: int | None = None) -> Head:
        """Read some text, after any byte-order mark and `skip` lines."""
        size = size or HEAD_SIZE
        data = None if encoding or skip else source.stored_start(size)
        if data is None or _NOT_PLAIN.match(data):
            source = replace(source, compression=detect_compression(source), encoding=encoding)
            with Stream(source, peek=True) as stream:
                data = stream.read(min(size, (source.size or 0) + 1) if source.splittable else size)
                _require_text(source, data)
                passed, data = _pass_over(stream, data, skip)
            source = replace(source, skip=passed)
        else:
            _require_text(source, data)
        is_whole = len(data) < size
        return cls(source, data if is_whole else whole_lines(data), is_whole, skip)

    def after(self, offset: int) -> Head:
        """Pass over some more, such as a header."""
        source = replace(self.source, skip=self.source.skip + offset)
        return Head(source, self.data[offset:], self.is_whole, self.line_at(offset) - 1)

    def line_at(self, offset: int) -> int:
        return self.lines_before + count_lines(self.data[:offset]) + 1

    def tail(self) -> bytes:
        """Give the file's last bytes, or none if only reading all of it would get there."""
        if self.is_whole:
            return self.data[-_TAIL_SIZE:]
        if not self.source.splittable:
            return b""
        with reading(self.source.name), self.source.open_stored() as stored:
            stored.seek(max(0, (self.source.size or 0) - _TAIL_SIZE))
            return stored.read(_TAIL_SIZE) or b""

    def require_table(self) -> None:
        if kind := _NOT_A_TABLE.name(self.data):
            raise KeyfoldError(f"{self.source.name} is {kind}, not a text table")


def whole_lines(data: bytes) -> bytes:
    end = data.rfind(b"\n") + 1
    return data[: max(end, data.rfind(b"\r", end, -1) + 1)]  # A last CR may have its LF to come.


def _require_text(source: Source, data: bytes) -> None:
    if kind := _NOT_TEXT.name(data):
        raise KeyfoldError(f"{source.name} is not {source.encoding or 'UTF-8'} text: it is {kind}")


def _pass_over(stream: Stream, data: bytes, lines: int) -> tuple[int, bytes]:
    """Slide a window on the stream past its mark and some lines. Say how far it went."""
    passed = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    data = data[passed:] + stream.read(passed)
    while lines and data:
        window = data.removesuffix(b"\r") or data
        ends = [end.end() for end in islice(LINES.boundary.pattern.finditer(window), lines)]
        lines -= len(ends)
        step = len(window) if lines else ends[-1]
        passed, data = passed + step, data[step:] + stream.read(step)
    return passed, data
