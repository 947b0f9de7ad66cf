"""A private DuckDB database that spills to a temporary folder and stops at Ctrl-C."""

from __future__ import annotations

import os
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
    def __init__(self, memory: int, threads: int, reserve: int = 0) -> None:
        """`reserve` is more memory, for a query that would otherwise fail."""
        self._reserve = reserve
        self.memory = memory
        self._threads = max(1, min(threads, memory // _LEAST_MEMORY_PER_THREAD))
        self._lock = threading.RLock()
        self._connection: DuckDBPyConnection | None = None

    @cached_property
    def folder(self) -> str:
        """A place for files that last no longer than the database."""
        with writing("a temporary folder"):
            folder = tempfile.mkdtemp(prefix="keyfold-")
        weakref.finalize(self, _remove, folder, os.getpid())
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
                        # It turns ranking into an aggregate that cannot spill.
                        "disabled_optimizers": "top_n_window_elimination",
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
                    results.append(self._with_reserve(action))
            except duckdb.OutOfMemoryException as error:
                is_disk = "max_temp_directory_size" in str(error)
                lacking = f"room in {os.path.dirname(self.folder)}" if is_disk else "--memory"
                raise KeyfoldError(f"the job needs more {lacking}") from error
            except duckdb.IOException as error:
                raise KeyfoldError(f"cannot write: {str(error).splitlines()[0]}") from error

        run_all([attempt], self.interrupt)
        return results[0]

    def _with_reserve(self, action: Callable[[DuckDBPyConnection], _T]) -> _T:
        import duckdb

        connection = self.connect()
        try:
            return action(connection)
        except duckdb.OutOfMemoryException:
            if not self._reserve:
                raise
        connection.execute(f"SET threads = 1; SET memory_limit = '{self.memory + self._reserve}B'")
        self._reserve = 0
        return action(connection)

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


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child has a copy of the database, but not of its files.
        shutil.rmtree(folder, ignore_errors=True)
