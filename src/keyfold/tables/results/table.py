"""A result for people to read: in aligned columns, or as HTML."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from keyfold.files.terminal import printable
from keyfold.tables.results.fields import Field, FieldKind
from keyfold.tables.results.query import Query

_SIGNIFICANT_DIGITS = 4  # At least so many of a mean are shown, and at least two decimals.


def table_lines(query: Query) -> Iterator[str]:
    columns = [
        _laid_out(printable(name), cells, to_right=field.is_number)
        for name, field, cells in zip(query.names, query.fields, _columns(query), strict=True)
    ]
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def table_html(query: Query) -> str:
    from html import escape

    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if field.is_number else "left" for field in query.fields)
        tagged = (
            f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    head = row("th", [printable(name) for name in query.names])
    body = "".join(row("td", cells) for cells in zip(*_columns(query), strict=True))
    # These classes keep a notebook from reading dollar signs as mathematics.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<thead>{head}</thead><tbody>{body}</tbody></table>"


def shortened(number: float) -> str:
    if not 1e-4 <= abs(number) < 1e15:
        return f"{number:.{_SIGNIFICANT_DIGITS}g}"
    decimals = max(2, _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(abs(number))))
    return f"{number:.{decimals}f}".rstrip("0").rstrip(".")


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def padded(text: str, width: int, *, to_right: bool = False) -> str:
    gap = " " * (width - width_of(text))
    return gap + text if to_right else text + gap


def _columns(query: Query) -> list[list[str]]:
    rows = query.printed()
    return [[_shown(row[n], field) for row in rows] for n, field in enumerate(query.fields)]


def _shown(text: str, field: Field) -> str:
    if field.kind is FieldKind.UNROUNDED and text:
        return shortened(float(text))
    return text if field.is_number else printable(text)


def _laid_out(name: str, cells: list[str], *, to_right: bool) -> list[str]:
    if to_right:  # Numbers line up at their points.
        fractions = [len(cell) - len(cell.partition(".")[0]) for cell in cells]
        longest = max(fractions, default=0)
        cells = [cell + " " * (longest - own) for cell, own in zip(cells, fractions, strict=True)]
    width = max(map(width_of, [name, *cells]))
    return [padded(cell, width, to_right=to_right) for cell in [name, "-" * width, *cells]]
