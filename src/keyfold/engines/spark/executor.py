"""An executor's surroundings: its disk, and the files that it can see."""

import os
import socket
import tempfile

from keyfold.errors import KeyfoldError
from keyfold.files.sources import Source


def prepare_executor() -> None:
    """Keep temporary files on Spark's disks, which it tidies even after a task is killed."""
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
    if os.path.isdir(folder):
        tempfile.tempdir = folder


def require_visible(place: Source | str) -> None:
    """Refuse a file or folder that only the driver's machine has."""
    if isinstance(place, Source):
        if place.remote or place.pipe:
            return
        place = os.path.join(place.folder, place.path)
    if not os.path.exists(place):
        raise KeyfoldError(
            f"the executor on {socket.gethostname()} cannot see {place};"
            " use a URL, or a path that every machine has"
        )
