"""Fold large text files by key."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keyfold.errors import KeyfoldError as KeyfoldError
    from keyfold.errors import UsageError as UsageError
    from keyfold.mapreduce.job import MRJob as MRJob
    from keyfold.mapreduce.step import MRStep as MRStep
    from keyfold.plan.partitioners import portable_hash as portable_hash
    from keyfold.rdd.conf import SparkConf as SparkConf
    from keyfold.rdd.conf import StorageLevel as StorageLevel
    from keyfold.rdd.context import SparkContext as SparkContext
    from keyfold.rdd.imports import replace_pyspark as replace_pyspark
    from keyfold.rdd.rdd import RDD as RDD
    from keyfold.rdd.row import Row as Row
    from keyfold.rdd.session import SparkSession as SparkSession
    from keyfold.rdd.shared import AccumulatorParam as AccumulatorParam
    from keyfold.rdd.shared import SparkFiles as SparkFiles
    from keyfold.rdd.shared import TaskContext as TaskContext
    from keyfold.tables.count import count as count
    from keyfold.tables.results.result import Result as Result
    from keyfold.tables.stats import stats as stats
    from keyfold.tables.top import top as top
    from keyfold.tables.words import words as words

__version__ = "0.1.0"

# Each name is imported on first use, so that a command pays only for its own way in.
_HOMES = {
    "stats": "keyfold.tables.stats",
    "top": "keyfold.tables.top",
    "count": "keyfold.tables.count",
    "words": "keyfold.tables.words",
    "Result": "keyfold.tables.results.result",
    "KeyfoldError": "keyfold.errors",
    "UsageError": "keyfold.errors",
    "MRJob": "keyfold.mapreduce.job",
    "MRStep": "keyfold.mapreduce.step",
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
