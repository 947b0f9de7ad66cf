"""The aggregates. Each names what the fold keeps for it, and makes its answer from that."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from enum import Enum, auto
from functools import partial
from typing import Protocol

from keyfold.engines.sql import Quantity, integer_type
from keyfold.errors import UsageError
from keyfold.expr.fold import Merge, Slot
from keyfold.expr.nodes import Expr
from keyfold.expr.numbers import EXACT_IN_DOUBLE, presence, squared
from keyfold.frozen import frozen
from keyfold.tables.ranks import Neighbours
from keyfold.tables.results.fields import Field, approximate_field, exact_field, fifteen_digits
from keyfold.tables.roots import root, root_sql

Keep = Callable[[Expr], Slot]


class Need(Enum):
    """What an aggregate has to know of the values themselves, beyond any slots."""

    DISTINCT = auto()
    ORDER = auto()


class Finisher(Protocol):
    """What an aggregate can use to make its answer. All of it is about one value column."""

    decimals: int | None

    def distinct(self) -> Quantity: ...

    def around(self, parts: int, whole: int) -> Neighbours: ...

    def has_any(self, condition: str) -> bool:
        """Say whether a condition on the kept slots holds for some key."""

    def named(self, sql: str) -> str: ...

    def double_from(self, function: Callable[..., float], *inputs: Quantity) -> str:
        """Compute in Python from each key's mantissas, where SQL cannot be exact. NaN is null."""

    def mantissa_from(self, function: Callable[..., int | None], *inputs: Quantity) -> str:
        """Do likewise, for a whole number of any size."""

    def check_digits(self, total: Quantity, count: Quantity) -> None: ...


@frozen
class Aggregate:
    name: str
    keeps: tuple[Keep, ...]
    finish: Callable[..., Field]  # From a `Finisher`, and a `Quantity` for each thing kept.
    need: Need | None = None
    takes_text: bool = False
    aliases: tuple[str, ...] = ()


def largest(value: Expr) -> Slot:
    return Slot(Merge.MAX, value)


def smallest(value: Expr) -> Slot:
    return Slot(Merge.MIN, value)


def total(value: Expr) -> Slot:
    return Slot(Merge.SUM, value)


def how_many(value: Expr) -> Slot:
    return total(presence(value))


def total_of_squares(value: Expr) -> Slot:
    return total(squared(value))


def _as_kept(finisher: Finisher, kept: Quantity) -> Field:
    return exact_field(kept, finisher.decimals)


def _sum(finisher: Finisher, total: Quantity, count: Quantity) -> Field:
    finisher.check_digits(total, count)
    of_some = Quantity(f"if({count.sql} > 0, {total.sql}, NULL)", total.scale, total.bound)
    return exact_field(of_some, finisher.decimals)


def _mean(finisher: Finisher, total: Quantity, count: Quantity) -> Field:
    # While both sides are exact as doubles, one division gives the nearest double to the mean.
    divisor, most = f"(nullif({count.sql}, 0) * 1e{min(total.scale, 22)})", EXACT_IN_DOUBLE
    mean = f"({total.sql}::DOUBLE / {divisor})"
    if max(total.bound, count.bound * 10**total.scale) > most:
        quotient = f"{total.double()} / nullif({count.sql}, 0)"
        if total.bound > 10 ** (308 + total.scale):  # A mean fits a double where its sum may not.
            smaller = replace(total, scale=total.scale + 20).double()
            quotient = f"if(isinf({quotient}), {smaller} / {count.sql} * 1e20, {quotient})"
        near = fifteen_digits(quotient)
        is_exact = f"{divisor} <= {most} AND {total.sql} BETWEEN {-most} AND {most}"
        mean = f"if({is_exact}, {mean}, {near})"
    return approximate_field(mean, finisher.decimals)


def _stdev(finisher: Finisher, total: Quantity, squares: Quantity, count: Quantity) -> Field:
    scale = max(2 * total.scale, squares.scale)
    unit, of_total, of_squares = (
        10 ** (scale - own) for own in (0, 2 * total.scale, squares.scale)
    )

    def deviation(total: int, squares: int, count: int) -> float:
        spread = count * squares * of_squares - total * total * of_total
        return root(spread, count * (count - 1) * unit) if count > 1 else math.nan

    largest = ((squares.bound + 1) * of_squares + (count.bound + 1) * unit) * (count.bound + 1)
    if integer_type(largest + (total.bound + 1) ** 2 * of_total) != "BIGNUM":
        n, sum_ = f"{count.sql}::HUGEINT", f"{total.sql}::HUGEINT"
        spread = f"({n} * {squares.sql} * {of_squares} - {sum_} * {sum_} * {of_total})"
        divisor = f"({n} * ({n} - 1) * {unit})"
        if not finisher.has_any(f"greatest({spread}, {divisor}) > {EXACT_IN_DOUBLE}"):
            return approximate_field(root_sql(spread, divisor, finisher.named), finisher.decimals)
    double = finisher.double_from(deviation, total, squares, count)
    return approximate_field(double, finisher.decimals)


def _distinct(finisher: Finisher) -> Field:
    return exact_field(finisher.distinct(), None)


def _percentile(name: str, percent: Decimal) -> Aggregate:
    """Interpolate between the two values around the place `(total - 1) * percent / 100`."""
    digits = 2 - min(0, int(percent.as_tuple().exponent))
    whole = 10**digits

    def finish(finisher: Finisher) -> Field:
        low, high, share = finisher.around(int(percent.scaleb(digits - 2)), whole)
        bound = 3 * low.bound * whole
        if (kind := integer_type(bound)) == "BIGNUM":
            inputs = low, high, Quantity(share, 0, whole)
            between = finisher.mantissa_from(partial(_between, whole), *inputs)
        else:
            rise = f"coalesce(({high.sql}::{kind} - {low.sql}) * {share}, 0)"
            between = f"({low.sql}::{kind} * {whole} + {rise})"
        return exact_field(Quantity(between, low.scale + digits, bound), finisher.decimals)

    return Aggregate(name, (), finish, Need.ORDER)


def _between(whole: int, low: int | None, high: int | None, share: int) -> int | None:
    return None if low is None else low * (whole - share) + (high or 0) * share


AGGREGATES = {
    aggregate.name: aggregate
    for aggregate in [
        Aggregate("max", (largest,), _as_kept),
        Aggregate("min", (smallest,), _as_kept),
        Aggregate("mean", (total, how_many), _mean, aliases=("avg",)),
        Aggregate("avg", (total, how_many), _mean, aliases=("mean",)),
        Aggregate("count", (how_many,), _as_kept, takes_text=True),
        Aggregate("sum", (total, how_many), _sum),
        Aggregate("stdev", (total, total_of_squares, how_many), _stdev),
        _percentile("median", Decimal(50)),
        Aggregate("distinct", (), _distinct, Need.DISTINCT, takes_text=True),
    ]
}


def parse_aggregates(written: Sequence[str]) -> list[Aggregate]:
    names = [name.strip().lower() for names in written for name in names.split(",")]
    return [_parse_aggregate(name) for name in dict.fromkeys(names)]


def _parse_aggregate(name: str) -> Aggregate:
    if re.fullmatch(r"p(100|[0-9]{1,2}(\.[0-9]{1,6})?)", name):
        return _percentile(name, Decimal(name[1:]))
    if name not in AGGREGATES:
        raise UsageError(
            f"{name!r} is no aggregate; there are {', '.join(AGGREGATES)}, and p0 to p100"
        )
    return AGGREGATES[name]
