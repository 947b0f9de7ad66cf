"""Read users' Python functions into flows of typed expressions. Nothing of theirs is ever run."""
