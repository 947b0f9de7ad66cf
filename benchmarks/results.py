"""What was measured, as plain data that can be saved and drawn again later."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from benchmarks.contenders import Role


@dataclass
class Outcome:
    """How one contender did at one job."""

    contender: str
    role: Role
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    stopped_after: float | None = None
    problem: str | None = None  # it failed, or its answer differs

    @property
    def median(self) -> float | None:
        return statistics.median(self.seconds) if self.seconds and not self.problem else None


@dataclass
class Race:
    """One job at one size."""

    suite: str
    job: str
    size: int
    outcomes: list[Outcome]
    result_rows: int = 0
    agreeing: int = 0  # how many contenders gave the same answer
    disputed: bool = False

    @property
    def sound(self) -> bool:
        """A peer may fail at a job, but keyfold may not, and no answers may differ."""
        return not self.disputed and all(o.median for o in self.outcomes if o.role == Role.OURS)

    def fastest(self, role: Role) -> float | None:
        return min((o.median for o in self.outcomes if o.role == role and o.median), default=None)

    def speedup(self, outcome: Outcome, over: Role) -> float | None:
        rival = self.fastest(over)
        return rival / outcome.median if rival and outcome.median else None


@dataclass
class Results:
    setting: str  # the machine, the versions and the seed
    races: list[Race] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_text())
        races = [
            Race(**race | {"outcomes": [Outcome(**outcome) for outcome in race["outcomes"]]})
            for race in saved["races"]
        ]
        return cls(saved["setting"], races)
