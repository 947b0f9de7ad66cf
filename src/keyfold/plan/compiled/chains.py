"""The parts of a plan that could be one compiled stage. This much is quick to import."""

from __future__ import annotations

from keyfold.expr.refusal import Refusal
from keyfold.plan.combiners import GroupByKey
from keyfold.plan.nodes import Node, Pipeline, Shuffle, TextFile
from keyfold.plan.steps import Step, StepKind

NOT_FROM_TEXT = "it does not start at a textFile"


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
    return shuffle if pipelines and all(map(_keeps_values, steps_of(pipelines[:-1]))) else None


def _keeps_values(step: Step) -> bool:
    """Tell a step that passes a key's values on as they are."""
    is_wrapper = getattr(step.function, "only_wraps_values", False)
    return step.kind is StepKind.MAP_VALUES and (is_wrapper or step.function is list)
