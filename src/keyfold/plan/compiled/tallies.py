"""What is kept for a key, as whole numbers that merge in any order, and the values made of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, Protocol

from keyfold.expr import scalars
from keyfold.expr.flow import ENTRY_POSITION
from keyfold.expr.fold import Merge, Slot, Top
from keyfold.expr.nodes import Expr, Type, constant
from keyfold.expr.refusal import Refusal
from keyfold.expr.scalars import SUM_UNIT_BITS, float_rank, ranked_float, sum_units, unpacked
from keyfold.expr.strings import concatenated, text_constant
from keyfold.frozen import frozen
from keyfold.plan.compiled.shapes import Misfit, Shape, build
from keyfold.plan.lazy_rows import Column
from keyfold.plan.statistics import StatCounter

Kept = Slot | Top
Columns = Mapping[Kept, Column]  # For a top, a list of the best, best first.
Rank = tuple[Expr, bool]  # A number, and whether larger is better.

FIRST = Slot(Merge.MIN, ENTRY_POSITION)
UNIT = constant(1, Type.INT)


class Tally(Protocol):
    @property
    def kept(self) -> tuple[Kept, ...]: ...

    def finish(self, columns: Columns) -> list[Column]:
        """Give one or more columns of Python values, with a row for each key."""


def as_word(value: Expr) -> Expr:
    if value.type is Type.FLOAT:
        return float_rank(value)
    return scalars.one_if(value) if value.type is Type.BOOL else value


def from_words(words: Column, kind: Type) -> Column:
    if kind in (Type.FLOAT, Type.BOOL):
        return list(map(ranked_float if kind is Type.FLOAT else bool, words))
    return words


@frozen
class Total:
    """A sum. Floats are added without rounding, and the result is rounded once."""

    term: Expr
    zero: float | None = None

    @cached_property
    def kept(self) -> tuple[Kept, ...]:
        if self.term.type is Type.INT:
            return (Slot(Merge.SUM, self.term),)
        # A sum is -0.0 only if all its terms are.
        is_other = scalars.ints_are(float_rank(self.term), constant(-1, Type.INT), "!=")
        signs = (Slot(Merge.MAX, as_word(is_other)),) if repr(self.zero) in ("None", "-0.0") else ()
        return Slot(Merge.SUM, sum_units(self.term)), *signs

    def finish(self, columns: Columns) -> list[Column]:
        totals, *signs = (columns[slot] for slot in self.kept)
        if self.term.type is Type.FLOAT:
            totals = [float(total / (1 << SUM_UNIT_BITS)) for total in totals]
        for has_others in signs:
            totals = [total if has else -0.0 for total, has in zip(totals, has_others, strict=True)]
        return [totals if self.zero is None else [self.zero + total for total in totals]]

    def __str__(self) -> str:
        return "count" if self.term == UNIT else "sum"


@frozen
class Contest:
    """Values in some order, as one number: the ranks, then the position, then the values."""

    ranks: tuple[Rank, ...]
    leaves: tuple[Expr, ...]
    latest: bool  # Wins among equals.
    count: int = 1

    def __post_init__(self) -> None:
        if any(rank.type is Type.TEXT for rank, _ in self.ranks):
            raise Refusal("ordering by text is not compiled")

    @cached_property
    def kept(self) -> Kept:
        number = reduce(scalars.packed, self._words)
        if self._is_slot:
            return Slot(Merge.MAX if self._largest else Merge.MIN, number)
        texts = [part for text in self._texts for part in (text_constant("\n"), text)][1:]
        return Top(number, self.count, reduce(concatenated, texts) if texts else None)

    def winners(self, columns: Columns) -> tuple[list[Column], Column]:
        """Give a column for each leaf, with the best of all keys end to end, and their counts."""
        numbers, counts = columns[self.kept], [1] * len(columns[self.kept])
        if not self._is_slot:
            numbers, counts = [one for best in numbers for one in best], list(map(len, numbers))
        labels = []
        if self._texts:
            labels = [label.split("\n") for _, label in numbers]
            numbers = [number for number, _ in numbers]
            if any(len(texts) != len(self._texts) for texts in labels):
                raise Misfit("a text with a line break")

        def column(leaf: Expr) -> Column:
            if leaf.type is Type.TEXT:
                return [texts[self._texts.index(leaf)] for texts in labels]
            word, size, found = as_word(leaf), len(self._words), numbers
            place = self._words.index(word if word in self._words else scalars.inverted(word))
            if size > 1:
                found = [unpacked(number, place, size) for number in numbers]
            return from_words(found if word in self._words else [~n for n in found], leaf.type)

        return list(map(column, self.leaves)), counts

    @cached_property
    def _texts(self) -> list[Expr]:
        return [leaf for leaf in self.leaves if leaf.type is Type.TEXT]

    @property
    def _is_slot(self) -> bool:
        return self.count == 1 and not self._texts

    @property
    def _largest(self) -> bool:
        return not (self._is_slot and self.ranks) or self.ranks[0][1]

    @cached_property
    def _words(self) -> list[Expr]:
        def ranked(value: Expr, largest: bool) -> Expr:
            if value.type is Type.FLOAT:  # -0.0 has to tie with 0.0.
                value = scalars.float_arithmetic(value, scalars.float_constant("0.0"), "+")
            return as_word(value) if largest == self._largest else scalars.inverted(as_word(value))

        words = [ranked(*rank) for rank in self.ranks]
        known = [rank for rank, _ in self.ranks if rank.type is not Type.FLOAT]
        others = [leaf for leaf in self.leaves if leaf not in known]
        if others or not words:  # Then it shows which of two equals wins.
            words.append(ranked(ENTRY_POSITION, self.latest))
        return words + [as_word(leaf) for leaf in others if leaf.type is not Type.TEXT]

    def __str__(self) -> str:
        if not self.ranks:
            word = "last" if self.latest else "first"
        else:
            word = ("min", "max")[self.ranks[0][1]]
        return word if self.count == 1 else f"{word} {self.count}"


@frozen
class Winner:
    """The best values of a contest, unless those that a fold starts from are better."""

    contest: Contest
    zero: tuple[Any, ...] | None = None
    rank_places: tuple[int, ...] = ()  # Among the leaves.

    @property
    def kept(self) -> tuple[Kept, ...]:
        return (self.contest.kept,)

    def finish(self, columns: Columns) -> list[Column]:
        leaves, _ = self.contest.winners(columns)
        if self.zero is None:
            return leaves
        rows = [
            row if self._beats(row, self.zero) else self.zero for row in zip(*leaves, strict=True)
        ]
        return [[row[place] for row in rows] for place in range(len(leaves))]

    def _beats(self, row: Sequence[Any], zero: Sequence[Any]) -> bool:
        for place, (_, largest) in zip(self.rank_places, self.contest.ranks, strict=True):
            if row[place] != zero[place]:
                return bool(row[place] > zero[place]) == largest
        return self.contest.latest

    def __str__(self) -> str:
        return str(self.contest)


@frozen
class Leaders:
    """A list of the best values of a contest."""

    contest: Contest
    shape: Shape
    best_last: bool = False

    @property
    def kept(self) -> tuple[Kept, ...]:
        return (self.contest.kept,)

    def finish(self, columns: Columns) -> list[Column]:
        leaves, counts = self.contest.winners(columns)
        rows = iter(build(self.shape, iter(leaves), sum(counts)))
        lists = [[next(rows) for _ in range(count)] for count in counts]
        return [[best[::-1] for best in lists] if self.best_last else lists]

    def __str__(self) -> str:
        return str(self.contest)


@frozen
class Spread:
    """A `StatCounter`, from exact sums."""

    value: Expr

    @cached_property
    def _extremes(self) -> list[Winner]:
        return [Winner(Contest(((self.value, up),), (self.value,), False)) for up in (False, True)]

    @cached_property
    def kept(self) -> tuple[Kept, ...]:
        units = sum_units(self.value) if self.value.type is Type.FLOAT else self.value
        sums = (Slot(Merge.SUM, term) for term in (UNIT, units, scalars.square(units)))
        return *sums, *(extreme.contest.kept for extreme in self._extremes)

    def finish(self, columns: Columns) -> list[Column]:
        unit = 1 << SUM_UNIT_BITS if self.value.type is Type.FLOAT else 1

        def counter(count: int, total: int, squares: int, low: float, high: float) -> StatCounter:
            stats = StatCounter()
            stats.n, stats.mu = count, float(Fraction(total, count * unit))
            stats.m2 = float((squares - Fraction(total * total, count)) / unit**2)
            stats.minValue, stats.maxValue = float(low), float(high)
            return stats

        sums = (columns[slot] for slot in self.kept[:3])
        return [list(map(counter, *sums, *(one.finish(columns)[0] for one in self._extremes)))]

    def __str__(self) -> str:
        return "statistics"


@frozen
class Assembly:
    """Rows of some shape. Each member gives the leaves at some places."""

    shape: Shape
    members: tuple[tuple[Tally, tuple[int, ...]], ...] = ()

    @property
    def kept(self) -> tuple[Kept, ...]:
        return tuple(kept for tally, _ in self.members for kept in tally.kept)

    def finish(self, columns: Columns) -> list[Column]:
        leaves: dict[int, Column] = {}
        for tally, places in self.members:
            leaves.update(zip(places, tally.finish(columns), strict=True))
        return [build(self.shape, map(leaves.__getitem__, sorted(leaves)), len(columns[FIRST]))]

    def __str__(self) -> str:
        return ", ".join(str(tally) for tally, _ in self.members) or "one row"
