"""How code that is not compiled is reported."""

import ast
import os
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_QUOTE = 60


class Refusal(Exception):
    """Something is not understood, so Python runs it. The message says what, for users."""

    is_placed = False


@contextmanager
def placed(filename: str, node: ast.stmt | ast.expr) -> Iterator[None]:
    """Have a refusal name the line and the construct, unless one further in has done so."""
    try:
        yield
    except Refusal as refusal:
        if not refusal.is_placed:
            code = ast.unparse(node).partition("\n")[0]
            code = code if len(code) <= _LONGEST_QUOTE else code[:_LONGEST_QUOTE] + "…"
            where = f"{os.path.basename(filename)}, line {node.lineno}"
            refusal.args, refusal.is_placed = (f"{where}, `{code}`: {refusal}",), True
        raise


@contextmanager
def refusing_in_doubt() -> Iterator[None]:
    """Surround the reading of users' code. If the reader itself fails, Python can still run it."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(f"its functions could not be read ({error!r:.80})") from error
