"""Tracebacks that show a user's own code."""

import os
import traceback

_NOT_THE_USERS = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen runpy>")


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
