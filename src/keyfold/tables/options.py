"""The options that all table commands share, as keywords and then as checked settings."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from keyfold import machine
from keyfold.engines.spark.masters import require_valid, was_submitted
from keyfold.errors import UsageError
from keyfold.expr.cells import replace_undecoded

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Several = str | int | float | Iterable[str | int | float] | None

FORMATS = ("table", "tsv", "csv", "json", "parquet")
_SEPARATOR_NAMES = {r"\t": "\t", "tab": "\t", "space": " ", "blanks": " ", "comma": ","}
_NO_SEPARATOR = '["\r\n\0\ud800-\udfff]'
_LEAST_MEMORY = 128 << 20


class Options(TypedDict, total=False):
    """Each keyword means what the command's option of the same name does."""

    where: Several
    sep: str | None
    header: bool | None
    skip: int | None
    encoding: str | None
    decimal: str | None
    date_format: str | None
    missing: Several
    ignore_case: bool
    skip_bad: bool
    rejects: Path | None
    sort: Several
    desc: bool
    limit: int | None
    round: int | None
    format: str | None
    output: Path | None
    plot: bool
    plot_file: Path | None
    master: str | None
    conf: Mapping[str, object] | None
    threads: int | None
    memory: str | int | None
    explain: bool
    quiet: bool


def texts(several: Several) -> tuple[str, ...]:
    if several is None:
        return ()
    each = [several] if isinstance(several, str | int | float) else several
    return tuple(replace_undecoded(str(one)) for one in each)


def at_least(least: int, name: str, number: Any) -> int | None:
    if isinstance(number, int) and number >= 1 << 62:
        raise UsageError(f"{number} is too large for {name}")
    if number is not None and (not isinstance(number, int) or number < least):
        raise UsageError(f"{name} takes a whole number from {least} up, not {number!r}")
    return number


class Settings:
    def __init__(self, options: Options) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.where = texts(options.get("where"))
        self.sep = _separator(options.get("sep"))
        self.header = _header(options.get("header"))
        self.skip = at_least(0, "--skip", options.get("skip"))
        self.encoding = _encoding(options.get("encoding"))  # None for UTF-8.
        self.decimal = _one_of((".", ","), "--decimal", options.get("decimal"))
        self.date_format = options.get("date_format")
        self.missing = frozenset(text.strip() for text in texts(options.get("missing")))
        self.ignore_case = bool(options.get("ignore_case"))
        self.rejects = _path(options.get("rejects"))
        self.skip_bad = bool(options.get("skip_bad") or self.rejects)
        self.sort = texts(options.get("sort"))
        self.desc = bool(options.get("desc"))
        self.limit = at_least(0, "--limit", options.get("limit"))
        self.round = at_least(0, "--round", options.get("round"))
        self.format = known_format(options.get("format"))
        self.output = _path(options.get("output"))
        self.plot = bool(options.get("plot"))
        self.plot_file = _path(options.get("plot_file"))
        self.master = options.get("master")
        self.conf = {key: str(value) for key, value in (options.get("conf") or {}).items()}
        threads = at_least(1, "--threads", options.get("threads"))
        self.threads = min(threads or machine.usable_cpus(), 1024)
        self.memory = _memory(options.get("memory"))
        self.explain = bool(options.get("explain"))
        self.quiet = bool(options.get("quiet"))
        self.is_on_spark = self.master is not None or was_submitted()
        if self.master is not None:
            require_valid(self.master)
        if self.conf and not self.is_on_spark:
            raise UsageError("--conf is for Spark, so it needs --master")


def known_format(name: str | None) -> str | None:
    return _one_of(FORMATS, "--format", name)


def _header(given: object) -> bool | None:
    if given is not None and not isinstance(given, bool):  # To pandas, 0 means that there is one.
        raise UsageError(f"header takes True or False, not {given!r}; skip=N passes over N lines")
    return given


def _path(path: Path | None) -> str | None:
    if path in ("", "-"):
        raise UsageError(f"{path!r} is no name for an output file")
    return None if path is None else os.fspath(path)


def _one_of(choices: tuple[str, ...], name: str, choice: str | None) -> str | None:
    if choice is not None and choice not in choices:
        raise UsageError(f"{name} takes one of {' '.join(choices)}, not {choice!r}")
    return choice


def _separator(written: str | None) -> str | None:
    if written is None:
        return None
    if not 0 < len(written.encode(errors="replace")) <= 8 or re.search(_NO_SEPARATOR, written):
        raise UsageError(f"{written!r} cannot be a separator")
    return _SEPARATOR_NAMES.get(written, written)


def _encoding(name: str | None) -> str | None:
    if name is None:
        return None
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"{name!r} is not a known text encoding") from None
    return None if codecs.lookup(name).name in ("utf-8", "utf-8-sig") else name


def _memory(size: str | int | None) -> int:
    if size is None:
        return machine.default_memory()
    if (memory := machine.parse_size(size)) < _LEAST_MEMORY:
        raise UsageError(f"--memory must be at least {_LEAST_MEMORY >> 20}MB")
    return memory
