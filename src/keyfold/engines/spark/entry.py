"""How work enters an executor's Python process, and how its exceptions come back."""

import base64
import os
import pickle
import re
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keyfold
from keyfold.engines.tracebacks import Failure
from keyfold.errors import KeyfoldError
from keyfold.plan.captured import dumps

Work = Callable[..., Iterable[Any]]  # Takes a partition's index and items, then any attachments.

_ADVICE = 'Install this version there, or ship it; see "Executors" in docs/clusters.md'


def entry_for(work: Work, attachments: tuple[Any, ...], mark: str) -> Work:
    """Give the function that Spark calls. Spark's own objects have to travel as attachments.

    Spark passes on only the text of an exception, so ours follows a mark in that text.
    """
    pickled, version = dumps(work), keyfold.__version__

    # This is pickled whole, and names nothing of keyfold's until it knows that it is there.
    def enter(index: int, items: Iterator[Any]) -> Iterable[Any]:
        try:
            from keyfold import __version__ as found
        except ImportError:
            found = ""
        if found != version:
            has = f"keyfold {found}" if found else "no keyfold"
            place = f"{sys.executable} on the executor {socket.gethostname()}"
            raise RuntimeError(f"{mark} unfit {place} has {has}, and the driver has {version}")
        from keyfold.engines.spark.entry import carry_out

        return carry_out(pickled, mark, index, items, *attachments)

    return enter


class _Carried(Exception):
    pass


def carry_out(pickled: bytes, mark: str, *arguments: Any) -> Iterator[Any]:
    try:
        _use_sparks_disks()
        yield from pickle.loads(pickled)(*arguments)
    except _Carried:  # From earlier work that Spark runs in the same process.
        raise
    except Exception as error:
        packed = base64.b64encode(pickle.dumps(Failure.of(_explained(error)))).decode()
        raise _Carried(f"{mark} failed {packed}") from None


def throw_carried(text: str, mark: str) -> None:
    """Raise what a task raised, if the text of Spark's exception has it."""
    if found := re.search(rf"{mark} unfit (.*)", text):
        raise KeyfoldError(f"{found[1]}. {_ADVICE}") from None
    if found := re.search(rf"{mark} failed (\S+)", text):
        failure: Failure = pickle.loads(base64.b64decode(found[1]))
        failure.throw()


def _use_sparks_disks() -> None:
    """Keep temporary files where Spark tidies them up, even after a task is killed."""
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
    if os.path.isdir(folder):
        tempfile.tempdir = folder


def _explained(error: Exception) -> Exception:
    """The driver has found each path that a task uses, so one that is missing is not shared."""
    cause = error.__cause__
    if isinstance(error, KeyfoldError) and isinstance(cause, FileNotFoundError) and cause.filename:
        path = re.sub(r"/\.keyfold-.*", "", str(cause.filename))
        return KeyfoldError(
            f"the executor on {socket.gethostname()} cannot see {path};"
            " use a URL, or a path that every machine has"
        )
    return error
