"""Tells whether a function's calls can be made in any order.

They can if they have no way to reach anything that changes: all that the function names outside
itself is constant, or is a function that only computes. Its body need not be understood.
"""

import builtins
import dis
import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import pairwise
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from keyfold.expr.python.source import codes_in
from keyfold.expr.refusal import Refusal

_SCALARS = (type(None), bool, int, float, str, bytes, re.Pattern, range)
_COMPUTING_MODULES = {"collections", "functools", "heapq", "itertools", "json", "math", "operator"}
_COMPUTING_MODULES |= {"bisect", "fractions", "re", "statistics", "string"}
_COMPUTING_BUILTINS = frozenset(
    """abs all any ascii bin bool bytes chr complex dict divmod enumerate filter float format
    frozenset hex int isinstance iter len list map max min next oct ord pow range repr reversed
    round set slice sorted str sum tuple zip""".split()  # noqa: SIM905
)
_REACHING_OUT = ("IMPORT_", "STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR")


def require_isolated(reducer: Any) -> None:
    try:
        _Inspection().check(reducer, "itself")
    except Refusal as refusal:
        raise Refusal(f"the reducer has to see its keys in order, since {refusal}") from None


def ignores_self(method: MethodType) -> bool:
    code = method.__func__.__code__
    return bool(code.co_argcount) and not any(_attribute_paths(code, code.co_varnames[0]))


class _Inspection:
    def __init__(self) -> None:
        self._seen: set[object] = set()

    def check(self, value: Any, name: str) -> None:
        kind = type(value)
        if kind in (tuple, frozenset):
            for member in value:
                self.check(member, name)
        elif kind in (FunctionType, MethodType) and not _only_computes(value):
            if value not in self._seen:
                self._seen.add(value)
                self._check_function(value)
        elif kind not in _SCALARS and not _only_computes(value):
            raise Refusal(f"it uses {name}, which may change from key to key")

    def _check_function(self, callee: Any) -> None:
        function = getattr(callee, "__func__", callee)
        if type(function) is not FunctionType:
            raise Refusal(f"it calls {function!r}")
        code, outer = function.__code__, vars(builtins) | function.__globals__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self.check(cell.cell_contents, name)
        held = {**(function.__kwdefaults__ or {}), **vars(function)}.values()
        self.check((function.__defaults__, *held), f"what {function.__name__} holds")
        for step in _instructions(code):
            is_outer_store = step.opname.endswith("E_DEREF") and step.argval in code.co_freevars
            is_special = "_ATTR" in step.opname and step.argval.startswith("__")
            if step.opname.startswith(_REACHING_OUT) or is_outer_store or is_special:
                raise Refusal(f"it imports or changes {step.argval}")
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                self.check(outer.get(step.argval, self), step.argval)
        if function is not callee:
            for path in _attribute_paths(code, code.co_varnames[0]):
                self._check_path(callee.__self__, path)

    def _check_path(self, job: object, path: list[str]) -> None:
        """Check what `self.LIMIT` or `self.options.limit` gives."""
        found = getattr(job, path[1], job) if path[1:] and not _is_computed(job, path[1]) else job
        if type(found) is Namespace and path[2:]:
            found = getattr(found, path[2], job)
        self.check(found, ".".join(path))


def _only_computes(value: Any) -> bool:
    if type(value) is ModuleType:
        return value.__name__ in _COMPUTING_MODULES
    if not isinstance(value, type | BuiltinFunctionType | FunctionType):
        return False
    module = (value.__module__ or "").lstrip("_")
    if module == "builtins":
        is_error = isinstance(value, type) and issubclass(value, Exception)
        return is_error or value.__name__ in _COMPUTING_BUILTINS
    return module in _COMPUTING_MODULES


def _is_computed(owner: object, name: str) -> bool:
    found = getattr(type(owner), name, None)
    return hasattr(found, "__get__") and type(found) not in (FunctionType, MethodType)


def _instructions(code: Any) -> Iterator[dis.Instruction]:
    for inner in codes_in(code):
        yield from (one for one in dis.get_instructions(inner) if one.opname != "EXTENDED_ARG")


def _attribute_paths(code: Any, variable: str) -> Iterator[list[str]]:
    """List each use of a variable, with the attributes that are taken of it at once."""
    path: list[str] = []
    for step, following in pairwise(_instructions(code)):
        if path:
            path.append(step.argval)
        elif step.opname.startswith(("LOAD_FAST", "LOAD_DEREF", "STORE_FAST_LOAD")):
            # From Python 3.13, one instruction may handle two variables.
            *others, last = step.argval if type(step.argval) is tuple else (step.argval,)
            if variable in others:
                yield [variable]
            path = [variable] if last == variable else []
        if path and following.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
            yield path
            path = []
