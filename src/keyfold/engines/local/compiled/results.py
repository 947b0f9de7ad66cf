"""Turn what a compiled stage has folded into what its shuffle or its action would have given."""

from __future__ import annotations

from typing import Any

from keyfold.engines.local.compiled.splits import Abandoned, Folded
from keyfold.expr.python.values import TYPES
from keyfold.expr.refusal import spelled
from keyfold.plan import actions, combiners
from keyfold.plan.actions import Action
from keyfold.plan.captured import Captured, capture
from keyfold.plan.compiled.endings import Keying
from keyfold.plan.compiled.shapes import containers_in
from keyfold.plan.compiled.stage import CompiledStage
from keyfold.plan.nodes import Collection, Shuffle


def shuffle_results(shuffle: Shuffle, stage: CompiledStage, folded: Folded) -> Collection:
    keys, results = folded.parts.get(0, ([], [])) if stage.is_whole else _merged(shuffle, folded)
    partitioner, rows = shuffle.partitioner.copy_apart(), keys
    if stage.keying is Keying.PAIRS:
        rows = list(zip(keys, results, strict=True))
    partitions: list[list[Any]] = [rows]
    if shuffle.partitions > 1:
        if not partitioner.is_portable(keys):
            raise Abandoned("only a worker can hash its keys")
        partitions = [[] for _ in range(shuffle.partitions)]
        for row, place in zip(rows, partitioner.locate(keys), strict=True):
            partitions[place].append(row)
    # A class, such as a named tuple's, has to be pickled only once.
    is_tree = stage.is_whole and containers_in(stage.key) <= {tuple} and _is_builtin(results[:1])
    return Collection(tuple(capture(part, is_tree=is_tree) for part in partitions), len(rows))


def _is_builtin(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_builtin, value))
    return value is None or type(value) in TYPES


def _merged(shuffle: Shuffle, folded: Folded) -> tuple[list[Any], list[Any]]:
    combiner, states = shuffle.combiner.copy_apart(), dict[Any, Any]()
    assert isinstance(
        combiner, combiners.CombineByKey | combiners.AggregateByKey | combiners.ReduceByKey
    )
    try:
        for keys, results in folded.parts.values():
            for key, state in zip(keys, results, strict=True):
                states[key] = (
                    combiner.merge_combiners(states[key], state) if key in states else state
                )
    except Exception as error:
        raise Abandoned(f"merging its partitions raised {spelled(error)}") from None
    return list(states), list(states.values())


def action_results(action: Captured[Action], folded: Folded, partitions: int) -> list[list[Any]]:
    """Partitions that were folded as one give it all in the first; the others are as if empty."""

    def of_partition(index: int) -> list[Any]:
        own = action.copy_apart()
        if index not in folded.parts:
            return list(own.apply(index, iter(())))
        keys, results = folded.parts[index]
        if isinstance(own, actions.CountByValue):
            return list(zip(keys, results, strict=True))
        return list(results[0]) if isinstance(own, actions.Top) else results

    return list(map(of_partition, range(partitions)))
