"""How much one task reads."""

from collections.abc import Mapping, Sequence

from keyfold.files.blocks import Split
from keyfold.machine import parse_size

# A task costs about as much to start as a kernel takes for the smallest.
_SMALLEST, _LARGEST = 16 << 20, 512 << 20
_TASKS_PER_CORE = 2
_OPENING = 1 << 20  # Opening a file counts as reading so many bytes.


def task_size(splits: Sequence[Split], cores: int, conf: Mapping[str, str]) -> int:
    if chosen := conf.get("keyfold.splitSize"):
        return max(1, parse_size(chosen))
    return min(max(sum(map(_cost, splits)) // cores // _TASKS_PER_CORE, _SMALLEST), _LARGEST)


def share_out(splits: Sequence[Split], size: int) -> list[range]:
    """Let small splits that follow each other share a task."""
    starts, room = [], 0
    for number, cost in enumerate(map(_cost, splits)):
        if cost > 2 * room:
            starts.append(number)
            room = size
        room -= cost
    return list(map(range, starts, [*starts[1:], len(splits)]))


def _cost(split: Split) -> int:
    return max(split.estimated_size, 0) + _OPENING
