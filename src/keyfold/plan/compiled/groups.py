"""Combine on the map side where a groupByKey's values only reach what a fold can compute.

Each such use in the functions that follow, say `max(values)`, is replaced with `values[0]`, and
they are then given a tuple of those results in place of the values. The rest of them is untouched,
and need not be understood.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from keyfold.expr.nodes import Type
from keyfold.expr.python.values import Value
from keyfold.expr.refusal import Refusal
from keyfold.plan.compiled.endings import Ending, Keying
from keyfold.plan.compiled.group_functions import rewrite
from keyfold.plan.compiled.group_uses import WHOLE, Pair, Role, Values, shared
from keyfold.plan.compiled.interference import require_undisturbed
from keyfold.plan.compiled.reducers import Reducers
from keyfold.plan.compiled.shapes import Nest
from keyfold.plan.compiled.tallies import Assembly, Tally
from keyfold.plan.steps import Function, Step, StepKind

_UNCOMBINED = f"after groupByKey, {WHOLE}"


@dataclass
class GroupRewrite:
    """Give `ending` to `compile_stage`. After that, `steps` take pairs of key and results."""

    steps: list[Step]
    _tallies: list[Tally] = field(default_factory=list)

    @property
    def ending(self) -> Ending:
        return Ending(Keying.PAIRS, self._read)

    def _read(self, reducers: Reducers, value: Value) -> tuple[Tally, bool]:
        original, self.steps = self.steps, []
        row: Role | None = Pair(Values(lambda: (value,)))
        for step in original:
            if row is not None:
                function, row = self._rewrite_step(reducers, step, row)
                if function is tuple and step.kind is StepKind.MAP_VALUES:  # They are in one.
                    continue
                step = Step(step.kind, function)
            self.steps.append(step)
        if row is not None:
            raise Refusal(_UNCOMBINED)
        require_undisturbed(reducers.reader.surroundings, original)
        members = tuple((tally, (place,)) for place, tally in enumerate(self._tallies))
        return Assembly(Nest(tuple, (Type.STATE,) * len(members)), members), True

    def _rewrite_step(
        self, reducers: Reducers, step: Step, row: Role
    ) -> tuple[Function, Role | None]:
        given = shared(row) if step.kind is StepKind.FILTER else row
        if step.kind in (StepKind.MAP_VALUES, StepKind.FLAT_MAP_VALUES):
            if not isinstance(row, Pair):
                raise Refusal(_UNCOMBINED)
            given = row.values
        elif step.kind not in (StepKind.MAP, StepKind.FLAT_MAP, StepKind.FILTER):
            raise Refusal(_UNCOMBINED)
        function, result = rewrite(self._tallies, reducers, step.function, [given], 0)
        match step.kind, result:
            case StepKind.MAP, _:
                return function, result
            case StepKind.MAP_VALUES, Values():
                return function, Pair(result)
            case StepKind.FILTER, None:
                return function, row
            case StepKind.MAP_VALUES | StepKind.FLAT_MAP | StepKind.FLAT_MAP_VALUES, None:
                return function, None
        raise Refusal(_UNCOMBINED)
