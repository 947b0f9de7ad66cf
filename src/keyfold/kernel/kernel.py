"""A fold compiled for the records in a sample. Threads share it, each with a folder of its own."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterable, Sequence

from keyfold.expr.fold import Fold
from keyfold.kernel.jit import MachineCode, Processor, host
from keyfold.kernel.lowering import Sample
from keyfold.kernel.scan import Program

HEAVY_CHORE = 4 << 20  # Bytes. For fewer, optimizing takes longer than the slow code does.
_SAMPLE_SIZE = 300
_OUTLINE = re.sub(rb"[A-Za-z]", b"a", re.sub(rb"[0-9]", b"0", bytes(range(256))))


def varied(records: Iterable[bytes]) -> list[bytes]:
    """Choose a sample in which no two records look alike, from all along the records."""
    unlike = list({record.translate(_OUTLINE): record for record in records}.values())
    return unlike[:: len(unlike) // _SAMPLE_SIZE + 1]


class Kernel:
    """Making one writes the code, which needs the GIL. Compiling it does not."""

    def __init__(
        self, fold: Fold, records: Sequence[bytes], source: str, processor: Processor | None = None
    ) -> None:
        self.processor = processor or host()
        self.program = Program(fold, Sample(records, source), self.processor.enabled)
        self._compiled: dict[tuple[str, bool], MachineCode] = {}
        self._lock = threading.Lock()

    def compile(self) -> None:
        self.scanning()
        self._code(self.program.chores, optimized=False)

    def scanning(self) -> MachineCode:
        return self._code(self.program.source, optimized=True)

    def chore(self, name: str, arity: int, size: int) -> Callable[..., int]:
        """Give a function that moves or exports a table, with so many bytes to go through."""
        return self._code(self.program.chores, optimized=size >= HEAVY_CHORE).function(name, arity)

    def _code(self, source: str, *, optimized: bool) -> MachineCode:
        with self._lock:
            if (source, optimized) not in self._compiled:
                code = MachineCode(source, self.processor, optimized=optimized)
                self._compiled[source, optimized] = code
            return self._compiled[source, optimized]
