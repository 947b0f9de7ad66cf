"""A private DuckDB database that spills to a temporary folder and stops at Ctrl-C."""

from __future__ import annotations

import shutil
import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from keyfold.engines.threads import run_all
from keyfold.errors import KeyfoldError
from keyfold.files.output import writing
from keyfold.kernel.columns import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_T = TypeVar("_T")
_LEAST_MEMORY_PER_THREAD = 75 << 20  # With less, DuckDB's sorts run out rather than spill.


class Database:
    def __init__(self, memory: int, threads: int) -> None:
        self.memory = memory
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

                import keyfold.engines.arrow  # noqa: F401  (Loaded now, while other threads scan.)

                self._connection = duckdb.connect(
                    config={
                        "memory_limit": f"{self.memory}B",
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

    def lend(self, name: str, columns: Sequence[Column | array[Any]]) -> None:
        """Let queries read some columns where they lie, as a table with columns c0 and so on."""
        from keyfold.engines.arrow import ArrowTable

        table = ArrowTable(columns, 4 * self._threads)
        self.run(lambda connection: connection.register(name, table))

    def load(self, statement: str, columns: Sequence[Column | array[Any]]) -> None:
        """Run a statement that reads some columns as the table `batch`."""
        self.lend("batch", columns)
        self.run(lambda connection: connection.execute(statement).unregister("batch"))
