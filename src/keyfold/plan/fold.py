"""The plan of a table command: fold each split, then finish the keys."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Protocol

from keyfold.expr.fold import Fold, Grouping
from keyfold.files.blocks import Split
from keyfold.frozen import frozen
from keyfold.kernel.columns import Column, Texts


class Rekey(Protocol):
    """Work that depends only on a key, and so is done once for each key, after combining."""

    def __call__(self, keys: list[str]) -> tuple[list[str], list[int] | None]:
        """Give the keys that count instead. Unless each has one, list the rows they came from."""

    def keeps_all(self, joined: str) -> bool:
        """Say, if it is quick to tell, that none of the keys joined in a text would change."""


@frozen
class Scan:
    split: Split
    fold: Fold  # Files may differ in layout, but their folds give the same columns.
    lines_before: int = 0


@frozen
class Partial:
    """Some of a grouping's results, to be merged with the rest."""

    grouping: int
    columns: list[Column]
    has_unique_keys: bool = True
    is_final: bool = False  # The scan is over, so the memory that it had can hold these.


@frozen
class FoldPlan:
    scans: tuple[Scan, ...]
    rekeys: Mapping[tuple[int, int], Rekey] = field(default_factory=dict)  # By grouping and key.
    skip_bad: bool = False
    apart: bool = False  # No partial result may mix two scans.
    # If the scans are only one task's share, how many come before them and after them.
    others: tuple[int, int] = (0, 0)

    @property
    def groupings(self) -> tuple[Grouping, ...]:
        return self.scans[0].fold.groupings

    @property
    def offset_bits(self) -> int:
        return 58 - (len(self.scans) + sum(self.others)).bit_length()  # A flow needs three bits.

    def position(self, scan: int) -> int:
        """Give the position of a scan's first byte. Positions rise through the whole input."""
        return self.others[0] + scan << self.offset_bits

    def finish_keys(self, partial: Partial) -> Partial:
        for (grouping, key), rekey in self.rekeys.items():
            if grouping == partial.grouping:
                partial = _rekeyed(partial, key, rekey)
        return partial


def _rekeyed(partial: Partial, index: int, rekey: Rekey) -> Partial:
    column = partial.columns[index]
    assert isinstance(column, Texts)
    if not column.count or rekey.keeps_all(column.joined()):
        return partial
    old = column.tolist()
    new, rows = rekey(old)
    columns = list(partial.columns)
    if rows is not None:
        columns = [other if other is column else other.take(rows) for other in columns]
    elif new == old:
        return partial
    columns[index] = Texts.of(new)
    return replace(partial, columns=columns, has_unique_keys=False)
