"""Blocks hold whole records, each just once, whatever their size."""

import gzip
import os
import re

import pytest

from keyfold.errors import KeyfoldError
from keyfold.files.blocks import PADDING, Boundary, Split, read_blocks
from keyfold.files.sources import Source

TEXTS = [b"ab\r\nc d\r\re\n\n" + b"f" * 30 + b" g\r\nh", b"\r\n\r\n\n\r", b"a", b"a b\n"]


def source_of(write, text, packed=False, skip=0):
    path = write("file", gzip.compress(text) if packed else text)
    return Source(path, os.path.getsize(path), "gzip" if packed else None, skip=skip)


def pieces(split, boundary, size):
    found = []
    for block in read_blocks(split, boundary, size):
        assert PADDING <= block.start <= block.stop <= len(block.data) - PADDING
        found += [(block.offset, block.tobytes())] if block.stop > block.start else []
    return found


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("others", [b"", b" "])
@pytest.mark.parametrize("packed", [False, True])
def test_every_block_size(write, text, others, packed):
    source = source_of(write, b"top\n" + text, packed, skip=4)
    starts = {0, *(end.end() for end in re.finditer(rb"\r\n?|[\n%s]" % others, text))}
    for size in range(1, len(text) + 2):
        found = pieces(Split(source), Boundary(others), size)
        assert b"".join(data for _, data in found) == text
        assert all(at - 4 in starts and text.startswith(data, at - 4) for at, data in found)


@pytest.mark.parametrize("text", TEXTS)
def test_two_splits_share_the_records_wherever_they_meet(write, text):
    source = source_of(write, text)
    for middle in range(len(text) + 1):
        halves = Split(source, 0, middle), Split(source, middle)
        assert b"".join(data for half in halves for _, data in pieces(half, Boundary(), 3)) == text


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("length", "is_refused"), [(20, False), (23, True)])
def test_the_longest_record(write, packed, length, is_refused):
    split = Split(source_of(write, b"a\n" + b"x" * length + b"\r\nb\n", packed))
    for size in range(1, 21):
        blocks = read_blocks(split, Boundary(longest=20), size)
        assert any(block.before_overlong for block in blocks) == is_refused


@pytest.mark.parametrize("encoding", [None, "latin-1"])
def test_a_file_that_shrinks_is_an_error(write, encoding):
    source = Source(write("file", "line\n" * 50_000), 250_000, encoding=encoding)
    blocks = read_blocks(Split(source), Boundary(), 1000)
    next(blocks)
    os.truncate("file", 200_000)
    with pytest.raises(KeyfoldError, match="file: it shrank"):
        list(blocks)
