"""Name the steps of a stage as a program would spell them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from operator import itemgetter

from keyfold.plan import actions
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured
from keyfold.plan.compiled.chains import chain_of, steps_of
from keyfold.plan.nodes import Collection, Node, Shuffle, TextFile
from keyfold.plan.partitioners import RangePartitioner
from keyfold.plan.steps import Step, StepKind


def outline(node: Node, goal: Shuffle | Captured[Action] | None) -> str:
    chain = chain_of(node)
    names = [_name_of(chain[0]), *step_names(steps_of(chain))]
    if goal:
        names.append(_name_of(goal if isinstance(goal, Shuffle) else goal.copy_apart()))
    return " > ".join(names)


def step_names(steps: Iterable[Step]) -> list[str]:
    return [_name_of(one) for one in steps if not getattr(one.function, "only_wraps_values", False)]


def _name_of(part: object) -> str:
    match part:
        case TextFile():
            return f"textFile({part.paths})"
        case Collection():
            return "parallelize"
        case Step(name=name) if name:
            return name
        case Step(StepKind.MAP, itemgetter() as getter) if getter.__reduce__()[1] in ((0,), (1,)):
            return str(getter(("keys", "values")))
        case Step(StepKind.SORT_ASCENDING | StepKind.SORT_DESCENDING):
            return "sortByKey"
        case Step(kind):
            return re.sub("_(.)", lambda found: found[1].upper(), kind.name.lower())
        case Shuffle() if combiner := part.combiner.copy_apart():
            return _name_of(combiner)
        case Shuffle():
            is_by_range = isinstance(part.partitioner.copy_apart(), RangePartitioner)
            return "sortByKey" if is_by_range else "partitionBy"
        case actions.Collect(int()):
            return "take"
        case actions.Top(largest=False):
            return "takeOrdered"
        case actions.Reduce(function) if getattr(function, "func", function) in (min, max):
            return str(getattr(function, "func", function).__name__)
        case actions.SaveChunks():
            return "saveAsTextFile"
    name = type(part).__name__
    return name[0].lower() + name[1:]
