"""Find the part of a plan that a compiled stage can stand for. Each function may refuse."""

from __future__ import annotations

from keyfold.expr.refusal import Refusal
from keyfold.frozen import frozen
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured, capture
from keyfold.plan.compiled.chains import chain_of, source_of, steps_of
from keyfold.plan.compiled.endings import ending_of
from keyfold.plan.compiled.groups import GroupRewrite
from keyfold.plan.compiled.stage import CompiledStage, compile_stage
from keyfold.plan.nodes import Node, Shuffle, TextFile
from keyfold.plan.partitioners import HashPartitioner
from keyfold.plan.steps import Step


@frozen
class Shortcut:
    source: TextFile
    stage: CompiledStage
    after: Captured[tuple[Step, ...]] | None = None  # For the pairs that come out of the shuffle.


def to_action(node: Node, action: Action) -> Shortcut:
    return Shortcut(source_of(node), compile_stage(steps_of(chain_of(node)), ending_of(action)))


def through_shuffle(shuffle: Shuffle, node: Node) -> Shortcut:
    [parent], partitioner = shuffle.parents, shuffle.partitioner.copy_apart()
    source, steps = source_of(parent), steps_of(chain_of(parent))
    if node is shuffle:
        stage, after = compile_stage(steps, ending_of(shuffle.combiner.copy_apart())), None
    else:
        rewrite = GroupRewrite(steps_of(chain_of(node)))
        stage, after = compile_stage(steps, rewrite.ending), capture(tuple(rewrite.steps))
    if partitioner != HashPartitioner(shuffle.partitions):
        raise Refusal("it has a partition function of its own")
    return Shortcut(source, stage, after)
