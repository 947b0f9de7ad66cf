"""Take the records that a kernel declines through the user's own functions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, groupby, repeat
from operator import length_hint

from keyfold.expr.flow import ENTRIES_PER_BYTE, ENTRY_POSITION, entry_leaf
from keyfold.expr.fold import Top
from keyfold.expr.framing import Span
from keyfold.expr.nodes import Expr
from keyfold.expr.python.values import TYPES
from keyfold.files.hadoop import decode
from keyfold.plan.compiled.endings import Keying
from keyfold.plan.compiled.shapes import Misfit, containers_in, leaf_types, take_apart
from keyfold.plan.compiled.stage import CompiledStage
from keyfold.plan.compiled.tallies import Kept
from keyfold.plan.lazy_rows import Column
from keyfold.plan.steps import apply_row_steps


def lines_at(data: bytes, spans: Sequence[Span]) -> list[str]:
    return decode(b"\n".join([data[start:stop] for start, stop in spans])).split("\n")


class Leavings:
    def __init__(self, stage: CompiledStage) -> None:
        self._stage = stage
        self._steps = stage.steps.copy_apart()
        self._key_classes = {tuple, *containers_in(stage.key)}
        leaves = list(map(entry_leaf, count(), leaf_types(stage.key) + leaf_types(stage.value)))
        self._value_leaves = leaves[len(leaf_types(stage.key)) :]

    def rows(
        self, data: bytes, spans: Sequence[Span], position: int
    ) -> tuple[Column, list[Column]]:
        """Give a key for each row that some records give, and what each has for the table."""
        stage, unread = self._stage, iter(lines_at(data, spans))
        rows, lines_left = [], []
        for row in apply_row_steps(self._steps, unread):
            rows.append(row)
            lines_left.append(length_hint(unread))
        if stage.keying is Keying.PAIRS:
            keys, values = [key for key, _ in rows], [value for _, value in rows]
        else:
            nothing = [None] * len(rows)
            keys, values = (rows, nothing) if stage.keying is Keying.ROWS else (nothing, rows)
        if not all(map(self._is_plain, set(keys))):
            raise Misfit("a key that is not made of numbers, texts and None")
        known = dict(zip(self._value_leaves, take_apart(stage.value, values), strict=True))
        known[ENTRY_POSITION] = _positions(spans, lines_left, position)
        columns = _Columns(known, len(rows))
        for check in stage.fold.checks:
            columns[check]
        return keys, list(map(columns.of, stage.kept))

    def _is_plain(self, key: object) -> bool:
        """Others, such as NaN, may not equal the copies of them that Python's partitions have."""
        if isinstance(key, tuple) and type(key) in self._key_classes:
            return all(map(self._is_plain, key))
        return key is None or (type(key) in TYPES and key == key)


def _positions(spans: Sequence[Span], lines_left: list[int], position: int) -> list[int]:
    if len(set(lines_left)) == len(lines_left):
        return [(position + spans[~left][0]) * ENTRIES_PER_BYTE for left in lines_left]
    positions: list[int] = []
    for left, rows in groupby(lines_left):
        start, stop = spans[~left]
        room = range(
            (position + start) * ENTRIES_PER_BYTE, (position + stop + 1) * ENTRIES_PER_BYTE
        )
        if (number := len(list(rows))) > len(room):
            raise Misfit("very many rows from one short line")
        positions += room[:number]
    return positions


class _Columns(dict[Expr, Column]):
    """Computes expressions by their Python meanings, for many rows at a time."""

    def __init__(self, known: dict[Expr, Column], size: int) -> None:
        super().__init__(known)
        self._size = size

    def __missing__(self, expr: Expr) -> Column:
        meaning, settings = expr.operation.meaning, expr.settings
        if expr.inputs:
            self[expr] = list(
                map(meaning, *map(self.__getitem__, expr.inputs), *map(repeat, settings))
            )
        else:
            self[expr] = [meaning(*settings)] * self._size
        return self[expr]

    def of(self, kept: Kept) -> Column:
        values = self[kept.value]
        if not isinstance(kept, Top):
            return values
        return [
            [one] for one in (zip(values, self[kept.label], strict=True) if kept.label else values)
        ]
