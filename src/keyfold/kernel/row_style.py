"""What a table's rows are usually like, so that the kernel is built for those."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from keyfold.expr.cells import split_row
from keyfold.expr.framing import BLANKS, Rows, decode, is_decoded
from keyfold.expr.nodes import BadRecord
from keyfold.frozen import frozen

MOST_USUAL_MARKS = 1024


@frozen
class RowStyle:
    marks: int  # Separators and the line end. A row with another number has to be counted.
    is_dressed: bool  # If not, rows with quotes, padding or an empty first cell are declined.
    is_broken: bool  # If so, only the cells that are used are checked for being UTF-8.

    @classmethod
    def of(cls, rows: Rows, sample: Sequence[bytes]) -> RowStyle:
        counts: Counter[int] = Counter()
        for row in map(decode, sample[:40]):
            with suppress(BadRecord):
                ends_with_mark = rows.separator == BLANKS and row[-1:] in rows.blanks
                counts[len(split_row(row, rows)) + ends_with_mark] += 1
        usual = max(counts, key=counts.__getitem__, default=1)

        blank = f"[{rows.blanks}]"
        edge = blank if rows.separator == BLANKS else re.escape(rows.separator)
        dressing = f'"|^{edge}|^{blank}|{blank}$|{edge}{blank}|{blank}{edge}'.encode()
        is_dressed = not rows.quoting or bool(re.search(dressing, b"\n".join(sample), re.MULTILINE))
        is_broken = not all(is_decoded(decode(row)) for row in sample)
        return cls(max(1, min(usual, MOST_USUAL_MARKS)), is_dressed, is_broken)
