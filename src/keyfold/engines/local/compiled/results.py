"""Turn what a compiled stage has folded into what its shuffle or its action would have given."""

from __future__ import annotations

from typing import Any

from keyfold.engines.local.compiled.splits import Abandoned, Folded
from keyfold.expr.refusal import spelled
from keyfold.plan import actions, combiners
from keyfold.plan.actions import Action
from keyfold.plan.captured import BATCH_ROWS, Captured, capture, capture_rows, end_to_end
from keyfold.plan.compiled.endings import Keying
from keyfold.plan.compiled.stage import CompiledStage
from keyfold.plan.lazy_rows import Column, Zipped, take
from keyfold.plan.nodes import Collection, Shuffle


def shuffle_results(shuffle: Shuffle, stage: CompiledStage, folded: Folded) -> Collection:
    keys, results = folded.parts.get(0, ([], [])) if stage.is_whole else _merged(shuffle, folded)
    rows = Zipped(tuple, (keys, results)) if stage.keying is Keying.PAIRS else keys
    if shuffle.partitions == 1:
        return Collection((capture_rows(rows),), len(rows))
    partitioner, stretch = shuffle.partitioner.copy_apart(), BATCH_ROWS * shuffle.partitions
    if not partitioner.is_portable(keys):
        raise Abandoned("only a worker can hash its keys")
    partitions: list[list[Captured[Column]]] = [[] for _ in range(shuffle.partitions)]
    for start in range(0, len(keys), stretch):
        piles: list[list[int]] = [[] for _ in partitions]
        for row, place in enumerate(partitioner.locate(keys[start : start + stretch]), start):
            piles[place].append(row)
        for batches, pile in zip(partitions, piles, strict=True):
            if pile:
                batches.append(capture(take(rows, pile)))
    return Collection(tuple(map(end_to_end, partitions)), len(rows))


def _merged(shuffle: Shuffle, folded: Folded) -> tuple[Column, Column]:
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
        return list(results[0] if isinstance(own, actions.Top) else results)

    return list(map(of_partition, range(partitions)))
