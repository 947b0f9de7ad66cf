"""Text that a terminal shows, and does not obey."""

import re

# Control codes, marks that reorder or break a line, and what did not decode.
_OBEYED = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str, keep: str = "") -> str:
    """Write each such character as an escape, except those to `keep`."""
    return re.sub(_OBEYED, lambda code: code[0] if code[0] in keep else ascii(code[0])[1:-1], text)
