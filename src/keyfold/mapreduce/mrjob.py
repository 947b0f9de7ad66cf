"""What `mrjob`, and each of its modules, names in a user's program."""

import os
import shlex
import sys
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlparse

from keyfold.errors import UsageError
from keyfold.mapreduce.job import MRJob, refuse_step
from keyfold.mapreduce.jobconf import jobconf_from_dict, jobconf_from_env
from keyfold.mapreduce.lines import to_lines
from keyfold.mapreduce.protocols import (
    BytesProtocol,
    BytesValueProtocol,
    JSONProtocol,
    JSONValueProtocol,
    PickleProtocol,
    PickleValueProtocol,
    RawProtocol,
    RawValueProtocol,
    ReprProtocol,
    ReprValueProtocol,
    StandardJSONProtocol,
    StandardJSONValueProtocol,
    TextProtocol,
    TextValueProtocol,
    to_unicode,
)
from keyfold.mapreduce.step import MRStep, StepFailedException

__version__ = "0.7.4"  # Of the API that is followed.

PY2 = False
string_types = (str,)
integer_types = (int,)
INPUT, OUTPUT, GENERIC_ARGS = "<input>", "<output>", "<generic args>"

_MODULES = ("compat", "job", "parse", "protocol", "py2", "step", "util")


class _OtherStep:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse_step(type(self).__name__)


JarStep, SparkStep, SparkJarStep, SparkScriptStep = (
    type(name, (_OtherStep,), {})
    for name in ("JarStep", "SparkStep", "SparkJarStep", "SparkScriptStep")
)


def cmd_line(args: Iterable[object]) -> str:
    return shlex.join(map(str, args))


def expand_path(path: str | None) -> str | None:
    return path and os.path.expanduser(os.path.expandvars(path))


def file_ext(filename: str) -> str:
    """Give all of a name's suffixes, such as `.tar.gz`."""
    return "".join(filename.lstrip(".").partition(".")[1:])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return sys.modules[__name__]
    raise AttributeError(f"keyfold runs mrjob's jobs, but does not have its {name}")
