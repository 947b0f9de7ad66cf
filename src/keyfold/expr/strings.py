"""Python's own operations on `str`, and on the lists that splitting one gives."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from keyfold.expr.nodes import Type, operation
from keyfold.expr.relations import RELATIONS
from keyfold.expr.scalars import BOOL, FLOAT, INT, fallible
from keyfold.frozen import frozen

TEXT, PIECES = Type.TEXT, Type.PIECES

ASCII_SPACES = bytes(code for code in range(128) if chr(code).isspace())
TESTS_OF_EACH_CHARACTER = ("isalnum", "isalpha", "isdecimal", "isdigit", "isnumeric", "isspace")
_ONE_CLASS = re.compile(
    r"(?:\[\^?+\]?+(?:[^\]\\]|\\.)*\]|\\[dDsSwWt\W]|[^\\.^$*+?{}\[\]|()])(\+)?", re.DOTALL
)


@frozen
class CharacterClass:
    """A regular expression that matches one character of some kind, or a run of them."""

    pattern: re.Pattern[str]
    is_run: bool

    @classmethod
    def of(cls, pattern: re.Pattern[str]) -> "CharacterClass | None":
        found = None if pattern.flags & re.VERBOSE else _ONE_CLASS.fullmatch(pattern.pattern)
        return cls(pattern, bool(found[1])) if found else None

    def has(self, character: str) -> bool:
        return bool(self.pattern.fullmatch(character))

    def lacks(self, character: str) -> bool:
        return not self.has(character)


@frozen(eq=False)
class Listed:
    """Values that a program captured. There may be many, so nodes compare them by identity."""

    values: Sequence[Any]
    places: Mapping[str, int]  # Empty unless the values are looked up.

    def place(self, text: str) -> int:
        return self.places.get(text, -1)

    def has(self, text: str) -> bool:
        return text in self.places

    def __repr__(self) -> str:
        return f"{len(self.values)} values"


@operation(gives=TEXT)
def text_constant(value: str) -> str:
    return value


@operation(TEXT, gives=INT)
def length(text: str) -> int:
    return len(text)


@operation(TEXT, gives=BOOL)
def is_filled(text: str) -> bool:
    return bool(text)


@operation(TEXT, INT, INT, gives=TEXT)
def substring(text: str, start: int, stop: int) -> str:
    return text[start:stop]


@fallible
@operation(TEXT, INT, gives=TEXT)
def character(text: str, index: int) -> str:
    return text[index]


@operation(TEXT, gives=TEXT)
def stripped(text: str, method: str, characters: str | None) -> Any:
    return getattr(text, method)(characters)


@operation(TEXT, gives=TEXT)
def recased(text: str, method: str) -> Any:
    return getattr(text, method)()


@fallible
@operation(TEXT, gives=TEXT)
def unspaced(word: str) -> str:
    """A word that was cut out at ASCII's white space may hold some of Unicode's."""
    [same] = word.split()
    if same != word:
        raise ValueError
    return word


@operation(TEXT, gives=BOOL)
def passes(text: str, method: str) -> Any:
    """The method is a test such as `isdigit`."""
    return getattr(text, method)()


@operation(TEXT, TEXT, gives=TEXT)
def concatenated(left: str, right: str) -> str:
    return left + right


@operation(TEXT, TEXT, gives=TEXT)
def replaced(text: str, new: str, old: str) -> str:
    return text.replace(old, new)


@operation(TEXT, TEXT, gives=BOOL)
def texts_are(left: str, right: str, relation: str) -> bool:
    return RELATIONS[relation](left, right)


@operation(TEXT, TEXT, gives=BOOL)
def starts_with(text: str, start: str) -> bool:
    return text.startswith(start)


@operation(TEXT, TEXT, gives=BOOL)
def ends_with(text: str, end: str) -> bool:
    return text.endswith(end)


@operation(TEXT, TEXT, gives=BOOL)
def contains(text: str, part: str) -> bool:
    return part in text


@operation(TEXT, TEXT, gives=INT)
def found_at(text: str, part: str) -> int:
    return text.find(part)


@fallible
@operation(INT, gives=TEXT)
def int_text(value: int) -> str:
    return str(value)


@fallible
@operation(TEXT, gives=INT)
def parse_int(text: str) -> int:
    return int(text)


@fallible
@operation(TEXT, gives=FLOAT)
def parse_float(text: str) -> float:
    return float(text)


@operation(TEXT, gives=BOOL)
def is_plainly_no_number(text: str) -> bool:
    """Where this holds, `int` and `float` are sure to raise ValueError."""
    return text.isascii() and not re.search("[0-9]|nan|inf", text.lower())


@operation(TEXT, gives=BOOL)
def is_listed(text: str, listed: Listed) -> bool:
    return listed.has(text)


@operation(TEXT, gives=INT)
def place_in(text: str, listed: Listed) -> int:
    return listed.place(text)


@fallible
@operation(INT, gives=TEXT)
def listed_at(place: int, listed: Listed) -> Any:
    """Its nodes have the type of the values."""
    return listed.values[place]


@operation(TEXT, gives=PIECES)
def split(text: str, separator: str | None, most_cuts: int) -> list[str]:
    return text.split(separator, most_cuts)


@operation(TEXT, gives=PIECES)
def split_at_class(text: str, separators: CharacterClass) -> list[str]:
    return separators.pattern.split(text)


@operation(TEXT, gives=PIECES)
def runs_of_class(text: str, members: CharacterClass) -> list[str]:
    return members.pattern.findall(text)


@operation(PIECES, gives=INT)
def piece_count(pieces: list[str]) -> int:
    return len(pieces)


@operation(INT, INT, gives=PIECES)
def counting(start: int, stop: int) -> range:
    """A loop goes through ints just as it does through pieces."""
    return range(start, stop)


@operation(PIECES, gives=INT)
def each_int(numbers: range, loop: str) -> int:
    """This is to `counting` as `each_piece` is to a split."""
    return numbers[0]


@fallible
@operation(PIECES, INT, gives=TEXT)
def piece(pieces: list[str], index: int) -> str:
    return pieces[index]


@operation(PIECES, INT, INT, gives=PIECES)
def some_pieces(pieces: list[str], start: int, stop: int) -> list[str]:
    return pieces[start:stop]


@operation(PIECES, gives=TEXT)
def each_piece(pieces: list[str], loop: str) -> str:
    """A loop binds this node. The meaning only picks the piece that its kernel is tuned to."""
    return max(pieces, key=len, default="")


@operation(PIECES, TEXT, gives=TEXT)
def joined(pieces: list[str], separator: str) -> str:
    return separator.join(pieces)
