"""What all the files of a job show together, so that their order does not matter.

Heads are too many to keep, so files are planned as they are read, by the evidence so far. If later
ones overturn a verdict, all are planned again. Files that agree are planned once.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from keyfold.errors import KeyfoldError

_Finding = TypeVar("_Finding", bound=Hashable)
_Verdict = TypeVar("_Verdict", bound=Hashable)


class Doubt:
    """A cell allows two readings, or none. Doubts are all equal, so that files can share a plan."""

    def __init__(self, cell: str, reason: str) -> None:
        self.cell = cell
        self.reason = reason  # It says which option settles it.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Doubt)


class Evidence:
    """One round of planning."""

    def __init__(self, earlier: Evidence | None = None) -> None:
        self.headers: set[tuple[str, ...]] = earlier.headers if earlier else set()
        self.refusal: KeyfoldError | None = None
        self._headers_at_first: int | None = None
        self._found: dict[Hashable, set[Any]] = {}
        # Old findings are not carried on: they may be of a header that was taken for data.
        self._known: dict[Hashable, set[Any]] = earlier._found if earlier else self._found
        self._verdicts: set[tuple[Hashable, Callable[[Any], Any], Hashable]] = set()

    def is_header(self, names: Sequence[str]) -> bool:
        return _as_header(names) in self.headers

    def add_file(self, names: Sequence[str] | None) -> None:
        if names:
            self.headers.add(_as_header(names))
        if self._headers_at_first is None:
            self._headers_at_first = len(self.headers)

    def settle(
        self, topic: Hashable, finding: _Finding, rule: Callable[[set[_Finding]], _Verdict]
    ) -> _Verdict:
        """Add one file's finding, and give what the rule makes of all that are known."""
        self._found.setdefault(topic, set()).add(finding)
        verdict = rule({finding, *self._known.get(topic, ())})
        self._verdicts.add((topic, rule, verdict))
        return verdict

    def refuse(self, error: KeyfoldError) -> None:
        """Keep the first error. It stands only if the verdicts that led to it do."""
        self.refusal = self.refusal or error

    @property
    def is_settled(self) -> bool:
        return self._headers_at_first in (None, len(self.headers)) and all(
            rule(self._found[topic]) == verdict for topic, rule, verdict in self._verdicts
        )


def _as_header(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(name.casefold() for name in names))
