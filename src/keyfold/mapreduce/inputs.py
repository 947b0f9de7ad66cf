"""A job's input files, and the mappers' shares of them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from keyfold.files.blocks import Split
from keyfold.files.hadoop import split_files
from keyfold.files.hadoop_paths import path_or_url, with_compression
from keyfold.files.output import writing
from keyfold.files.sources import Source, find_sources
from keyfold.files.streams import Stream

_SMALLEST_SHARE = 1 << 20


def find_inputs(pattern: str) -> list[Source]:
    """List the files that a path names. Its suffix says whether one is compressed."""
    return [
        source if source.pipe else with_compression(_absolute(source))
        for source in find_sources([path_or_url(pattern)])
    ]


def _absolute(source: Source) -> Source:
    if source.remote:
        return source
    folder, name = os.path.split(source.path)
    if os.pardir in folder:  # After a link, only the file system knows where `..` leads.
        folder = os.path.realpath(folder)
    return replace(source, path=os.path.abspath(os.path.join(folder, name)))


def keep(chunks: Iterable[bytes], path: str) -> Source:
    """Copy what can be read only once, or only here, to a file that any task can read."""
    with writing(f"the temporary file {path}"), open(path, "wb") as file:
        file.writelines(chunks)
        return Source(path, file.tell())


def keep_text(source: Source, path: str) -> Source:
    with Stream(source) as stream:
        return keep(iter(lambda: stream.read(_SMALLEST_SHARE), b""), path)


def count_mappers(sources: Sequence[Source], cores: int) -> int:
    """Choose the least number of splits: one for each core, unless they would be small."""
    size = sum(source.size or 0 for source in sources)
    return max(1, min(cores, size // _SMALLEST_SHARE))


def split_inputs(sources: Sequence[Source], at_least: int) -> list[Split]:
    # With no lines to read, a mapper still runs for the sake of its `_init` and `_final`.
    return split_files(sources, at_least) or [Split(sources[0])]
