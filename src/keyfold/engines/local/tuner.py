"""Decide when a fold is worth a kernel, and when its kernel is worth building again."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from keyfold.expr.fold import Fold
from keyfold.expr.framing import Rows, Span
from keyfold.files.blocks import Block

if TYPE_CHECKING:
    from keyfold.kernel.kernel import Kernel

# Python folds about this much in the time that it takes to build a kernel.
SMALL_INPUT = 128 << 10
_DECLINED_RECORDS = 10_000
_SURVEYED_RECORDS = 2_000


class Tuner:
    def __init__(self, fold: Fold, known_size: int, on_compile: Callable[[], object]) -> None:
        self.kernel: Kernel | None = None
        self.builds = 0
        self.declined = 0
        self.why_not = "the input is small"
        self.fold = fold
        self._known_size = known_size
        self._on_compile = on_compile
        self._lock = threading.Lock()
        self._is_supported = True
        self._seen = 0
        self._sample: list[bytes] = []
        self._recently_declined: deque[bytes] = deque(maxlen=_SURVEYED_RECORDS)
        self._patience = self._tolerated = _DECLINED_RECORDS

    def __str__(self) -> str:
        if not self.kernel:
            return f"ran in Python: {self.why_not}"
        builds = "once" if self.builds == 1 else f"{self.builds} times"
        return f"compiled {builds}; {self.declined:,} records were declined to Python"

    def kernel_for(self, block: Block, source: str) -> Kernel | None:
        if not self.kernel and self._is_supported:
            with self._lock:
                self._seen += block.stop - block.start
                if not self.kernel and max(self._seen, self._known_size) > SMALL_INPUT:
                    data = block.tobytes()
                    spans = islice(self.fold.framing.spans(data), _SURVEYED_RECORDS)
                    if records := [data[start:stop] for start, stop in spans]:
                        self._build(records, source)
        return self.kernel

    def cut(self, source: str, block: Block) -> int:
        """Find the end of the last whole record in a block that starts with one."""
        framing = self.fold.framing
        lines = Block(block.data, block.start, framing.boundary.last(block))
        if not (isinstance(framing, Rows) and framing.quoting):
            return lines.stop
        if block.data.find(b'"', lines.start, lines.stop) < 0:
            return lines.stop
        if kernel := self.kernel_for(lines, source):
            from keyfold.kernel.cutting import whole_rows

            return block.start + whole_rows(framing, lines, kernel.processor)
        return block.start + framing.complete(lines.tobytes())

    def better_than(self, kernel: Kernel, declined: Sequence[bytes], source: str) -> Kernel | None:
        """Offer another kernel, once declined records cost Python as much as building one."""
        with self._lock:
            self._recently_declined += (
                row for row in declined[:_SURVEYED_RECORDS] if len(row) < 4096
            )
            if self.kernel is kernel and self.declined + len(declined) > self._tolerated:
                self._tolerated = self.declined + max(self._patience, len(declined))
                self._build([*self._recently_declined, *declined], source)
            return None if self.kernel is kernel else self.kernel

    def learn_from(self, kernel: Kernel, block: Block, declined: list[Span], source: str) -> None:
        """Do as `better_than` does for records that Python has taken, but ever less often."""
        is_due = self.declined + len(declined) > self._tolerated
        if is_due:
            data = block.tobytes()
            self.better_than(kernel, [data[start:stop] for start, stop in declined], source)
        self.leave_to_python(len(declined), despite_retry=is_due)

    def leave_to_python(self, count: int, *, despite_retry: bool) -> None:
        with self._lock:
            self.declined += count
            if despite_retry:
                self._patience *= 16
                self._tolerated += self._patience

    def _build(self, records: Sequence[bytes], source: str) -> None:
        from keyfold.kernel.kernel import Kernel, varied
        from keyfold.kernel.staged import Unsupported

        if not self._is_supported:
            return
        self._sample += varied(records)
        try:
            kernel = Kernel(self.fold, self._sample, source)
        except Unsupported as reason:
            self._is_supported, self.why_not = False, str(reason)
            return
        self._on_compile()
        kernel.compile()
        self.kernel = kernel
        self.builds += 1
