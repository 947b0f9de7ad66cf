"""A private DuckDB database that spills to a temporary folder and stops at Ctrl-C."""

from __future__ import annotations

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from keyfold.engines.threads import run_all
from keyfold.errors import KeyfoldError
from keyfold.files.output import writing
from keyfold.kernel.columns import Column, Lists, Texts

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_T = TypeVar("_T")
_LEAST_MEMORY_PER_THREAD = 75 << 20  # With less, DuckDB's sorts run out rather than spill.
# DuckDB's own name for 128-bit integers in Arrow. It converts decimals a hundred times more slowly.
_HUGEINT = '{"type_name":"hugeint","vendor_name":"DuckDB"}'


class Database:
    def __init__(self, memory: int, threads: int) -> None:
        self._memory = memory
        self._threads = max(1, min(threads, memory // _LEAST_MEMORY_PER_THREAD))
        self._lock = threading.RLock()
        self._connection: DuckDBPyConnection | None = None

    @cached_property
    def folder(self) -> str:
        """A place for files that last no longer than the database."""
        with writing("a temporary folder"):
            folder = tempfile.mkdtemp(prefix="keyfold-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def connect(self) -> DuckDBPyConnection:
        with self._lock:
            if not self._connection:
                import duckdb
                import nanoarrow  # noqa: F401  (Loaded now, while other threads scan.)

                self._connection = duckdb.connect(
                    config={
                        "memory_limit": f"{self._memory}B",
                        "threads": self._threads,
                        "temp_directory": self.folder,
                        "autoinstall_known_extensions": False,
                    }
                )
                self._connection.execute("SET enable_progress_bar = false")
            return self._connection

    def interrupt(self) -> None:
        if self._connection:
            self._connection.interrupt()

    def run(self, action: Callable[[DuckDBPyConnection], _T]) -> _T:
        results: list[_T] = []

        def attempt() -> None:
            import duckdb

            try:
                with self._lock:
                    results.append(action(self.connect()))
            except duckdb.OutOfMemoryException as error:
                raise KeyfoldError(
                    f"the job needs more than its --memory, or more room in {self.folder}"
                ) from error
            except duckdb.IOException as error:
                raise KeyfoldError(f"cannot write: {str(error).splitlines()[0]}") from error

        run_all([attempt], self.interrupt)
        return results[0]

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run(lambda connection: connection.execute(sql).fetchall())

    def load(self, statement: str, columns: Sequence[Column]) -> None:
        """Run a statement that reads some columns, named c0 and so on, as the table `batch`."""

        def execute(connection: DuckDBPyConnection) -> None:
            connection.register("batch", _arrow_stream(columns, self._threads))
            connection.execute(statement)
            connection.unregister("batch")

        self.run(execute)


def _arrow_stream(columns: Sequence[Column], pieces: int) -> object:
    """DuckDB reads each piece on one thread."""
    import nanoarrow as arrow
    from nanoarrow.c_array_stream import CArrayStream

    arrays = [_arrow_array(column) for column in columns]
    schema = arrow.struct({f"c{index}": each.schema for index, each in enumerate(arrays)})
    count, size = columns[0].count, max(1, -(-columns[0].count // pieces))
    batches = [
        arrow.c_array_from_buffers(schema, min(size, count - start), [None], 0, start, arrays)
        for start in range(0, count or 1, size)
    ]
    return CArrayStream.from_c_arrays(batches, batches[0].schema).__arrow_c_stream__()


def _arrow_array(column: Column) -> Any:
    import nanoarrow as arrow

    buffers: list[memoryview | None]
    if isinstance(column, Lists):
        items = _arrow_array(column.items)
        kind, buffers = arrow.large_list(items.schema), [None, column.offsets]
        return arrow.c_array_from_buffers(kind, column.count, buffers, children=[items])
    if isinstance(column, Texts):
        kind, buffers = arrow.large_string(), [None, column.offsets, column.data]
    elif column.width <= 16:
        hugeint = arrow.extension_type(arrow.fixed_size_binary(16), "arrow.opaque", _HUGEINT)
        kind = arrow.int64() if column.width == 8 else hugeint
        buffers = [column.validity, column.data]
    else:
        digits = Texts.of([str(mantissa or 0) for mantissa in column.mantissas()])
        kind, buffers = arrow.large_string(), [column.validity, digits.offsets, digits.data]
    return arrow.c_array_from_buffers(kind, column.count, buffers)
