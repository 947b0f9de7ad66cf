"""A stage that starts at a text file, read into a fold. It is plain data, and can be pickled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from keyfold.expr import strings
from keyfold.expr.flow import (
    Decline,
    Each,
    Emit,
    Flow,
    Need,
    Statement,
    emitted,
    entry_leaf,
    expressions_of,
    nodes_of,
    rewrite,
    statements,
    substitution,
    variable,
)
from keyfold.expr.fold import Fold, Grouping, Slot, Top
from keyfold.expr.framing import Lines
from keyfold.expr.nodes import RECORD, Expr, Type
from keyfold.expr.python import lookups, sequences
from keyfold.expr.python.operators import holds
from keyfold.expr.python.reader import Reader
from keyfold.expr.python.values import Value
from keyfold.expr.refusal import TOO_MANY_WAYS, Refusal, refusing_in_doubt
from keyfold.frozen import frozen
from keyfold.plan.captured import Captured, capture
from keyfold.plan.compiled.endings import Ending, Keying
from keyfold.plan.compiled.reducers import Reducers
from keyfold.plan.compiled.shapes import (
    OPAQUE,
    Nest,
    Shape,
    containers_in,
    fill,
    leaf_types,
    leaves_of,
    parts_of,
    shape_of,
)
from keyfold.plan.compiled.tallies import FIRST, Kept, Tally, as_word
from keyfold.plan.steps import Step, StepKind

_MOST_STATEMENTS = 1500


@frozen
class CompiledStage:
    fold: Fold
    steps: Captured[tuple[Step, ...]]  # For the lines that the kernel declines.
    keying: Keying
    key: Shape
    value: Shape
    tally: Tally
    is_whole: bool  # All partitions may be folded as one.

    @property
    def kept(self) -> tuple[Kept, ...]:
        [grouping] = self.fold.groupings
        return (*grouping.slots, grouping.top) if grouping.top else grouping.slots

    def __str__(self) -> str:
        by_key = "" if self.keying is Keying.NONE else " for each key"
        return f"cuts {self.fold.framing}, and keeps {self.tally}{by_key}"


@refusing_in_doubt()
def compile_stage(steps: Sequence[Step], ending: Ending) -> CompiledStage:
    """Read the steps that a file's lines go through, or raise a `Refusal`."""
    reader = Reader()

    def entry_of(row: Value) -> Value:
        if ending.keying is Keying.PAIRS:
            entry = sequences.unpack(reader, row, 2)
        else:
            entry = (row, None) if ending.keying is Keying.ROWS else (None, row)
        return entry if ending.uses_values else (None, None)

    flow = read_steps(reader, steps, entry_of)
    shape = _usual_shape(entries := emitted(flow))
    key, value = shape.members
    leaves = list(map(entry_leaf, count(), leaf_types(shape)))
    keys = tuple(map(as_word, leaves[: len(leaf_types(key))]))
    reducers = Reducers(Reader())
    tally, is_whole = ending.read(reducers, fill(value, iter(leaves[len(keys) :])))

    def finish(entry: Value) -> Statement:
        return Emit(tuple(leaves_of(entry, shape))) if shape_of(entry) == shape else Decline()

    kept = dict.fromkeys((FIRST, *tally.kept))
    if len(tops := [one for one in kept if isinstance(one, Top)]) > 1:
        raise Refusal("keeping more than one list of best values for a key is not compiled")
    grouping = Grouping(
        keys,
        tuple(one for one in kept if isinstance(one, Slot)),
        next(iter(tops), None),
        is_sorted=True,
    )
    framing, flow = Lines(), rewrite(flow, finish)
    # Python is given a declined word without its line, which no path may then have a use for.
    if not reader.has_guarded_loop and all(shape_of(entry) == shape for entry in entries):
        framing, flow = _by_words(flow) or (framing, flow)
    fold = Fold(framing, (), (grouping,), flow, tuple(reducers.checks))
    value = value if ending.uses_values else OPAQUE
    return CompiledStage(fold, capture(tuple(steps)), ending.keying, key, value, tally, is_whole)


