"""Run the contenders of one job in turn, and check their answers against each other."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.answers import difference
from benchmarks.contenders import Contender, Role, Task
from benchmarks.dataset import files_of
from benchmarks.job import Job
from benchmarks.measure import Failed, TooSlow, measure
from benchmarks.results import Outcome, Race

_SECONDS_ALWAYS_ALLOWED = 3


@dataclass(frozen=True)
class Rules:
    repeats: int = 3
    patience: float = 3.0  # a peer is stopped at this multiple of the best peer's time so far
    timeout: float = 900.0


def run_race(
    suite: str, job: Job, inputs: list[Path], contenders: Sequence[Contender], rules: Rules
) -> Race:
    # Rivals go first, so that the answer which the others must match is not keyfold's own.
    entrants = sorted((c for c in contenders if c.takes(job)), key=lambda c: c.role == Role.OURS)
    outcomes = {c.name: Outcome(c.name, c.role) for c in contenders if c in entrants}
    race = Race(suite, job.name, read_into_cache(inputs), list(outcomes.values()))
    with tempfile.TemporaryDirectory(prefix="keyfold-benchmark-") as scratch:
        tasks = {c: Task(job, inputs, Path(scratch, f"{c.name}.tsv")) for c in entrants}
        for repeat in range(rules.repeats):
            for contender, task in tasks.items():
                outcome = outcomes[contender.name]
                _run(contender, task, outcome, _time_limit(contender, race, rules))
            if repeat == 0:
                _check(race, tasks, outcomes)
    return race


def read_into_cache(inputs: list[Path]) -> int:
    size, buffer = 0, bytearray(1 << 20)
    for path in inputs:
        for file in files_of(path):
            with file.open("rb", buffering=0) as stream:
                while length := stream.readinto(buffer):
                    size += length
    return size


def _time_limit(contender: Contender, race: Race, rules: Rules) -> float:
    best = race.fastest(Role.PEER) if contender.role == Role.PEER else None
    return min(rules.timeout, max(_SECONDS_ALWAYS_ALLOWED, rules.patience * (best or math.inf)))


def _run(contender: Contender, task: Task, outcome: Outcome, limit: float) -> None:
    if outcome.problem or outcome.stopped_after or (outcome.median or 0) > limit:
        return
    task.output.unlink(missing_ok=True)
    try:
        seconds, peak_bytes = measure(contender.command(task), task.output.parent, limit)
    except TooSlow:
        outcome.stopped_after = limit
    except Failed as error:
        outcome.problem = str(error)
    else:
        outcome.seconds.append(seconds)
        outcome.peak_bytes = max(outcome.peak_bytes, peak_bytes)


def _check(race: Race, tasks: dict[Contender, Task], outcomes: dict[str, Outcome]) -> None:
    expected = reference = None
    for contender, task in tasks.items():
        outcome = outcomes[contender.name]
        if not (outcome.median and contender.read_answer):
            continue
        if not (task.output.exists() and task.output.stat().st_size):
            outcome.problem = "wrote nothing"
            continue
        answer = contender.read_answer(task)
        if not task.job.ordered:
            answer = answer.sort(answer.columns[: task.job.key_count])
        if expected is None:
            expected, reference, race.result_rows = answer, contender.name, answer.height
        elif found := difference(answer, expected, task.job.key_count):
            outcome.problem = f"differs from {reference}: {found}"
            race.disputed = True
            continue
        race.agreeing += 1
