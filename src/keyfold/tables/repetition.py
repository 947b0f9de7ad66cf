"""Guess whether a file has few distinct pairs of key and value. Only cost depends on that."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from keyfold.expr.evaluate import evaluator
from keyfold.expr.framing import Framing, decode
from keyfold.expr.nodes import BadRecord, Expr

_SURVEYED = 4000
_FEW_PAIRS = 1 << 20


def has_few_pairs(head: bytes, framing: Framing, keys: tuple[Expr, ...], value: Expr) -> bool:
    rows = list(islice(_rows(head, framing, (*keys, value)), _SURVEYED))
    earlier, later = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    known_keys = {row[:-1] for row in earlier}
    if 6 * sum(row[:-1] not in known_keys for row in later) >= len(later):
        return False  # They are many, or come one after another.
    # The fewer values two samples share, the more there are.
    one, other = ({row[-1] for row in half} for half in (earlier, later))
    return len(known_keys) * len(one) * len(other) < _FEW_PAIRS * len(one & other)


def _rows(head: bytes, framing: Framing, exprs: tuple[Expr, ...]) -> Iterator[Any]:
    evaluate = evaluator((), exprs)
    for start, stop in framing.spans(head):
        with suppress(BadRecord):
            yield evaluate(decode(head[start:stop]), 0, "")
