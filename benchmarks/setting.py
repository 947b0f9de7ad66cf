"""Describe where and how a run was made."""

import platform
import re
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks.sizes import rounded_size
from keyfold.machine import usable_cpus

_PACKAGES = ("keyfold", "duckdb", "polars", "chdb", "pyspark", "mrjob")


def describe_setting(seed: int, repeats: int) -> str:
    versions = (f"{p} {d.version}" for p in _PACKAGES for d in metadata.distributions(name=p))
    return (
        f"{usable_cpus()} cores of {_processor()}, {rounded_size(psutil.virtual_memory().total)}; "
        f"Python {platform.python_version()}, {', '.join(versions)}. Seed {seed}, warm file cache. "
        f"Cells give a whole process's time (median of {repeats}) and its peak resident memory, "
        "which counts its workers and any file that it maps."
    )


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    return found[1] if found else platform.machine()
