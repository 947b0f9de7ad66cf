"""How code that is not compiled is reported."""

import ast
import os
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_QUOTE = 60
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep

ODD_CALL = "a call with these arguments is not compiled"
TOO_MANY_WAYS = "there are too many ways through the stage's functions"


class Refusal(Exception):
    """Something is not understood, so Python runs it. The message says what, for users."""

    is_placed = False


@contextmanager
def placed(filename: str, node: ast.stmt | ast.expr) -> Iterator[None]:
    """Have a refusal name the user's line and construct, unless one further in has done so."""
    try:
        yield
    except Refusal as refusal:
        if not refusal.is_placed and not filename.startswith(_OUR_FOLDER):
            code = _quoted(ast.unparse(node))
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
    except RecursionError:
        raise Refusal("its functions are nested too deeply") from None
    except Exception as error:
        raise Refusal(f"its functions could not be read ({spelled(error)})") from error


def spelled(error: BaseException) -> str:
    """Name an exception as the last line of a traceback does."""
    return _quoted(f"{type(error).__name__}: {error}".removesuffix(": "))


def _quoted(text: str) -> str:
    line = text.partition("\n")[0]
    return line if len(line) <= _LONGEST_QUOTE else line[:_LONGEST_QUOTE] + "…"
