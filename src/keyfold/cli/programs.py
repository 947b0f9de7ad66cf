"""What `run` and `shell` share: the options and the set-up for a user's PySpark code."""

from collections.abc import Callable
from typing import Any

import click

from keyfold.engines.spark.masters import parse_conf, require_valid
from keyfold.machine import parse_size

_OPTIONS = (
    click.option(
        "--master",
        metavar="URL",
        help="Run on Apache Spark, such as spark://HOST:7077 or yarn, whatever the program says.",
    ),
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


def prepare_for_pyspark(master: str | None, memory: str | None, conf: tuple[str, ...]) -> None:
    from keyfold.rdd.conf import system_properties
    from keyfold.rdd.imports import replace_pyspark

    system_properties.update(parse_conf(conf))
    if master is not None:
        require_valid(master)
        system_properties["keyfold.master"] = master
    if memory:
        system_properties["keyfold.memory"] = str(parse_size(memory))
    replace_pyspark()
