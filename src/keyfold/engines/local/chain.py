"""Blocks are folded in any order, but count only in the order of the input.

A block read by its byte range assumes that it does not start inside quotes. That is so if the
block before it, by the same reasoning, ended outside them. The chain also numbers the lines.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from enum import Enum, auto

from keyfold.engines.local.rejects import Rejects
from keyfold.errors import KeyfoldError
from keyfold.plan.fold import Scan


class Ending(Enum):
    CLEAN = auto()
    INSIDE_QUOTES = auto()
    UNCLOSED_QUOTE = auto()
    OVERLONG = auto()


class BrokenChain(Exception):
    """A quoted cell spans two ranges, so only reading in order finds the rows."""


@dataclass(slots=True)
class Link:
    """What became of one block."""

    lines: int  # In its whole records.
    ending: Ending
    first_bad: tuple[int, str] | None = None  # The lines before it in the block, and the reason.
    bad: list[bytes] = field(default_factory=list)


class Chain:
    def __init__(self, scan: Scan, rejects: Rejects | None) -> None:
        self.failure: Exception | None = None
        self.read_failure: Exception | None = None  # It lies after all that has been read.
        self._scan = scan
        self._rejects = rejects
        self._lock = threading.Lock()
        self._waiting: dict[int, Link] = {}
        self._next = 0
        self._line = scan.lines_before + 1

    @property
    def lines(self) -> int:
        return self._line - 1 - self._scan.lines_before

    def add(self, index: int, link: Link) -> None:
        with self._lock:
            self._waiting[index] = link
            while not self.failure and self._next in self._waiting:
                self.failure = self._follow(self._waiting.pop(self._next))
                self._next += 1

    def _follow(self, link: Link) -> Exception | None:
        if link.first_bad:
            lines, reason = link.first_bad
            if not self._rejects:
                return KeyfoldError(f"{self._place(reason, lines)} (--skip-bad passes such rows)")
            self._rejects.add(self._place(reason, lines), link.bad)
        self._line += link.lines
        match link.ending:
            case Ending.INSIDE_QUOTES:
                return BrokenChain()
            case Ending.UNCLOSED_QUOTE:
                return KeyfoldError(self._place("a quote is opened and never closed"))
            case Ending.OVERLONG:
                limit = (self._scan.fold.framing.boundary.longest or 0) >> 20
                reason = f"the row is over the limit of {limit} MiB; is a quote left open?"
                return KeyfoldError(self._place(reason))
        return None

    def _place(self, reason: str, lines: int = 0) -> str:
        return f"{self._scan.split.source.name}, line {self._line + lines}: {reason}"
