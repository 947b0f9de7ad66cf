"""The ways in which a task comes by a partition's rows.

A `Reader` is one of these functions with all but its last argument bound. It names only what one
partition needs, so it is small to send to a worker.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from operator import length_hint
from typing import TYPE_CHECKING, Any

from keyfold.engines.local.rdds.store import Spool, Stored
from keyfold.engines.local.rdds.workspace import Workspace
from keyfold.files.blocks import Split, read_blocks
from keyfold.files.hadoop import LINE_ENDS, count_lines_before, lines_of, read_whole
from keyfold.files.sources import Source
from keyfold.files.urls import as_url
from keyfold.plan.captured import Captured
from keyfold.plan.steps import Rows, Step, apply_steps

if TYPE_CHECKING:
    from keyfold.expr.fold import Fold

Reader = Callable[[Workspace], Iterator[Any]]

_LONGEST_QUOTE = 200


def read_slice(rows: Captured[Rows], space: Workspace) -> Iterator[Any]:
    return iter(rows.copy())


def read_stored(rows: Stored, space: Workspace) -> Iterator[Any]:
    return iter(rows)


def read_lines(split: Split, use_unicode: bool, space: Workspace) -> Iterator[Any]:
    lines = chain.from_iterable(_TrackedLines(split).blocks(space))
    return lines if use_unicode else map(str.encode, lines)


def read_sifted(split: Split, sieve: Captured[Fold], space: Workspace) -> Iterator[Any]:
    return chain.from_iterable(_TrackedLines(split).sifted(sieve, space))


def read_files(sources: Sequence[Source], use_unicode: bool, space: Workspace) -> Iterator[Any]:
    for source in sources:
        name, text = as_url(source.path), read_whole(source)
        yield (name, text) if use_unicode else (name.encode(), text.encode())


def read_through(
    parent: Reader, steps: Captured[tuple[Step, ...]], index: int, space: Workspace
) -> Iterator[Any]:
    return iter(apply_steps(steps.copy(), index, parent(space), space.spiller.sort))


def read_in_turn(parents: Sequence[Reader], space: Workspace) -> Iterator[Any]:
    return chain.from_iterable(parent(space) for parent in parents)


def read_product(left: Reader, right: Reader, space: Workspace) -> Iterator[Any]:
    seconds = Spool(space.spiller.folder).store(right(space))
    held = seconds.load_within(space.spiller.limit)
    return ((first, second) for first in left(space) for second in held)


def read_zipped(left: Reader, right: Reader, space: Workspace) -> Iterator[Any]:
    ended = object()
    for pair in zip_longest(left(space), right(space), fillvalue=ended):
        if pair[0] is ended or pair[1] is ended:
            raise ValueError("zip needs equally many rows in each pair of partitions")
        yield pair


class _TrackedLines:
    """Knows which line was handed out last, at no cost for each line."""

    def __init__(self, split: Split) -> None:
        self._split = split
        self._earlier = 0
        self._offsets: list[int] = []  # Of the lines, if others between them were dropped.
        self._lines: list[str] = []
        self._unread = iter(self._lines)

    def blocks(self, space: Workspace) -> Iterator[Rows]:
        for block in read_blocks(self._split, LINE_ENDS):
            self._earlier += len(self._lines)
            yield from self._hand_out(lines_of(block), space)

    def sifted(self, sieve: Captured[Fold], space: Workspace) -> Iterator[Rows]:
        from keyfold.engines.local.compiled.sieve import sift

        for lines, offsets in sift(self._split, sieve):
            self._offsets = offsets
            yield from self._hand_out(lines, space)

    def _hand_out(self, lines: list[str], space: Workspace) -> Iterator[Rows]:
        self._lines, self._unread = lines, iter(lines)
        space.describe_position = self._describe
        yield self._unread
        space.describe_position = None

    def _describe(self) -> str | None:
        if not (read := len(self._lines) - length_hint(self._unread)):
            return None
        if self._offsets:
            number = count_lines_before(Split(self._split.source, self._offsets[read - 1])) + 1
        else:
            number = count_lines_before(self._split) + self._earlier + read
        line = self._lines[read - 1][:_LONGEST_QUOTE]
        return f"Last line read: {self._split.source.name}, line {number}: {line!r}"
