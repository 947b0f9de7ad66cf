"""The six comparisons, by the symbols that users write. They work on staged values too."""

import operator
from collections.abc import Callable
from typing import Any

RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
