"""The life of a worker process. It answers in files, where a pipe could be left half written."""

import importlib
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from keyfold.engines.tracebacks import Failure
from keyfold.files.output import writing
from keyfold.frozen import frozen

STREAMS = {"stdout": 1, "stderr": 2}
_WATCH_SECONDS = 0.2


@frozen
class Surroundings:
    """What lets a worker find the files, modules and variables that the driver finds."""

    folder: str
    import_path: list[str]
    environment: dict[str, str]
    prepare: Callable[[], None] | None

    def enter(self) -> None:
        os.chdir(self.folder)
        os.environ.update(self.environment)
        sys.path[:] = self.import_path
        importlib.invalidate_caches()
        if self.prepare:
            self.prepare()


def start(driver: int, scratch: str) -> None:
    # Ctrl-C is the driver's to act on. An ignored signal would stay so in a task's subprocesses.
    signal.signal(signal.SIGINT, lambda *_: None)
    hold_interrupts(False)
    for name in STREAMS:
        getattr(sys, name).reconfigure(encoding="utf-8", errors="backslashreplace")
    threading.Thread(target=_end_with, args=(driver, scratch), daemon=True).start()


def hold_interrupts(hold: bool) -> None:
    """Keep Ctrl-C from this thread and the processes that it starts, or let it through again."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK, [signal.SIGINT])


def serve(surroundings: Surroundings, pickled_call: bytes, path: str) -> None:
    """Make a call. Leave its result or `Failure` at the path, and what it printed beside that."""
    with _printing_to(path):
        try:
            surroundings.enter()
            answer = pickle.loads(pickled_call)()
        except BaseException as error:
            answer = Failure.of(error)
    with writing(f"the temporary file {path}"), open(path, "wb") as file:
        pickle.dump(answer, file)


@contextmanager
def _printing_to(path: str) -> Iterator[None]:
    # By descriptor, to catch subprocesses and C libraries as well.
    for name, descriptor in STREAMS.items():
        with writing(f"the temporary file {path}"), open(f"{path}.{name}", "ab") as file:
            os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        for name in STREAMS:
            getattr(sys, name).flush()


def _end_with(driver: int, scratch: str) -> None:
    """Clean up after a driver that was killed."""
    while os.getppid() == driver:
        time.sleep(_WATCH_SECONDS)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
