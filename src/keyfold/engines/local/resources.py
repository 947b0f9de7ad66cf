"""What a fold may use on this machine."""

from collections.abc import Callable

from keyfold.frozen import frozen


@frozen
class Resources:
    threads: int
    memory: int  # For the threads' tables. The store has its own.
    keep_rejects: bool = False
    on_progress: Callable[[int], object] = lambda stored_bytes: None
