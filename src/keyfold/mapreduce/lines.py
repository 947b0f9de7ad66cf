"""Lines as mrjob sees them: bytes that end at a line feed, moved about in chunks of many."""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import IO

from keyfold.files.blocks import BLOCK_SIZE, Block, Boundary, Split, read_blocks

Chunks = Iterable[bytes]  # Each holds whole lines, and ends with a line feed.

_LINES_PER_CHUNK = 4096


class _LineFeeds(Boundary):
    """To mrjob, unlike Hadoop, a carriage return alone ends no line."""

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        return re.compile(b"\n")

    def last(self, block: Block) -> int:
        return max(block.start, block.data.rfind(b"\n", block.start, block.stop) + 1)


def read_split(split: Split) -> Iterator[bytes]:
    for block in read_blocks(split, _LineFeeds()):
        if chunk := block.tobytes():
            yield _ended(chunk)


@contextmanager
def output_file() -> Iterator[IO[bytes]]:
    """Give a nameless file, which stays open for `read_file` if the block succeeds."""
    file = tempfile.TemporaryFile(buffering=BLOCK_SIZE)  # noqa: SIM115
    try:
        yield file
    except BaseException:
        file.close()
        raise


def read_file(file: IO[bytes]) -> Iterator[bytes]:
    """Read a file's chunks from its start, and close it."""
    with file:
        file.seek(0)
        while chunk := file.read(BLOCK_SIZE):
            yield _ended(chunk + file.readline())


def lines_in(chunk: bytes) -> list[bytes]:
    """List a chunk's lines, without their line feeds."""
    return chunk.split(b"\n")[:-1]


def join_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    lines = iter(lines)
    while some := list(islice(lines, _LINES_PER_CHUNK)):
        yield b"\n".join([*some, b""])


def to_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Turn bytes cut anywhere into lines with their ends. An empty chunk ends a file."""
    rest = b""
    for chunk in chain(chunks, [b""]):
        lines = io.BytesIO(rest + chunk).readlines()
        rest = lines.pop() if chunk and not chunk.endswith(b"\n") else b""
        yield from lines


def key_of(line: bytes) -> bytes:
    return line.partition(b"\t")[0]


def _ended(chunk: bytes) -> bytes:
    return chunk if chunk.endswith(b"\n") else chunk + b"\n"
