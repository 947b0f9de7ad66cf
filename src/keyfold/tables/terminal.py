"""Text for people to read: aligned, and with nothing in it that a terminal would obey."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]], to_right: Sequence[bool]) -> Iterator[str]:
    """Lay out a header and its rows in columns."""
    from rich.cells import cell_len

    shown = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]
    shown.insert(1, ["-" * width for width in widths])
    for row in shown:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = zip(row, gaps, to_right, strict=True)
        yield "  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip()
