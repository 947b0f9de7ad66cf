"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which came to a tenth of a command's
start-up. Here only `__init__` is compiled, and it is mypy that refuses an assignment to a field.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

_T = TypeVar("_T")


@overload
def frozen(cls: type[_T], /) -> type[_T]: ...
@overload
def frozen(*, eq: bool) -> Callable[[type[_T]], type[_T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True) -> Any:
    if cls is None:
        return partial(frozen, eq=eq)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or else `dataclass` works out a signature.
    dataclass(cls, eq=False, repr=False)
    compared = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))
    methods: dict[str, Callable[..., Any]] = {"__repr__": _show}
    if eq:
        methods["__eq__"] = lambda one, other: (
            compared(one) == compared(other) if type(one) is type(other) else NotImplemented
        )
        methods["__hash__"] = lambda one: hash(compared(one))
    for name, method in methods.items():
        if not vars(cls).get(name):
            setattr(cls, name, method)
    return cls


def _show(one: Any) -> str:
    shown = (f"{each.name}={getattr(one, each.name)!r}" for each in fields(one) if each.repr)
    return f"{type(one).__qualname__}({', '.join(shown)})"
