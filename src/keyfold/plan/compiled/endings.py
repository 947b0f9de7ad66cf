"""What a stage ends in: a combiner or an action, as a tally of its rows' values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from types import FunctionType

from keyfold.expr.flow import Emit, variable
from keyfold.expr.nodes import Type
from keyfold.expr.python.operators import arithmetic, as_int
from keyfold.expr.python.source import definition_of
from keyfold.expr.python.values import (
    NUMBERS,
    Kept,
    Listing,
    Ranked,
    Value,
    describe,
    lift,
    type_of,
)
from keyfold.expr.refusal import Refusal, placed
from keyfold.frozen import frozen
from keyfold.plan import actions, combiners
from keyfold.plan.actions import Action
from keyfold.plan.combiners import Combiner
from keyfold.plan.compiled.reducers import NOT_A_FOLD, Reducers, Rule, require_plain
from keyfold.plan.compiled.shapes import fill, leaves_of, shape_of
from keyfold.plan.compiled.tallies import (
    UNIT,
    Assembly,
    Contest,
    Leaders,
    Spread,
    Tally,
    Total,
    Winner,
)
from keyfold.plan.steps import Function

_NO_ZERO = object()


class Keying(Enum):
    PAIRS = auto()
    ROWS = auto()  # Each row is a key, with no value.
    NONE = auto()  # Each row is a value.


@frozen
class Ending:
    """`read` gives the tally of a value, and whether partitions can be tallied as one."""

    keying: Keying
    read: Callable[[Reducers, Value], tuple[Tally, bool]]
    uses_values: bool = True


def ending_of(goal: Combiner | Action | None) -> Ending:
    match goal:
        case combiners.ReduceByKey() | combiners.CombineByKey() | combiners.AggregateByKey():
            return Ending(Keying.PAIRS, partial(_read_combiner, goal))
        case combiners.Distinct():
            return Ending(Keying.ROWS, lambda *_: (Assembly(None), True))
        case actions.CountByValue():
            return Ending(Keying.ROWS, lambda *_: (Total(UNIT), True))
        case actions.Count():
            return Ending(Keying.NONE, lambda *_: (Total(UNIT), True), uses_values=False)
        case (
            actions.Sum() | actions.Stats() | actions.Top() | actions.Reduce() | actions.Aggregate()
        ):
            return Ending(Keying.NONE, partial(_read_action, goal))
    raise Refusal("every row goes on to Python, since the stage does not end by combining them")


def best(reducers: Reducers, value: Value, key: Value, largest: bool) -> Tally:
    """Do as `max` or `min` does."""
    shape = require_plain(shape_of(value))
    leaves = tuple(leaves_of(value, shape))
    winner = Winner(Contest(reducers.ranks(value, key, largest), leaves, latest=False))
    return Assembly(shape, ((winner, tuple(range(len(leaves)))),))


def leaders(
    reducers: Reducers, value: Value, order: tuple[Value, bool] | None, count: int
) -> Tally:
    """Take an end of the list of values, sorted by a key and perhaps in reverse, or not at all."""
    shape, is_far_end = require_plain(shape_of(value)), count < 0
    ranks = reducers.ranks(value, order[0], order[1] != is_far_end) if order else ()
    contest = Contest(ranks, tuple(leaves_of(value, shape)), is_far_end, abs(count))
    return Leaders(contest, shape, best_last=is_far_end)


def total(reducers: Reducers, values: Callable[[], tuple[Value, ...]]) -> Tally:
    """Do as `sum` does, on the terms that each value gives."""

    def step(state: Value) -> Value:
        for term in values():
            state = arithmetic(reducers.reader, "+", state, term)
        return state

    return reducers.from_zero(step, 0)[0]


def _read_action(action: Action, reducers: Reducers, value: Value) -> tuple[Tally, bool]:
    match action:
        case actions.Sum():
            return total(reducers, lambda: (value,)), True
        case actions.Stats() if type_of(value) in NUMBERS:
            return Spread(lift(as_int(reducers.reader, value))), False
        case actions.Top(count, key, largest) if type(count) is int:
            return leaders(reducers, value, (key, largest), count), True
        case actions.Reduce(partial(func=function, args=(), keywords={"key": key, **others})):
            if function in (min, max) and not others:
                return best(reducers, value, key, function is max), False
        case actions.Reduce(function):
            return _Folding(reducers, function, value).from_first(value), False
        case actions.Aggregate(zero, function):
            return _Folding(reducers, function, value, zero).from_zero(), False
    raise Refusal(f"the action is not compiled on {describe(value)}")


def _read_combiner(
    combiner: combiners.ReduceByKey | combiners.CombineByKey | combiners.AggregateByKey,
    reducers: Reducers,
    value: Value,
) -> tuple[Tally, bool]:
    if isinstance(combiner, combiners.AggregateByKey):
        folding = _Folding(reducers, combiner.merge_value, value, combiner.zero)
        tally = folding.from_zero()
    else:
        folding = _Folding(reducers, combiner.merge_value, value)
        tally = folding.from_first(
            reducers.value(partial(reducers.reader.call, combiner.create, value))
        )
    with _blaming(combiner.merge_combiners):
        return tally, folding.agrees_with(tally, combiner.merge_combiners)


class _Folding:
    """A function from a state and a value to the next state."""

    def __init__(
        self, reducers: Reducers, function: Function, value: Value, zero: Value = _NO_ZERO
    ) -> None:
        self._reducers = reducers
        self._function = function
        self._value = value
        self._zero = Listing(tuple(zero)) if type(zero) is list else zero
        self._rules: list[Rule] = []

    def from_first(self, first: Value) -> Tally:
        with _blaming(self._function):
            if isinstance(first, Listing) and len(first.parts) == 1 and (ranked := self._ranked()):
                if ranked.parts[1:] != first.parts:
                    raise Refusal(NOT_A_FOLD)
                return self._leaders(ranked, first.parts[0])
            tally, self._rules = self._reducers.from_first(self._step, first)
            return tally

    def from_zero(self) -> Tally:
        with _blaming(self._function):
            if isinstance(self._zero, Listing) and not self._zero.parts:
                if not (ranked := self._ranked()) or len(ranked.parts) != 2:
                    raise Refusal("it gathers a list, and keeps more than its top or bottom")
                return self._leaders(ranked, ranked.parts[1])
            tally, self._rules = self._reducers.from_zero(self._step, self._zero)
            return tally

    def agrees_with(self, tally: Tally, merge: Function) -> bool:
        """Tell whether merging partitions' results gives what one partition of it all would."""
        # Nothing that `merge` computes is for rows. If it may fail, Python has to call it.
        reducers = Reducers(self._reducers.reader)
        if isinstance(tally, Leaders):
            other = Kept()
            ranked = _Folding(reducers, merge, Listing((other,)), self._zero)._ranked()
            if not ranked or ranked.parts[1:] != (other,):
                raise Refusal(NOT_A_FOLD)
            merged = self._leaders(ranked, fill(tally.shape, iter(tally.contest.leaves)))
            return merged == tally and not reducers.checks
        assert isinstance(tally, Assembly)
        kinds = (rule.term.type if rule.term else Type.INT for rule in self._rules)
        others = [variable(f"other{place}", kind) for place, kind in enumerate(kinds)]
        merging = _Folding(reducers, merge, fill(tally.shape, iter(others)), self._zero)
        pairs = zip(self._rules, others, strict=True)
        alike = [replace(rule, term=other) if rule.term else rule for rule, other in pairs]
        if reducers.rules(merging._step, tally.shape) != alike or reducers.checks:
            return False
        return not any(_counts_its_zero(member) for member, _ in tally.members)

    def _step(self, state: Value) -> Value:
        reader = self._reducers.reader
        # Each key has a copy of the zero, which the function is free to change.
        reader.owned = state if self._zero is not _NO_ZERO and isinstance(state, Listing) else None
        return reader.call(self._function, state, self._value)

    def _ranked(self) -> Ranked | None:
        """Give the result, if it is one end of a sorted list that starts with the state."""
        kept = Kept()
        match self._reducers.trace(lambda: self._step(Listing((kept,))))[-1]:
            case Emit(Ranked(count=int()) as ranked) if ranked.parts[0] is kept:
                return ranked
        return None

    def _leaders(self, ranked: Ranked, value: Value) -> Tally:
        return leaders(self._reducers, value, (ranked.key, ranked.descending), ranked.count or 0)


def _counts_its_zero(tally: Tally) -> bool:
    """Tell whether it matters that each partition starts from the zero, and not only the first."""
    if isinstance(tally, Winner):  # A later partition's zero would win a tie.
        return bool(tally.zero and tally.contest.ranks and tally.contest.latest)
    return isinstance(tally, Total) and bool(tally.zero)


@contextmanager
def _blaming(function: Function) -> Iterator[None]:
    """Have a refusal that is about a whole function name it."""
    try:
        yield
    except Refusal as refusal:
        if type(function) is not FunctionType or refusal.is_placed:
            raise
        with placed(function.__code__.co_filename, definition_of(function)):
            raise
