"""Which of the ways to write a number a column uses, so that the kernel reads only those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from keyfold.expr.nodes import BadRecord
from keyfold.expr.numbers import NumberSpelling, Written, number
from keyfold.frozen import frozen

_ONE_WORD, _TWO_WORDS = 18, 36  # Digits.
_MOST_VARIANTS = 8
_LONGEST_AFFIX = 16


class Affixes(NamedTuple):
    """What stands around the digits: a sign, a unit, brackets, blanks."""

    before: bytes
    after: bytes
    negative: bool


@frozen
class Digits:
    """At most so many digits on each side of the point."""

    whole: int
    decimals: int
    point: bytes  # Empty if there never is one.
    is_fixed: bool = False  # There are always exactly `decimals` of them.
    mark: bytes = b""  # Between thousands.


@frozen
class NumberStyle:
    missing: list[bytes]
    affixes: list[Affixes]  # From the shortest to the longest.
    plain: Digits
    with_exponent: Digits | None


def survey(texts: Iterable[str], spelling: NumberSpelling) -> NumberStyle:
    missing: Counter[bytes] = Counter()
    numbers: list[Written] = []
    for text in texts:
        try:
            value = number.meaning(text, spelling)
        except BadRecord:
            continue
        written = spelling.take_apart(text)
        if written and written.unit == spelling.unit:
            numbers.append(written)
        elif value is None and len(text) <= _LONGEST_AFFIX:
            missing[text.encode()] += 1

    if spelling.is_unsure:  # With room for three decimals, the kernel would read 1.250.
        numbers = [each for each in numbers if _decimals(each) < 3 and not each.exponent]
    numbers, whole, scale = _those_that_fit(numbers)
    plain = [written for written in numbers if not written.exponent]
    powers = [written for written in numbers if written.exponent]
    point = spelling.point.encode()
    # Round up to what is read at once anyway, if that needs no wider arithmetic.
    most = _ONE_WORD if whole + scale <= _ONE_WORD else _TWO_WORDS
    whole = min(4 if whole <= 4 else -(-whole // 8) * 8, most - scale)
    return NumberStyle(
        [text for text, _ in missing.most_common(_MOST_VARIANTS)],
        _affixes(numbers, spelling),
        Digits(
            whole,
            scale,
            point if any(written.fraction is not None for written in plain) else b"",
            scale > 0 and all(len(written.fraction or "") == scale for written in plain),
            next((written.mark.encode() for written in plain if written.mark), b""),
        ),
        Digits(max(map(_whole, powers)), max(map(_decimals, powers)), point) if powers else None,
    )


def _whole(written: Written) -> int:
    return max(1, len(written.whole.replace(written.mark, "")))


def _decimals(written: Written) -> int:
    return len(written.fraction or "")


class _Extent(NamedTuple):
    """The largest of each thing that some numbers need."""

    whole: int = 1
    decimals: int = 0
    whole_before_power: int = 0
    decimals_before_power: int = 0
    positive_power: int = 0
    negative_power: int = 0

    @classmethod
    def of(cls, written: Written) -> _Extent:
        if not written.exponent:
            return cls(_whole(written), _decimals(written))
        power = int(written.exponent)
        return cls(1, 0, _whole(written), _decimals(written), max(0, power), max(0, -power))

    @property
    def places(self) -> tuple[int, int]:
        """The digits on each side of a fixed point that holds them all."""
        whole = max(self.whole, self.whole_before_power + self.positive_power)
        return whole, max(self.decimals, self.decimals_before_power + self.negative_power)


def _those_that_fit(numbers: list[Written]) -> tuple[list[Written], int, int]:
    """Keep the numbers that share a fixed point in two words, and give the digits on each side."""
    kept, extent = [], _Extent()
    for written in sorted(numbers, key=lambda written: abs(int(written.exponent or 0))):
        wider = _Extent(*map(max, extent, _Extent.of(written)))
        if sum(wider.places) <= _TWO_WORDS:
            kept.append(written)
            extent = wider
    return kept, *extent.places


def _affixes(numbers: list[Written], spelling: NumberSpelling) -> list[Affixes]:
    seen = Counter((written.before, written.after) for written in numbers)
    usual = [pair for pair, _ in seen.most_common(_MOST_VARIANTS)] or [("", spelling.unit)]
    found = set()
    for before, after in [*usual, ("-" + usual[0][0], usual[0][1])]:
        written = spelling.take_apart(f"{before}1{after}")
        if written and written.unit == spelling.unit and len(before + after) <= _LONGEST_AFFIX:
            found.add(Affixes(before.encode(), after.encode(), written.negative))
    return sorted(found, key=lambda affixes: (len(affixes.before + affixes.after), affixes))
