"""What `run` and `shell` share: the options and the set-up for a user's PySpark code."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from keyfold.errors import UsageError
from keyfold.machine import parse_size
from keyfold.plan.partitioners import HASH_SEED

_OPTIONS = (
    click.option("--memory", metavar="SIZE", help="Spill to disk past this much, such as 2GB."),
    click.option(
        "--conf",
        metavar="KEY=VALUE",
        multiple=True,
        help="A default for the SparkConf. Repeatable.",
    ),
)


def program_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def prepare_for_pyspark(memory: str | None, conf: tuple[str, ...]) -> None:
    _restart_with_fixed_hashes()
    from keyfold.rdd.conf import system_properties
    from keyfold.rdd.imports import replace_pyspark

    for setting in conf:
        key, equals, value = setting.partition("=")
        if not key or not equals:
            raise UsageError(f"--conf takes KEY=VALUE, not {setting!r}")
        system_properties[key] = value
    if memory:
        system_properties["keyfold.memory"] = str(parse_size(memory))
    replace_pyspark()


def _restart_with_fixed_hashes() -> None:
    """Give the driver the workers' hash seed, so that sets have one order wherever a task runs."""
    # Windows cannot replace a process.
    if os.name == "posix" and "PYTHONHASHSEED" not in os.environ:
        environment = {**os.environ, "PYTHONHASHSEED": HASH_SEED}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
