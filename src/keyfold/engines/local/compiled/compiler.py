"""Decide which stages of a job to compile, run those, and stand their results in for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from keyfold.engines.local.compiled.originals import Originals
from keyfold.engines.local.resources import Resources
from keyfold.expr.refusal import Refusal
from keyfold.frozen import frozen
from keyfold.plan.actions import Action, Count
from keyfold.plan.captured import Captured
from keyfold.plan.compiled.chains import (
    NOT_FROM_TEXT,
    chain_of,
    shuffle_before,
    source_of,
    steps_of,
)
from keyfold.plan.compiled.outline import outline
from keyfold.plan.nodes import Node, Pipeline, Shuffle, TextFile, lineage

# The compiler proper is imported where it is needed: a small job would take longer to load it.
if TYPE_CHECKING:
    from keyfold.engines.local.compiled.sieve import Sieve
    from keyfold.engines.local.compiled.splits import Folded
    from keyfold.plan.compiled.shortcuts import Shortcut
    from keyfold.plan.compiled.stage import CompiledStage

Goal = Shuffle | Captured[Action]


@frozen
class Host:
    """What a compiler needs of its engine."""

    resources: Resources
    temporary_folder: str  # It need not exist yet.
    is_checkpoint: Callable[[Node], bool]
    is_cached: Callable[[Node], bool]
    run_in_python: Callable[[Node, Goal, list[int]], object]  # For the exception that it raises.
    report: Callable[[str], object] | None


class Compiler:
    def __init__(self, host: Host, least_input: int | None) -> None:
        """A stage that reads fewer bytes stays in Python, and with None every stage does."""
        self._host = host
        self._least_input = least_input
        self.originals = Originals(host.temporary_folder)
        self._stand_ins = WeakKeyDictionary[Node, Node | None]()
        self._sieves = WeakKeyDictionary[Node, "Sieve | None"]()
        self._verdicts = WeakKeyDictionary[Node, str]()  # By shuffle, or by an action's node.

    def stand_in(self, node: Node) -> Node:
        """Give a node with the same rows, which has been computed by a kernel if one can."""
        if node not in self._stand_ins:
            self._stand_ins[node] = None
            if shuffle := shuffle_before(node):
                try:
                    self._stand_ins[node] = self._compute(shuffle, node)
                except BaseException:
                    del self._stand_ins[node]
                    raise
        return self._stand_ins[node] or self.originals.as_first_read(node)

    def answer(self, node: Node, action: Captured[Action]) -> list[list[Any]] | None:
        """Give what an action gives for all of a node's partitions, if a kernel can."""
        with self._attempt(node):
            self._require_worthwhile(node)
            from keyfold.engines.local.compiled.results import action_results
            from keyfold.plan.compiled.shortcuts import to_action

            shortcut = to_action(node, action.copy_apart())
            results = action_results(action, self._fold(shortcut, node, action), node.partitions)
            self._announce(node, action)
            return results
        return None

    def sieve(self, node: Pipeline) -> Sieve | None:
        if not isinstance(source := node.parent, TextFile):
            return None
        if node not in self._sieves:
            self._sieves[node] = None
            with suppress(Refusal):
                self._require_worthwhile(source)
                from keyfold.engines.local.compiled.sieve import sieve_for

                self._sieves[node] = sieve_for(steps_of([node]), source.splits)
        if (sieve := self._sieves[node]) and self._host.is_cached(source):
            if self.originals.have_changed(source):
                return None
            self._skip([source], source)
        return sieve

    def before_python(self, node: Node, goal: Goal | None) -> None:
        """Take note of a stage that is about to run in Python. One without a goal fills a cache."""
        if goal is None:  # Only as they are now can the files stand in for the cache.
            self.originals.have_changed(chain_of(node)[0])
        self._announce(node, goal)

    def explain(self, node: Node) -> str:
        """Say how each stage up to a node ran, or else how it would."""
        from keyfold.plan.compiled import shortcuts

        nodes = lineage(node)
        for one in nodes:
            if (shuffle := shuffle_before(one)) and shuffle not in self._verdicts:
                with self._attempt(shuffle):
                    self._require_worthwhile(shuffle.parents[0])
                    stage = shortcuts.through_shuffle(shuffle, one).stage
                    self._verdicts[shuffle] = f"compiles: {stage}"
        if node not in self._verdicts:
            with self._attempt(node):
                self._require_worthwhile(node)
                shortcuts.to_action(node, Count())
                self._verdicts[node] = "compiles, if its action does"
        shuffles = [one for one in reversed(nodes) if isinstance(one, Shuffle)]
        stages = [self._describe(side, shuffle) for shuffle in shuffles for side in shuffle.parents]
        return "\n".join(
            stages if shuffles[-1:] == [node] else [*stages, self._describe(node, None)]
        )

    def _compute(self, shuffle: Shuffle, node: Node) -> Node | None:
        with self._attempt(shuffle):
            self._require_worthwhile(parent := shuffle.parents[0])
            if any(map(self._host.is_checkpoint, chain_of(node)[:-1])):
                raise Refusal("its groups are checkpointed")
            from keyfold.plan.compiled.shortcuts import through_shuffle

            shortcut = through_shuffle(shuffle, node)
            pairs = self._pairs(shuffle, shortcut.stage, self._fold(shortcut, parent, shuffle))
            self._skip(chain_of(node)[:-1], shortcut.source)
            self._announce(parent, shuffle)
            return Pipeline(pairs, shortcut.after) if shortcut.after else pairs
        return None

    def _fold(self, shortcut: Shortcut, node: Node, goal: Goal) -> Folded:
        from keyfold.engines.local.compiled.forecast import declines_nearly_all
        from keyfold.engines.local.compiled.splits import Abandoned

        records = shortcut.stage.fold.framing
        if declines_nearly_all(shortcut.stage.fold, shortcut.source.splits):
            raise Refusal(f"the kernel would decline nearly all of its first {records}")
        try:
            folded = self._fold_splits(shortcut, goal)
        except Abandoned as abandoned:
            # Python would come to the same exception, but only after all the splits before.
            if abandoned.failing_split:
                self._host.run_in_python(node, goal, [abandoned.failing_split])
            raise
        self._skip(chain_of(node), shortcut.source)
        declined = f"{folded.declined:,} {records} declined"
        self._verdicts[_judged(node, goal)] = (
            f"compiled: {shortcut.stage}; {folded.lines:,} lines read, {declined}"
        )
        return folded

    def _fold_splits(self, shortcut: Shortcut, goal: Goal) -> Folded:
        """This and `_pairs` are what a cluster does otherwise."""
        from keyfold.engines.local.compiled.splits import fold_splits

        return fold_splits(shortcut.stage, shortcut.source.splits, self._host.resources)

    def _pairs(self, shuffle: Shuffle, stage: CompiledStage, folded: Folded) -> Node:
        from keyfold.engines.local.compiled.results import shuffle_results

        return shuffle_results(shuffle, stage, folded)

    def _skip(self, nodes: list[Node], source: TextFile) -> None:
        """Note those of some nodes that Python would have stored."""
        for node in nodes:
            if (is_cache := self._host.is_cached(node)) or isinstance(node, Shuffle):
                self.originals.skip(node, source, is_cache=is_cache)

    def _require_worthwhile(self, node: Node) -> None:
        if self._least_input is None:
            raise Refusal("compiling is turned off")
        source, chain = source_of(node), chain_of(node)
        if sum(split.estimated_size for split in source.splits) < self._least_input:
            raise Refusal("its input is too small to repay compiling")
        if any(map(self._host.is_checkpoint, chain)):
            raise Refusal("it has to write a checkpoint")
        if any(map(self._host.is_cached, chain)) and not self.originals.can_hold(source):
            raise Refusal("it has to fill a cache, since its files are too many or not local")
        if self.originals.have_changed(source):
            raise Refusal("its files have changed since they were first read")

    @contextmanager
    def _attempt(self, judged: Node) -> Iterator[None]:
        try:
            yield
        except Refusal as reason:
            self._verdicts[judged] = f"Python: {reason}"

    def _announce(self, node: Node, goal: Goal | None) -> None:
        if self._host.report:
            self._host.report(self._describe(node, goal))

    def _describe(self, node: Node, goal: Goal | None) -> str:
        verdict = self._verdicts.get(_judged(node, goal), "Python: every row goes on to Python")
        if not isinstance(chain_of(node)[0], TextFile):
            verdict = f"Python: {NOT_FROM_TEXT}"
        elif verdict.startswith("Python"):
            for sieve in filter(None, map(self._sieves.get, chain_of(node))):
                verdict += f"\n  compiled: a filter for the lines that pass {sieve.steps}"
        return f"{outline(node, goal)}\n  {verdict}"


def _judged(node: Node, goal: Goal | None) -> Node:
    return goal if isinstance(goal, Shuffle) else node
