"""Output that appears whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from keyfold.errors import KeyfoldError
from keyfold.files.terminal import printable
from keyfold.files.uploads import locate_output, upload
from keyfold.files.urls import is_url, redacted, without_file_scheme


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Report a failure of the operating system as one about the named output."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KeyfoldError(f"cannot write {redacted(name)}: {error.strerror or error}") from error


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Give the path of an empty draft, which becomes the output if the block succeeds."""
    path = without_file_scheme(path)
    if os.path.isdir(path) or path.endswith(os.sep):
        raise KeyfoldError(f"cannot write {redacted(path)}: it is a folder")
    way = _uploaded if is_url(path) else _sent_on if _is_stream(path) else _put_in_place
    with way(path) as draft:
        yield draft


def send(draft: str, stream: BinaryIO) -> None:
    """Copy a finished file to a stream. If that is a terminal, escape codes are only shown."""
    with open(draft, "rb") as file:
        if stream.isatty():
            lines = (line.decode(errors="backslashreplace") for line in file)
            stream.writelines(printable(line, keep="\t\n").encode() for line in lines)
        else:
            while chunk := file.read(1 << 20):
                while chunk:  # An unbuffered stream may take only a part.
                    chunk = chunk[stream.write(chunk) or len(chunk) :]
    stream.flush()


def _is_stream(path: str) -> bool:
    """A device or a pipe stays what it is, and so does a file that the shell has opened."""
    is_open = re.fullmatch(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+", os.path.abspath(path))
    return bool(is_open) or (os.path.exists(path) and not os.path.isfile(path))


@contextmanager
def _temporary_draft() -> Iterator[str]:
    with writing("a temporary folder"):
        folder = tempfile.TemporaryDirectory(prefix="keyfold-")
    with folder:
        yield os.path.join(folder.name, "draft")


@contextmanager
def _uploaded(url: str) -> Iterator[str]:
    with writing(url):
        target = locate_output(url)
        if target.kind() == "directory":
            raise OSError("it is a folder")
    with _temporary_draft() as draft:
        yield draft
        with writing(url):
            upload(draft, target)


@contextmanager
def _sent_on(path: str) -> Iterator[str]:
    with _temporary_draft() as draft:
        yield draft
        with writing(path), open(path, "ab") as stream:
            send(draft, stream)


@contextmanager
def _put_in_place(path: str) -> Iterator[str]:
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".keyfold-{os.urandom(8).hex()}")
    is_taken = os.path.exists(target)
    if is_taken and not os.access(target, os.W_OK):
        raise KeyfoldError(f"cannot write {path}: it is read-only")
    try:
        with writing(path):
            open(draft, "xb").close()
            if is_taken:
                shutil.copymode(target, draft)
        yield draft
        with writing(path):
            if is_taken:  # The old file is given up only for one that is on the disk.
                with open(draft, "ab") as file:
                    os.fsync(file)
            os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)
