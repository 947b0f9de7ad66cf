"""What counts as a word.

The scan cuts text at the ASCII bytes that can never be part of one. Whatever needs Unicode's
tables is done afterwards, once for each distinct piece.
"""

from __future__ import annotations

import re
import unicodedata
from itertools import chain

from keyfold.errors import import_extra
from keyfold.expr.cells import canonical
from keyfold.expr.evaluate import evaluator
from keyfold.expr.framing import Runs
from keyfold.expr.nodes import Expr
from keyfold.frozen import frozen

_LONGEST_WORD = 1 << 30  # Positions within a block have 31 bits.
_JOINERS = "\u200c\u200d"  # Part of the spelling of Persian and Indic words.
_OUTER_APOSTROPHES = re.compile(r"'(?:(?<![^\s']')|(?![^\s']))")
_HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_LETTER = rf"(?:[^\W{_HAN}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0e4e])"  # With combining marks.
_OTHER_WORD = rf"((?<!{_LETTER})(?![0-9A-Za-z_]++(?!{_LETTER})){_LETTER}+)"  # Not all ASCII.


class _LettersOnly(dict[int, str]):
    """A table for `str.translate` that blanks all but letters, marks, digits and apostrophes."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_kept = unicodedata.category(character)[0] in "LMN" or character in _JOINERS
        self[code] = "'" if character in "'’" else character if is_kept else " "
        return self[code]


_LETTERS_ONLY = _LettersOnly({ord("\n"): "\n"})


@frozen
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
        plain = Tokenizer(False, False, self.letters, chinese=False)
        cuts = (code for code in range(128) if plain.words_in(f"a{chr(code)}b") == ["a", "b"])
        return Runs(bytes(cuts), _LONGEST_WORD)

    def __call__(self, keys: list[str]) -> tuple[list[str], list[int] | None]:
        # As one text with a line for each key, they pass through Python's own loops only once.
        text = self._respelled("\n".join(keys))
        lines = text.split("\n")
        if not self._looks_at_each and text.split() == lines:
            return lines, None
        found = list(map(self._words_of if self._looks_at_each else str.split, lines))
        return [*chain.from_iterable(found)], [n for n, words in enumerate(found) for _ in words]

    def words_in(self, text: str) -> list[str]:
        return self._words_of(self._respelled(text))

    def keeps_all(self, joined: str) -> bool:
        needs_each = self._looks_at_each or (self.letters and "'" in joined)
        return not needs_each and self.words_in(joined) == [joined]

    @property
    def _looks_at_each(self) -> bool:
        return bool(self.chinese or self.stopwords or self.filters)

    def _respelled(self, text: str) -> str:
        """Give the words their final form, with white space between them."""
        text = canonical(text, False)
        if self.letters:
            text = _OUTER_APOSTROPHES.sub(" ", text.translate(_LETTERS_ONLY))
        return canonical(text.lower(), self.ignore_case) if self.lower or self.ignore_case else text

    def _words_of(self, text: str) -> list[str]:
        runs = text.split()
        words = (word for run in runs for word in _segment(run)) if self.chinese else runs
        return list(filter(self._is_wanted, words))

    def _is_wanted(self, word: str) -> bool:
        if word in self.stopwords:
            return False
        return not self.filters or evaluator(self.filters, ())(word, 0, "") is not None


def _segment(run: str) -> list[str]:
    from rjieba import cut

    # The dictionary knows words such as T恤, but would cut other scripts into letters.
    pieces = re.split(_OTHER_WORD, run)
    words = (w for n, piece in enumerate(pieces) for w in ([piece] if n % 2 else cut(piece)))
    return [word for word in words if any(map(str.isalnum, word))]
