"""Make sure that code which stays in Python cannot change what compiled code took as constant."""

import dis
import io
from types import CodeType

import cloudpickle

from keyfold.expr.python.source import codes_in
from keyfold.expr.python.surroundings import Surroundings
from keyfold.expr.refusal import Refusal
from keyfold.plan.captured import capture

_REFLECTION = {"__dict__", "delattr", "eval", "exec", "globals", "setattr", "vars"}


def require_undisturbed(read: Surroundings, others: object) -> None:
    watcher = _Watcher(read)
    watcher.dump(others)
    if watcher.is_disturbed or (read.uses_modules and capture(others).shares_state):
        raise Refusal("code that stays in Python may change a value that this depends on")


class _Watcher(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickling comes upon every object and all the code that a task would be given."""

    def __init__(self, read: Surroundings) -> None:
        super().__init__(io.BytesIO())
        self._read = read
        self.is_disturbed = False

    def persistent_id(self, value: object) -> None:
        self.is_disturbed |= id(value) in self._read.objects
        if isinstance(value, CodeType) and self._read.names:
            self.is_disturbed |= any(map(self._assigns, codes_in(value)))

    def _assigns(self, code: CodeType) -> bool:
        return not _REFLECTION.isdisjoint(code.co_names) or any(
            step.opname.startswith(("STORE_", "DELETE_"))
            and "FAST" not in step.opname
            and step.argval in self._read.names
            for step in dis.get_instructions(code)
        )
