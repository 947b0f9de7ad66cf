"""Tell from a few records, in Python, that a kernel would not repay the time to build it.

This knows only the usual reasons for declining. A wrong forecast costs time, and nothing else.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from typing import Any

from keyfold.errors import KeyfoldError
from keyfold.expr import strings
from keyfold.expr.flow import Carry, Decline, Each, Emit, Flow, If, Need
from keyfold.expr.fold import Fold
from keyfold.expr.nodes import RECORD, Expr
from keyfold.expr.scalars import LARGEST_INT
from keyfold.files.blocks import Split, read_blocks
from keyfold.files.hadoop import LINE_ENDS

_FAIR_BLOCK = 256 << 10  # Less than this may be a preamble.
_RECORDS = 40
_MOST_TAKEN = 3  # Of those, by a kernel that declines nearly all.
_TURNS = 16  # Of a loop.
_PLAIN_NUMBER = re.compile(r"[-+.0-9 \t]*")
_LINE_END = re.compile(rb"\r\n?|\n")


def declines_nearly_all(fold: Fold, splits: Sequence[Split]) -> bool:
    if not splits or len(data := _first_block(splits[0])) < _FAIR_BLOCK:
        return False
    lines = (_line_after(data, len(data) * place // _RECORDS) for place in range(_RECORDS))
    taken = (line for number, line in enumerate(lines) if _is_taken(fold, line, number))
    return len(list(islice(taken, _MOST_TAKEN + 1))) <= _MOST_TAKEN


def _first_block(split: Split) -> bytes:
    with suppress(KeyfoldError):  # The stage comes to that itself.
        for block in read_blocks(split, LINE_ENDS):
            return block.tobytes()
    return b""


def _line_after(data: bytes, offset: int) -> bytes:
    ends = list(islice(_LINE_END.finditer(data, offset), 2))
    return data[ends[0].end() : ends[1].start()] if len(ends) == 2 else b""


def _is_taken(fold: Fold, line: bytes, number: int) -> bool:
    """Try one of a line's records, which may be words."""
    if not (spans := list(fold.framing.spans(line + b"\n"))):
        return True
    start, stop = spans[number % len(spans)]
    try:
        _follow(fold.flow or (), _Values({RECORD: line[start:stop].decode()}))
    except (ValueError, LookupError, ArithmeticError):
        return False
    return True


def _follow(flow: Flow, values: _Values) -> list[Any]:
    """Go along a flow, and give what it carries to the next turn of its loop."""
    for statement in flow:
        match statement:
            case Decline():
                raise ValueError
            case Need(value):
                values[value]
            case Emit(entry):
                values.of(entry)
            case If(condition, then, otherwise):
                return _follow(then if values[condition] else otherwise, values)
            case Carry(following):
                return values.of(following)
            case Each(item, carried, initial, body):
                state = values.of(initial)
                for piece in values[item.inputs[0]][:_TURNS]:
                    own = zip((item, *carried), (piece, *state), strict=True)
                    state = _follow(body, _Values(values | dict(own)))
                values.update(zip(carried, state, strict=True))
    return []


class _Values(dict[Expr, Any]):
    def __missing__(self, expr: Expr) -> Any:
        inputs = self.of(expr.inputs)
        self[expr] = value = expr.operation.meaning(*inputs, *expr.settings)
        if _is_unusual(expr, inputs, value):
            raise ValueError
        return value

    def of(self, exprs: Sequence[Expr]) -> list[Any]:
        return [self[expr] for expr in exprs]


def _is_unusual(expr: Expr, inputs: list[Any], value: Any) -> bool:
    if expr.operation is strings.recased:  # To the kernel, only ASCII has cases.
        foreign = "".join(filterfalse(str.isascii, inputs[0]))
        return bool(expr.operation.meaning(foreign, *expr.settings) != foreign)
    is_parsed = expr.operation in (strings.parse_int, strings.parse_float)
    is_large = type(value) is int and abs(value) > LARGEST_INT
    return is_large or (is_parsed and not _PLAIN_NUMBER.fullmatch(inputs[0]))
