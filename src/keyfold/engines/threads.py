"""Work on other threads, so that the main one is always free to notice Ctrl-C."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

POLL = 0.1  # On Windows, only a wait with a limit hears Ctrl-C.
_PATIENCE = 0.4  # Seconds. A thread that waits on a silent pipe cannot be stopped, only left.
_SHORT_TURN = 1e-4  # Seconds.


@contextmanager
def sharing_the_gil() -> Iterator[None]:
    """Surround long work in Python, which would keep scanning threads from their next blocks."""
    if (usual := sys.getswitchinterval()) < 2 * _SHORT_TURN:
        yield
        return
    sys.setswitchinterval(_SHORT_TURN)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


@contextmanager
def running(tasks: Iterable[Callable[[], object]], cancel: Callable[[], object]) -> Iterator[None]:
    """Run each task on a thread, and wait for them at the block's end. One failure cancels all."""
    failures: list[BaseException] = []
    unfinished = set(tasks)
    changed = threading.Condition()

    def attempt(task: Callable[[], object]) -> None:
        try:
            task()
        except BaseException as error:
            failures.append(error)
        with changed:
            unfinished.remove(task)
            changed.notify()

    try:
        for task in list(unfinished):
            threading.Thread(target=attempt, args=[task], daemon=True).start()
        yield
        with changed:
            while unfinished and not failures:
                changed.wait(POLL)
        if failures:
            raise failures[0]
    except BaseException:
        cancel()
        with changed:
            changed.wait_for(lambda: not unfinished, _PATIENCE)
        raise


def run_all(tasks: Iterable[Callable[[], object]], cancel: Callable[[], object]) -> None:
    with running(tasks, cancel):
        pass
