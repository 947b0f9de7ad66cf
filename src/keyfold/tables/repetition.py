"""Guess whether rows keep repeating what earlier ones held. Only speed depends on the guess."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from keyfold.expr.evaluate import evaluator
from keyfold.expr.framing import Framing, decode
from keyfold.expr.nodes import BadRecord, Expr

_SURVEYED = 4000


def pairs_repeat(head: bytes, framing: Framing, keys: tuple[Expr, ...], value: Expr) -> bool:
    """Say whether the first rows already show most of the keys and values of those after them."""
    rows = list(islice(_rows(head, framing, (*keys, value)), _SURVEYED))
    earlier, later = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    known_keys, known_values = {row[:-1] for row in earlier}, {row[-1] for row in earlier}
    news = sum(row[:-1] not in known_keys or row[-1] not in known_values for row in later)
    return 6 * news < len(later)


def _rows(head: bytes, framing: Framing, exprs: tuple[Expr, ...]) -> Iterator[Any]:
    evaluate = evaluator((), exprs)
    for start, stop in framing.spans(head):
        with suppress(BadRecord):
            yield evaluate(decode(head[start:stop]), 0, "")
