"""`SparkSession`, as far as programs use it to get a `SparkContext`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, Self

from keyfold.rdd.conf import SparkConf
from keyfold.rdd.context import SparkContext
from keyfold.rdd.unsupported import refuse


class Builder:
    def __init__(self) -> None:
        self._conf = SparkConf(loadDefaults=False)

    def config(
        self,
        key: str | None = None,
        value: Any = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, Any] | None = None,
    ) -> Self:
        given = conf.getAll() if conf else map.items() if map else [(key, value)] if key else []
        for name, setting in given:
            self._conf.set(name, str(setting).lower() if isinstance(setting, bool) else setting)
        return self

    def master(self, master: str) -> Self:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Self:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Self:
        return self

    def remote(self, url: str) -> NoReturn:
        refuse("Spark Connect")

    def getOrCreate(self) -> SparkSession:
        session = SparkSession.getActiveSession()
        session = session or SparkSession(SparkContext.getOrCreate(self._conf))
        session.conf.setAll(self._conf.getAll())
        return session


class _NewBuilder:
    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class _OnlyAContext:
    """Everything but the context is about DataFrames."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"{type(self).__name__}.{name}")


class SparkSession(_OnlyAContext):
    builder = _NewBuilder()
    Builder = Builder
    _latest: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = self._sc = sparkContext
        self.version = sparkContext.version
        self.conf = sparkContext.getConf()
        SparkSession._latest = self

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        latest = SparkSession._latest
        return latest if latest and not latest.sparkContext._is_stopped else None

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class SQLContext(_OnlyAContext):
    """Many programs make one and never use it."""

    def __init__(
        self, sparkContext: SparkContext, sparkSession: SparkSession | None = None
    ) -> None:
        self.sparkSession = sparkSession or SparkSession(sparkContext)
