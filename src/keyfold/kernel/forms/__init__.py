"""The native form of each operation, in files named like those of `keyfold.expr`."""

FILES = ("cells", "numbers", "dates", "scalars", "strings", "pieces", "parsing")
