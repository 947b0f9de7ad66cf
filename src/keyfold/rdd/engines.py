"""Chooses the engine for a context's settings, and starts it."""

import os
import sys
from collections.abc import Callable

from keyfold.engines.local.rdds.engine import LocalEngine
from keyfold.engines.local.rdds.staged import Settings
from keyfold.engines.protocol import Engine
from keyfold.engines.spark.masters import THREADS, was_submitted
from keyfold.errors import UsageError
from keyfold.machine import default_memory, parse_size, spare_address_space, usable_cpus
from keyfold.rdd import imports
from keyfold.rdd.conf import EXECUTOR_ENVIRONMENT, SparkConf

_SMALL_INPUT = "1MB"
_LEAST_COMPILED = "2MB"


def start_engine(conf: SparkConf) -> tuple[Engine, int]:
    """Give the engine and its default parallelism, and complete the settings."""
    spare_address_space()
    parallelism = count_setting(conf, "spark.default.parallelism")
    if not is_on_spark(conf):
        conf.setIfMissing("spark.master", "local[*]")
        [threads] = THREADS.findall(conf.get("spark.master") or "local")
        cores = usable_cpus() if threads == "*" else int(threads or 1)
        return LocalEngine(_settings(conf)), parallelism or cores
    from keyfold.engines.spark.rdds import SparkEngine

    engine = SparkEngine(_spark_master(conf), dict(conf.getAll()), _settings(conf))
    for key, value in engine.cluster.settings:
        conf.setIfMissing(key, value)
    conf.setMaster(engine.cluster.master)
    return engine, parallelism or engine.cluster.parallelism


def is_on_spark(conf: SparkConf) -> bool:
    return _spark_master(conf) is not None or was_submitted()


def _spark_master(conf: SparkConf) -> str | None:
    """A program's local[N] means the embedded engine. `--master` overrides the program."""
    master = conf.get("spark.master")
    return conf.get("keyfold.master", None if THREADS.fullmatch(master or "local") else master)


def _settings(conf: SparkConf) -> Settings:
    workers = count_setting(conf, "keyfold.workers") or usable_cpus()
    if total := conf.get("keyfold.memory"):
        memory = parse_size(total)
    elif each := conf.get("spark.python.worker.memory"):
        memory = parse_size(each) * workers
    else:
        memory = default_memory()
    environment = {
        key.removeprefix(EXECUTOR_ENVIRONMENT): value
        for key, value in conf.getAll()
        if key.startswith(EXECUTOR_ENVIRONMENT)
    }
    return Settings(
        workers,
        memory,
        small_input=parse_size(conf.get("keyfold.smallInput") or _SMALL_INPUT),
        temporary_folder=(conf.get("spark.local.dir") or "").partition(",")[0],
        environment=environment,
        preparation=imports.worker_preparation,
        least_compiled=least_compiled(conf),
        explain=explain(conf),
    )


def least_compiled(conf: SparkConf) -> int | None:
    """Give the size of input from which stages are compiled, or None if that is turned off."""
    if os.environ.get("KEYFOLD_COMPILE") == "0":
        return None
    return parse_size(conf.get("keyfold.leastCompiled") or _LEAST_COMPILED)


def explain(conf: SparkConf) -> Callable[[str], None] | None:
    """Give what to tell how a stage runs, if that was asked for."""
    return _to_standard_error if conf.get("keyfold.explain") == "true" else None


def _to_standard_error(text: str) -> None:
    print(text, file=sys.stderr)


def count_setting(conf: SparkConf, key: str) -> int | None:
    if (text := conf.get(key)) is None:
        return None
    if not text.isdecimal() or not int(text):
        raise UsageError(f"{key} must be a positive integer, not {text!r}")
    return int(text)
