"""Small stand-ins for broadcast values, which an engine keeps for as long as their handles live."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any, Protocol
from weakref import WeakValueDictionary

from keyfold.plan.task import current_task

_VALUES_HELD = 16


class Place(Hashable, Protocol):
    """Where an engine has put a value."""

    @property
    def name(self) -> str: ...

    def copy(self) -> Any: ...


class Handle:
    """A process has one for each place, so one that comes back from a task keeps its value too."""

    def __init__(self, place: Place, inner: frozenset[Handle] = frozenset()) -> None:
        self.place = place
        self.inner = inner  # Those that the value names.
        _handles[place] = self

    def load(self) -> Any:
        # The tasks of a process share one copy, which is never the driver's own.
        return held_copy(self.place) if current_task.get() else self.place.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _handle_for, (self.place,)


_handles = WeakValueDictionary[Place, Handle]()


@functools.lru_cache(_VALUES_HELD)
def held_copy(place: Place) -> Any:
    return place.copy()


def _handle_for(place: Place) -> Handle:
    return _handles.get(place) or Handle(place)