@refusing_in_doubt()
def read_steps(reader: Reader, steps: Sequence[Step], entry_of: Callable[[Value], Value]) -> Flow:
    """Read what `apply_steps` does with one line."""

    def send(row: Value, place: int) -> tuple[()]:
        if place == len(steps):
            reader.add(Emit(entry_of(row)))
        else:
            rows = _rows_from(reader, steps[place], row)
            sequences.fold(reader, rows, (), lambda _, row: send(row, place + 1))
        return ()

    flow = reader.explore(lambda: send(RECORD, 0))
    if sum(1 for _ in statements(flow)) > _MOST_STATEMENTS:
        raise Refusal(TOO_MANY_WAYS)
    return flow


def _rows_from(reader: Reader, step: Step, row: Value) -> tuple[Value, ...]:
    match step.kind:
        case StepKind.MAP:
            return (reader.call(step.function, row),)
        case StepKind.FILTER:
            return (row,) if holds(reader, reader.call(step.function, row)) else ()
        case StepKind.FLAT_MAP:
            return sequences.parts_of(reader, reader.call(step.function, row))
        case StepKind.KEY_BY:
            return ((reader.call(step.function, row), row),)
        case StepKind.MAP_VALUES | StepKind.FLAT_MAP_VALUES:
            key, value = (lookups.subscript(reader, row, place) for place in (0, 1))
            result = reader.call(step.function, value)
            if step.kind is StepKind.MAP_VALUES:
                return ((key, result),)
            values = sequences.parts_of(reader, result)
            return sequences.transform(reader, values, lambda one: ((key, one),))
    raise Refusal("a step on a whole partition, such as mapPartitions or sample, is not compiled")


def _usual_shape(entries: list[Value]) -> Nest:
    """Choose the shape of the entries that the kernel takes. Python takes records with others."""
    scores: Counter[Nest] = Counter()
    for entry in entries:
        shape = shape_of(entry)
        assert isinstance(shape, Nest)
        if OPAQUE not in parts_of(key := shape.members[0]) and list not in containers_in(key):
            # A default for odd records is mostly constants.
            varying = sum(leaf == RECORD or bool(leaf.inputs) for leaf in leaves_of(entry, shape))
            scores[shape] = max(scores[shape], 1 + varying)
    if not scores:
        raise Refusal("no line gives a row whose key is a number, a text or a tuple of those")
    return scores.most_common(1)[0][0]


def _by_words(flow: Flow) -> tuple[Lines, Flow] | None:
    """If a line is only split, and its pieces taken one by one, make each piece a record."""
    match flow:
        case [Each(item, (), (), body)] if (pieces := item.inputs[0]).operation is strings.split:
            [line], (separator, most_cuts) = pieces.inputs, pieces.settings
        case _:
            return None
    if separator is None:
        framing, word = Lines(strings.ASCII_SPACES, keeps_empty=False), strings.unspaced(RECORD)
    elif separator in (" ", "\t", ",", ";", "|"):
        framing, word = Lines(str(separator).encode()), RECORD
    else:
        return None
    needs = (Need(word),) if separator is None else ()
    recasings = []
    while line != RECORD:
        if line.operation is strings.recased:
            recasings.append(line.settings[0])
        elif not (line.operation is strings.stripped and separator is line.settings[1] is None):
            return None
        [line] = line.inputs
    for method in reversed(recasings):
        word = strings.recased(word, method)
    alone = _with(body, {item: variable("word", Type.TEXT)})
    needs_line = RECORD in nodes_of(expressions_of(alone))
    if most_cuts != -1 or needs_line:
        return None
    return framing, (*needs, *_with(body, {item: word}))


def _with(flow: Flow, replacements: Mapping[Expr, Expr]) -> Flow:
    change = substitution(replacements)
    return rewrite(flow, lambda entry: Emit(tuple(map(change, entry))), change)
