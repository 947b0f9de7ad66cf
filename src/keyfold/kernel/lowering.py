"""From expressions to staged values: the kernel's counterpart of `expr.evaluate`.

A native form is written for what a sample of the records holds, and guards every assumption that
it takes from there. So the sample decides how fast a kernel is, never what it computes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeVar

from keyfold.expr.framing import decode, is_decoded
from keyfold.expr.nodes import POSITION, RECORD, SOURCE_NAME, BadRecord, Expr, Operation
from keyfold.frozen import frozen
from keyfold.kernel import forms
from keyfold.kernel.frame import SCRATCH_SIZE, Struct
from keyfold.kernel.staged import Code, Operand, Unsupported, Value, Variable
from keyfold.kernel.text import Text

Question = Callable[[str], int]
_Form = TypeVar("_Form", bound=Callable[..., Any])
_FAILED = object()

_NATIVE_FORMS: dict[Operation, Callable[..., Any]] = {}


def lowers(operation: Operation) -> Callable[[_Form], _Form]:
    """Register a native form. It takes a `Record`, and then the arguments of the meaning."""

    def register(form: _Form) -> _Form:
        _NATIVE_FORMS[operation] = form
        return form

    return register


def _native_form(operation: Operation) -> Callable[..., Any]:
    """Import files of forms until one has it, since most jobs need only the first few."""
    files = iter(forms.FILES)
    while operation not in _NATIVE_FORMS:
        if not (name := next(files, None)):
            raise Unsupported(f"{operation.name} has no native form")
        import_module(f"{forms.__name__}.{name}")
    return _NATIVE_FORMS[operation]


class Sample:
    """The values that expressions take in some records."""

    def __init__(self, records: Sequence[bytes], source: str) -> None:
        self.records = records
        self._values: dict[Expr, list[Any]] = {
            RECORD: [decode(record) for record in records],
            POSITION: list(range(len(records))),
            SOURCE_NAME: [source] * len(records),
        }

    def of(self, expr: Expr) -> list[Any]:
        values = (value for value in self._all(expr) if value is not _FAILED)
        return [value for value in values if not isinstance(value, str) or is_decoded(value)]

    def _all(self, expr: Expr) -> list[Any]:
        if expr not in self._values:
            inputs = zip(self.records, *map(self._all, expr.inputs), strict=True)
            self._values[expr] = [self._attempt(expr, values) for _, *values in inputs]
        return self._values[expr]

    @staticmethod
    def _attempt(expr: Expr, inputs: list[Any]) -> Any:
        if any(value is _FAILED for value in inputs):
            return _FAILED
        try:
            return expr.operation.meaning(*inputs, *expr.settings)
        except (BadRecord, ValueError, LookupError, ArithmeticError):
            return _FAILED


@frozen(eq=False)
class Cut:
    """What the index knows of a record."""

    data: Value  # The address that positions count from.
    marks: Value  # The address of the positions at which its cells end.
    cell_count: Value
    may_be_dressed: bool  # It may have quotes, blanks around cells, or no content.
    may_be_broken: bool  # It may have bytes that are not UTF-8, or zeros.


class Record:
    """The record in hand, while the code for it is written."""

    def __init__(self, frame: Struct, cut: Cut, sample: Sample, scratch: Variable) -> None:
        self.frame = frame
        self.cut = cut
        self.code: Code = frame.address.code
        self.declined = self.code.label()
        self.questions: list[Question] = []  # What the kernel asks of Python, once for each text.
        self.is_ascii = False  # Every text so far is known to be.
        self._sample = sample
        self._scratch = scratch
        self._values: dict[Expr, Any] = {}

    def bind(self, expr: Expr, value: Any) -> None:
        if isinstance(value, Text):
            value = replace(value, sample=self._sample.of(expr) or value.sample)
        self._values[expr] = value

    def lower(self, expr: Expr) -> Any:
        if expr not in self._values:
            form, inputs = _native_form(expr.operation), map(self.lower, expr.inputs)
            self.bind(expr, form(self, *inputs, *expr.settings))
        return self._values[expr]

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Surround code that may not run, so that later code computes its own values."""
        before = dict(self._values)
        yield
        self._values = before

    def require(self, condition: Value) -> None:
        """Decline the record, which has changed nothing yet, unless a condition holds."""
        self.code.jump_unless(condition, self.declined, holds=True)

    def scratch(self, size: Operand) -> Value:
        """Take room for a text that lasts until the batch is combined."""
        start = self._scratch.value
        self.require(start + size <= self.frame.scratch.value + SCRATCH_SIZE)
        self._scratch.value = start + size
        return start
