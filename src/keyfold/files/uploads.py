"""Put finished files and folders into a remote store, so that none is seen half written."""

import glob
import os
import posixpath
from contextlib import suppress
from typing import Any

from keyfold.files.remote import Remote

_DRAFT_PREFIX = ".keyfold-"


def locate_output(url: str) -> Remote:
    target = Remote.locate(url)
    if target.is_web:
        raise OSError("a web address can only be read")
    if _is_object_store(target.filesystem):
        bucket, _, key = target.path.strip("/").partition("/")
        if not key:
            raise OSError("it is a whole bucket")
        # Found out now and not after the job. Someone who may only write cannot tell.
        with target.used() as store, suppress(PermissionError):
            try:
                store.info(bucket)  # Unlike `exists`, it tells what is hidden from what is absent.
            except FileNotFoundError:
                raise OSError("there is no such bucket") from None
    return target


def hidden_beside(place: Remote) -> Remote:
    folder = posixpath.dirname(place.path.rstrip("/"))
    return place.at(posixpath.join(folder, _DRAFT_PREFIX + os.urandom(8).hex()))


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
    """Put a folder in the place of any old one, with the mark that says it is whole."""
    old, replaces = hidden_beside(target), bool(target.kind())
    with target.used() as store:
        publish = _publish_objects if _is_object_store(store) else _publish_by_renaming
        publish(store, draft, target, old if replaces else None, mark)
    if replaces:
        discard(old)


def discard(place: Remote) -> None:
    with suppress(Exception):
        store = place.filesystem
        if _is_object_store(store):
            _remove_objects(store, list(store.find(place.path)))
        else:
            store.rm(place.path, recursive=True)


def _publish_by_renaming(
    store: Any, draft: Remote, target: Remote, old: Remote | None, mark: str
) -> None:
    store.makedirs(draft.path, exist_ok=True)  # Perhaps no task wrote to it.
    for name in _names_in(store, draft):
        if name.startswith(_DRAFT_PREFIX):  # Of a task that was killed, and run again.
            store.rm(f"{draft.path}/{name}")
    if old:
        store.mv(target.path, old.path, recursive=True)
    try:
        store.mv(draft.path, target.path, recursive=True)
        store.pipe_file(posixpath.join(target.path, mark), b"")
    except BaseException:
        discard(target)
        if old:
            store.mv(old.path, target.path, recursive=True)
        raise


def _publish_objects(
    store: Any, draft: Remote, target: Remote, old: Remote | None, mark: str
) -> None:
    """The mark is the first to go and the last to come, so it never stands by a mixture."""

    def copy(names: list[str], source: Remote, place: Remote) -> None:
        if names:
            store.copy(*([f"{each.path}/{name}" for name in names] for each in (source, place)))

    def remove(names: list[str]) -> None:
        _remove_objects(store, [f"{target.path}/{name}" for name in names])
        # S3 answers with success even if it has refused to delete each of them.
        if kept := names and sorted({*names} & {*_names_in(store, target)}):
            raise OSError(f"the store did not delete {kept[0]}")

    new, before = _names_in(store, draft), _names_in(store, target) if old else []
    marks, parts = [mark] * (mark in before), [name for name in before if name != mark]
    if old:
        try:
            copy(before, target, old)
        except BaseException:
            discard(old)
            raise
    try:
        remove(marks)
        remove(parts)
        copy(new, draft, target)
        store.pipe_file(f"{target.path}/{mark}", b"")
    except BaseException:
        # If this fails too, the hidden copy of the old folder stays.
        _remove_objects(store, [f"{target.path}/{name}" for name in {mark, *new} - {*parts}])
        if old:
            copy(parts, old, target)
            copy(marks, old, target)
            discard(old)
        raise


def _names_in(store: Any, folder: Remote) -> list[str]:
    paths = (path for path in store.find(folder.path) if not path.endswith("/"))
    return [path.removeprefix(f"{folder.path}/") for path in paths]


def _remove_objects(store: Any, paths: list[str]) -> None:
    if any(map(glob.has_magic, paths)):  # `rm` would take such a name for a glob.
        for path in paths:
            store.rm_file(path)
    elif paths:
        store.rm(paths)


def _is_object_store(store: Any) -> bool:
    """Such a store has buckets, and can copy but not rename. Their drivers are asynchronous."""
    return bool(store.async_impl)
