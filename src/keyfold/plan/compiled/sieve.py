"""A kernel in front of steps that stay in Python, to drop the lines that a filter would."""

from __future__ import annotations

from collections.abc import Sequence

from keyfold.expr.flow import Decline, rewrite
from keyfold.expr.fold import Fold
from keyfold.expr.framing import Lines
from keyfold.expr.python.reader import Reader
from keyfold.expr.refusal import Refusal
from keyfold.plan.compiled.interference import require_undisturbed
from keyfold.plan.compiled.stage import read_steps
from keyfold.plan.steps import Step, StepKind

_DROPPING = (StepKind.FILTER, StepKind.FLAT_MAP, StepKind.FLAT_MAP_VALUES)


def compile_sieve(steps: Sequence[Step]) -> tuple[Fold, Sequence[Step]] | None:
    """Give a fold that declines the lines that pass some first steps, and those steps.

    Python then takes those lines through all the steps, as if there had been no others.
    """
    for count in range(len(steps), 0, -1):
        if steps[count - 1].kind in _DROPPING:
            reader = Reader()
            try:
                flow = read_steps(reader, steps[:count], lambda _: ())
                require_undisturbed(reader.surroundings, steps[count:])
            except Refusal:
                continue
            return Fold(Lines(), (), (), rewrite(flow, lambda _: Decline())), steps[:count]
    return None
