"""Fold large text files by key."""

from importlib import import_module

__version__ = "0.1.0"

# Each name is imported on first use, so that a command pays only for its own way in.
_HOMES = {
    "stats": "keyfold.tables.stats",
    "top": "keyfold.tables.top",
    "count": "keyfold.tables.count",
    "words": "keyfold.tables.words",
    "Result": "keyfold.tables.result",
    "KeyfoldError": "keyfold.errors",
    "UsageError": "keyfold.errors",
    "AccumulatorParam": "keyfold.rdd.shared",
    "RDD": "keyfold.rdd.rdd",
    "Row": "keyfold.rdd.row",
    "SparkConf": "keyfold.rdd.conf",
    "SparkContext": "keyfold.rdd.context",
    "SparkFiles": "keyfold.rdd.shared",
    "SparkSession": "keyfold.rdd.session",
    "StorageLevel": "keyfold.rdd.conf",
    "TaskContext": "keyfold.rdd.shared",
    "portable_hash": "keyfold.plan.partitioners",
    "replace_pyspark": "keyfold.rdd.imports",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'keyfold' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
