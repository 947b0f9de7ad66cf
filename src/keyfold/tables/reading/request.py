"""The keys, values and conditions that a command asks for, as they apply to each file."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from keyfold.errors import KeyfoldError, UsageError
from keyfold.expr.fold import Fold, Grouping
from keyfold.expr.framing import LONGEST_ROW
from keyfold.expr.nodes import Expr
from keyfold.expr.numbers import unit_in_words
from keyfold.files.blocks import Split
from keyfold.files.sources import Source
from keyfold.plan.fold import Scan
from keyfold.tables.options import Settings, Several, texts
from keyfold.tables.reading.column import Column
from keyfold.tables.reading.conditions import Condition
from keyfold.tables.reading.evidence import Evidence
from keyfold.tables.reading.head import HEAD_SIZE, Head
from keyfold.tables.reading.rows import Row
from keyfold.tables.reading.selectors import WHOLE_LINE, Selector, reads_cells, spans_in
from keyfold.tables.reading.table import Table
from keyfold.tables.reading.table_file import TableFile

_MODELS = 4  # A folder's files come in a few looks, such as with and without a missing value.
_MOST_ROUNDS = 8  # Each settles something more: headers, kinds of values, their spellings.


class Reading(NamedTuple):
    """A request, resolved against one file."""

    file: TableFile
    keys: list[Selector]
    values: list[Selector]

    @property
    def key_exprs(self) -> tuple[Expr, ...]:
        return tuple(map(self.file.key, self.keys))


Planner = Callable[[Reading], Sequence[Grouping]]


class Request:
    def __init__(
        self, settings: Settings, by: Several, value: Several, *, one_group: bool, needs_value: bool
    ) -> None:
        self._settings = settings
        self._by, self._value = texts(by), texts(value)
        self._conditions = [Condition.parse(written) for written in settings.where]
        self._one_group = one_group
        self._needs_value = needs_value
        self._start_round(Evidence())
        if one_group and self._by:
            raise UsageError("--all makes one group, so it does not go with --by")

    def _start_round(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._first: Reading | None = None
        self._models: deque[tuple[TableFile, Fold | None]] = deque(maxlen=_MODELS)
        self._units: dict[int, tuple[str, str]] = {}  # By value: its unit, and who said so.
        self._names: dict[str, tuple[str, str]] = {}  # By argument: its column's name, and whose.
        self.notes: dict[str, list[str]] = {}  # What was assumed, and of which files.
        self.warnings: dict[str, list[str]] = {}  # What may well make the result wrong.

    @property
    def first(self) -> Reading:
        """The first file with rows names the result's columns."""
        assert self._first
        return self._first

    def scans(self, sources: Sequence[Source], plan: Planner) -> list[Scan]:
        """Plan a scan of each file that has rows; or, if none has, of one that has not."""
        for _ in range(_MOST_ROUNDS):
            scans = self._plan_each(sources, plan)
            if self._evidence.is_settled:
                if self._evidence.refusal:
                    raise self._evidence.refusal
                return scans
            self._start_round(Evidence(self._evidence))
        raise KeyfoldError("the files keep changing while they are read")

    def _plan_each(self, sources: Sequence[Source], plan: Planner) -> list[Scan]:
        scans, headers, empty = [], [], None
        for source in sources:
            head = self._head(source)
            for file, fold in self._models:  # noqa: B007  (The one that matches is used below.)
                if body := file.body_if_alike(head):
                    break
            else:
                file, fold = self._open(source, head), None
                body = file.body
                if file.table.is_empty:
                    empty = empty or file
                else:
                    fold = self._fold_or_refuse(file, plan)
                    self._models.appendleft((file, fold))
            if note := file.table.note:
                self.notes.setdefault(note, []).append(source.name)
            for warning in file.warnings:
                self.warnings.setdefault(warning, []).append(source.name)
            if fold:
                scans.append(_scan(body, fold))
                headers.append(file.table.layout.header)
        self._warn_of_lone_header(scans, headers)
        if empty and not self._models and (fold := self._fold_or_refuse(empty, plan)):
            scans.append(_scan(empty.body, fold))
        return scans

    def _warn_of_lone_header(self, scans: list[Scan], headers: list[Row | None]) -> None:
        """A file that was cut into parts has its header in the first. Elsewhere, one is suspect."""
        places = [place for place, header in enumerate(headers) if header]
        if self._settings.header is None and 0 not in places and 2 * len(places) < len(headers):
            warning = (
                "its first row is taken for a header, but most files have none; see --no-header"
            )
            for place in places:
                self.warnings.setdefault(warning, []).append(scans[place].split.source.name)

    def number(self, reading: Reading, index: int) -> Expr:
        """Read a value column as numbers, which must have the same unit in every file."""
        file, selector = reading.file, reading.values[index]
        expr = file.number(selector)
        unit = file.number_spelling(selector).unit
        first = file.table.column(selector).first_value()
        if first is None:
            file.ask(Column.first_value, selector)  # A file with values is not like this one.
        else:
            usual, other_file = self._units.setdefault(index, (unit, file.name))
            if unit != usual:
                raise KeyfoldError(
                    f"{file.name} has values like {first!r}, but"
                    f" those of {other_file} have {unit_in_words(usual)}"
                )
        return expr

    def _head(self, source: Source, size: int | None = None) -> Head:
        return Head.read(source, self._settings.encoding, self._settings.skip or 0, size)

    def _open(self, source: Source, head: Head) -> TableFile:
        arguments = [*self._by, *self._value, *(condition.key for condition in self._conditions)]
        needs_cells = (
            self._needs_defaults
            or any(map(reads_cells, arguments))
            or not (self._needs_key or spans_in(arguments))  # Even unread, rows are not lines.
        )
        settings, evidence = self._settings, self._evidence
        table = Table(head, settings, arguments, evidence, needs_cells=needs_cells)
        if not table.layout.data and not head.is_whole:  # Its first row is a long one.
            head = self._head(source, HEAD_SIZE + LONGEST_ROW)
            table = Table(head, settings, arguments, evidence, needs_cells=needs_cells)
        return TableFile(table, settings, evidence)

    def _fold_or_refuse(self, file: TableFile, plan: Planner) -> Fold | None:
        try:
            return self._fold(file, plan)
        except KeyfoldError as error:
            self._evidence.refuse(error)
            return None

    def _compare_names(self, file: TableFile, selectors: Sequence[Selector]) -> None:
        """A column that is chosen by its number may be another field in another file."""
        for selector in dict.fromkeys(selectors):
            if name := file.columns.name(selector):
                usual, other = self._names.setdefault(selector.written, (name, file.name))
                if name.casefold().split() != usual.casefold().split():
                    file.warnings.append(
                        f"column {selector.written} is {name!r}, but in {other} it is {usual!r};"
                        " if they are different fields, choose columns by name"
                    )

    def _fold(self, file: TableFile, plan: Planner) -> Fold:
        keys, values = file.select(self._by), file.select(self._value)
        if self._needs_defaults:
            keys, values = self._with_defaults(file, keys, values)
        elif not keys and not self._one_group:
            keys = [WHOLE_LINE]
        reading = Reading(file, keys, values)
        first = self._first = self._first or reading
        if (len(keys), len(values)) != (len(first.keys), len(first.values)):
            raise KeyfoldError(f"{file.name} does not have the columns of {first.file.name}")
        tested = [file.columns.select_one(condition.key) for condition in self._conditions]
        file.will_read([*keys, *values, *tested])
        self._compare_names(file, [*keys, *values, *tested])
        filters = [each for c in self._conditions for each in c.filters(file, self._settings)]
        return file.fold(filters, plan(reading))

    @property
    def _needs_key(self) -> bool:
        return not self._by and not self._one_group

    @property
    def _needs_defaults(self) -> bool:
        return self._needs_value and (self._needs_key or not self._value)

    def _with_defaults(
        self, file: TableFile, keys: list[Selector], values: list[Selector]
    ) -> tuple[list[Selector], list[Selector]]:
        """With two columns, whichever is not named is meant. With one, it is the value."""
        if file.table.layout.filled_width > 2:
            wanted = {"--by KEY (or --all)": self._needs_key, "--value COLUMN": not values}
            options = " and ".join(option for option, is_due in wanted.items() if is_due)
            listing = file.columns.listing()
            raise UsageError(f"choose {options}; the columns of {file.name} are {listing}")
        columns = self._in_first_order(file)
        taken = {selector.column for selector in (*keys, *values)}
        free = [column for column in columns if column.column not in taken]
        values = values or [free.pop() if free else columns[-1]]
        return free if self._needs_key else keys, values

    def _in_first_order(self, file: TableFile) -> list[Selector]:
        """List a file's one or two columns, in the order in which the first file has them."""
        places = range(file.table.layout.filled_width)
        own, first = (
            [name.casefold() for name in each.table.layout.names or ()][:2]
            for each in (file, self._first.file if self._first else file)
        )
        ordered = places[::-1] if own != first == own[::-1] else places
        return [Selector(str(number), place) for number, place in enumerate(ordered, 1)]


def _scan(body: Head, fold: Fold) -> Scan:
    return Scan(Split(body.source), fold, body.lines_before)
