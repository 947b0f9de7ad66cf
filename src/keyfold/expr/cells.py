"""Operations on the rows of a table, and on the text of their cells."""

import re
import unicodedata
from typing import NamedTuple

from keyfold.expr.framing import BLANKS, Rows, is_decoded
from keyfold.expr.nodes import BadRecord, Type, operation
from keyfold.expr.relations import RELATIONS


class Shape(NamedTuple):
    """What a row must look like to be read."""

    rows: Rows
    least: int = 0
    width: int = 0
    # In a row wider than `width`, digits on both sides of the comma after one of these cells
    # may be a single number, split by its decimal comma or thousands mark.
    number_ends: tuple[int, ...] = ()
    # In such a row, a word in one of these cells shows that an earlier one was split.
    numbers: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return f"at least {self.least}"


def quoted(text: str) -> str:
    """Show a piece of users' text in a message."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def replace_undecoded(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="replace")


def split_row(row: str, rows: Rows) -> list[str]:
    if rows.quoting and '"' in row:
        return [_undress(cell, rows) for cell in _match_cells(row, rows)]
    if rows.separator == BLANKS:
        return [cell for cell in row.replace("\t", " ").split(" ") if cell]
    found, blanks = row.split(rows.separator), rows.blanks
    has_blanks = " " in row or ("\t" in blanks and "\t" in row)
    return [cell.strip(blanks) for cell in found] if has_blanks else found


def _match_cells(row: str, rows: Rows) -> list[re.Match[str]]:
    pattern, found, start = re.compile(rows.cell_pattern), [], 0
    while start <= len(row) and (cell := pattern.match(row, start)):
        if cell[0] or rows.separator != BLANKS:
            found.append(cell)
        start = cell.end() + 1
    return found


def _undress(cell: re.Match[str], rows: Rows) -> str:
    inside, rest = cell.groups()
    if inside is None:
        return rest.strip(rows.blanks)
    if not rest.strip(rows.blanks):
        return inside.replace('""', '"')
    if any(swallowed in inside for swallowed in (rows.separator, "\n", "\r")):
        raise BadRecord(f"{quoted(cell[0])} goes on after its closing quote; is a quote missing?")
    return cell[0].strip(rows.blanks)


@operation(Type.TEXT, gives=Type.BOOL)
def has_content(row: str, filler: str) -> bool:
    return bool(row.strip(filler))


@operation(Type.TEXT, gives=Type.BOOL)
def is_other_than(row: str, text: str) -> bool:
    """Tell a row from one such as the header, which files that were joined have again."""
    return row.removeprefix("\ufeff") != text


@operation(Type.TEXT, gives=Type.CELLS)
def cells(row: str, shape: Shape) -> list[str]:
    found = split_row(row, shape.rows)
    if len(found) < shape.least:
        raise BadRecord(f"{quoted(row)} has only {len(found)} of {shape.least} cells")
    if len(found) > shape.width and shape.number_ends:
        written = [cell[0] for cell in _match_cells(row, shape.rows)]
        for index in shape.number_ends:
            if re.fullmatch("[0-9]{2}", written[index][-1:] + written[index + 1][:1]):
                number = quoted(f"{found[index]},{found[index + 1]}")
                raise BadRecord(
                    f"the row has more than {shape.width} cells, and {number} may be one number;"
                    " quote such numbers, or name the real separator with --sep"
                )
    if len(found) > shape.width and shape.numbers:
        _require_unshifted(found, shape)
    return found


def _require_unshifted(found: list[str], shape: Shape) -> None:
    too_long = f"the row has more than {shape.width} cells"
    for text in (found[index] for index in shape.numbers):
        if re.fullmatch(r"(?!(?i:n/?a|nan|null)$)[^\W\d].*(?<![0-9])", text):
            raise BadRecord(
                f"{too_long}, and {quoted(text)} stands where a number should;"
                " quote cells that hold the separator, or name the real one with --sep"
            )
    last = " ".join(found[shape.width - 1 : shape.width + 1])
    ends_in_number = shape.rows.separator == BLANKS and shape.width - 1 in shape.numbers
    if ends_in_number and re.fullmatch("[-+]?[0-9]{1,3} [0-9]{3}([.,][0-9]+)?", last):
        raise BadRecord(f"{too_long}, and {quoted(last)} may be one number; quote such numbers")


@operation(Type.CELLS, gives=Type.TEXT)
def cell(row: list[str], index: int) -> str:
    """The shape of the row must promise this cell."""
    return row[index]


@operation(Type.TEXT, gives=Type.TEXT)
def characters(text: str, start: int, stop: int) -> str:
    # Past bytes of another encoding, there is no telling where a character is.
    return decoded.meaning(text[:stop])[start:].strip(" \t")  # type: ignore[no-any-return]


@operation(Type.TEXT, gives=Type.TEXT)
def decoded(text: str) -> str:
    if not is_decoded(text):
        shown = quoted(replace_undecoded(text))
        raise BadRecord(f"{shown} has bytes that do not decode; name the file's --encoding")
    return text


def canonical(text: str, ignore_case: bool) -> str:
    """The form in which keys are compared and shown."""
    return unicodedata.normalize("NFC", text.casefold() if ignore_case else text)


@operation(Type.TEXT, gives=Type.BOOL)
def text_is(text: str, relation: str, other: str, ignore_case: bool) -> bool:
    return RELATIONS[relation](canonical(text, ignore_case), canonical(other, ignore_case))


@operation(Type.TEXT, gives=Type.BOOL)
def matches(text: str, pattern: re.Pattern[str], wanted: bool) -> bool:
    return bool(pattern.search(canonical(text, False))) == wanted
