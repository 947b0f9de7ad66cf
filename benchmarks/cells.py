"""Random cells, from which datasets are put together."""

import functools
import string
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from benchmarks.dataset import Cells, Draw

# Built on first use: the larger ones take a moment, and most runs need few of them.
Vocabulary = Callable[[], pl.Series]

_YEAR_1949, _YEAR_2025 = -662_688_000, 1_735_689_600


def integers(low: int, high: int) -> Cells:
    return lambda draw: pl.Series(draw.rng.integers(low, high, draw.rows))


def ascending(start: int, run: int = 1) -> Cells:
    """Count up from `start`, repeating each number `run` times."""
    return lambda draw: pl.Series(start + (draw.first_row + np.arange(draw.rows)) // run)


def temperatures(decimals: int | None = 0) -> Cells:
    """Draw around 12 degrees. With `decimals=None`, all 17 digits of a double are kept."""

    def cells(draw: Draw) -> pl.Series:
        degrees = pl.Series(draw.rng.normal(12, 15, draw.rows))
        if decimals is None:
            return degrees
        return degrees.round(decimals) if decimals else degrees.cast(pl.Int64)

    return cells


def timestamps(draw: Draw) -> pl.Series:
    return (integers(_YEAR_1949, _YEAR_2025)(draw) * 1000).cast(pl.Datetime("ms"))


def spelled(template: str, *parts: Cells) -> Cells:
    """Fill each {} of the template from one of the parts."""
    return lambda draw: pl.select(pl.format(template, *(part(draw) for part in parts))).to_series()


def often_missing(cells: Cells, share: float) -> Cells:
    return lambda draw: cells(draw).set(pl.Series(draw.rng.random(draw.rows) < share), None)


def vocabulary(
    count: int, lengths: range, alphabets: Sequence[str] = (string.ascii_lowercase,)
) -> Vocabulary:
    """Make up `count` words, less any that come out twice. They are the same for every seed."""

    @functools.cache
    def words() -> pl.Series:
        rng = np.random.default_rng(count)
        letters = np.empty((count, lengths.stop), "U1")
        for first, alphabet in enumerate(alphabets):
            share = letters[first :: len(alphabets)]
            share[:] = rng.choice(list(alphabet), share.shape)
        letters[np.arange(lengths.stop) >= rng.choice(lengths, (count, 1))] = ""
        return pl.Series(letters.view(f"U{lengths.stop}").ravel()).unique(maintain_order=True)

    return words


def listed(*words: str) -> Vocabulary:
    return lambda: pl.Series(words)


def capitalised(words: Vocabulary) -> Vocabulary:
    return lambda: words().str.to_titlecase()


def evenly(words: Vocabulary) -> Cells:
    return lambda draw: words().gather(draw.rng.integers(0, len(words()), draw.rows))


def skewed(words: Vocabulary) -> Cells:
    """Follow Zipf's law, as the words of a language and the pages of a site do."""

    def cells(draw: Draw) -> pl.Series:
        ranks = np.arange(len(words()))
        weights = (ranks + 1.0) ** -1.05
        # Several times faster than rng.choice, which searches once for every row.
        picks = ranks.repeat(draw.rng.multinomial(draw.rows, weights / weights.sum()))
        return words().gather(draw.rng.permutation(picks))

    return cells
