"""Name the steps of a stage as a program would spell them."""

from __future__ import annotations

import re

from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured
from keyfold.plan.compiled.chains import chain_of, steps_of
from keyfold.plan.nodes import Node, Shuffle, TextFile


def outline(node: Node, goal: Shuffle | Captured[Action] | None) -> str:
    chain = chain_of(node)
    names = [_name_of(chain[0])]
    for step in steps_of(chain):
        if not getattr(step.function, "only_wraps_values", False):
            names.append(re.sub("_(.)", lambda found: found[1].upper(), step.kind.name.lower()))
    if goal:
        names.append(_name_of(goal if isinstance(goal, Shuffle) else goal.copy_apart()))
    return " > ".join(names)


def _name_of(part: object) -> str:
    if isinstance(part, TextFile):
        return f"textFile({part.paths})"
    if isinstance(part, Shuffle):
        part = part.combiner.copy_apart() or part
    name = type(part).__name__
    return name[0].lower() + name[1:]
