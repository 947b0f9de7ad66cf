"""The start of a file, from which its layout and spellings are settled."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, replace
from itertools import islice

from keyfold.errors import KeyfoldError
from keyfold.expr.framing import LINES, count_lines
from keyfold.files.sources import Source
from keyfold.files.streams import Stream, detect_compression

HEAD_SIZE = 1 << 20

_NOT_TEXT = {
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
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": "an archive of several files; unpack it",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "in UTF-32; add --encoding utf-32",
    rb"\xff\xfe|\xfe\xff": "in UTF-16; add --encoding utf-16",
    rb"(?:[^\0]\0){2}": "binary, or in UTF-16; if so, add --encoding utf-16-le",
    rb"(?:\0[^\0]){2}": "binary, or in UTF-16; if so, add --encoding utf-16-be",
    rb"[^\0]{0,512}\0[^\0]{0,64}[\0-\x08]": "binary",
}
_NOT_A_TABLE = {
    rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[': "JSON",
    rb"(?i)\s*<(?:\?xml|!doctype|html|table)": "XML or HTML",
}


@dataclass(frozen=True)
class Head:
    source: Source  # Its `skip` is where the data below starts.
    data: bytes  # Whole lines, if there is one.
    is_whole: bool  # Nothing follows in the file.
    lines_before: int

    @classmethod
    def read(cls, source: Source, encoding: str | None, skip_lines: int) -> Head:
        source = replace(source, compression=detect_compression(source), encoding=encoding)
        size = min(HEAD_SIZE, source.size + 1) if source.size and source.splittable else HEAD_SIZE
        with Stream(source, peek=True) as stream:
            data = stream.read(size)
            if kind := _name_kind(data, _NOT_TEXT):
                raise KeyfoldError(f"{source.name} is not UTF-8 text: it is {kind}")
            skipped, left = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8), skip_lines
            data = data[skipped:] + stream.read(skipped)
            while left and data:
                whole = data[:-1] if len(data) > 1 and data.endswith(b"\r") else data
                ends = [end.end() for end in islice(LINES.boundary.pattern.finditer(whole), left)]
                left -= len(ends)
                passed = len(whole) if left else ends[-1]
                skipped, data = skipped + passed, data[passed:] + stream.read(passed)
        is_whole = len(data) < size
        if not is_whole:
            data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1] or data
        return cls(replace(source, skip=skipped), data, is_whole, skip_lines)

    def after(self, offset: int) -> Head:
        """Pass over some more, such as a header."""
        source = replace(self.source, skip=self.source.skip + offset)
        return Head(source, self.data[offset:], self.is_whole, self.line_at(offset) - 1)

    def line_at(self, offset: int) -> int:
        return self.lines_before + count_lines(self.data[:offset]) + 1

    def require_table(self) -> None:
        if kind := _name_kind(self.data, _NOT_A_TABLE):
            raise KeyfoldError(f"{self.source.name} is {kind}, not a text table")


def _name_kind(data: bytes, kinds: dict[bytes, str]) -> str | None:
    return next((kind for start, kind in kinds.items() if re.match(start, data)), None)
