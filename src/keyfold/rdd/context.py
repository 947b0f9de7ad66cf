"""`SparkContext`: makes RDDs, and owns the engine that computes them."""

from __future__ import annotations

import getpass
import importlib
import itertools
import os
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NoReturn, Self, TypeVar

from keyfold.engines.protocol import Engine
from keyfold.errors import KeyfoldError
from keyfold.files.hadoop_paths import local_path
from keyfold.files.output import writing
from keyfold.files.urls import as_url, is_url, redacted
from keyfold.plan import nodes
from keyfold.plan.actions import Action, Collect
from keyfold.plan.captured import capture
from keyfold.plan.nodes import Node, even_slices
from keyfold.plan.steps import Function
from keyfold.plan.task import ARCHIVES, FILES_VARIABLE, current_task
from keyfold.rdd.conf import SparkConf, system_properties
from keyfold.rdd.engines import is_on_spark, start_engine
from keyfold.rdd.lineage import Lineage, require_positive
from keyfold.rdd.rdd import RDD
from keyfold.rdd.shared import Accumulator, AccumulatorParam, Broadcast
from keyfold.rdd.unsupported import Placeholder, refusing

T = TypeVar("T")
Path = str | os.PathLike[str]

SPARK_VERSION = "4.3.0"  # Of the API that is followed.
_LARGEST_BATCH = 1024
_ONLY_IN_DRIVER = "a SparkContext can be used only in the driver, not in a function given to an RDD"


