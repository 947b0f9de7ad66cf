"""Which partition a key goes to."""

import _imp
import sys
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from keyfold.plan.steps import Function

HASH_SEED = "0"  # The PYTHONHASHSEED of PySpark's workers, and of ours.


def portable_hash(x: Any) -> int:
    """Hash a key as PySpark's workers do, whatever this process's own seed for text."""
    if isinstance(x, tuple):
        mixed = 0x345678
        for part in x:
            mixed = (mixed ^ portable_hash(part)) * 1000003 & sys.maxsize
        return mixed ^ len(x)
    if IS_SALTED and type(x) in (str, bytes):
        return _unsalted_hash(x)
    # Python hashes these two by their address.
    return 0 if x is None or (type(x) is float and x != x) else hash(x)


@dataclass(frozen=True)
class HashPartitioner:
    partitions: int
    function: Function = portable_hash

    def locate(self, keys: Sequence[Any]) -> list[int]:
        function, partitions = self.function, self.partitions
        if function is portable_hash and not IS_SALTED and {*map(type, keys)} <= {str, int}:
            function = hash
        return [function(key) % partitions for key in keys]

    def is_portable(self, keys: Sequence[Any]) -> bool:
        """Tell whether this process is sure to locate the keys as a worker would."""
        return not IS_SALTED or (self.function is portable_hash and all(map(_is_plain, keys)))


@dataclass(frozen=True, eq=False)
class RangePartitioner:
    """Equal only to itself: to PySpark, two sorts are never partitioned alike."""

    bounds: Sequence[Any]  # Ascending; each is the largest sort key of a partition.
    function: Function  # From a key to its sort key.
    descending: bool

    @property
    def partitions(self) -> int:
        return len(self.bounds) + 1

    def locate(self, keys: Sequence[Any]) -> list[int]:
        bounds, function = self.bounds, self.function
        places = [bisect_left(bounds, function(key)) for key in keys]
        return [len(bounds) - place for place in places] if self.descending else places

    def is_portable(self, keys: Sequence[Any]) -> bool:
        return True


Partitioner = HashPartitioner | RangePartitioner


def _is_plain(key: Any) -> bool:
    if isinstance(key, tuple):
        return all(map(_is_plain, key))
    return key is None or type(key) in (str, int, float, bool, bytes)


def _unsalted_hash(text: str | bytes) -> int:
    if isinstance(text, str):
        # Python hashes text as it stores it, in one, two or four bytes a character.
        widest = 0 if text.isascii() else ord(max(text))
        codec = "latin-1" if widest < 1 << 8 else "utf-16-le" if widest < 1 << 16 else "utf-32-le"
        text = text.encode(codec, "surrogatepass")
    # The interpreter's own SipHash, which only this call offers with a key of our choice.
    return int.from_bytes(_imp.source_hash(0, text), "little", signed=True) if text else 0


IS_SALTED = hash("keyfold") != _unsalted_hash("keyfold")
