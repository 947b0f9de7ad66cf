"""Generated regular expressions find in the kernel what they find in Python."""

import re
from itertools import product
from random import Random

import pytest
from kernel_harness import check, seeds

from keyfold.expr.cells import Shape, cell, cells, decoded, matches
from keyfold.expr.fold import Fold, Grouping, Merge, Slot
from keyfold.expr.framing import Rows
from keyfold.expr.nodes import ONE, RECORD
from keyfold.kernel.automaton import Automaton
from keyfold.kernel.staged import Unsupported

TEXT = decoded(cell(cells(RECORD, Shape(Rows(","), 1)), 0))
TEXTS = ["".join(t) for size in range(5) for t in product("aBk1 \n", repeat=size)] + ["é", "\u212a"]
ATOMS = ["a", "b", "k", "1", ".", r"\d", r"\W", "[a-k]", "[^a1]", "\u212a", "^", "$", r"\Z", ""]


def pattern(random, depth):
    if not depth:
        return random.choice(ATOMS)
    one, other = pattern(random, depth - 1), pattern(random, random.randrange(depth))
    repeated = f"({one}){random.choice(['*', '+', '?', '*?', '{2}', '{1,3}', '{2,}'])}"
    return random.choice([one + other, one + other, f"(?:{one}|{other})", repeated + other])


@pytest.mark.parametrize("seed", seeds(25))
def test_searches(seed):
    random = Random(seed)
    source = random.choice(["{}", "^{}", "^{}$", "{}$"]).format(pattern(random, 3))
    compiled = re.compile(source, random.choice([0, re.IGNORECASE, re.MULTILINE]))
    Automaton(compiled)
    grouping = Grouping((TEXT,), (Slot(Merge.SUM, ONE),))
    fold = Fold(Rows(","), (matches(TEXT, compiled, True),), (grouping,))
    data = "".join(f'"{text}",\n' for text in TEXTS).encode()
    assert check(fold, [data], random, "host").native_share == 1


@pytest.mark.parametrize(
    "source", [r"\ba", "a(?=b)", r"(a)\1", "a{5000}", "(){99999999}", "a.{12}b"]
)
def test_what_no_small_table_can_do_is_left_to_python(source):
    with pytest.raises(Unsupported):
        Automaton(re.compile(source))
