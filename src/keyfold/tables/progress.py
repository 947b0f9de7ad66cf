"""A progress bar on standard error, for a job that keeps someone at a terminal waiting."""

from __future__ import annotations

import sys
import threading
from typing import Self

PATIENCE = 1.0  # Seconds.


class ProgressBar:
    def __init__(self, total: int | None, *, is_wanted: bool) -> None:
        """`total` is the number of stored bytes, unless some come from a pipe."""
        self._total = total
        self._done = 0
        self._is_over = threading.Event()
        is_shown = is_wanted and sys.stderr and sys.stderr.isatty()
        self._thread = threading.Thread(target=self._show, daemon=True) if is_shown else None

    def reach(self, done: int) -> None:
        self._done = done

    def __enter__(self) -> Self:
        if self._thread:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        if self._thread:
            self._thread.join()

    def _show(self) -> None:
        if self._is_over.wait(PATIENCE):
            return
        from rich import console, progress

        bar = progress.Progress(
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task = bar.add_task("", total=self._total, completed=self._done)
        with bar:
            while not self._is_over.wait(0.1):
                bar.update(task, completed=self._done, refresh=True)
