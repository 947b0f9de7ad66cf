"""Text files as Hadoop sees them: where one is split, and what a line is."""

import codecs
import re
from collections.abc import Sequence

from keyfold.files.blocks import BLOCK_SIZE, Block, Boundary, Split, read_blocks
from keyfold.files.sources import Source, reading
from keyfold.files.streams import Stream

LINE_ENDS = Boundary()
CODECS = {"GzipCodec": "gzip", "BZip2Codec": "bzip2", "ZStandardCodec": "zstd"}
_LOCAL_BLOCK_SIZE = 32 << 20  # Hadoop's for local files, and so the largest split.
_SLACK = 1.1  # A file's last split may be this much larger than the others.
_ENCODED_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")


def needs_hadoop(source: Source) -> bool:
    """Tell whether only Spark's own reader can open a file for a task."""
    return bool(source.remote and source.remote.is_only_in_driver)


def split_files(sources: Sequence[Source], at_least: int) -> list[Split]:
    """Cut files into the partitions that `textFile` gives them."""
    goal = sum(source.size or 0 for source in sources) // max(at_least, 1)
    splits = []
    for source in filter(lambda source: source.size != 0, sources):
        step = max(1, min(goal, _block_size(source)))
        start, end = 0, step
        while source.splittable and ((source.size or 0) - end + step) / step > _SLACK:
            # In Hadoop, a line that starts just where a split ends still belongs to it.
            splits.append(Split(source, start, end + 1))
            start, end = end + 1, end + step
        splits.append(Split(source, start))
    return splits


def bundle_files(sources: Sequence[Source], at_least: int) -> list[list[Source]]:
    """Gather files into the partitions that `wholeTextFiles` gives them."""
    goal = -(-sum(source.size or 0 for source in sources) // max(at_least, 1))
    bundles: list[list[Source]] = []
    size = 0
    for source in sources:
        if not bundles or 0 < goal <= size:
            bundles.append([])
            size = 0
        bundles[-1].append(source)
        size += source.size or 0
    return bundles


def lines_of(block: Block) -> list[str]:
    """Decode a block's lines, without their ends or the file's byte-order mark."""
    text = decode(block.tobytes())
    if block.offset == 0:
        text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def count_lines_before(split: Split) -> int:
    if not split.start:
        return 0
    earlier = Split(split.source, 0, split.start)
    return sum(len(lines_of(block)) for block in read_blocks(earlier, LINE_ENDS))


def read_whole(source: Source) -> str:
    with Stream(source) as stream:
        return decode(b"".join(iter(lambda: stream.read(BLOCK_SIZE), b"")))


def decode(data: bytes) -> str:
    """Decode UTF-8, with U+FFFD wherever Java puts one."""
    return data.decode(errors="keyfold.java")


def _replace_as_java(error: UnicodeError) -> tuple[str, int]:
    # Java replaces an encoded surrogate as a whole, and Python each of its bytes.
    assert isinstance(error, UnicodeDecodeError)
    surrogate = _ENCODED_SURROGATE.match(error.object, error.start)
    return "\ufffd", surrogate.end() if surrogate else error.end


codecs.register_error("keyfold.java", _replace_as_java)


def _block_size(source: Source) -> int:
    if source.remote and needs_hadoop(source):
        with reading(source.name), source.remote.used() as store:
            return int(store.info(source.remote.path)["block_size"])
    return _LOCAL_BLOCK_SIZE
