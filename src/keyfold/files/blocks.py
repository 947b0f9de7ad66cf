"""Cut splits into blocks of whole records, for any number of threads to take in turn."""

from __future__ import annotations

import io
import itertools
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from keyfold.files.remote import RANGE_SIZE
from keyfold.files.sources import Source, reading
from keyfold.files.streams import Stream
from keyfold.frozen import frozen

BLOCK_SIZE = 1 << 19  # Small enough to be still in the processor's cache when it is scanned.
PADDING = 128  # Readable bytes on each side of a block, for loads that overshoot.
_COMPRESSION_RATIO = 5
_OVERHANG = 1 << 10  # Read with a block, in the hope that its last record ends there.
_PROBE_SIZE = 1 << 16


@frozen
class Split:
    """The records of a source that start at or after `start`, and before `stop`."""

    source: Source
    start: int = 0
    stop: int | None = None

    @property
    def estimated_size(self) -> int:
        """Guess the bytes of its text."""
        size = (self.stop or self.source.size or 0) - self.start
        return size * (_COMPRESSION_RATIO if self.source.compression else 1)


@frozen
class Boundary:
    """Where a block may end: after a line end, or after one of some other bytes."""

    others: bytes = b""
    longest: int | None = None  # The size in bytes past which a record is refused.

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        return re.compile(rb"\r\n?|[\n%s]" % re.escape(self.others))

    def last(self, block: Block) -> int:
        """Find the last boundary in a block that more may follow, or else the block's start."""
        data, found = block.data, block.start
        stop = block.stop - (data[block.stop - 1] == ord("\r"))  # Its LF may be yet to come.
        for byte in b"\n\r" + self.others:
            found = max(found, data.rfind(byte, found, stop) + 1)
        return found


@dataclass(slots=True)
class Block:
    """Whole records, at `data[start:stop]`. They last until the buffer is read into again."""

    data: bytearray
    start: int
    stop: int
    index: int = 0  # Among the blocks of its split.
    offset: int = 0  # Of `start`, in the source's text.
    stored: int = 0  # Bytes of the stored file that this block accounts for.
    is_last: bool = False  # Nothing follows in the source.
    before_overlong: bool = False  # The next record is longer than the boundary allows.

    def tobytes(self) -> bytes:
        return bytes(memoryview(self.data)[self.start : self.stop])


class Buffer:
    """One thread's memory for blocks, padded on both sides."""

    def __init__(self) -> None:
        self.data = bytearray()

    def view(self, start: int, stop: int) -> memoryview:
        """Give room to read into, keeping what lies before it."""
        if len(self.data) < stop + PADDING:
            self.data = self.data[:start].ljust(stop + PADDING + 2 * _OVERHANG, b"\0")
        return memoryview(self.data)[start:stop]


class BlockReader(Protocol):
    def read(self, buffer: Buffer) -> Block | None:
        """Read the next block that no thread has taken yet."""

    def close(self) -> None: ...


def open_split(
    split: Split,
    boundary: Boundary,
    block_size: int | None = None,
    *,
    cut: Callable[[Block], int] | None = None,
    in_order: bool = False,
) -> BlockReader:
    """Blocks that are read in order, by choice or by need, end where `cut` says."""
    source, block_size, span = split.source, block_size or BLOCK_SIZE, None
    if source.splittable and not in_order:
        return RangeReader(split, boundary, RANGE_SIZE if source.remote else block_size)
    if source.splittable and split != Split(source):
        ends = (split.start, source.size or 0 if split.stop is None else split.stop)
        span = range(*(_first_boundary(source, end, boundary) for end in ends))
    return SequentialReader(source, cut or boundary.last, boundary.longest, block_size, span)


def read_blocks(
    split: Split,
    boundary: Boundary,
    block_size: int | None = None,
    cut: Callable[[Block], int] | None = None,
) -> Iterator[Block]:
    """Read a split's blocks on one thread."""
    buffer, reader = Buffer(), open_split(split, boundary, block_size, cut=cut, in_order=bool(cut))
    with closing(reader):
        while block := reader.read(buffer):
            yield block


def _first_boundary(source: Source, offset: int, boundary: Boundary) -> int:
    """Find where the first record at or after an offset starts, in a source that can be split."""
    with closing(RangeReader(Split(source, offset), boundary, _PROBE_SIZE)) as reader:
        buffer = Buffer()
        while block := reader.read(buffer):
            if block.stop > block.start or block.before_overlong:
                return block.offset
    return source.size or 0


