"""Find the part of a plan that a compiled stage can stand for. Each function may refuse."""

from __future__ import annotations

from dataclasses import dataclass

from keyfold.expr.python.values import Refusal
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured, capture
from keyfold.plan.combiners import GroupByKey
from keyfold.plan.compiled.endings import ending_of
from keyfold.plan.compiled.groups import GroupRewrite, keeps_values
from keyfold.plan.compiled.stage import CompiledStage, compile_stage
from keyfold.plan.nodes import Node, Pipeline, Shuffle, TextFile
from keyfold.plan.partitioners import HashPartitioner
from keyfold.plan.steps import Step

NOT_FROM_TEXT = "it does not start at a textFile"


@dataclass(frozen=True)
class Shortcut:
    source: TextFile
    stage: CompiledStage
    after: Captured[tuple[Step, ...]] | None = None  # For the pairs that come out of the shuffle.


def chain_of(node: Node) -> list[Node]:
    """List a node and those that it reads row by row, from the first."""
    chain = [node]
    while isinstance(first := chain[0], Pipeline):
        chain.insert(0, first.parent)
    return chain


def steps_of(chain: list[Node]) -> list[Step]:
    return [
        step for node in chain if isinstance(node, Pipeline) for step in node.steps.copy_apart()
    ]


def source_of(node: Node) -> TextFile:
    source = chain_of(node)[0]
    if not isinstance(source, TextFile):
        raise Refusal(NOT_FROM_TEXT)
    if not source.use_unicode:
        raise Refusal("lines of bytes are not compiled")
    return source


def to_action(node: Node, action: Action) -> Shortcut:
    return Shortcut(source_of(node), compile_stage(steps_of(chain_of(node)), ending_of(action)))


def shuffle_before(node: Node) -> Shuffle | None:
    """Give the shuffle that one compiled stage would do together with a node, if any.

    That is the node itself if it combines. A groupByKey goes with the first steps that use its
    values, since they say what to keep of those.
    """
    shuffle, *pipelines = chain_of(node)
    if not isinstance(shuffle, Shuffle) or len(shuffle.parents) != 1:
        return None
    if len(pipelines) > 2 or not isinstance(shuffle.combiner.copy_apart(), GroupByKey):
        return None if pipelines else shuffle
    return shuffle if pipelines and all(map(keeps_values, steps_of(pipelines[:-1]))) else None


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
