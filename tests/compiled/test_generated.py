"""Generated programs give the same results, types and errors, compiled or not."""

from random import Random

import pytest
from kernel_harness import seeds
from program_generator import ENDINGS, program, rows


@pytest.mark.parametrize("seed", seeds(2))
def test_compiling_changes_nothing(same, seed):
    random, compiled = Random(seed), 0
    for number in range(len(ENDINGS)):
        options = {"partitions": random.randint(1, 4), "workers": random.randint(1, 3)}
        compiled += same(program(random, number), rows(random), **options).is_compiled
    assert compiled > len(ENDINGS) // 2
