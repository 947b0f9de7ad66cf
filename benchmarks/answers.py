"""Read what contenders wrote, and say where two answers differ."""

from pathlib import Path

import polars as pl

# Sums of hundreds of millions of doubles differ by about this much with the order of adding.
_TOLERANCE = 1e-9
_NO_VALUE = ["", "NA", "nan"]


def read_table(path: Path) -> pl.DataFrame:
    """Read TSV as text, less its header: the engines name their columns differently."""
    return pl.read_csv(path, separator="\t", infer_schema=False).fill_null("")


def read_printed(path: Path) -> pl.DataFrame:
    """Read the lines that a program printed, which have no header and may differ in length."""
    rows = pl.read_lines(path).to_series().str.split("\t")
    cells = (rows.list.get(i, null_on_oob=True).alias(str(i)) for i in range(rows.list.len().max()))
    return pl.DataFrame(list(cells)).fill_null("")


def difference(answer: pl.DataFrame, expected: pl.DataFrame, key_count: int) -> str | None:
    """Describe the first difference, if any. Rows must come in the same order."""
    if answer.shape != expected.shape:
        return "{} rows of {} cells, not {} of {}".format(*answer.shape, *expected.shape)
    for number, (ours, theirs) in enumerate(zip(answer, expected, strict=True)):
        same = ours == theirs
        if number >= key_count:
            same |= _same_numbers(ours, theirs) | ours.is_in(_NO_VALUE) & theirs.is_in(_NO_VALUE)
        if not same.all():
            row = same.arg_min()
            return f"row {row + 1} is {answer.row(row)}, not {expected.row(row)}"
    return None


def _same_numbers(ours: pl.Series, theirs: pl.Series) -> pl.Series:
    """Whole numbers must be equal, and others close."""
    equal = ours.cast(pl.Int128, strict=False) == theirs.cast(pl.Int128, strict=False)
    ours, theirs = (cells.cast(pl.Float64, strict=False) for cells in (ours, theirs))
    close = ours.is_close(theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return equal.fill_null(close).fill_null(False)
