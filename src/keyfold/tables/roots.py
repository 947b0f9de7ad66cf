"""The double nearest to the square root of a fraction: in SQL for small ones, and in Python."""

import math
from collections.abc import Callable

Namer = Callable[[str], str]  # Has some SQL computed once, and gives the name of its value.


def root(numerator: int, denominator: int) -> float:
    """Work with so many bits that only the last rounding shows."""
    shift = max(0, (denominator.bit_length() - numerator.bit_length()) // 2 + 96)
    try:
        return math.isqrt((numerator << 2 * shift) // denominator) / (1 << shift)
    except OverflowError:
        return math.inf


def root_sql(numerator: str, denominator: str, named: Namer) -> str:
    """Both are exact as doubles. One step of Newton's method undoes the two roundings."""
    above, below = named(f"{numerator}::DOUBLE"), named(f"nullif({denominator}, 0)::DOUBLE")
    rough = named(f"sqrt({above} / {below})")
    square, square_error = _product(rough, rough, named)
    whole, whole_error = _product(square, below, named)
    missed = f"({above} - {whole}) - {whole_error} - {square_error} * {below}"
    return f"if({rough} > 0, {rough} + ({missed}) / (2 * {rough} * {below}), {rough})"


def _product(one: str, other: str, named: Namer) -> tuple[str, str]:
    """Give a rounded product, and exactly what the rounding lost, by Dekker's method."""
    (a, b), (c, d) = _halves(one), _halves(other)
    rounded = named(f"{one} * {other}")
    return rounded, named(f"{a} * {c} - {rounded} + {a} * {d} + {b} * {c} + {b} * {d}")


def _halves(double: str) -> tuple[str, str]:
    stretched = f"{double} * {(1 << 27) + 1}"
    high = f"({stretched} - ({stretched} - {double}))"
    return high, f"({double} - {high})"
