"""Finds out whether `textFile` gives the lines that mrjob would."""

import codecs
import re
from collections.abc import Sequence

from keyfold.expr.refusal import Refusal
from keyfold.files.blocks import Split
from keyfold.files.hadoop import needs_hadoop, split_files
from keyfold.files.sources import Source
from keyfold.mapreduce.lines import read_split
from keyfold.rdd.context import SparkContext
from keyfold.rdd.rdd import RDD

_BYTES_PER_TASK = 1 << 30  # Checking less takes no longer than starting a worker.
_LONE_RETURN = re.compile(rb"\r(?!\n)")


def as_text_file(sc: SparkContext, sources: Sequence[Source], at_least: int) -> RDD[str]:
    for source in sources:
        if re.search("[,{}]", source.path):
            raise Refusal(f"the name {source.name} would be taken for a list")
    if all(source.size == 0 for source in sources):
        raise Refusal("the input is empty")
    splits = split_files([source for source in sources if not needs_hadoop(source)], 1)
    tasks = 1 + sum(source.size or 0 for source in sources) // _BYTES_PER_TASK
    for oddity in sc.parallelize(splits, tasks).map(_find_oddity).filter(bool).collect()[:1]:
        raise Refusal(oddity)
    return sc.textFile(",".join(source.path for source in sources), at_least)


def _find_oddity(split: Split) -> str | None:
    """Look for what Hadoop drops, takes for a line's end or replaces, and mrjob keeps."""
    name = split.source.name
    for number, chunk in enumerate(read_split(split)):
        if number == split.start == 0 and chunk.startswith(codecs.BOM_UTF8):
            return f"{name} starts with a byte-order mark"
        if b"\r" in chunk and _LONE_RETURN.search(chunk):
            return f"{name} has a carriage return inside a line"
        if not chunk.isascii():
            try:
                chunk.decode()
            except UnicodeDecodeError:
                return f"{name} is not all UTF-8"
    return None
