"""The bad rows of one scan, for a job that goes on past them."""

from __future__ import annotations

import os
import shutil
from typing import BinaryIO

from keyfold.files.output import writing
from keyfold.plan.fold import FoldPlan


class Rejects:
    def __init__(self, spool: str | None) -> None:
        """The rows are kept only if there is a path to keep them at."""
        self.count = 0
        self.first: str | None = None
        self._spool = spool

    def add(self, message: str, rows: list[bytes]) -> None:
        if self._spool:
            with writing(self._spool), open(self._spool, "ab" if self.count else "wb") as spool:
                spool.writelines(row + b"\n" for row in rows)
        self.first = self.first or message
        self.count += len(rows)

    def move_to(self, target: BinaryIO) -> None:
        if self._spool and self.count:
            with open(self._spool, "rb") as spool:
                shutil.copyfileobj(spool, target)
            os.remove(self._spool)


def rejects_for(plan: FoldPlan, folder: str | None) -> list[Rejects]:
    """Give one for each scan, if the plan passes bad rows. A folder is for keeping them."""
    numbers = range(len(plan.scans) if plan.skip_bad else 0)
    return [Rejects(folder and os.path.join(folder, f"bad{number}")) for number in numbers]
