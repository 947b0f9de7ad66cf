"""What is shown beside a result: notes, errors and plots."""

import os
import sys
from contextlib import suppress

from keyfold.files.terminal import printable


def say(text: str, keep: str = "") -> None:
    """Write a line to standard error. If that is closed or broken, only the line is lost."""
    if not sys.stderr:
        return
    try:
        print(printable(text, keep), file=sys.stderr, flush=True)
    except (OSError, ValueError):
        with suppress(OSError, ValueError):  # Python would flush again as it exits, and fail.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def show_plot(plot: str, *, is_aside: bool = False) -> None:
    """A plot goes aside, to standard error, when a pipe takes the result."""
    if is_aside:
        say(plot, keep="\n")
        return
    from keyfold.files.output import writing

    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    with writing("the plot"):
        print(plot.encode(encoding, "replace").decode(encoding), flush=True)
