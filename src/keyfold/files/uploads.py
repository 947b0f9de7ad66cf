"""Put finished files and folders into a remote store, so that none is seen half written."""

import glob
import os
import posixpath
from contextlib import suppress
from typing import Any

from keyfold.files.remote import Remote


def locate_output(url: str) -> Remote:
    target = Remote.locate(url)
    if target.is_web:
        raise OSError("a web address can only be read")
    if _is_object_store(target.filesystem):
        bucket, _, key = target.path.strip("/").partition("/")
        if not key:
            raise OSError("it is a whole bucket")
        # Found out now and not after the job. Someone who may only write cannot tell.
        with suppress(PermissionError), target.used() as store:
            if not store.exists(bucket):
                raise OSError("there is no such bucket")
    return target


def hidden_beside(place: Remote) -> Remote:
    folder = posixpath.dirname(place.path.rstrip("/"))
    return place.at(posixpath.join(folder, f".keyfold-{os.urandom(8).hex()}"))


def upload(file: str, target: Remote) -> None:
    with target.used() as store:
        if _is_object_store(store):  # An object appears only once it is whole.
            store.put_file(file, target.path)
            return
        draft = hidden_beside(target)
        try:
            store.makedirs(posixpath.dirname(draft.path), exist_ok=True)
            store.put_file(file, draft.path)
            store.mv(draft.path, target.path)
        finally:
            discard(draft)


def publish_folder(draft: Remote, target: Remote, mark: str) -> None:
    """Put a folder in the place of any old one, and then write the mark that says it is whole."""
    old = hidden_beside(target) if target.kind() else None
    with target.used() as store:
        if old:
            _move_folder(store, target.path, old.path)
        try:
            _move_folder(store, draft.path, target.path)
            store.pipe_file(posixpath.join(target.path, mark), b"")
        except BaseException:
            discard(target)
            if old:
                _move_folder(store, old.path, target.path)
            raise
    if old:
        discard(old)


def discard(place: Remote) -> None:
    with suppress(Exception):
        store = place.filesystem
        if _is_object_store(store):
            _remove_objects(store, list(store.find(place.path)))
        else:
            store.rm(place.path, recursive=True)


def _move_folder(store: Any, source: str, target: str) -> None:
    if _is_object_store(store):
        objects = [path for path in store.find(source) if not path.endswith("/")]
        if objects:
            store.copy(objects, [target + path.removeprefix(source) for path in objects])
        _remove_objects(store, objects)
    elif store.exists(source):
        store.mv(source, target, recursive=True)
    else:  # No task wrote to it.
        store.makedirs(target, exist_ok=True)


def _remove_objects(store: Any, paths: list[str]) -> None:
    if any(map(glob.has_magic, paths)):  # `rm` would take such a name for a glob.
        for path in paths:
            store.rm_file(path)
    elif paths:
        store.rm(paths)


def _is_object_store(store: Any) -> bool:
    """Such a store has buckets, and can copy but not rename. Their drivers are asynchronous."""
    return bool(store.async_impl)
