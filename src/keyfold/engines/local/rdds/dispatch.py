"""Decides which process runs a task, and gives the outcomes back in order."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import TYPE_CHECKING, Any

from keyfold.engines.local.rdds.tasks import Outcome, Task
from keyfold.engines.threads import sharing_the_gil
from keyfold.plan.partitioners import Partitioner

if TYPE_CHECKING:
    from keyfold.engines.local.rdds.pool import Call, Pool

_PATIENCE_SECONDS = 0.1  # About what it costs to start the workers.
_SECONDS_PER_ROW = 1e-6  # About what it costs to bring a row back from one.


class Dispatcher:
    def __init__(
        self,
        workers: int,
        scratch: str,
        environment: Mapping[str, str],
        prepare: Callable[[], Callable[[], None] | None],
    ) -> None:
        self._workers = workers
        self._scratch = scratch
        self._environment = environment
        self._prepare = prepare
        self._pool: Pool | None = None
        self._starting = threading.Lock()

    def run_in_workers(self, tasks: Sequence[Task]) -> Generator[Outcome]:
        for call in [self._submit(task.run) for task in tasks]:
            yield call.result()

    def run_here(self, tasks: Sequence[Task]) -> Generator[Outcome]:
        """Run tasks in this process, but hand on those still waiting if they prove slow."""
        waiting = deque(tasks)
        handed: list[Call | Exception] = []
        deliveries: list[int] = []
        finished = threading.Event()

        def hand_on() -> None:
            waited = 0.0
            while (allowed := _PATIENCE_SECONDS + sum(deliveries) * _SECONDS_PER_ROW) > waited:
                if finished.wait(allowed - waited):
                    return
                waited = allowed
            # From the far end, so that the tasks left to the driver are the first ones.
            taken = list(_drain(waiting.pop))
            try:
                with sharing_the_gil():
                    handed.extend(self._submit(task.run) for task in reversed(taken))
            except Exception as error:
                handed.append(error)

        timer = threading.Thread(target=hand_on)
        if len(tasks) > 1 and self._workers > 1:
            timer.start()
        try:
            for task in _drain(waiting.popleft):
                # A worker would not have the driver's decimal precision or NumPy error state.
                yield Context().run(task.run, self._locate, deliveries.append)
        finally:
            finished.set()
            if timer.ident:
                timer.join()
        for call in handed:
            if isinstance(call, Exception):
                raise call
            yield call.result()

    def kill_workers(self) -> None:
        """End the workers at once. The next task that needs one starts them again."""
        pool, self._pool = self._pool, None
        if pool:
            pool.kill()

    def _submit(self, call: Callable[[], Any]) -> Call:
        with self._starting:
            if not self._pool:
                from keyfold.engines.local.rdds.pool import Pool

                self._pool = Pool(self._workers, self._scratch, self._environment)
            return self._pool.submit(call, self._prepare())

    def _locate(self, partitioner: Partitioner, keys: Sequence[Any]) -> list[int]:
        """Locate keys, in a worker if this process's hashes might send them elsewhere."""
        if partitioner.partitions == 1 or partitioner.is_portable(keys):
            return partitioner.locate(keys)
        places: list[int] = self._submit(partial(partitioner.locate, keys)).result()
        return places


def _drain(take: Callable[[], Task]) -> Iterator[Task]:
    with suppress(IndexError):
        while True:
            yield take()
