"""Find out what a reducer does, however it is spelled.

It is read on a state of unknown numbers. Then, for each way in which the state can compare with a
new value, each leaf must have a term added, or be kept, or be replaced.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from keyfold.expr import scalars
from keyfold.expr.flow import Emit, Flow, If, Need, nodes_of, statements, variable
from keyfold.expr.nodes import Expr, Type
from keyfold.expr.python.operators import state_is, state_plus
from keyfold.expr.python.reader import Reader
from keyfold.expr.python.values import NUMBERS, Listing, Value, lift, type_of
from keyfold.expr.refusal import Refusal
from keyfold.expr.relations import RELATIONS
from keyfold.frozen import frozen
from keyfold.plan.compiled.shapes import (
    OPAQUE,
    Nest,
    Shape,
    fill,
    leaf_types,
    leaves_of,
    parts_of,
    shape_of,
)
from keyfold.plan.compiled.tallies import Assembly, Contest, Rank, Tally, Total, Winner

Order = Mapping[int, int]  # For some leaves, the sign of the state less the new value.

NOT_A_FOLD = "it does more than add, or keep the least or the greatest"
_ODD_START = "it treats a key's first value otherwise than the rest"
_MOST_COMPARED = 6
_ZERO = lift(0)


@frozen
class Add:
    term: Expr


@frozen
class Replace:
    """The leaf takes the term if the new value is better by some of the leaves."""

    term: Expr | None  # None if it never does.
    by: tuple[tuple[int, bool], ...]  # Each leaf's place, and whether larger is better.
    latest: bool


Rule = Add | Replace


@dataclass
class Reducers:
    """Reads the functions at a stage's end, which have to be straight-line code once read."""

    reader: Reader
    checks: dict[Expr, None] = field(default_factory=dict)  # What they compute that may fail.

    def trace(self, read: Callable[[], Value]) -> Flow:
        flow = self.reader.explore(lambda: self.reader.add(Emit(read())))
        for statement in statements(flow):
            if isinstance(statement, Need):
                self.checks[_stateless(statement.value)] = None
            elif not isinstance(statement, If | Emit):
                raise Refusal("a function that loops or raises at the stage's end is not compiled")
        return flow

    def value(self, read: Callable[[], Value]) -> Value:
        """Read something that depends only on the new value, and join its paths."""
        flow = self.trace(read)
        first = next(one.entry for one in statements(flow) if isinstance(one, Emit))
        if OPAQUE in parts_of(shape := shape_of(first)) and isinstance(flow[-1], Emit):
            return first
        return fill(shape, iter(_outcome(flow, shape, {}, [])))

    def ranks(self, value: Value, key: Value, largest: bool) -> tuple[Rank, ...]:
        ranked = value if key is None else self.value(lambda: self.reader.call(key, value))
        if {OPAQUE, None} & {*parts_of(shape := shape_of(ranked))}:
            raise Refusal("ordering is compiled only by numbers and tuples of them")
        return tuple((leaf, largest) for leaf in leaves_of(ranked, shape))

    def rules(self, step: Callable[[Value], Value], shape: Shape) -> list[Rule]:
        """Give a rule for each leaf of a state, from the step that makes the next state of it."""
        require_plain(shape)
        states = [variable(f"state{n}", Type.STATE) for n in range(len(leaf_types(shape)))]
        flow = self.trace(lambda: step(fill(shape, iter(states))))
        rivals = _rivals(flow, states)
        signs = product((-1, 0, 1), repeat=len(rivals))
        orders = [dict(zip(rivals, some, strict=True)) for some in signs]
        outcomes = [_outcome(flow, shape, order, states) for order in orders]
        rules = [
            _rule(state, orders, [outcome[place] for outcome in outcomes])
            for place, state in enumerate(states)
        ]
        for rule in rules:  # What a leaf is compared by has to be replaced along with it.
            if isinstance(rule, Replace):
                for place, _ in rule.by:
                    if rules[place] != Replace(rivals[place], rule.by, rule.latest):
                        raise Refusal(NOT_A_FOLD)
        return rules

    def from_first(self, step: Callable[[Value], Value], first: Value) -> tuple[Tally, list[Rule]]:
        """Read a fold that starts from what it makes of its first value."""
        rules = self.rules(step, shape := shape_of(first))
        starts = leaves_of(first, shape)
        if any(rule.term not in (start, None) for rule, start in zip(rules, starts, strict=True)):
            raise Refusal(_ODD_START)
        return _assemble(shape, rules, starts, [None] * len(rules)), rules

    def from_zero(self, step: Callable[[Value], Value], zero: Value) -> tuple[Tally, list[Rule]]:
        rules = self.rules(step, shape := _with_leaves_for_none(shape_of(zero)))
        zeros, terms = _constants(zero), [rule.term for rule in rules]
        if None in terms:
            raise Refusal("part of its result never changes")
        if None in zeros:  # Then the first step is unlike the others, and has to be read too.
            firsts = leaves_of(self.value(lambda: step(zero)), shape)
            zeros = list(map(_zero_in, firsts, rules))
        for place, (rule, start) in enumerate(zip(rules, zeros, strict=True)):
            is_number = isinstance(rule, Add) or place in dict(rule.by)
            if is_number and start is not None and type_of(start) not in NUMBERS:
                raise Refusal("it starts from something that is not a number")
        return _assemble(shape, rules, [term for term in terms if term], zeros), rules


