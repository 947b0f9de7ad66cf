"""Pieces of SQL. Users' text enters a query only through `literal` and `identifier`."""

from __future__ import annotations

from collections.abc import Sequence

from keyfold.expr.numbers import EXACT_IN_DOUBLE, MOST_DIGITS
from keyfold.frozen import frozen


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "\ufffd") + '"'


def adding_to(table: str, rows: str, is_new: bool) -> str:
    return f"CREATE TABLE {table} AS {rows}" if is_new else f"INSERT INTO {table} {rows}"


def same_keys(keys: Sequence[str], one: str, other: str) -> str:
    return " AND ".join(f"{one}.{key} IS NOT DISTINCT FROM {other}.{key}" for key in keys) or "true"


def window(keys: Sequence[str], order: Sequence[str] = ()) -> str:
    """Describe a window on the rows with the same keys; with an order, on those up to this one."""
    partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
    frame = f" ORDER BY {', '.join(order)} ROWS UNBOUNDED PRECEDING" if order else ""
    return f"({partition}{frame})"


def integer_type(bound: int) -> str:
    return "BIGINT" if bound < 1 << 63 else "HUGEINT" if bound < 10**MOST_DIGITS else "BIGNUM"


@frozen
class Quantity:
    """An exact number in SQL: a whole mantissa, of the narrowest type that its bound allows."""

    sql: str
    scale: int
    bound: int

    @property
    def type(self) -> str:
        return integer_type(self.bound)

    def converted(self, scale: int, to_type: str) -> str:
        """Give the mantissa at a finer scale. A BIGNUM can be added, but not multiplied."""
        zeros = "0" * (scale - self.scale)
        if to_type == "BIGNUM":
            return f"({self.sql}::VARCHAR || '{zeros}')::BIGNUM"
        factor = f" * 1{zeros}::{to_type}" if zeros and self.bound else ""
        return f"({self.sql}::{to_type}{factor})"

    def double(self) -> str:
        """Give the nearest double. Dividing two that are exact rounds once, as parsing does."""
        parsed = f"({self.sql}::VARCHAR || 'e-{self.scale}')::DOUBLE"
        is_exact = self.bound <= EXACT_IN_DOUBLE and self.scale <= 22
        return f"({self.sql}::DOUBLE / 1e{self.scale})" if is_exact else parsed
