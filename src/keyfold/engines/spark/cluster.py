"""A connection to Spark, which stays warm between jobs, and the few things that we ask of it."""

from __future__ import annotations

import atexit
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, ClassVar, TypeVar

from keyfold.engines.spark import masters
from keyfold.engines.spark.entry import Work, entry_for, throw_carried
from keyfold.engines.spark.jvm import Jvm, first_java_error
from keyfold.engines.threads import running
from keyfold.engines.tracebacks import TaskTraceback
from keyfold.errors import KeyfoldError, import_extra
from keyfold.files.urls import redacted
from keyfold.machine import HASH_SEED, parse_size

SparkRdd = Any
_T = TypeVar("_T")

_READ_BY_US = re.compile(r"keyfold\..*|spark\.master|spark\.default\.parallelism")
_WAITING_SECONDS = 30
_YARN_PORT = 8032
_NO_PYTHON = re.compile(r'Cannot run program "(.*?)"')
_OTHER_PYTHON = re.compile(r"Python in worker has different version.*? driver:? [\d.]+\d")


class Cluster:
    """A process has at most one, as it has at most one of Spark's contexts."""

    _current: ClassVar[Cluster | None] = None
    _lock = threading.RLock()

    @classmethod
    def connect(cls, master: str | None, conf: Mapping[str, str]) -> Cluster:
        """Give the running cluster if it fits, or start one. No master means spark-submit's."""
        if master:
            masters.require_valid(master)
        # A submodule, because in a program `pyspark` itself may be our stand-in.
        import_extra("pyspark.core", "spark", "running on Spark")
        conf = {key: value for key, value in conf.items() if not _READ_BY_US.fullmatch(key)}
        with cls._lock:
            current = cls._current
            if current and current._fits(master, conf):
                return current
            if current and current._users:
                raise KeyfoldError(
                    f"Spark is in use at {current.master} with other settings;"
                    " stop that SparkContext first"
                )
            if master:
                masters.require_reachable(master)
            if current:
                current.stop()
            # PySpark warns about versions of pandas, which we do not use.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                cls._current = cls(master, conf)
            return cls._current

    @classmethod
    def is_running(cls) -> bool:
        return cls._current is not None

    def __init__(self, master: str | None, conf: dict[str, str]) -> None:
        from pyspark import SparkContext

        self._users = 0
        self._mark = os.urandom(16).hex()
        self._jvm: Jvm | None = None
        self.context: Any = SparkContext._active_spark_context
        self._is_ours = self.context is None
        atexit.register(self.stop)
        try:
            if self._is_ours:
                self._start(master, conf)
            elif not self._fits(master, conf):
                raise KeyfoldError(
                    f"PySpark is already running at {self.master} with other settings"
                )
            self._greet_executors()
        except BaseException:
            self.stop()
            raise

    @property
    def master(self) -> str:
        return redacted(self.context.master)

    @property
    def parallelism(self) -> int:
        with self.calling():
            return int(self.context.defaultParallelism)

    @property
    def task_memory(self) -> int:
        return parse_size(self.setting("spark.python.worker.memory") or "512m")

    @property
    def temporary_folder(self) -> str:
        """PySpark's own, which goes when the JVM does."""
        return str(self.context._temp_dir)

    @property
    def settings(self) -> list[tuple[str, str]]:
        return list(self.context._conf.getAll())

    def setting(self, key: str) -> str | None:
        value: str | None = self.context._conf.get(key)
        return value

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep it from being restarted with other settings."""
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1

    def spread(self, items: Sequence[Any]) -> SparkRdd:
        """Make a partition of each item."""
        with self.calling():
            return self.context.parallelize(items, len(items))

    def apply(self, rdd: SparkRdd, work: Work, *attachments: Any) -> SparkRdd:
        return rdd.mapPartitionsWithIndex(entry_for(work, attachments, self._mark))

    def exchange(self, rdd: SparkRdd, partitions: int) -> SparkRdd:
        """Move pairs to the partitions that their first items name."""
        with self.calling():
            return rdd.partitionBy(partitions, int)

    def union(self, rdds: Sequence[SparkRdd]) -> SparkRdd:
        with self.calling():
            if not rdds:
                return self.context.emptyRDD()
            return rdds[0] if len(rdds) == 1 else self.context.union(list(rdds))

    def collect(self, rdd: SparkRdd, partitions: Sequence[int] | None = None) -> list[Any]:
        some = partial(self.context.runJob, rdd, iter, partitions)
        items: list[Any] = self.run(rdd.collect if partitions is None else some)
        return items

    def run(self, job: Callable[[], _T]) -> _T:
        """Start jobs from another thread, so that Ctrl-C can cancel them."""
        results: list[_T] = []
        group = os.urandom(8).hex()

        def attempt() -> None:
            with self.calling():
                self.context.setJobGroup(group, "keyfold", interruptOnCancel=True)
                results.append(job())

        def cancel() -> None:
            with suppress(Exception):
                self.context.cancelJobGroup(group)

        with running([attempt], cancel):
            pass
        return results[0]

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Turn the JVM's exceptions into those of our tasks, or into a sentence."""
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        try:
            yield
        except (Py4JError, PySparkException, ConnectionRefusedError) as error:
            if isinstance(error.__cause__, TaskTraceback):
                raise
            throw_carried(str(error), self._mark)
            raise _in_a_sentence(str(error)) from None

    def stop(self) -> None:
        from pyspark import SparkContext

        atexit.unregister(self.stop)
        with self._lock:
            if Cluster._current is self:
                Cluster._current = None
            if self._is_ours and self.context:
                with suppress(Exception):  # The JVM may have died.
                    self.context.stop()
            jvm, self._jvm = self._jvm, None
            if jvm:
                jvm.stop()
                SparkContext._gateway = SparkContext._jvm = None

    def _fits(self, master: str | None, conf: Mapping[str, str]) -> bool:
        with suppress(Exception):
            return (
                not self.context._jsc.sc().isStopped()
                and master in (None, self.context.master)
                and all(self.setting(key) == conf[key] for key in conf.keys() - {"spark.app.name"})
            )
        return False

    def _start(self, master: str | None, conf: dict[str, str]) -> None:
        from pyspark import SparkConf, SparkContext

        conf = {"spark.ui.showConsoleProgress": "false", **conf}
        if master:
            conf["spark.master"] = master
            if masters.is_on_this_machine(master):
                conf.setdefault("spark.ui.enabled", "false")
        if not SparkContext._gateway:
            self._jvm = Jvm(master, conf)
            SparkContext._ensure_initialized(gateway=self._jvm.gateway)
        with self.calling(), _keeping_interrupts():
            settings = SparkConf().setAll(list(conf.items()))
            settings.setIfMissing("spark.app.name", "keyfold")
            if settings.get("spark.master") == "yarn":
                _require_yarn(SparkContext._jvm, settings._jconf)
            self.context = SparkContext(conf=settings)
        self.context.environment["PYTHONHASHSEED"] = HASH_SEED

    def _greet_executors(self) -> None:
        """Find the executors' Python, and learn at once if it lacks keyfold."""
        named = self.setting("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON")
        pythons = [named] if named else [sys.executable, "python3"]
        note = threading.Timer(_WAITING_SECONDS, _say_waiting, [self.master])
        note.daemon = True
        note.start()
        try:
            for python in pythons:
                self.context.pythonExec = python
                try:
                    self.collect(self.apply(self.spread([None] * 2), _greet))
                    return
                except _WrongPython:
                    if python is pythons[-1]:
                        raise
        finally:
            note.cancel()


