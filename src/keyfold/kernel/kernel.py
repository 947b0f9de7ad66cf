"""A fold compiled for the records in a sample. Threads share it, each with a folder of its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from keyfold.expr.fold import Fold
from keyfold.kernel.jit import MachineCode, Processor, host
from keyfold.kernel.lowering import Sample
from keyfold.kernel.scan import Program

_SAMPLE_SIZE = 300
_OUTLINE = re.sub(rb"[A-Za-z]", b"a", re.sub(rb"[0-9]", b"0", bytes(range(256))))


def varied(records: Iterable[bytes]) -> list[bytes]:
    """Choose a sample in which no two records look alike, from all along the records."""
    unlike = list({record.translate(_OUTLINE): record for record in records}.values())
    return unlike[:: len(unlike) // _SAMPLE_SIZE + 1]


class Kernel:
    def __init__(
        self, fold: Fold, records: Sequence[bytes], source: str, processor: Processor | None = None
    ) -> None:
        self.processor = processor or host()
        self.program = Program(fold, Sample(records, source), self.processor.enabled)
        self._code: MachineCode | None = None

    def compile(self) -> None:
        self._code = self._code or MachineCode(self.program.source, self.processor)

    def function(self, name: str, arity: int) -> Callable[..., int]:
        self.compile()
        assert self._code
        return self._code.function(name, arity)
