"""Users' functions and values, as they were at one moment."""

import dis
import io
import marshal
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from itertools import chain
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, Generic, TypeVar

import cloudpickle

from keyfold.frozen import frozen
from keyfold.plan.handles import Handle

T = TypeVar("T", covariant=True)

BATCH_ROWS = 1 << 12

_ABOUT_THE_PROCESS = {
    "__main__",
    "ctypes",
    "locale",
    "nt",
    "os",
    "posix",
    "random",
    "signal",
    "sys",
}
_SAFE_TO_SHARE = (sys.stdlib_module_names | {"keyfold"}) - _ABOUT_THE_PROCESS


@frozen
class Captured(Generic[T]):
    """A pickled value. Each task, and anything else that reads it, takes a copy of its own."""

    pickled: bytes = field(repr=False)
    # Modules and classes exist once in a process, so a copy that uses them is not all its own.
    shares_state: bool
    handles: frozenset[Handle]  # The pickle names them, and this keeps them alive.

    def copy(self) -> T:
        value: T = pickle.loads(self.pickled)
        return value

    def copy_apart(self) -> T:
        """Take a copy in the driver, without setting its classes back to how they were."""
        value: T = _ApartUnpickler(io.BytesIO(self.pickled)).load()
        return value


def capture(value: T) -> Captured[T]:  # type: ignore[misc]
    file = io.BytesIO()
    pickler = _WatchfulPickler(file)
    pickler.dump(value)
    shares_state = not pickler.packages <= _SAFE_TO_SHARE
    return Captured(file.getvalue(), shares_state, frozenset(pickler.handles))


def capture_rows(rows: Sequence[Any]) -> Captured[Iterable[Any]]:
    """Capture rows in batches, which pickle faster, and are unpickled only as they are read."""
    starts = range(0, len(rows), BATCH_ROWS)
    return end_to_end([capture(rows[start : start + BATCH_ROWS]) for start in starts])


def end_to_end(batches: Sequence[Captured[Iterable[Any]]]) -> Captured[Iterable[Any]]:
    return Captured(
        pickle.dumps(_Batches([batch.pickled for batch in batches])),
        any(batch.shares_state for batch in batches),
        frozenset(handle for batch in batches for handle in batch.handles),
    )


def dumps(value: object) -> bytes:
    """Pickle anything that a user's program may make."""
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


@frozen
class _Batches:
    pickles: list[bytes]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(pickle.loads, self.pickles))


class _ApartUnpickler(pickle.Unpickler):
    """cloudpickle reuses a class that the process has, and overwrites its attributes."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _new_class if found is cloudpickle.cloudpickle._make_skeleton_class else found


def _new_class(maker: type, name: str, bases: tuple[type, ...], *rest: Any) -> Any:
    options, identity, extra = rest
    is_row = bases == (tuple,)  # A named tuple has no state, and may be in a result.
    made = cloudpickle.cloudpickle._make_skeleton_class(
        maker, name, bases, options, identity if is_row else None, extra
    )
    # If it is pickled again, it is still the user's class.
    cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS[made] = identity
    return made


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # cloudpickle would drop the file's name, by which tracebacks find a function's source.
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class _WatchfulPickler(_Pickler):
    """Notes a value's handles, and the packages of its modules, classes and imported functions."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.packages: set[str] = set()
        self.handles: set[Handle] = set()

    def reducer_override(self, value: object) -> Any:
        reduced = super().reducer_override(value)
        module = None
        if type(value) is CodeType:
            self.packages.update(name.partition(".")[0] for name in _imports_of(value))
        elif type(value) is Handle:
            self.handles |= {value, *value.inner}
        elif type(value) is ModuleType:
            module = value.__name__
        elif isinstance(value, type | BuiltinFunctionType) or (
            isinstance(value, FunctionType) and reduced is NotImplemented
        ):
            module = value.__module__
        if module and not module.startswith("cloudpickle"):
            self.packages.add(module.partition(".")[0])
        return reduced


def _imports_of(code: CodeType) -> Iterator[str]:
    """Name the modules that a function, or one defined in it, imports when it runs."""
    if dis.opmap["IMPORT_NAME"] in code.co_code[::2]:  # Seldom, and disassembling is slow.
        yield from (one.argval for one in dis.get_instructions(code) if one.opname == "IMPORT_NAME")
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _imports_of(constant)
