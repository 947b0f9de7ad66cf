"""The native form of each operation, in files named like those of `keyfold.expr`."""

from keyfold.kernel.forms import cells, dates, numbers, parsing, pieces, scalars, strings

__all__ = ["cells", "dates", "numbers", "parsing", "pieces", "scalars", "strings"]
