"""The meaning of a step: tasks that pass lines of bytes along, with sorts between them."""

import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from keyfold.files.hadoop import needs_hadoop
from keyfold.files.sources import Source
from keyfold.frozen import frozen
from keyfold.mapreduce.inputs import split_inputs
from keyfold.mapreduce.jobconf import StepSettings
from keyfold.mapreduce.lines import Chunks, join_lines, key_of, lines_in
from keyfold.mapreduce.step import MRStep, Phase
from keyfold.mapreduce.task import Launch, Task
from keyfold.plan.steps import identity
from keyfold.rdd.context import SparkContext
from keyfold.rdd.rdd import RDD


@frozen
class Round:
    """One step of one run. Its methods give RDDs of chunks."""

    launch: Launch
    number: int
    step: MRStep
    settings: StepSettings
    sorts_values: bool

    def from_files(self, sc: SparkContext, sources: Sequence[Source], mappers: int) -> RDD[bytes]:
        mapper = self.task(Phase.MAPPER)
        if self.step["mapper_raw"]:
            mapped = sc.parallelize(sources, len(sources)).flatMap(mapper.on_whole_file)
        elif any(map(needs_hadoop, sources)):
            mapped = sc.union([_through_hadoop(sc, source, mapper) for source in sources])
        else:
            splits = split_inputs(sources, mappers)
            mapped = sc.parallelize(splits, len(splits)).flatMap(mapper.on_split)
        return self._after_mapper(mapped)

    def from_chunks(self, chunks: RDD[bytes]) -> RDD[bytes]:
        if Phase.MAPPER in self.step.phases(is_first=False):
            chunks = chunks.mapPartitions(self.task(Phase.MAPPER).on_chunks)
        return self._after_mapper(chunks)

    def task(self, phase: Phase) -> Task:
        return Task(self.launch, self.number, phase, self.settings.jobconf)

    def _after_mapper(self, chunks: RDD[bytes]) -> RDD[bytes]:
        with_sort_keys = _by_line if self.sorts_values else _by_key
        if self.step.has(Phase.COMBINER):
            chunks = self._on_sorted(Phase.COMBINER, chunks.flatMap(with_sort_keys))
        if self.step.has(Phase.REDUCER):
            lines = chunks.flatMap(with_sort_keys).partitionBy(self.settings.reducers, hash_key)
            chunks = self._on_sorted(Phase.REDUCER, lines)
        return chunks

    def _on_sorted(self, phase: Phase, lines: RDD[Any]) -> RDD[bytes]:
        return sorted_chunks(lines).mapPartitions(self.task(phase).on_chunks)


def hash_key(line: bytes) -> int:
    return zlib.crc32(key_of(line))


def sorted_chunks(lines: RDD[Any]) -> RDD[bytes]:
    """Sort each partition's pairs of sort key and line, and join the lines."""
    return lines._sort_partitions(True, identity).mapPartitions(_join_values)


def _join_values(pairs: Iterable[tuple[bytes, bytes]]) -> Chunks:
    return join_lines(map(itemgetter(1), pairs))


def _through_hadoop(sc: SparkContext, source: Source, mapper: Task) -> RDD[bytes]:
    chunks = sc.textFile(source.path, 1, use_unicode=False).mapPartitions(join_lines)
    return chunks.mapPartitions(partial(mapper.on_chunks, origin=source))


def _by_key(chunk: bytes) -> list[tuple[bytes, bytes]]:
    return [(key_of(line), line) for line in lines_in(chunk)]


def _by_line(chunk: bytes) -> list[tuple[bytes, bytes]]:
    return [(line, line) for line in lines_in(chunk)]
