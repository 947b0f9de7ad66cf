"""The files that each task finds in its working folder."""

import os
import shutil
from itertools import count

from keyfold.errors import KeyfoldError, UsageError
from keyfold.files.hadoop_paths import local_path
from keyfold.files.sources import reading
from keyfold.mapreduce.job import MRJob


def gather_uploads(job: MRJob, folder: str) -> dict[str, str]:
    """Copy a job's files to a folder, and give the names that its file arguments have there."""
    options, uploads = job.options, _Uploads(folder)
    for path in *(options.upload_files or ()), *job.files():
        uploads.add(path)
    for path in *(options.upload_dirs or ()), *job.dirs():
        uploads.add(path)
    for path in *(options.upload_archives or ()), *job.archives():
        uploads.add(path, unpack=True)
    return {path: uploads.add(path, rename=True) for path in job._given_files}


def upload_paths(job: MRJob) -> list[str]:
    """List the paths of all that a job sends to its tasks."""
    options = job.options
    given = options.upload_files, options.upload_dirs, options.upload_archives, options.py_files
    lists = *given, job.files(), job.dirs(), job.archives(), job._given_files
    return [_parse(spelling)[0] for spellings in lists for spelling in spellings or ()]


def _parse(spelling: str) -> tuple[str, str]:
    path, _, name = local_path(spelling).partition("#")
    path = os.path.abspath(os.path.expanduser(path))
    return path, name or os.path.basename(path)


class _Uploads:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._paths: dict[str, str] = {}  # By name.

    def add(self, spelling: str, *, unpack: bool = False, rename: bool = False) -> str:
        """Copy PATH or PATH#NAME, and give its name. With `rename`, any free name will do."""
        path, name = _parse(spelling)
        if os.path.basename(name) != name or name in (".", ".."):
            raise UsageError(f"the name after # in {spelling} must be a plain file name")
        if rename:
            choices = (f"{number}-{name}" if number else name for number in count())
            name = next(choice for choice in choices if self._paths.get(choice, path) == path)
        if name not in self._paths:
            self._paths[name] = path
            _copy(path, os.path.join(self._folder, name), unpack)
        elif self._paths[name] != path:
            raise UsageError(
                f"{self._paths[name]} and {path} would both be {name} in a task's folder;"
                " rename one with PATH#NAME"
            )
        return name


def _copy(path: str, target: str, unpack: bool) -> None:
    with reading(path):
        if unpack:
            _unpack(path, target)
        elif os.path.isdir(path):
            shutil.copytree(path, target)
        else:
            shutil.copyfile(path, target)
            os.chmod(target, 0o755)  # A command may be one of the files.


def _unpack(path: str, target: str) -> None:
    import tarfile
    import zipfile

    try:
        if zipfile.is_zipfile(path):
            shutil.unpack_archive(path, target, "zip")
        else:
            with tarfile.open(path) as archive:
                archive.extractall(target, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise KeyfoldError(f"cannot unpack {path} as a zip or tar archive") from error
