"""Tracebacks that show a user's own code."""

import contextlib
import os
import pickle
import traceback
from contextlib import suppress
from types import FunctionType
from typing import Any, NoReturn, Self

from keyfold.frozen import frozen

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NOT_THE_USERS = (_OURS, "<frozen runpy>", contextlib.__file__)


class TaskTraceback(Exception):
    """The traceback from a worker, shown as the cause of the exception that it belongs to."""


@frozen
class Failure:
    """An exception on its way from a worker to the driver."""

    pickled: bytes | None  # The exception, if it can be pickled.
    summary: str
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> Self:
        summary = "".join(traceback.format_exception_only(error)).strip()
        return cls(_pickle_error(error), summary, format_for_user(error).rstrip())

    def throw(self) -> NoReturn:
        error: BaseException = RuntimeError(f"a task failed with {self.summary}")
        with suppress(Exception):
            error = pickle.loads(self.pickled or b"")
        raise error from TaskTraceback(f"\n{self.trace}")


def format_for_user(error: BaseException) -> str:
    """Format a traceback without the frames of keyfold, unless there are no others."""
    whole = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = whole
    while link:
        link.stack[:] = users_frames(link.stack) or link.stack
        link = link.__cause__ or link.__context__
    return "".join(whole.format())


def users_frames(stack: traceback.StackSummary) -> list[traceback.FrameSummary]:
    return [frame for frame in stack if not frame.filename.startswith(_NOT_THE_USERS)]


def _pickle_error(error: BaseException) -> bytes | None:
    from keyfold.plan.captured import dumps

    # Pickle calls the class with `args`, which is seldom what a constructor in Python expects.
    is_builtin = not isinstance(type(error).__init__, FunctionType)
    with suppress(Exception):
        pickled = dumps(error)
        if is_builtin or str(pickle.loads(pickled)) == str(error):
            return pickled
    with suppress(Exception):
        return dumps(_WithoutConstructor(error))
    return None


@frozen
class _WithoutConstructor:
    """Is unpickled as a copy of the exception, for which `__init__` is not called."""

    error: BaseException

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self.error)
        return kind.__new__, (kind,), {**vars(self.error), "args": self.error.args}
