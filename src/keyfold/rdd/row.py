"""Tuples with named fields, which RDD programs use without any DataFrame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


class Row(tuple[Any, ...]):
    """`Row(a=1)` is a row; `Row("a")` is a maker of rows with that field."""

    __fields__: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Row:
        if args and kwargs:
            raise ValueError("a Row takes values by position or by name, but not both")
        row = super().__new__(cls, args or kwargs.values())
        if kwargs:
            row.__fields__ = list(kwargs)
        return row

    def __call__(self, *args: Any) -> Row:
        if len(args) > len(self):
            raise ValueError(f"{self!r} has {len(self)} fields, but got {len(args)} values")
        return _named_row(self, args)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        if not self._names:
            raise TypeError("a Row without field names cannot become a dict")
        values = map(_plain, self) if recursive else self
        return dict(zip(self._names, values, strict=False))

    def __contains__(self, item: object) -> bool:
        return item in self._names if self._names else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, int | slice):
            return super().__getitem__(item)
        if item not in self._names:
            raise ValueError(item)
        return super().__getitem__(self._names.index(item))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name not in self._names:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise RuntimeError("a Row is read-only")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return (_named_row, (self._names, tuple(self))) if self._names else (Row, tuple(self))

    def __repr__(self) -> str:
        if not self._names:
            return f"<Row({', '.join(map(repr, self))})>"
        fields = zip(self._names, self, strict=False)
        return f"Row({', '.join(f'{name}={value!r}' for name, value in fields)})"

    @property
    def _names(self) -> list[str]:
        names: list[str] = vars(self).get("__fields__", [])
        return names


def _named_row(names: Sequence[str], values: Sequence[Any]) -> Row:
    row = Row(*values)
    row.__fields__ = list(names)
    return row


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(member) for member in value]
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    return value
