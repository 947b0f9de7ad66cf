"""Read only the lines of a split that a sieve lets through."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from itertools import islice

from keyfold.engines.local.block_folder import BlockFolder
from keyfold.engines.local.compiled.forecast import declines_nearly_all
from keyfold.engines.local.compiled.leavings import lines_at
from keyfold.engines.local.compiled.splits import without_marks
from keyfold.engines.local.tuner import Tuner
from keyfold.expr.fold import Bad, Fold
from keyfold.expr.framing import Span
from keyfold.files.blocks import Block, Split, read_blocks
from keyfold.files.hadoop import LINE_ENDS, lines_of
from keyfold.frozen import frozen
from keyfold.plan.captured import Captured, capture
from keyfold.plan.compiled.outline import step_names
from keyfold.plan.compiled.sieve import compile_sieve
from keyfold.plan.steps import Step, apply_row_steps

_SURVEYED_LINES = 500
_MEMORY = 64 << 20  # For the answers that a kernel remembers.


@frozen
class Sieve:
    fold: Captured[Fold]
    splits: list[Split]
    steps: str  # Those that it stands in front of.


def sieve_for(steps: Sequence[Step], splits: list[Split]) -> Sieve | None:
    if not splits or not (found := compile_sieve(steps)):
        return None
    fold, sifting = found
    if not _is_selective(sifting, splits[0]) or declines_nearly_all(fold, splits):
        return None
    return Sieve(capture(fold), without_marks(splits), " > ".join(step_names(sifting)))


def _is_selective(steps: Sequence[Step], split: Split) -> bool:
    """Tell whether some steps, which have been read, drop most of a split's first lines."""
    for block in islice(read_blocks(split, LINE_ENDS), 1):
        lines = lines_of(block)
        lines = lines[:: len(lines) // _SURVEYED_LINES + 1]
        passed = 0
        for line in lines:
            try:
                passed += any(True for _ in apply_row_steps(steps, [line]))
            except Exception:
                return False
        return 2 * passed < len(lines)
    return False


def sift(split: Split, sieve: Captured[Fold]) -> Iterator[tuple[list[str], list[int]]]:
    """Give some lines at a time, and their offsets. The split must skip any byte-order mark."""
    passed: list[Span] = []

    def keep(block: Block, spans: list[Span], position: int) -> list[Bad]:
        passed[:] = spans
        return []

    folder = BlockFolder(_MEMORY, False, lambda partial: None, keep)
    for block in read_blocks(split, LINE_ENDS):
        folder.fold(block, _tuner_for(sieve), 0, "")
        if passed:
            yield lines_at(block.tobytes(), passed), [block.offset + start for start, _ in passed]


@functools.lru_cache(maxsize=4)
def _tuner_for(sieve: Captured[Fold]) -> Tuner:
    """A worker builds a kernel once for all its tasks."""
    return Tuner(sieve.copy(), 0, lambda: None)