def require_plain(shape: Shape) -> Shape:
    if OPAQUE in parts_of(shape):
        raise Refusal("the values are not numbers, texts or tuples of those")
    return shape


def _with_leaves_for_none(shape: Shape) -> Shape:
    if isinstance(shape, Nest):
        return Nest(shape.kind, tuple(map(_with_leaves_for_none, shape.members)))
    return shape or Type.STATE


def _constants(zero: Value) -> list[Value]:
    if not isinstance(shape_of(zero), Nest):
        return [zero]
    members = zero.parts if isinstance(zero, Listing) else zero
    return [leaf for member in members for leaf in _constants(member)]


def _zero_in(first: Expr, rule: Rule) -> int | None:
    """Give what a leaf starts from, by what it is after a key's first value."""
    if first == rule.term:
        return None
    if Add(without_zero(first)) == rule:
        return 0
    raise Refusal(_ODD_START)


def without_zero(total: Expr) -> Expr:
    others = [term for term in total.inputs if term not in (_ZERO, lift(0.0))]
    return others[0] if total.settings == ("+",) and len(others) == 1 else total


def _stateless(expr: Expr) -> Expr:
    if any(node.type is Type.STATE for node in nodes_of([expr])):
        raise Refusal(NOT_A_FOLD)
    return expr


def _rivals(flow: Flow, states: Sequence[Expr]) -> dict[int, Expr]:
    """Find what each leaf is compared with."""
    rivals: dict[int, Expr] = {}
    for statement in statements(flow):
        if isinstance(statement, If) and statement.condition.operation is state_is:
            state, rival = statement.condition.inputs
            if state not in states or rivals.setdefault(states.index(state), rival) != rival:
                raise Refusal(NOT_A_FOLD)
    if len(rivals) > _MOST_COMPARED:
        raise Refusal(f"it compares more than {_MOST_COMPARED} numbers")
    return {place: _stateless(rival) for place, rival in rivals.items()}


def _outcome(flow: Flow, shape: Shape, order: Order, states: Sequence[Expr]) -> list[Expr]:
    match flow[-1]:
        case If(condition, then, otherwise) if condition.operation is state_is:
            sign = order[states.index(condition.inputs[0])]
            holds = RELATIONS[str(condition.settings[0])](sign, 0)
            return _outcome(then if holds else otherwise, shape, order, states)
        case If(condition, then, otherwise):
            sides = (_outcome(side, shape, order, states) for side in (then, otherwise))
            return [_either(_stateless(condition), *pair) for pair in zip(*sides, strict=True)]
        case Emit(result):
            return leaves_of(result, shape)
    raise AssertionError("each path ends with its result")


def _either(condition: Expr, one: Expr, other: Expr) -> Expr:
    if one == other or one.type is other.type is not Type.STATE:
        return scalars.choice(condition, one, other)
    sums = [side.inputs if side.operation is state_plus else (side, _ZERO) for side in (one, other)]
    (state, term), (same, other_term) = sums
    if state != same or state.type is not Type.STATE or term.type is not other_term.type:
        raise Refusal(NOT_A_FOLD)
    return Expr(state_plus, Type.STATE, (state, scalars.choice(condition, term, other_term)))


def _rule(state: Expr, orders: Sequence[Order], results: Sequence[Expr]) -> Rule:
    changes = set(results) - {state}
    if len(changes) > 1:
        raise Refusal(NOT_A_FOLD)
    new = changes.pop() if changes else None
    if new and new.operation is state_plus and new.inputs[0] == state and state not in results:
        return Add(_stateless(new.inputs[1]))
    # Look for the leaf that alone decides unless it ties, then for the next among those ties.
    cases = [(order, result != state) for order, result in zip(orders, results, strict=True)]
    by: list[tuple[int, bool]] = []
    while len({is_replaced for _, is_replaced in cases}) > 1:
        for place, largest in product(orders[0].keys() - dict(by).keys(), (True, False)):
            if all(taken == ((o[place] < 0) == largest) for o, taken in cases if o[place]):
                by.append((place, largest))
                cases = [case for case in cases if not case[0][place]]
                break
        else:
            raise Refusal(NOT_A_FOLD)
    return Replace(new and _stateless(new), tuple(by), cases[0][1])


def _assemble(
    shape: Shape, rules: Sequence[Rule], terms: Sequence[Expr], zeros: Sequence[Value]
) -> Assembly:
    members: list[tuple[Tally, tuple[int, ...]]] = []
    contests: dict[Replace, list[int]] = {}
    for place, rule in enumerate(rules):
        if isinstance(rule, Add):
            members.append((Total(rule.term, zeros[place]), (place,)))
        else:
            contests.setdefault(Replace(None, rule.by, rule.latest), []).append(place)
    for rule, places in contests.items():
        ranks = tuple((terms[place], largest) for place, largest in rule.by)
        contest = Contest(ranks, tuple(terms[place] for place in places), rule.latest)
        zero = tuple(zeros[place] for place in places)
        rank_places = tuple(places.index(place) for place, _ in rule.by)
        members.append((Winner(contest, None if None in zero else zero, rank_places), (*places,)))
    return Assembly(shape, tuple(sorted(members, key=lambda member: member[1])))
