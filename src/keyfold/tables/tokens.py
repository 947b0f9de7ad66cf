"""What counts as a word.

The scan cuts text at the ASCII bytes that can never be part of one. Whatever needs Unicode's
tables is done afterwards, once for each distinct piece.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from keyfold.errors import import_extra
from keyfold.expr.cells import canonical
from keyfold.expr.evaluate import evaluator
from keyfold.expr.framing import Runs
from keyfold.expr.nodes import Expr

_LONGEST_WORD = 1 << 30  # Positions within a block have 32 bits.
_JOINERS = "\u200c\u200d"  # Part of the spelling of Persian and Indic words.
_WITH_INNER_APOSTROPHES = re.compile("[^ ']+(?:'[^ ']+)*")


class _LettersOnly(dict[int, str]):
    """A table for `str.translate` that blanks all but letters, marks, digits and apostrophes."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_kept = unicodedata.category(character)[0] in "LMN" or character in _JOINERS
        self[code] = "'" if character in "'’" else character if is_kept else " "
        return self[code]


_LETTERS_ONLY = _LettersOnly()


@dataclass(frozen=True)
class Tokenizer:
    lower: bool
    ignore_case: bool
    letters: bool
    chinese: bool
    stopwords: frozenset[str] = frozenset()
    filters: tuple[Expr, ...] = ()

    def __post_init__(self) -> None:
        if self.chinese:
            import_extra("rjieba", "zh", "--chinese")

    @property
    def framing(self) -> Runs:
        cuts = (code for code in range(128) if len(self._split(f"a{chr(code)}b")) > 1)
        return Runs(bytes(cuts), _LONGEST_WORD)

    def __call__(self, key: str) -> Sequence[str]:
        found = self._split(key if key.isascii() else canonical(key, False))
        if self.chinese:
            from rjieba import cut

            found = [word for run in found for word in cut(run) if any(map(str.isalnum, word))]
        if self.lower or self.ignore_case:
            found = [canonical(word.lower(), self.ignore_case) for word in found]
        if self.stopwords:
            found = [word for word in found if word not in self.stopwords]
        if self.filters:
            found = [word for word in found if evaluator(self.filters, ())(word, 0, "") is not None]
        return found

    def keeps_all(self, joined: str) -> bool:
        needs_each = (
            self.chinese or self.stopwords or self.filters or (self.letters and "'" in joined)
        )
        return not needs_each and self(joined) == [joined]

    def _split(self, text: str) -> list[str]:
        if self.letters:
            return _WITH_INNER_APOSTROPHES.findall(text.translate(_LETTERS_ONLY))
        return text.split()