class _WrongPython(KeyfoldError):
    pass


def _in_a_sentence(text: str) -> KeyfoldError:
    if found := _NO_PYTHON.search(text):
        return _WrongPython(f"the executors have no {found[1]}; set spark.pyspark.python")
    if found := _OTHER_PYTHON.search(text):
        return _WrongPython(f"{found[0]}; set spark.pyspark.python")
    reason = first_java_error(text) or text.partition("\n")[0]
    return KeyfoldError(f"Spark failed: {redacted(reason)}")


def _require_yarn(jvm: Any, settings: Any) -> None:
    """Only Hadoop's settings say where YARN is. One with a standby is left to its own retries."""
    hadoop = jvm.org.apache.spark.deploy.SparkHadoopUtil.get().newConfiguration(settings)
    yarn = jvm.org.apache.hadoop.yarn.conf.YarnConfiguration(hadoop)
    if not yarn.getBoolean("yarn.resourcemanager.ha.enabled", False):
        host, _, port = yarn.getTrimmed("yarn.resourcemanager.address").partition(":")
        masters.require_reachable(f"yarn://{host}:{port or _YARN_PORT}")


def _greet(index: int, items: Iterator[None]) -> Iterable[None]:
    return items


def _say_waiting(master: str) -> None:
    print(f"keyfold: still waiting for {master} to provide an executor", file=sys.stderr)


@contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """Undo PySpark's handler of Ctrl-C, which calls the JVM in the middle of another call."""
    before = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, before)
