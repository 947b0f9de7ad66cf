"""The driver's side of the worker processes."""

import codecs
import os
import pickle
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from multiprocessing import resource_tracker
from typing import Any

import loky

from keyfold.engines.local.rdds import worker
from keyfold.engines.local.rdds.folders import make_folder
from keyfold.engines.tracebacks import Failure
from keyfold.errors import KeyfoldError
from keyfold.files.output import writing
from keyfold.machine import HASH_SEED
from keyfold.plan.captured import dumps

_RELAY_SECONDS = 0.1
_RELAY_BYTES = 1 << 20
_DIED = "a worker process died: it was killed, perhaps for lack of memory, or it crashed"


class Pool:
    def __init__(self, size: int, scratch: str, environment: Mapping[str, str]) -> None:
        self._folder = os.path.join(scratch, f"calls-{os.urandom(4).hex()}")
        with writing(f"the temporary folder {scratch}"):
            make_folder(self._folder)
        if os.name == "posix":
            # loky would start it while Ctrl-C is held back, and starting it lets Ctrl-C through.
            resource_tracker.ensure_running()
        self._environment = {**environment, "PYTHONHASHSEED": HASH_SEED}
        self._executor = loky.ProcessPoolExecutor(
            size,
            initializer=worker.start,
            initargs=(os.getpid(), scratch),
            env={
                **self._environment,
                # Tables that grow within the memory budget are no leak.
                "LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize),
            },
        )

    def submit(self, call: Callable[[], Any], prepare: Callable[[], None] | None) -> "Call":
        path = os.path.join(self._folder, os.urandom(8).hex())
        environment = {**os.environ, **self._environment}
        surroundings = worker.Surroundings(os.getcwd(), list(sys.path), environment, prepare)
        try:
            # This may start the workers, and Ctrl-C would make one print a traceback meanwhile.
            worker.hold_interrupts(True)
            future = self._executor.submit(worker.serve, surroundings, _Unsent(call), path)
        except BrokenExecutor as error:
            raise KeyfoldError(_DIED) from error
        finally:
            worker.hold_interrupts(False)
        return Call(future, path)

    def kill(self) -> None:
        self._executor.shutdown(kill_workers=True)


class Call:
    """A call that a worker makes. What it prints is shown only while its result is awaited."""

    def __init__(self, future: Future[None], path: str) -> None:
        self._future = future
        self._path = path

    def result(self) -> Any:
        relays = [_Relay(f"{self._path}.{name}", name) for name in worker.STREAMS]
        done = False
        while not done:
            done = bool(wait([self._future], _RELAY_SECONDS).done)
            for relay in relays:
                relay.catch_up()
        try:
            self._future.result()
        except BrokenExecutor as error:
            raise KeyfoldError(_DIED) from error
        with open(self._path, "rb") as file:
            answer = pickle.load(file)
        for path in (self._path, *(relay.path for relay in relays)):
            with suppress(OSError):  # Windows keeps a file that the worker still has open.
                os.remove(path)
        if isinstance(answer, Failure):
            answer.throw()
        return answer


class _Unsent:
    """Arrives as a call's pickle, which is made late: each task's has a copy of the functions."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self._call = call

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (dumps(self._call),)


class _Relay:
    """Copies what is new in a file to one of this process's standard streams."""

    def __init__(self, path: str, stream: str) -> None:
        self.path = path
        self._stream = stream
        self._position = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def catch_up(self) -> None:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            file.seek(self._position)
            while printed := file.read(_RELAY_BYTES):
                getattr(sys, self._stream).write(self._decoder.decode(printed))
            self._position = file.tell()
