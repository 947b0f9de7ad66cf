"""Chooses the engine for a context's settings, and starts it."""

import re

from keyfold.engines.local.rdds.engine import LocalEngine, Settings
from keyfold.engines.protocol import Engine
from keyfold.errors import UsageError
from keyfold.machine import default_memory, parse_size, usable_cpus
from keyfold.rdd import imports
from keyfold.rdd.conf import EXECUTOR_ENVIRONMENT, SparkConf

_LOCAL_MASTER = re.compile(r"local(?:\[(\*|0*[1-9]\d*)(?:\s*,\s*\d+)?\])?")
_SMALL_INPUT = "1MB"


def start_engine(conf: SparkConf) -> Engine:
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
    settings = Settings(
        workers,
        memory,
        small_input=parse_size(conf.get("keyfold.smallInput") or _SMALL_INPUT),
        temporary_folder=(conf.get("spark.local.dir") or "").partition(",")[0],
        environment=environment,
        preparation=imports.worker_preparation,
    )
    return LocalEngine(settings)


def default_parallelism(conf: SparkConf) -> int:
    master = conf.get("spark.master") or ""
    if not (found := _LOCAL_MASTER.fullmatch(master)):
        raise UsageError(f"the master must be local, local[N] or local[*], not {master!r}")
    threads = usable_cpus() if found[1] == "*" else int(found[1] or 1)
    return count_setting(conf, "spark.default.parallelism") or threads


def count_setting(conf: SparkConf, key: str) -> int | None:
    if (text := conf.get(key)) is None:
        return None
    if not text.isdecimal() or not int(text):
        raise UsageError(f"{key} must be a positive integer, not {text!r}")
    return int(text)
