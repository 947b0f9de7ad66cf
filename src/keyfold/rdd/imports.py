"""Makes `import pyspark` and `import mrjob` give keyfold's API to users' code.

The import statement is redirected, and `sys.modules` is left to a real PySpark if there is one,
so that keyfold can still drive it from the same process.
"""

import builtins
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from keyfold.rdd.unsupported import Placeholder, refuse

_HOMES = {
    "Accumulator": "rdd.shared",
    "AccumulatorParam": "rdd.shared",
    "AddingAccumulatorParam": "rdd.shared",
    "BoundedFloat": "rdd.numeric",
    "Broadcast": "rdd.shared",
    "RDD": "rdd.rdd",
    "ResultIterable": "rdd.pairs",
    "Row": "rdd.row",
    "SQLContext": "rdd.session",
    "SparkConf": "rdd.conf",
    "SparkContext": "rdd.context",
    "SparkFiles": "rdd.shared",
    "SparkSession": "rdd.session",
    "StatCounter": "plan.statistics",
    "StorageLevel": "rdd.conf",
    "TaskContext": "rdd.shared",
    "portable_hash": "plan.partitioners",
}
_REDIRECTED = ("pyspark", "findspark")
_MRJOB = "keyfold.mapreduce.mrjob"  # Stands for every module of mrjob.
_NOT_USERS = ("pyspark", "py4j", "findspark", "mrjob", "keyfold")

_original_import: Callable[..., ModuleType] | None = None


def replace_pyspark() -> None:
    """From now on, let `import pyspark` give keyfold's API, here and in worker processes."""
    global _original_import
    if _original_import:
        return
    for package in _REDIRECTED:
        # With nothing to displace, `importlib.import_module` can find it too.
        if package not in sys.modules and not find_spec(package):
            sys.modules[package] = _stand_in(package)
    _original_import, builtins.__import__ = builtins.__import__, _import


def worker_preparation() -> Callable[[], None] | None:
    return replace_pyspark if _original_import else None


class _StandIn(ModuleType):
    """A module of PySpark. Any name can be imported from it; those we lack fail when used."""

    def __getattr__(self, name: str) -> Any:
        value: Any
        if name in _HOMES:
            value = getattr(import_module(f"keyfold.{_HOMES[name]}"), name)
        elif name == "__version__":
            value = self.SparkContext.version
        elif name == "__all__":
            value = [known for known in _HOMES if known[0].isupper()]
        elif name.startswith("_"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        elif name[0].isupper():
            value = _placeholder(name)
        else:
            value = _stand_in(f"{self.__name__}.{name}")
        setattr(self, name, value)
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        if not self.__name__.startswith("findspark."):  # There is nothing to find.
            refuse(self.__name__)

    def __reduce__(self) -> tuple[Any, ...]:
        return _stand_in, (self.__name__,)


@functools.cache
def _stand_in(name: str) -> ModuleType:
    module = _StandIn(name)
    module.__spec__ = ModuleSpec(name, None)
    return module


def _placeholder(name: str) -> type:
    # An `except` clause has to be able to name one.
    return Placeholder(name, (Exception,) if name.endswith(("Error", "Exception")) else (), {})


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    package = name.partition(".")[0]
    if package in _REDIRECTED and not level and _is_users(globals, fromlist):
        return _stand_in(name if fromlist else package)
    if package == "mrjob" and not level and _is_users(globals, fromlist):
        return import_module(_MRJOB)
    assert _original_import
    return _original_import(name, globals, locals, fromlist, level)


def _is_users(namespace: Mapping[str, Any] | None, fromlist: Sequence[str] | None) -> bool:
    # An import statement passes no list. Pickle, which needs the real module, passes an empty one.
    if not namespace or isinstance(fromlist, list):
        return False
    return str(namespace.get("__name__")).partition(".")[0] not in _NOT_USERS
