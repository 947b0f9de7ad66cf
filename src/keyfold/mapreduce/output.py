"""A job's output folder, and what `--overwrite` must not take with it."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from keyfold.errors import KeyfoldError
from keyfold.files.parts import FolderExists, new_folder
from keyfold.files.sources import STANDARD_INPUT, Source
from keyfold.files.urls import canonical_url, is_url, redacted
from keyfold.mapreduce.job import MRJob
from keyfold.mapreduce.uploads import upload_paths


@contextmanager
def new_output(folder: str, job: MRJob) -> Iterator[str]:
    try:
        with new_folder(folder, replace=job.options.keyfold_overwrite) as draft:
            yield draft
    except FolderExists as error:
        raise KeyfoldError(f"{error}; --overwrite replaces it") from None


def protect(folder: str, sources: Sequence[Source], job: MRJob) -> None:
    """Refuse to replace a folder that holds something which the job needs."""
    needed = [os.getcwd(), job.mr_job_script(), *(source.path for source in sources)]
    needed += [*upload_paths(job), _file_on_standard_input(folder, job)]
    place = _as_folder(folder)
    for path in needed:
        if path and _as_folder(path).startswith(place):
            raise KeyfoldError(f"{redacted(folder)} cannot be replaced: it holds {redacted(path)}")


def _file_on_standard_input(folder: str, job: MRJob) -> str | None:
    if STANDARD_INPUT in (job.options.args or [STANDARD_INPUT]):
        with suppress(OSError, AttributeError):  # A stream in memory has no file.
            status = os.fstat(job.stdin.fileno())
            for parent, _, names in os.walk(folder) if stat.S_ISREG(status.st_mode) else ():
                for path in (os.path.join(parent, name) for name in names):
                    if os.path.samestat(status, os.lstat(path)):
                        return path
    return None


def _as_folder(path: str) -> str:
    return canonical_url(path) + "/" if is_url(path) else os.path.join(os.path.realpath(path), "")
