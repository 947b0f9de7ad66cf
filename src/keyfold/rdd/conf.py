"""A program's settings, and storage levels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

EXECUTOR_ENVIRONMENT = "spark.executorEnv."

# What every new SparkConf starts from, as the JVM's system properties are in PySpark.
system_properties: dict[str, str] = {}


class SparkConf:
    """Settings as text, by name."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._settings = dict(system_properties) if loadDefaults else {}

    def set(self, key: str, value: Any) -> Self:
        self._settings[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: Any) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> Self:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> Self:
        if (key is None) == (pairs is None):
            raise ValueError("setExecutorEnv takes either a key and a value, or pairs")
        chosen = [(key, value)] if pairs is None else pairs
        return self.setAll((f"{EXECUTOR_ENVIRONMENT}{name}", text) for name, text in chosen)

    def setAll(self, pairs: Iterable[tuple[str, Any]]) -> Self:
        for key, value in pairs:
            self.set(key, value)
        return self

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._settings.items())

    def contains(self, key: str) -> bool:
        return key in self._settings

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in self._settings.items())


@dataclass(frozen=True, repr=False)
class StorageLevel:
    """How Spark would keep a persisted RDD. The embedded engine keeps all levels alike."""

    useDisk: bool
    useMemory: bool
    useOffHeap: bool
    deserialized: bool
    replication: int = 1

    NONE: ClassVar[StorageLevel]
    DISK_ONLY: ClassVar[StorageLevel]
    DISK_ONLY_2: ClassVar[StorageLevel]
    DISK_ONLY_3: ClassVar[StorageLevel]
    MEMORY_ONLY: ClassVar[StorageLevel]
    MEMORY_ONLY_2: ClassVar[StorageLevel]
    MEMORY_AND_DISK: ClassVar[StorageLevel]
    MEMORY_AND_DISK_2: ClassVar[StorageLevel]
    MEMORY_AND_DISK_DESER: ClassVar[StorageLevel]
    OFF_HEAP: ClassVar[StorageLevel]

    def __repr__(self) -> str:
        return f"StorageLevel{tuple(vars(self).values())}"

    def __str__(self) -> str:
        places = {"Disk": self.useDisk, "Memory": self.useMemory, "OffHeap": self.useOffHeap}
        used = [place for place, is_used in places.items() if is_used]
        form = "Deserialized" if self.deserialized else "Serialized"
        return " ".join([*used, form, f"{self.replication}x Replicated"])


StorageLevel.NONE = StorageLevel(False, False, False, False)
StorageLevel.DISK_ONLY = StorageLevel(True, False, False, False)
StorageLevel.DISK_ONLY_2 = StorageLevel(True, False, False, False, 2)
StorageLevel.DISK_ONLY_3 = StorageLevel(True, False, False, False, 3)
StorageLevel.MEMORY_ONLY = StorageLevel(False, True, False, False)
StorageLevel.MEMORY_ONLY_2 = StorageLevel(False, True, False, False, 2)
StorageLevel.MEMORY_AND_DISK = StorageLevel(True, True, False, False)
StorageLevel.MEMORY_AND_DISK_2 = StorageLevel(True, True, False, False, 2)
StorageLevel.MEMORY_AND_DISK_DESER = StorageLevel(True, True, False, True)
StorageLevel.OFF_HEAP = StorageLevel(True, True, True, False)
