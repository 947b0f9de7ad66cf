"""What the driver and its tasks share: broadcasts, accumulators, files and a task's identity."""

from __future__ import annotations

import copy
import itertools
import os
import weakref
from collections.abc import MutableMapping
from typing import Any, ClassVar, Generic, Self, TypeVar

from keyfold.engines.protocol import Engine, Shared
from keyfold.errors import KeyfoldError
from keyfold.plan.captured import capture
from keyfold.plan.task import FILES_VARIABLE, TaskState, current_task

T = TypeVar("T")


class Broadcast(Generic[T]):
    """A value that is sent to each worker once, as it was when it was broadcast."""

    constant_attributes = ("value",)  # For the compiler, which runs no `__getattr__` unless told.

    def __init__(self, shared: Shared, engine: Engine | None = None) -> None:
        self._shared: Shared | None = shared
        self._engine = engine

    @classmethod
    def _of(cls, value: T, engine: Engine) -> Broadcast[T]:
        return cls(engine.share(capture(value)), engine)

    def __getattr__(self, name: str) -> Any:
        # `value` becomes a plain attribute on first use, since tasks read it for every row.
        if name != "value":
            raise AttributeError(f"'Broadcast' object has no attribute {name!r}")
        self.value: T = self._require().load()
        return self.value

    def unpersist(self, blocking: bool = False) -> None:
        """Do nothing: workers let go of the broadcasts that they used longest ago."""

    def destroy(self, blocking: bool = False) -> None:
        if self._engine is None:
            raise RuntimeError("a broadcast can be destroyed only in the driver")
        self._engine.unshare(self._require())
        self._shared = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Broadcast, (self._require(),)

    def _require(self) -> Shared:
        if self._shared is None:
            raise KeyfoldError("this broadcast was destroyed")
        return self._shared


class AccumulatorParam(Generic[T]):
    """Says how the values of an accumulator add up."""

    def zero(self, value: T) -> T:
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class Accumulator(Generic[T]):
    """A total that tasks add to, and only the driver reads."""

    _numbers = itertools.count()
    _in_driver: ClassVar[MutableMapping[int, Accumulator[Any]]] = weakref.WeakValueDictionary()

    def __init__(self, aid: int, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._value = value

    @classmethod
    def _of(cls, value: T, param: AccumulatorParam[T] | None, engine: Engine) -> Accumulator[T]:
        if param is None:
            kinds = [kind for kind in (int, float, complex) if isinstance(value, kind)]
            if not kinds:
                raise TypeError(f"an accumulator of {type(value).__name__} needs an accum_param")
            param = AddingAccumulatorParam(kinds[0]())
        accumulator = cls(next(cls._numbers), value, param)
        cls._in_driver[accumulator.aid] = accumulator
        engine.accumulate(accumulator.aid, accumulator.add)
        return accumulator

    @property
    def value(self) -> T:
        self._require_driver()
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._require_driver()
        self._value = value

    def add(self, term: T) -> None:
        self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> Self:
        self.add(term)
        return self

    def total(self) -> T:
        """Give what has been added in this process, for the engine to carry back."""
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        zero = self.accum_param.zero(copy.copy(self._value))
        return _tally_for, (self.aid, zero, self.accum_param)

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"

    def _require_driver(self) -> None:
        if self._in_driver.get(self.aid) is not self:
            raise RuntimeError("an accumulator's value can be used only in the driver")


def _tally_for(number: int, zero: Any, param: AccumulatorParam[Any]) -> object:
    """Give all of a task's functions the same copy of an accumulator, which starts at zero."""
    tally = Accumulator(number, zero, param)
    if task := current_task.get():
        return task.tallies.setdefault(number, tally)
    return Accumulator._in_driver.get(number, tally)


class TaskContext:
    """Tells a task's functions which task they are in."""

    def __init__(self, task: TaskState) -> None:
        self._task = task

    @classmethod
    def get(cls) -> TaskContext | None:
        task = current_task.get()
        return cls(task) if task else None

    def partitionId(self) -> int:
        return self._task.partition

    def stageId(self) -> int:
        return self._task.stage

    def attemptNumber(self) -> int:
        return 0

    def taskAttemptId(self) -> int:
        return self._task.stage << 32 | self._task.partition


class SparkFiles:
    """Finds the files given to `SparkContext.addFile`."""

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        if FILES_VARIABLE not in os.environ:
            raise KeyfoldError("no file has been added with SparkContext.addFile")
        return os.environ[FILES_VARIABLE]
