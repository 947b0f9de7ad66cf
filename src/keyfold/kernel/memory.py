"""Zeroed memory that the kernel can address."""

import ctypes
import mmap
from contextlib import suppress

from keyfold.files.blocks import PADDING, Block

HUGE_PAGE = 2 << 20
_PRIVATE = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}


def address_of(buffer: bytearray | mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def address_in(block: Block) -> int:
    """Give the address of a block's first byte, if it is safe for a kernel."""
    if block.start < PADDING or block.stop + PADDING > len(block.data):
        raise ValueError("a block needs padding on both sides")
    if block.stop - block.start >> 31:
        raise ValueError("positions in a block have 31 bits")
    return address_of(block.data) + block.start


class Region:
    """Pages cost nothing until they are touched, and are freed with the last view of them."""

    def __init__(self, size: int, *, dense: bool = True) -> None:
        is_huge = dense and size >= HUGE_PAGE // 4
        try:
            pages = mmap.mmap(-1, size + (-size % HUGE_PAGE if is_huge else 0), **_PRIVATE)
        except OSError as error:
            raise MemoryError from error
        if is_huge:
            with suppress(AttributeError, OSError):
                pages.madvise(mmap.MADV_HUGEPAGE)
        self.size = size
        self.view = memoryview(pages)[:size]
        self.address = address_of(pages)

    def shrink(self, size: int) -> None:
        """Give back the pages after the first `size` bytes, where the system allows."""
        start = size + -size % HUGE_PAGE
        if start < self.size:
            with suppress(AttributeError, OSError):
                self.view.obj.madvise(mmap.MADV_DONTNEED, start)  # type: ignore[attr-defined]
