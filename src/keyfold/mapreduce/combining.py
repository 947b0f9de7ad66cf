"""Proves that a combiner can be left out, because the reducer folds the values in the same way.

That holds if the combiner only sums, or takes extremes of, each part of its values, and the
reducer asks nothing of them but those same sums and extremes.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, count
from typing import Any

from keyfold.expr.flow import Emit, Need, entry_leaf
from keyfold.expr.nodes import Expr
from keyfold.expr.python.reader import Reader
from keyfold.expr.python.sequences import items_of, unpack
from keyfold.expr.python.values import Listing, Unknown
from keyfold.expr.refusal import Refusal
from keyfold.plan.compiled.groups import GroupRewrite
from keyfold.plan.compiled.reducers import without_zero
from keyfold.plan.compiled.shapes import Nest, Shape, fill, leaf_types, leaves_of, shape_of
from keyfold.plan.compiled.stage import compile_stage
from keyfold.plan.compiled.tallies import Assembly, Tally, Total, Winner
from keyfold.plan.steps import Function, Step, StepKind

_NEEDED = "the combiner does more than take the sums or extremes that the reducer takes"


def require_needless(
    combiner: Function, reduce_key: Function, map_side: Sequence[Step], entries: set[Nest]
) -> None:
    def combine_key(group: Any) -> Any:
        key, values = group
        return combiner(key, iter(values))

    if len(entries) != 1:
        raise Refusal("the mapper's pairs differ in type, and there is a combiner")
    try:
        combining, reducing = (
            compile_stage(map_side, GroupRewrite([Step(StepKind.FLAT_MAP, function)]).ending)
            for function in (combine_key, reduce_key)
        )
    except Refusal as refusal:
        raise Refusal(f"{_NEEDED}: {refusal}") from None
    shape, folds = combining.value, _folds(combining.tally)
    leaves = list(map(entry_leaf, count(len(leaf_types(combining.key))), leaf_types(shape)))
    folds_each_leaf_once = Counter(chain.from_iterable(map(_terms, folds))) == Counter(leaves)
    is_asked_the_same = all(fold in folds for fold in _folds(reducing.tally))
    if not (folds_each_leaf_once and is_asked_the_same and _keeps(combiner, shape, leaves)):
        raise Refusal(_NEEDED)


def _folds(tally: Tally) -> list[Tally]:
    if isinstance(tally, Assembly):
        return [fold for member, _ in tally.members for fold in _folds(member)]
    return [tally]


def _terms(fold: Tally) -> tuple[Expr, ...]:
    match fold:
        case Total(term, zero) if not zero:
            return (term,)
        case Winner(contest, None):
            return contest.leaves
    raise Refusal(_NEEDED)


def _keeps(combiner: Function, shape: Shape, leaves: list[Expr]) -> bool:
    """Tell whether a key's only value comes out as it went in, whatever it is.

    Each fold of one value is a leaf of it, so this shows that the combiner just puts the results
    of its folds in their places.
    """
    reader, key = Reader(), Unknown("the key")

    def read() -> None:
        pairs = reader.call(combiner, key, Listing((fill(shape, iter(leaves)),)))
        reader.add(Emit([unpack(reader, pair, 2) for pair in items_of(reader, pairs)]))

    match [one for one in reader.explore(read) if not isinstance(one, Need)]:
        case [Emit([[new_key, value]])] if new_key is key and _as_json(shape_of(value)) == shape:
            return list(map(without_zero, leaves_of(value, shape_of(value)))) == leaves
    return False


def _as_json(shape: Shape) -> Shape:
    return Nest(list, tuple(map(_as_json, shape.members))) if isinstance(shape, Nest) else shape
