"""How a kind of input is described, and how a file of it is made from a seed."""

import io
import itertools
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from isal import igzip

from benchmarks.sizes import size_label

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CHUNK_BYTES = 16 << 20
_OPENERS = {".gz": igzip.open, ".zst": zstd.open}


class Kind(Enum):
    """What peers are told that a column holds. keyfold is told nothing."""

    TEXT = auto()
    INTEGER = auto()
    DECIMAL = auto()
    CELSIUS = auto()  # a whole number with its unit: 34c


@dataclass(frozen=True)
class Draw:
    """A request for the cells of some consecutive rows."""

    rng: np.random.Generator
    first_row: int
    rows: int


Cells = Callable[[Draw], pl.Series]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    cells: Cells


@dataclass(frozen=True)
class Dataset:
    filename: str  # an ending of .gz or .zst compresses it
    columns: tuple[Column, ...]
    separator: str = "\t"
    line_end: str = "\n"
    header: bool = False
    quoting: Literal["never", "necessary", "non_numeric"] = "never"
    decimal_comma: bool = False
    missing: str = ""
    files: int = 1  # more than one makes a folder
    most_rows: int = sys.maxsize

    @property
    def quoted(self) -> bool:
        return self.quoting != "never"

    @property
    def has_lines(self) -> bool:
        return "\n" in self.line_end

    def column(self, name_or_number: str) -> Column:
        if name_or_number.isdigit():
            return self.columns[int(name_or_number) - 1]
        return {column.name: column for column in self.columns}[name_or_number]

    def generate(self, folder: Path, size: int, seed: int) -> Path:
        """Return an input of about `size` bytes before compression, made only if it is missing."""
        name, dot, suffixes = self.filename.partition(".")
        path = folder / f"{name}-{size_label(size)}-seed{seed}{dot}{suffixes}"
        if path.exists():
            return path
        folder.mkdir(parents=True, exist_ok=True)
        # Renamed only when whole, so that an interrupted run leaves no short input in the cache.
        unfinished = path.with_name(f".{path.name}")
        chunks = self._chunks(size, np.random.default_rng([seed, zlib.crc32(name.encode())]))
        if self.files > 1:
            _write_folder(unfinished, chunks, size // self.files)
        else:
            with _OPENERS.get(path.suffix, open)(unfinished, "wb") as file:
                file.writelines(chunks)
        return unfinished.rename(path)

    def _chunks(self, size: int, rng: np.random.Generator) -> Iterator[bytes]:
        written = first_row = 0
        rows = 8  # enough to learn how wide a row is
        while rows > 0:
            chunk = self._text(Draw(rng, first_row, rows))
            yield chunk
            written += len(chunk)
            first_row += rows
            fitting = min(size - written, _CHUNK_BYTES) * first_row // written
            rows = min(fitting, 8 * first_row, self.most_rows - first_row)

    def _text(self, draw: Draw) -> bytes:
        text = io.BytesIO()
        pl.DataFrame({column.name: column.cells(draw) for column in self.columns}).write_csv(
            text,
            separator=self.separator,
            line_terminator=self.line_end,
            include_header=self.header and draw.first_row == 0,
            quote_style=self.quoting,
            decimal_comma=self.decimal_comma,
            null_value=self.missing,
            datetime_format="%Y-%m-%d %H:%M:%S",
        )
        return text.getvalue()


def files_of(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


def _write_folder(folder: Path, chunks: Iterator[bytes], bytes_per_file: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    numbers = itertools.count()
    for chunk in map(io.BytesIO, chunks):
        while part := chunk.read(max(bytes_per_file, 256)) + chunk.readline():
            (folder / f"part-{next(numbers):05}.txt").write_bytes(part)
