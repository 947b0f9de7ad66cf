"""The one error for the parts of PySpark that need the JVM."""

from collections.abc import Callable
from typing import Any, NoReturn

from keyfold.errors import KeyfoldError


class NeedsPySpark(KeyfoldError, NotImplementedError):
    """A program asked for DataFrames, MLlib, a Hadoop format or the like."""


def refuse(name: str) -> NoReturn:
    raise NeedsPySpark(
        f"{name} is not available: keyfold runs RDD programs on text files, without DataFrames,"
        " MLlib, streaming or Hadoop's formats. Use PySpark for that."
    )


def refusing(name: str) -> Callable[..., NoReturn]:
    """Make a method that only raises the error."""

    def method(*args: Any, **kwargs: Any) -> NoReturn:
        refuse(name)

    method.__doc__ = "Not available: this needs PySpark."
    return method


class Placeholder(type):
    """A class that can be imported and named in annotations, but not used."""

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(cls.__name__)

    def __getattr__(cls, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"{cls.__name__}.{name}")
