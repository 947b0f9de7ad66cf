"""URLs that only the cluster's Hadoop configuration can open.

The driver lists, peeks and renames through the JVM. An executor's Python has no way to its JVM's
file systems, so Spark's own reader and writer move the data.
"""

from __future__ import annotations

import codecs
import io
import itertools
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from keyfold.engines.spark.cluster import Cluster, SparkRdd
from keyfold.errors import KeyfoldError
from keyfold.files.remote import falling_back_on
from keyfold.files.sources import Pipe, Source
from keyfold.files.streams import COMPRESSIONS, Stream
from keyfold.frozen import frozen

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_LINES_AT_ONCE = 1 << 10


def falling_back_on_hadoop(
    master: str | None, conf: Mapping[str, str]
) -> AbstractContextManager[None]:
    def open_url(url: str) -> tuple[Any, str]:
        from keyfold.engines.spark.hadoop_filesystem import HadoopFileSystem

        scheme, _, rest = url.partition("://")
        authority, _, path = rest.partition("/")
        cluster = Cluster.connect(master, conf)
        return HadoopFileSystem(cluster, f"{scheme}://{authority}"), f"/{path}"

    return falling_back_on(open_url)


def as_glob(url: str) -> str:
    """Spell a file's URL for Spark, which takes each for a glob."""
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", url)


def read_raw_lines(cluster: Cluster, source: Source, size: int | None) -> tuple[SparkRdd, RawLines]:
    """Have Spark read a file as lines of bytes, in partitions of a size, or else in one.

    `textFile` will not do: it replaces bytes that are not UTF-8, and forgets the line ends.
    """
    from pyspark import RDD
    from pyspark.serializers import NoOpSerializer
    from pyspark.sql import SparkSession

    with Stream(replace(source, encoding=None)) as stream:
        start = stream.read(len(codecs.BOM_UTF8))
    raw = RawLines(start if start == codecs.BOM_UTF8 else b"")
    if not start:
        return cluster.spread([b""]), raw
    with cluster.calling():
        session = SparkSession.builder.getOrCreate().newSession()
        for setting in ("maxPartitionBytes", "openCostInBytes"):  # Together, they fix the size.
            limit = max(size or source.size or 0, source.skip + 1)
            session.conf.set(f"spark.sql.files.{setting}", str(limit))
        lines = session.read.text(as_glob(source.path), lineSep="\n")
        encoder = cluster.context._jvm.org.apache.spark.sql.Encoders.BINARY()
        in_jvm = getattr(lines.selectExpr("cast(value AS binary)")._jdf, "as")(encoder).javaRDD()
        rdd: SparkRdd = RDD(in_jvm, cluster.context, NoOpSerializer())
        if not rdd.getNumPartitions():
            raise KeyfoldError(f"Spark's reader passes over {source.name}, because of its name")
    return rdd, raw


@frozen
class RawLines:
    """Makes a file's bytes again from the lines that Spark gives a task."""

    mark: bytes  # Spark drops a byte-order mark.

    def as_source(self, source: Source, partition: int, lines: Iterator[bytes]) -> Source:
        first = next(lines, None)
        if first is None:
            return replace(source, size=None, skip=0, pipe=Pipe(_Joined(iter(()), 0)))
        # Spark unpacks a file only if it has a codec for its suffix.
        compression, stored = source.compression, source.size or 0
        if compression and not re.match(COMPRESSIONS[compression].magic, first):
            compression, stored = None, sys.maxsize
        if not partition and not compression:
            first = self.mark + first
        pipe = Pipe(_Joined(itertools.chain([first], lines), stored))
        skip = 0 if partition else source.skip
        return replace(source, size=None, compression=compression, skip=skip, pipe=pipe)


class _Joined(io.RawIOBase):
    """Lines with their ends, up to a size, since the last line may have had none."""

    def __init__(self, lines: Iterator[bytes], size: int) -> None:
        self._lines = lines
        self._left = size
        self._pending = memoryview(b"")

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        if not self._pending:
            joined = b"\n".join([*itertools.islice(self._lines, _LINES_AT_ONCE), b""])
            self._pending = memoryview(joined)[: self._left]
            self._left -= len(self._pending)
        view = memoryview(buffer)
        count = min(len(view), len(self._pending))
        view[:count], self._pending = self._pending[:count], self._pending[count:]
        return count
