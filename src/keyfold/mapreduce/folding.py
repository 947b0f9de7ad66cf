"""A first step as `textFile`, `flatMap` and `groupByKey`, which the compiler can see through.

The user's own mapper and reducer are then called on Python values, and the lines of bytes between
them are never made. That is done only where it is sure to give what `streaming` gives.
"""

import inspect
from collections.abc import Iterator, Sequence
from functools import partial
from types import MethodType
from typing import Any

from keyfold.expr.nodes import Type
from keyfold.expr.python.reader import Reader
from keyfold.expr.python.values import Value
from keyfold.expr.refusal import Refusal
from keyfold.files.sources import Source
from keyfold.mapreduce import protocols
from keyfold.mapreduce.combining import require_needless
from keyfold.mapreduce.isolation import ignores_self, require_isolated
from keyfold.mapreduce.job import MRJob
from keyfold.mapreduce.plain_text import as_text_file
from keyfold.mapreduce.protocols import JSONProtocol, TextValueProtocol, dump_json
from keyfold.mapreduce.step import MRStep, Phase
from keyfold.mapreduce.streaming import Round, hash_key, sorted_chunks
from keyfold.plan.compiled.shapes import OPAQUE, Nest, containers_in, parts_of, shape_of
from keyfold.plan.compiled.stage import read_steps
from keyfold.plan.steps import Function, Step, StepKind
from keyfold.rdd.context import SparkContext
from keyfold.rdd.rdd import RDD

# A job that overrides one of these may do anything in its tasks.
_MACHINERY = (
    *("__init__", "load_args", "execute", "pick_protocols", "stdin", "stdout"),
    *("run_mapper", "run_combiner", "run_reducer", "map_pairs", "combine_pairs", "reduce_pairs"),
)


def fold_files(
    first: Round, sc: SparkContext, sources: Sequence[Source], mappers: int
) -> RDD[bytes]:
    """Do as `Round.from_files` does, or raise a `Refusal` that says what stands in the way."""
    job = _plain_job(first)
    step = _plain_step(job.steps()[0])
    write = _plain_writer(job)
    steps, entries = _map_side(step["mapper"])
    require_isolated(step["reducer"])
    has_tuple_keys = any(isinstance(entry.members[0], Nest) for entry in entries)
    reduce_key = _reducing(_unbound(step["reducer"]), write, has_tuple_keys)
    if step.has(Phase.COMBINER):
        require_needless(_unbound(step["combiner"]), reduce_key, steps, entries)

    pairs = as_text_file(sc, sources, mappers)
    for each in steps:
        pairs = pairs._then(each.kind, each.function)
    reducers = first.settings.reducers
    # Sorting the output, and not the groups, leaves the reducer where it can become a combiner.
    lines = pairs.groupByKey(reducers).flatMap(reduce_key)
    if reducers > 1:
        lines = lines.partitionBy(reducers, hash_key)
    return sorted_chunks(lines)


def _plain_job(first: Round) -> MRJob:
    kind = first.launch.job_class
    for name in _MACHINERY:
        if getattr(kind, name) is not getattr(MRJob, name):
            raise Refusal(f"the job has its own {name}")
    if first.sorts_values:
        raise Refusal("SORT_VALUES needs the values as bytes")
    return kind(first.launch.args)


def _plain_step(step: MRStep) -> MRStep:
    for name in sorted(step.names() - {*Phase}):
        raise Refusal(f"the step has a {name}")
    for phase in step.names() | {Phase.MAPPER, Phase.REDUCER}:
        if not inspect.isgeneratorfunction(step[phase]):
            raise Refusal(f"the step has no {phase} that yields")
    return step


def _plain_writer(job: MRJob) -> Function:
    """Check the step's protocols, and give what writes its output."""
    read, pass_on = job.pick_protocols(0, Phase.MAPPER)
    write: Function = job.pick_protocols(0, Phase.REDUCER)[1]
    given, between, last = (type(getattr(f, "__self__", f)) for f in (read, pass_on, write))
    if given is not TextValueProtocol or between is not JSONProtocol:
        raise Refusal("the input or internal protocol is not the default")
    if last.__module__ != protocols.__name__:
        raise Refusal("the output protocol is the job's own")
    return write


def _map_side(mapper: Function) -> tuple[list[Step], set[Nest]]:
    """Give the steps from a line to its pairs, and the shapes that those can have."""
    steps = [Step(StepKind.FLAT_MAP, partial(_unbound(mapper), None))]
    entries: set[Nest] = set()

    def note(row: Value) -> None:
        entry = shape_of(row)
        if not isinstance(entry, Nest) or len(entry.members) != 2 or OPAQUE in parts_of(entry):
            raise Refusal("the mapper yields more than numbers, texts and tuples of them")
        # To Python, 1 is the same key as 1.0 and True, and a list is no key at all.
        key = entry.members[0]
        if {Type.FLOAT, Type.BOOL} & {*parts_of(key)} or list in containers_in(key):
            raise Refusal("the mapper yields a key with a float, a bool or a list in it")
        entries.add(entry)

    # A mapper that can be read has no effects, and needs nothing of a task's surroundings.
    read_steps(Reader(), steps, note)
    if any(containers_in(entry.members[1]) for entry in entries):
        steps.append(Step(StepKind.MAP_VALUES, _with_lists))
    return steps, entries


def _reducing(reducer: Function, write: Function, has_tuple_keys: bool) -> Function:
    writes_json = type(getattr(write, "__self__", None)) is JSONProtocol

    def reduce_key(group: Any) -> Iterator[tuple[bytes, bytes]]:
        key, values = group
        order = dump_json(key)
        pairs = reducer(_with_lists(key) if has_tuple_keys else key, iter(values))
        for new_key, value in pairs:
            if writes_json and new_key is key:  # As usual, and it is already encoded.
                yield order, order + b"\t" + dump_json(value)
            else:
                yield order, write(new_key, value)

    return reduce_key


def _unbound(method: Function) -> Function:
    """Leave the job behind if a method has no use for it: it is slow to copy, and may change."""
    if type(method) is MethodType and ignores_self(method):
        return MethodType(method.__func__, 0)
    return method


def _with_lists(value: Any) -> Any:
    """Do to a value what a trip through JSON does."""
    return [_with_lists(item) for item in value] if isinstance(value, (tuple, list)) else value
