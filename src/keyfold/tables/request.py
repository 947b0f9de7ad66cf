"""The keys, values and conditions that a command asks for, as they apply to each file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.nodes import Expr
from keyfold.files.sources import Source
from keyfold.tables.conditions import filters_for
from keyfold.tables.head import Head
from keyfold.tables.options import Settings, Several, texts
from keyfold.tables.selectors import WHOLE_LINE, Condition, Selector, reads_cells
from keyfold.tables.table_file import TableFile


@dataclass(frozen=True)
class Reading:
    """A request, resolved against one file."""

    file: TableFile
    keys: list[Selector]
    values: list[Selector]
    filters: list[Expr]

    @property
    def key_exprs(self) -> tuple[Expr, ...]:
        return tuple(map(self.file.key, self.keys))


class Request:
    def __init__(
        self, settings: Settings, by: Several, value: Several, *, one_group: bool, needs_value: bool
    ) -> None:
        self._settings = settings
        self._by, self._value = texts(by), texts(value)
        self._conditions = [Condition.parse(written) for written in settings.where]
        self._one_group = one_group
        self._needs_value = needs_value
        self._units: dict[int, tuple[str, str]] = {}
        self.notes: list[tuple[str, str]] = []  # A file's name, and what was assumed about it.
        self.first: Reading
        if one_group and self._by:
            raise UsageError("--all makes one group, so it does not go with --by")

    def read(self, sources: Iterable[Source]) -> Iterator[Reading]:
        """Yield each file that has rows; or, if none has, one that shows the result's columns."""
        settings, empty, model = self._settings, None, None
        arguments = [*self._by, *self._value, *(condition.key for condition in self._conditions)]
        has_default = self._needs_value and not (self._value and (self._by or self._one_group))
        needs_cells = has_default or any(map(reads_cells, arguments))
        for source in sources:
            head = Head.read(source, settings.encoding, settings.skip or 0)
            known_header = model.layout.names if model else None
            file = TableFile(head, settings, arguments, known_header, needs_cells=needs_cells)
            if note := file.note:
                self.notes.append((file.name, note))
            if file.is_empty:
                empty = empty or file
                continue
            reading = self._resolve(file, model)
            if not model:
                model, self.first = file, reading
            yield reading
        if empty and not model:
            self.first = self._resolve(empty, None)
            yield self.first

    def number(self, reading: Reading, index: int) -> Expr:
        """Read a value column as numbers, which must have the same unit in every file."""
        file, selector = reading.file, reading.values[index]
        expr = file.number(selector)
        if file.first_values(selector):
            unit = file.number_spelling(selector).unit
            usual, other_file = self._units.setdefault(index, (unit, file.name))
            if unit != usual:
                raise KeyfoldError(
                    f"{file.name} has values like {file.first_values(selector)[0]!r}, but those of"
                    f" {other_file} have {f'the unit {usual!r}' if usual else 'no unit'}"
                )
        return expr

    def _resolve(self, file: TableFile, model: TableFile | None) -> Reading:
        keys, values = (file.select(written) for written in (self._by, self._value))
        if not self._needs_value:
            keys = keys or [WHOLE_LINE] * (not self._one_group)
        elif not values or not (keys or self._one_group):
            keys, values = self._with_defaults(file, model, keys, values)
        if model and (len(keys), len(values)) != (len(self.first.keys), len(self.first.values)):
            raise KeyfoldError(f"{file.name} does not have the columns of {model.name}")
        file.will_read([*keys, *values, *file.select(c.key for c in self._conditions)])
        filters = [f for each in self._conditions for f in filters_for(each, file, self._settings)]
        return Reading(file, keys, values, filters)

    def _with_defaults(
        self, file: TableFile, model: TableFile | None, keys: list[Selector], values: list[Selector]
    ) -> tuple[list[Selector], list[Selector]]:
        """With two columns, whichever is not named is meant. With one, it is the value."""
        width = file.filled_width
        if width > 2:
            wanted = ["--by KEY (or --all)"] * (not keys and not self._one_group)
            wanted += ["--value COLUMN"] * (not values)
            raise UsageError(
                f"choose {' and '.join(wanted)}; the columns of {file.name} are {file.columns.listing()}"
            )
        order = _in_order_of(model.layout.names if model else None, file.layout.names, width)
        free = [column for column in order if column not in {one.column for one in keys + values}]
        values = values or [_numbered(free.pop() if free else order[-1])]
        if not keys and not self._one_group:
            keys = [_numbered(column) for column in free]
        return keys, values


def _numbered(column: int) -> Selector:
    return Selector(str(column + 1), column)


def _in_order_of(model: Sequence[str] | None, names: Sequence[str] | None, width: int) -> list[int]:
    """List a file's columns in the order in which the first file has them."""
    wanted, own = ([name.casefold() for name in header or ()][:width] for header in (model, names))
    is_swapped = width == 2 and wanted == own[::-1] != own
    return [1, 0] if is_swapped else list(range(width))