class RangeReader:
    """Reads a plain file's blocks side by side, each from the first boundary in its range."""

    def __init__(self, split: Split, boundary: Boundary, block_size: int) -> None:
        self._source = split.source
        self._size = split.source.size or 0
        self._start = max(split.start, split.source.skip)
        self._stop = self._size if split.stop is None else min(split.stop, self._size)
        self._boundary = boundary
        self._block_size = block_size
        self._indexes = itertools.count()
        self._idle_files: list[io.RawIOBase] = []

    def read(self, buffer: Buffer) -> Block | None:
        index = next(self._indexes)
        start = self._start + index * self._block_size
        if start >= self._stop:
            self.close()
            return None
        with reading(self._source.name):
            file = self._take_file() or self._source.open_stored()
            try:
                block = self._read(file, buffer, start, min(start + self._block_size, self._stop))
            finally:
                self._idle_files.append(file)
        block.index = index
        return block

    def close(self) -> None:
        while file := self._take_file():
            file.close()

    def _take_file(self) -> io.RawIOBase | None:
        try:
            return self._idle_files.pop()
        except IndexError:
            return None

    def _read(self, file: io.RawIOBase, buffer: Buffer, start: int, stop: int) -> Block:
        # The byte before a range says whether a record starts with it.
        is_first = start == self._source.skip
        origin = file.seek(start if is_first else start - 1) - PADDING
        due, end = stop - origin, self._size - origin
        filled = self._fill(file, buffer, PADDING, min(due + _OVERHANG, end))
        search, longest = self._boundary.pattern.search, self._boundary.longest

        first = PADDING
        if not is_first:
            found = search(buffer.data, PADDING, min(due + 1, filled))
            first = min(found.end(), due) if found else due
        block = Block(buffer.data, first, first, offset=origin + first, stored=stop - start)
        if first == due:
            return block

        searched = due - 1
        while True:
            found = search(buffer.data, searched, filled)
            block.data, block.stop = buffer.data, found.end() if found else filled
            if longest and block.stop - block.start > longest:
                last = self._boundary.last(Block(buffer.data, first, due))
                if (found.start() if found else filled) - last > longest:
                    block.stop, block.before_overlong = last, True
                    return block
            if block.stop < filled or filled == end:
                block.is_last = block.stop == end
                return block
            searched = found.start() if found else filled
            filled = self._fill(file, buffer, filled, min(2 * filled - due + _OVERHANG, end))

    @staticmethod
    def _fill(file: io.RawIOBase, buffer: Buffer, start: int, stop: int) -> int:
        view = buffer.view(start, stop)
        while view:
            if not (count := file.readinto(view)):
                raise OSError("it shrank while it was read")
            view = view[count:]
        return stop


class SequentialReader:
    """Reads blocks one after another, each from where the last was cut."""

    def __init__(
        self,
        source: Source,
        cut: Callable[[Block], int],
        longest: int | None,
        block_size: int,
        span: range | None = None,
    ) -> None:
        """With a span, which starts at a record, read it as if it were the whole source."""
        self._source = source
        self._span = span
        self._cut = cut
        self._longest = longest
        self._block_size = block_size
        self._lock = threading.Lock()
        self._stream: Stream | None = None
        self._rest = b""
        self._index = 0
        self._offset = source.skip if span is None else span.start
        self._stored = 0
        self._ended = False

    def read(self, buffer: Buffer) -> Block | None:
        with self._lock:
            if self._ended:
                return None
            self._ended = True  # Stays so if reading fails.
            if not self._stream:
                self._stream = Stream(self._source, span=self._span)
                self._stream.read(self._source.skip if self._span is None else 0)
            block = self._read(self._stream, buffer)
            block.stored = self._stream.stored_position - self._stored
            self._stored += block.stored
            self._index += 1
            self._offset += block.stop - block.start
            self._ended = block.is_last or block.before_overlong
            if self._ended:
                self.close()
            return block

    def close(self) -> None:
        if self._stream:
            self._stream.close()

    def _read(self, stream: Stream, buffer: Buffer) -> Block:
        filled = PADDING + len(self._rest)
        buffer.view(PADDING, filled)[:] = self._rest
        while True:
            wanted = filled + max(self._block_size, filled - PADDING)
            if self._longest:  # Just enough for the longest record and a CRLF.
                wanted = min(wanted, PADDING + self._longest + 2)
            filled += stream.fill(buffer.view(filled, wanted))
            block = Block(buffer.data, PADDING, filled, self._index, self._offset)
            if filled < wanted:
                block.is_last = True
                return block
            block.stop = self._cut(block)
            if block.stop > block.start:
                self._rest = bytes(buffer.data[block.stop : filled])
                return block
            if self._longest and filled - PADDING > self._longest + 1:
                block.before_overlong = True
                return block
