"""Find where a block's last whole row ends. Blocks that are read in order wait for this."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cache, partial

from keyfold.expr.framing import Rows
from keyfold.files.blocks import Block
from keyfold.kernel.jit import MachineCode, Processor
from keyfold.kernel.masks import Chunks, RowMasks
from keyfold.kernel.memory import address_in
from keyfold.kernel.staged import Code, Module, Value
from keyfold.kernel.vectors import CHUNK, Bytes, low_bits

_compiling = threading.Lock()


def whole_rows(rows: Rows, block: Block, processor: Processor) -> int:
    """Do as `Rows.complete` does, for a block that ends with a line end."""
    with _compiling:
        cut = _compiled(rows, processor)
    return cut(address_in(block), block.stop - block.start)


@cache
def _compiled(rows: Rows, processor: Processor) -> Callable[..., int]:
    module = Module(processor.enabled)
    module.function("cut", 2, partial(_write_cut, rows))
    return MachineCode(str(module.ir), processor).function("cut", 2)


def _write_cut(rows: Rows, code: Code, data: Value, size: Value) -> Value:
    (data - 1).store(ord("\n"), 8)
    whole, chunks = code.variable(0), Chunks(code, data, code.constant(0))
    with code.loop() as done:
        offset = chunks.offset.value
        code.jump_if(offset >= size, done)
        masks = RowMasks(chunks, Bytes(chunks.address, CHUNK), rows, has_quotes=True)
        ends = masks.line_ends & low_bits(size - offset)
        whole.value = (ends != 0).choose(offset + CHUNK - ends.leading_zeros(), whole.value)
        chunks.offset.value += CHUNK
    return whole.value
