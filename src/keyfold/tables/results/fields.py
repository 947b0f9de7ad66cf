"""The columns of a result: each is SQL for its value, for its text, and for its order."""

from __future__ import annotations

from enum import Enum, auto

from keyfold.engines.sql import Quantity
from keyfold.expr.dates import WEEKDAYS
from keyfold.expr.numbers import MOST_DIGITS
from keyfold.frozen import frozen

_DATE_LAYOUTS = {"year": "{:04d}", "month": "{:04d}-{:02d}", "day": "{:04d}-{:02d}-{:02d}"}
_DATE_LAYOUTS["hour"] = _DATE_LAYOUTS["day"] + " {:02d}"


class FieldKind(Enum):
    TEXT = auto()
    INTEGER = auto()  # Of 64 bits.
    EXACT = auto()
    ROUNDED = auto()  # A double, to the decimals that the user asked for.
    UNROUNDED = auto()  # A double, with more digits than a reader wants.


@frozen
class Field:
    kind: FieldKind
    value: str  # Typed, for Parquet and data frames.
    text: str  # Prints as users should see it.
    order: tuple[str, ...]

    @property
    def is_number(self) -> bool:
        return self.kind is not FieldKind.TEXT


def text_field(sql: str, order: tuple[str, ...] = ()) -> Field:
    # DuckDB would write an empty text as two quotes.
    return Field(FieldKind.TEXT, sql, f"nullif({sql}, '')", order or (sql,))


def date_field(joined: Quantity, part: str) -> Field:
    if part == "weekday":
        text = f"{list(WEEKDAYS)}[{joined.sql}]"
    elif layout := _DATE_LAYOUTS.get(part):
        places = [f"{joined.sql} // {100**n}" for n in reversed(range(layout.count("{")))]
        text = f"format('{layout}', {', '.join([places[0], *(p + ' % 100' for p in places[1:])])})"
    else:
        text = f"{joined.sql}::VARCHAR"
    return Field(FieldKind.TEXT, text, text, (joined.sql,))


def exact_field(number: Quantity, decimals: int | None) -> Field:
    """Numbers print with all their digits, and with no zeros at the end of a fraction."""
    if number.type == "BIGNUM" or number.scale >= MOST_DIGITS:
        return _wide_field(number, decimals)
    if not number.scale and number.type == "BIGINT":
        return Field(FieldKind.INTEGER, number.sql, number.sql, (number.sql,))
    digits = 18 if max(number.bound, 10**number.scale) < 10**17 else MOST_DIGITS
    value, text = f"{number.sql}::DECIMAL({digits}, 0)", number.sql
    if number.scale:
        unit = f"'1e-{number.scale}'::DECIMAL({digits}, {number.scale})"
        value = f"({value} * {unit})"
        if decimals is not None and decimals < number.scale:
            value = f"round({value}, {decimals})"
        text = value if decimals == 0 else rf"regexp_replace({value}::VARCHAR, '\.?0+$', '')"
    return Field(FieldKind.EXACT, value, text, (number.sql,))


def approximate_field(double: str, decimals: int | None) -> Field:
    if decimals is None:
        return Field(FieldKind.UNROUNDED, double, double, (double,))
    # The shortest digits of a double are what users see, so those are what is rounded.
    shown = f"try_cast({double}::VARCHAR AS DECIMAL(38, 20))"
    rounded = f"round({shown}, {decimals})::VARCHAR::DOUBLE"
    value = f"coalesce({rounded}, {double})" if decimals < 20 else double
    return Field(FieldKind.ROUNDED, value, value, (double,))


def fifteen_digits(double: str) -> str:
    """Drop the digits that several roundings have made noise."""
    return f"printf('%.15g', {double})::DOUBLE"


def _wide_field(number: Quantity, decimals: int | None) -> Field:
    """No type of DuckDB holds the whole column, so each number is written from its digits."""
    written = f"{number.sql}::VARCHAR"
    size, scale = f"ltrim({written}, '-')", number.scale
    if decimals is not None and decimals < scale:  # Add a half, and drop the digits after it.
        half = f"'5{'0' * (scale - decimals - 1)}'::BIGNUM"
        size = f"left(({size}::BIGNUM + {half})::VARCHAR, {decimals - scale})"
        scale = decimals
    digits = f"(repeat('0', {scale + 1}) || {size})"
    whole = f"ltrim(left({digits}, length({digits}) - {scale}), '0')"
    fraction = f"rtrim(right({digits}, {scale}), '0')"
    exact = (
        f"if({written} LIKE '-%' AND trim({size}, '0') <> '', '-', '')"
        f" || if({whole} = '', '0', {whole}) || rtrim('.' || {fraction}, '.')"
    )
    fits = f"length({whole}) <= {MOST_DIGITS} AND length({fraction}) <= {MOST_DIGITS}"
    text = f"if({fits}, {exact}, {fifteen_digits(number.double())}::VARCHAR)"
    return Field(FieldKind.EXACT, f"{text}::DOUBLE", text, (number.sql,))