class SparkContext:
    """The way in to RDDs. As in PySpark, one may be active at a time."""

    _active_spark_context: ClassVar[SparkContext | None] = None
    _lock = threading.RLock()

    version = SPARK_VERSION
    pythonVer = "{}.{}".format(*sys.version_info)
    uiWebUrl = None

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Iterable[str] | None = None,
        environment: Mapping[str, str] | None = None,
        batchSize: int = 0,
        serializer: Any = None,
        conf: SparkConf | None = None,
    ) -> None:
        if current_task.get():
            raise RuntimeError(_ONLY_IN_DRIVER)
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        self._conf.setAll((key, value) for key, value in given.items() if value)
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        with self._lock:
            if active := SparkContext._active_spark_context:
                raise ValueError(
                    f"a process can have only one SparkContext, and {active!r} is active."
                    " Stop it, or use SparkContext.getOrCreate()"
                )
            self._started, self.defaultParallelism = start_engine(self._conf)
            SparkContext._active_spark_context = self
        self._conf.setIfMissing("spark.app.name", "pyspark-shell")
        self.master = self._conf.get("spark.master")
        self.appName = self._conf.get("spark.app.name")
        self.sparkHome = self._conf.get("spark.home")
        self.startTime = int(time.time() * 1000)
        self.applicationId = self._conf.get("spark.app.id") or f"local-{self.startTime}"
        self.defaultMinPartitions = min(self.defaultParallelism, 2)
        self.listFiles: list[str] = []
        self._batch_size = batchSize if batchSize > 0 else _LARGEST_BATCH
        self._rdd_numbers = itertools.count()
        self._checkpoint_folder: str | None = None
        self._properties: dict[str, str | None] = {}
        self._import_paths: list[str] = []
        self._is_stopped = False
        try:
            for path in pyFiles or ():
                self.addPyFile(path)
        except BaseException:
            self.stop()
            raise

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        with cls._lock:
            return SparkContext._active_spark_context or cls(conf=conf)

    def stop(self) -> None:
        """End the workers and remove the temporary files."""
        with self._lock:
            if self._is_stopped:
                return
            self._is_stopped = True
            SparkContext._active_spark_context = None
            os.environ.pop(FILES_VARIABLE, None)
            sys.path[:] = [path for path in sys.path if path not in self._import_paths]
            self._started.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={redacted(self.master or '')} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(_ONLY_IN_DRIVER)

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """Make an RDD of copies of some values."""
        count = self.defaultParallelism if numSlices is None else require_positive(int(numSlices))
        if isinstance(c, range):
            return RDD(self, nodes.Collection(tuple(map(capture, even_slices(c, count))), len(c)))
        rows = list(c)
        # PySpark shares out whole batches, which shows in where the partitions end.
        batch = max(1, min(len(rows) // count, self._batch_size))
        shares = even_slices(range(0, len(rows), batch), count)
        slices = tuple(capture(rows[share.start : share.stop]) for share in shares)
        return RDD(self, nodes.Collection(slices, len(rows)))

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> RDD[int]:
        numbers = range(0, start, step) if end is None else range(start, end, step)
        return self.parallelize(numbers, numSlices)

    def emptyRDD(self) -> RDD[Any]:
        return RDD(self, nodes.Collection((), 0))

    def textFile(
        self, name: Path, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[str]:
        """Read the lines of files, folders and globs, which commas may join."""
        at_least = minPartitions or self.defaultMinPartitions
        node = nodes.TextFile(os.fspath(name), os.getcwd(), at_least, use_unicode)
        return RDD[str](self, node).setName(redacted(node.paths))

    def wholeTextFiles(
        self, path: Path, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[tuple[str, str]]:
        """Read each file as a pair of its URL and its text."""
        at_least = minPartitions or self.defaultMinPartitions
        return RDD(self, nodes.WholeTextFiles(os.fspath(path), os.getcwd(), at_least, use_unicode))

    def union(self, rdds: Sequence[Lineage]) -> RDD[Any]:
        if not rdds:
            raise ValueError("a union needs at least one RDD")
        shared = rdds[0].partitioner
        aligned = shared is not None and all(rdd.partitioner == shared for rdd in rdds)
        parts = tuple(part for rdd in rdds for part in _union_parts(rdd, aligned))
        return RDD(self, nodes.Union(parts, aligned), (), shared if aligned else None)

    def broadcast(self, value: T) -> Broadcast[T]:
        return Broadcast._of(value, self._engine)

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        return Accumulator._of(value, accum_param, self._engine)

    def runJob(
        self,
        rdd: RDD[Any],
        partitionFunc: Function,
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[Any]:
        return rdd.mapPartitions(partitionFunc)._run(Collect(), partitions)

    def addFile(self, path: Path, recursive: bool = False) -> None:
        """Copy a file to where `SparkFiles.get` finds it."""
        path = local_path(os.fspath(path))
        if os.path.isdir(path) and not recursive:
            raise KeyfoldError(f"{path} is a folder; add it with recursive=True")
        os.environ[FILES_VARIABLE] = os.path.dirname(self._engine.add_file(path))
        self.listFiles.append(f"file:{os.path.abspath(path)}")

    def addPyFile(self, path: Path) -> None:
        """Let the driver and its tasks import a module, or those in a zip file."""
        self.addFile(path)
        folder, name = os.environ[FILES_VARIABLE], os.path.basename(path)
        is_archive = name.lower().endswith(ARCHIVES)
        entry = os.path.join(folder, name) if is_archive else folder
        if entry not in sys.path:
            sys.path.insert(1, entry)
            self._import_paths.append(entry)
        importlib.invalidate_caches()

    def setCheckpointDir(self, dirName: Path) -> None:
        if is_url(os.fspath(dirName)) and is_on_spark(self._conf):
            self._checkpoint_folder = f"{dirName}/{os.urandom(8).hex()}"
            return
        folder = os.path.abspath(os.path.join(local_path(os.fspath(dirName)), os.urandom(8).hex()))
        with writing(os.fspath(dirName)):
            os.makedirs(folder)
        self._checkpoint_folder = folder

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_folder and as_url(self._checkpoint_folder)

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        system_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return system_properties.get(key)

    def setLocalProperty(self, key: str, value: str | None) -> None:
        self._properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return self._properties.get(key)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)

    def setJobDescription(self, value: str) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setLogLevel(self, logLevel: str) -> None:
        """Do nothing: Spark's log is shown by the setting `spark.log.level`."""

    def sparkUser(self) -> str:
        return getpass.getuser()

    binaryFiles = refusing("SparkContext.binaryFiles")
    binaryRecords = refusing("SparkContext.binaryRecords")
    hadoopFile = refusing("SparkContext.hadoopFile")
    hadoopRDD = refusing("SparkContext.hadoopRDD")
    newAPIHadoopFile = refusing("SparkContext.newAPIHadoopFile")
    newAPIHadoopRDD = refusing("SparkContext.newAPIHadoopRDD")
    pickleFile = refusing("SparkContext.pickleFile")
    sequenceFile = refusing("SparkContext.sequenceFile")
    addArchive = refusing("SparkContext.addArchive")
    cancelAllJobs = refusing("SparkContext.cancelAllJobs")
    cancelJobGroup = refusing("SparkContext.cancelJobGroup")
    statusTracker = refusing("SparkContext.statusTracker")
    _jsc = _jvm = _gateway = Placeholder("The JVM", (), {})

    @property
    def _engine(self) -> Engine:
        if self._is_stopped:
            raise KeyfoldError("this SparkContext was stopped")
        return self._started

    def _run(self, node: Node, action: Action, indexes: Sequence[int] | None = None) -> list[Any]:
        everything = range(node.partitions)
        if indexes is None:
            indexes = everything
        elif not all(index in everything for index in indexes):
            raise ValueError(f"the RDD has {node.partitions} partitions, so not all of {indexes}")
        parts = self._engine.run(node, capture(action), indexes)
        return list(itertools.chain.from_iterable(parts))


def _union_parts(rdd: Lineage, aligned: bool) -> tuple[Node, ...]:
    """Open up a union of unions, so that one made in a loop does not nest."""
    node = rdd._node()
    is_alike = isinstance(node, nodes.Union) and node.aligned == aligned
    is_kept = rdd.is_cached or rdd.is_checkpointed
    return nodes.parents_of(node) if is_alike and not is_kept else (node,)
