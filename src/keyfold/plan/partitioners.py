"""Which partition a key goes to."""

import _imp
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from keyfold.frozen import frozen
from keyfold.plan.steps import Function, identity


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


class Partitioner(ABC):
    """Programs see one as `rdd.partitioner`, and so it also has PySpark's names."""

    partitions: int

    @abstractmethod
    def locate(self, keys: Sequence[Any]) -> list[int]: ...

    def is_portable(self, keys: Sequence[Any]) -> bool:
        """Tell whether this process is sure to locate the keys as a worker would."""
        return True

    @property
    def numPartitions(self) -> int:
        return self.partitions

    def __call__(self, k: Any) -> int:
        return self.locate([k])[0]


@frozen
class HashPartitioner(Partitioner):
    partitions: int
    partitionFunc: Function = portable_hash

    def locate(self, keys: Sequence[Any]) -> list[int]:
        function, partitions = self.partitionFunc, self.partitions
        if function is portable_hash and not IS_SALTED and {*map(type, keys)} <= {str, int}:
            function = hash
        return [function(key) % partitions for key in keys]

    def is_portable(self, keys: Sequence[Any]) -> bool:
        is_ours = self.partitionFunc is portable_hash
        return not IS_SALTED or (is_ours and all(map(_is_plain, keys)))


@frozen(eq=False)
class RangePartitioner(Partitioner):
    """Equal only to itself: to PySpark, two sorts are never partitioned alike."""

    partitions: int
    bounds: Sequence[Any]  # Ascending; the largest sort key of each partition but one.
    function: Function  # From a key to its sort key.
    descending: bool

    @property
    def partitionFunc(self) -> Function:
        return self

    def locate(self, keys: Sequence[Any]) -> list[int]:
        bounds, function = self.bounds, self.function
        if function is not identity:
            keys = [function(key) for key in keys]
        places = [bisect_left(bounds, key) for key in keys]
        return [len(bounds) - place for place in places] if self.descending else places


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
