"""The processors and memory that this process may use, and how it hashes."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

from keyfold.errors import UsageError

HASH_SEED = "0"  # The PYTHONHASHSEED of PySpark's workers, and of ours.
_CGROUP = Path("/sys/fs/cgroup")
_MEMORY_IF_UNKNOWN = 4 << 30
_M_ARENA_MAX = -8


def usable_cpus() -> int:
    """Count the CPUs left by the affinity mask and by any container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_cgroup_numbers("cpu.max"),
        [n for name in ("quota", "period") for [n] in _cgroup_numbers(f"cpu/cpu.cfs_{name}_us")],
    ]
    return min([allowed or 1, *(math.ceil(q[0] / q[1]) for q in quotas if len(q) == 2)])


def default_memory() -> int:
    """Take half of the machine's or the container's memory: the file cache needs the rest."""
    limits = [*_cgroup_numbers("memory.max"), *_cgroup_numbers("memory/memory.limit_in_bytes")]
    limits += ([limit] for limit in _address_space_limits())
    if hasattr(os, "sysconf"):
        limits.append([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")])
    return min((limit for [limit] in limits), default=_MEMORY_IF_UNKNOWN) // 2


def spare_address_space() -> None:
    """Under `ulimit -v`, stop glibc from reserving 64 MB for each thread that allocates."""
    if _address_space_limits():
        import ctypes

        with suppress(AttributeError):  # Other C libraries have neither the call nor the habit.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def parse_size(size: str | int) -> int:
    """Read a number of bytes such as 512MB, 2g or 1.5GiB. Every unit is a power of 1024."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?", str(size).strip().lower())
    if not found:
        raise UsageError(f"{size!r} is not a size; write one such as 512MB or 4GB")
    return int(float(found[1]) * (1 << 10 * " kmgt".index(found[2] or " ")))


def _address_space_limits() -> list[int]:
    if os.name != "posix":
        return []
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return [] if limit == resource.RLIM_INFINITY else [limit]


def _cgroup_numbers(name: str) -> list[list[int]]:
    """Read a limit from this process's control group and from each one above it."""
    try:
        own = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
    except OSError:
        return []
    files = (_CGROUP / group / name for group in (Path(own), *Path(own).parents))
    limits = (file.read_text().split() for file in files if os.access(file, os.R_OK))
    return [[int(word) for word in words] for words in limits if all(map(str.isdigit, words))]
