"""Simple regular expressions as tables, for searching ASCII text that has no line feed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from keyfold.kernel.staged import Unsupported, Value
from keyfold.kernel.text import Text

_ALPHABET = 128
_FAILED, _FOUND, _START = range(3)  # Nothing that follows can change the first two.
_MOST_STATES, _MOST_NODES = 200, 1000


@dataclass(eq=False)
class _Node:
    """Passed by one of some characters, at one end of the text, or else freely."""

    following: list[_Node] = field(default_factory=list)
    characters: frozenset[int] | None = None
    anchor: str | None = None


class Automaton:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        """Raises `Unsupported` for look-arounds, back references, word edges and the like."""
        self._parsed = _parser.parse(pattern.pattern, pattern.flags)
        self._nodes = 0
        self._last = _Node()
        first = self._sequence(self._parsed, self._last)

        states: list[frozenset[_Node]] = [frozenset(), frozenset([self._last])]
        numbers = {state: number for number, state in enumerate(states)}
        states.append(self._reach([first], "BEGINNING"))
        self._moves = bytearray()
        for state in states:
            for character in range(_ALPHABET):
                passed = (
                    n.following[0] for n in state if n.characters and character in n.characters
                )
                after = state if self._last in state else self._reach([first, *passed])
                after = states[_FOUND] if self._last in after else after
                if after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                if len(states) > _MOST_STATES:
                    raise Unsupported("the pattern has too many states")
                self._moves.append(numbers[after])
        self._found_at_end = bytes(
            self._last in self._reach(state, "END", *["BEGINNING"] * (number == _START))
            for number, state in enumerate(states)
        )

    def search(self, text: Text) -> Value:
        code = text.code
        moves, state, cursor = (
            code.data(bytes(self._moves)),
            code.variable(_START),
            code.variable(text.start),
        )
        with code.loop() as done:
            code.jump_if((cursor.value == text.stop) | (state.value < _START), done)
            state.value = (moves + state.value * _ALPHABET + cursor.value.load(8)).load(8)
            cursor.value += 1
        return (code.data(self._found_at_end) + state.value).load(8) != 0

    def _reach(self, nodes: Iterable[_Node], *anchors: str) -> frozenset[_Node]:
        """Go on freely, to the nodes that wait for a character or for the end."""
        seen, waiting = set(), list(nodes)
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                if node.characters is None and node.anchor in (None, *anchors):
                    waiting += node.following
        return frozenset(n for n in seen if n.characters or n.anchor == "END" or n is self._last)

    def _sequence(self, items: Any, following: _Node) -> _Node:
        for item in reversed(items):
            following = self._item(item, following)
        return following

    def _item(self, item: tuple[Any, Any], following: _Node) -> _Node:
        self._count_node()
        match item[0].name, item[1]:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN", _:
                one = _compiler.compile(_parser.SubPattern(self._parsed.state, [item]))
                return _Node(
                    [following], frozenset(c for c in range(_ALPHABET) if one.match(chr(c)))
                )
            case "AT", place if (anchor := place.name.split("_")[1]) in ("BEGINNING", "END"):
                return _Node([following], anchor=anchor)
            case "BRANCH", (_, choices):
                return _Node([self._sequence(choice, following) for choice in choices])
            case "SUBPATTERN", (_, 0, 0, inner):
                return self._sequence(inner, following)
            case "MAX_REPEAT" | "MIN_REPEAT", (least, most, inner):
                return self._repeat(inner, least, most, following)
        raise Unsupported(f"{item[0].name} is not for a table")

    def _repeat(self, inner: Any, least: int, most: int, following: _Node) -> _Node:
        node = following
        if most == _parser.MAXREPEAT:
            node, most = _Node([following]), least
            node.following.append(self._sequence(inner, node))
        for turn in reversed(range(most)):
            self._count_node()
            node = _Node([self._sequence(inner, node), *[following] * (turn >= least)])
        return node

    def _count_node(self) -> None:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise Unsupported("the pattern is too long")
