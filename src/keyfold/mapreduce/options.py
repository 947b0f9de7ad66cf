"""The command line that every job has."""

import argparse
import re
from contextlib import suppress
from typing import Any, NoReturn

from keyfold.files.urls import redacted_message
from keyfold.mapreduce.step import Phase

_RUNNERS = ("inline", "local")
# mrjob's, for a place that keyfold does not have: a cluster's console, a cache, a config file.
_IDLE_FLAGS = ("--no-conf", "--bootstrap-mrjob", "--no-bootstrap-mrjob", "--no-check-input-paths")
_IDLE_OPTIONS = ("--label", "--owner", "--hadoop-version", "--cleanup", "--cleanup-on-failure")
_MISPLACED = re.compile(r"unrecognized arguments:.* (--(?:master|explain|memory|conf))\b")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if found := _MISPLACED.match(message):
            message += f"; {found[1]} goes between `keyfold run` and the script"
        self._fail(redacted_message(message))

    def _fail(self, message: str) -> NoReturn:
        super().error(message)


class RaisingParser(Parser):
    """For a job that another program makes, and which must not end that program."""

    def _fail(self, message: str) -> NoReturn:
        raise ValueError(message) from None


def add_mrjob_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("args", nargs="*", metavar="INPUT", help="files, folders or globs; else standard input")
    add("-h", "--help", action="help", help="show this and exit")
    add("-o", "--output-dir", type=_path, metavar="FOLDER", help="write part files there instead")
    add("--cat-output", action="store_true", default=None, help="print the output as well")
    add("--no-cat-output", "--no-output", dest="cat_output", action="store_false", default=None)
    add("-r", "--runner", type=_runner, metavar="|".join(_RUNNERS), help="both mean keyfold")
    add("-D", "--jobconf", action=_Setting, metavar="KEY=VALUE", help="a Hadoop setting")
    add("--cmdenv", action=_Setting, metavar="KEY=VALUE", help="a variable for tasks")
    lists: dict[str, Any] = {"action": "extend", "type": _split_commas, "metavar": "PATH,..."}
    add(
        "--files", dest="upload_files", help="put in each task's folder; PATH#NAME renames", **lists
    )
    add("--dirs", dest="upload_dirs", help="the same for folders", **lists)
    add("--archives", dest="upload_archives", help="the same, unpacked", **lists)
    add("--py-files", help="modules or zip files for tasks to import", **lists)
    add("--num-cores", type=_positive, metavar="N", help="the number of worker processes")
    add("--local-tmp-dir", metavar="FOLDER", help="where temporary files go")
    add("-q", "--quiet", action="store_true", help="do not print counters")
    add("-v", "--verbose", action="store_true", help="print the job's debug log")
    for phase in Phase:
        add(f"--{phase}", dest=f"run_{phase}", action="store_true", help=f"run only a {phase}")
    add("--step-num", type=int, default=0, metavar="N", help="of this step, counted from 0")
    for flag in _IDLE_FLAGS:
        add(flag, action="store_true", help=argparse.SUPPRESS)
    for option in _IDLE_OPTIONS:
        add(option, help=argparse.SUPPRESS)


def add_keyfold_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that mrjob lacks, unless the job has its own of the same name."""
    parser.set_defaults(keyfold_overwrite=False, keyfold_reducers=None)
    with suppress(argparse.ArgumentError):
        parser.add_argument(
            "--overwrite",
            dest="keyfold_overwrite",
            action="store_true",
            help="replace the output folder, once the job has succeeded",
        )
    with suppress(argparse.ArgumentError):
        parser.add_argument(
            "--reducers",
            dest="keyfold_reducers",
            type=_positive,
            metavar="N",
            help="the number of reducers in each step (default: 1)",
        )


class _Setting(argparse.Action):
    def __call__(
        self, parser: Any, namespace: Any, values: Any, option_string: str | None = None
    ) -> None:
        key, equals, value = values.partition("=")
        if not key or not equals:
            raise argparse.ArgumentError(self, f"takes KEY=VALUE, not {values!r}")
        setattr(namespace, self.dest, (getattr(namespace, self.dest) or {}) | {key: value})


def _runner(name: str) -> str:
    if name not in _RUNNERS:
        raise argparse.ArgumentTypeError(
            f"keyfold has no {name} runner; for a Spark cluster, use: keyfold run --master URL"
        )
    return name


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"takes a positive integer, not {text!r}")
    return int(text)


def _split_commas(text: str) -> list[str]:
    return [path for path in text.split(",") if path]
