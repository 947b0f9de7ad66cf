"""Text files as Hadoop sees them: what a path names, where it is split, and what a line is."""

import codecs
import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from keyfold.errors import KeyfoldError
from keyfold.files.blocks import BLOCK_SIZE, Block, Boundary, Split, read_blocks
from keyfold.files.sources import Source, find_sources, list_url, reading
from keyfold.files.streams import COMPRESSIONS, Stream
from keyfold.files.urls import ends_in_password, is_url, redacted, without_file_scheme

LINE_ENDS = Boundary()
CODECS = {"GzipCodec": "gzip", "BZip2Codec": "bzip2", "ZStandardCodec": "zstd"}
_LOCAL_BLOCK_SIZE = 32 << 20  # Hadoop's for local files, and so the largest split.
_SLACK = 1.1  # A file's last split may be this much larger than the others.
_HADOOP_ONLY_SUFFIXES = (".deflate", ".lz4", ".snappy")
_ENCODED_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")


def path_or_url(written: str) -> str:
    """Take `file:` off a path, in any of Hadoop's spellings."""
    if not written:
        raise KeyfoldError("the path is empty")
    return without_file_scheme(written).removeprefix("file:")


def local_path(written: str) -> str:
    if is_url(written):
        raise KeyfoldError(f"{redacted(written)} is a URL, and only a local path will do here")
    return path_or_url(written)


def list_files(paths: str, folder: str) -> list[Source]:
    """List the files of a comma-joined list of paths, which are relative to `folder`."""
    sources: list[Source] = []
    for path in _split_list(paths):
        spellings = dict.fromkeys(_expand_braces(path_or_url(path)))
        if is_url(path):
            sources += _list_urls(list(spellings))
            continue
        choices = [_anchor(spelling, folder) for spelling in spellings]
        # Of the choices in braces, it is enough that one exists.
        found = [choice for choice in choices if os.path.lexists(choice) or glob.glob(choice)]
        sources += find_sources(choice for choice in found or choices if not _is_empty(choice))
    return [with_compression(source) for source in sources]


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


def _list_urls(choices: Sequence[str]) -> list[Source]:
    """Of the choices in braces, it is enough that one exists."""
    sources, missing = [], []
    for url in choices:
        try:
            sources += list_url(re.sub(r"\*+", "*", url))
        except KeyfoldError as error:
            if not isinstance(error.__cause__, FileNotFoundError):
                raise
            missing.append(error)
    if len(missing) == len(choices):
        raise missing[0]
    return sources


def _split_list(paths: str) -> Iterator[str]:
    """Split at the commas that are not inside braces or a password."""
    pending: list[str] = []
    for piece in paths.split(","):
        pending.append(piece)
        path = ",".join(pending)
        if path.count("{") <= path.count("}") and not ends_in_password(path):
            yield path
            pending.clear()
    if pending:
        yield ",".join(pending)


def _expand_braces(pattern: str) -> Iterator[str]:
    if braces := re.search(r"\{([^{}]*)\}", pattern):
        for choice in braces[1].split(","):
            yield from _expand_braces(pattern[: braces.start()] + choice + pattern[braces.end() :])
    else:
        yield pattern


def _anchor(pattern: str, folder: str) -> str:
    path = os.path.normpath(os.path.join(folder, pattern))
    if os.path.lexists(path) or not glob.has_magic(pattern):
        return path
    # To Hadoop, two stars mean no more than one.
    pattern = re.sub(r"\*+", "*", pattern).replace("[^", "[!")
    return os.path.normpath(os.path.join(glob.escape(folder), pattern))


def _is_empty(path: str) -> bool:
    """Tell a folder without data, such as saving an empty RDD leaves, which is no error."""
    with reading(path):
        return os.path.isdir(path) and all(name[0] in "_." for name in os.listdir(path))


def with_compression(source: Source) -> Source:
    if source.pipe:
        source.pipe.stream.close()
        raise KeyfoldError(f"{source.name} is not a regular file, and an RDD may be read twice")
    if source.name.endswith(_HADOOP_ONLY_SUFFIXES):
        raise KeyfoldError(f"{source.name} needs one of Hadoop's codecs; use PySpark for that")
    names = (name for name, kind in COMPRESSIONS.items() if source.name.endswith(kind.suffix))
    return replace(source, compression=next(names, None))
