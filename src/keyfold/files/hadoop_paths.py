"""What a path names to Hadoop: lists, braces and globs, and compression by suffix."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from keyfold.errors import KeyfoldError
from keyfold.files.sources import Source, find_sources, list_url, reading
from keyfold.files.streams import COMPRESSIONS
from keyfold.files.urls import ends_in_password, is_url, redacted, without_file_scheme

_HADOOP_ONLY_SUFFIXES = (".deflate", ".lz4", ".snappy")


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


def with_compression(source: Source) -> Source:
    if source.pipe:
        source.pipe.stream.close()
        raise KeyfoldError(f"{source.name} is not a regular file, and an RDD may be read twice")
    if source.name.endswith(_HADOOP_ONLY_SUFFIXES):
        raise KeyfoldError(f"{source.name} needs one of Hadoop's codecs; use PySpark for that")
    names = (name for name, kind in COMPRESSIONS.items() if source.name.endswith(kind.suffix))
    return replace(source, compression=next(names, None))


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
