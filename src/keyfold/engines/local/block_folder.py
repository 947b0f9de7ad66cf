"""One thread's share of a fold: the kernel takes what it can, and Python takes the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from keyfold.engines.local.chain import Ending, Link
from keyfold.engines.local.tuner import Tuner
from keyfold.expr.fold import Bad, Fold
from keyfold.expr.folder import PythonFolder
from keyfold.expr.framing import Span, count_lines
from keyfold.files.blocks import Block, Buffer
from keyfold.kernel.columns import columns_of
from keyfold.plan.fold import Partial

if TYPE_CHECKING:
    from keyfold.kernel.folder import NativeFolder
    from keyfold.kernel.kernel import Kernel

_BYTES_PER_PYTHON_KEY = 1000  # In its dictionary, and again on its way into columns.

# Takes each block, its declined records and its position, in place of the fold's Python meaning.
Fallback = Callable[[Block, list[Span], int], list[Bad]]


class BlockFolder:
    def __init__(
        self,
        budget: int,
        skip_bad: bool,
        emit: Callable[[Partial], None],
        fallback: Fallback | None = None,
    ) -> None:
        self.buffer = Buffer()
        self.native: NativeFolder | None = None
        self._python: dict[Fold, PythonFolder] = {}
        self._budget = budget
        self._skip_bad = skip_bad
        self._emit = emit
        self._fallback = fallback

    def fold(self, block: Block, tuner: Tuner, position: int, source: str) -> Link:
        position += block.offset
        if kernel := tuner.kernel_for(block, source):
            scanned = self._using(kernel).fold(block, position, source)
            complete, lines, spans = scanned.complete, scanned.lines, scanned.declined
            data = block.tobytes() if spans and not self._fallback else b""
            if data:
                spans = self._retry(kernel, tuner, block, data, spans, position, source)
        else:
            data, framing = block.tobytes(), tuner.fold.framing
            complete, spans = framing.complete(data), list(framing.spans(data))
            lines = count_lines(data[:complete])

        link = Link(lines, _ending(block, complete))
        if self._fallback:
            if bad := self._fallback(block, spans, position):
                link.first_bad = 0, bad[0].reason
            elif kernel and spans:
                tuner.learn_from(kernel, block, spans, source)
        elif spans:
            folder = self._python.get(tuner.fold) or PythonFolder(tuner.fold)
            self._python[tuner.fold] = folder
            records = ((position + start, data[start:stop]) for start, stop in spans)
            if bad := folder.add(records, source, stop_at_bad=not self._skip_bad):
                link.first_bad = count_lines(data[: bad[0].position - position]), bad[0].reason
                link.bad = [each.record for each in bad]
            if folder.size * _BYTES_PER_PYTHON_KEY > self._budget:
                self._flush_python()
        return link

    def absorb(self, other: BlockFolder) -> None:
        """Merge another thread's tables into this one's, where they are alike."""
        if self.native and other.native:
            self.native.absorb(other.native)

    def flush(self) -> None:
        if self.native:
            self.native.flush()
        self._flush_python()

    def _using(self, kernel: Kernel) -> NativeFolder:
        if not self.native or self.native.kernel is not kernel:
            from keyfold.kernel.folder import NativeFolder

            if self.native:
                self.native.flush()
            emit = self._emit
            self.native = NativeFolder(kernel, self._budget, lambda *part: emit(Partial(*part)))
        return self.native

    def _retry(
        self,
        kernel: Kernel,
        tuner: Tuner,
        block: Block,
        data: bytes,
        spans: list[Span],
        position: int,
        source: str,
    ) -> list[Span]:
        """Give declined records to a better kernel if there is one, and return what is left."""
        better = tuner.better_than(kernel, [data[start:stop] for start, stop in spans], source)
        left = spans
        if better:
            # The records stay in their places, and line ends stand in for all the others.
            block.data[block.start : block.stop] = b"\n" * len(data)
            for start, stop in spans:
                block.data[block.start + start : block.start + stop] = data[start:stop]
            left = self._using(better).fold(block, position, source).declined
        tuner.leave_to_python(len(left), despite_retry=bool(better) and 2 * len(left) > len(spans))
        return left

    def _flush_python(self) -> None:
        for fold, folder in self._python.items():
            for index, rows in enumerate(folder.take_rows()):
                if rows:
                    self._emit(Partial(index, columns_of(fold.groupings[index].columns, rows)))


def _ending(block: Block, complete: int) -> Ending:
    if complete < block.stop - block.start:
        return Ending.UNCLOSED_QUOTE if block.is_last else Ending.INSIDE_QUOTES
    return Ending.OVERLONG if block.before_overlong else Ending.CLEAN
