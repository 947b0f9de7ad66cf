"""Numbers in all their spellings, as the kernel reads them and as Python does."""

from decimal import Decimal
from random import Random

import pytest
from kernel_harness import check, mutate, seeds

from keyfold.expr.fold import Fold, Grouping, Merge, Slot
from keyfold.expr.framing import LINES
from keyfold.expr.nodes import ONE, POSITION, RECORD
from keyfold.expr.numbers import NumberSpelling, negated, number, number_is, presence, squared
from keyfold.expr.relations import RELATIONS

NOISE = "0019..,,-+eE ()$c/:\u00a0"


def digits(random, most):
    return "".join(random.choices("0012599", k=random.randint(1, most)))


def column(random):
    """Invent a spelling, and a way to write numbers in it."""
    point, unit = random.choice(".,"), random.choice(["", "", "", "c", "°C", "$", "€"])
    mark = random.choice(["", "", "", " ", "\u00a0", "'", {".": ",", ",": "."}[point]])
    whole, decimals = random.choice([1, 2, 4, 8, 9, 17]), random.choice([0, 0, 1, 2, 3, 7, 9, 18])
    is_fixed, power = random.random() < 0.4, random.choice([0, 0, 0, 3])
    signs = random.choice([["{}"], ["{}", "-{}"], ["{}", "+{}", "−{}"], ["{}", "({})", "{}-"]])
    missing = random.choice([[], [], ["", "NA", "---"], ["-999", "none"]])

    def write():
        if missing and random.random() < 0.1:
            return random.choice(missing)
        text = (
            f"{int(digits(random, whole)):,}".replace(",", mark) if mark else digits(random, whole)
        )
        if decimals and (is_fixed or random.random() < 0.8):
            fraction = digits(random, decimals).ljust(decimals * is_fixed, "0")
            text = text.removeprefix(random.choice(["", "0"]) * (not mark)) + point + fraction
        if power and not mark and whole + decimals < 28 and random.random() < 0.3:
            text += (
                f"{random.choice('eE')}{random.randint(-power, power):{random.choice(['', '+03'])}}"
            )
        return random.choice(signs).format(unit + text if unit == "$" else text + unit)

    return NumberSpelling(point, True, unit, frozenset(missing[:2]) - {""}), write


def lines(write, random, noise):
    texts = (
        mutate(write(), NOISE, random) if random.random() < noise else write() for _ in range(500)
    )
    return "\n".join(texts).encode()


@pytest.mark.parametrize("seed", seeds(25))
def test_each_number_is_read_as_python_reads_it(seed, processor):
    random = Random(seed)
    spelling, write = column(random)
    fold = Fold(
        LINES, (), (Grouping((POSITION, number(RECORD, spelling)), (Slot(Merge.SUM, ONE),)),)
    )
    clean = lines(write, random, 0)
    # Two of the three blocks hold what the kernel was not tuned to.
    blocks = [clean, lines(write, random, 0.9), lines(column(random)[1], random, 0.1)]
    outcome = check(fold, blocks, random, processor, [*clean.split(b"\n"), b"12m\xb2"])
    assert outcome.declined_by_block[0] <= 50


@pytest.mark.parametrize("seed", seeds(12))
def test_arithmetic_and_comparisons(seed, processor):
    random = Random(seed)
    spelling, write = column(random)
    value = number(RECORD, spelling)
    bound = random.choice(
        [0, 1, Decimal("0.5"), Decimal("-1.05"), Decimal("1e-30"), 10**60, -(10**60)]
    )
    condition = number_is(value, list(RELATIONS)[seed % 6], bound)
    slots = [
        Slot(merge, each) for merge in Merge for each in (value, negated(value), squared(value))
    ]
    groupings = (
        Grouping((), (*slots, Slot(Merge.SUM, presence(value)))),
        Grouping((value,), tuple(slots)),
    )
    blocks = [lines(write, random, 0) for _ in range(2)]
    assert check(Fold(LINES, (condition,), groupings), blocks, random, processor).native_share > 0.8


@pytest.mark.parametrize("digit_count", [9, 18, 19, 36])
def test_sums_of_the_largest_numbers_do_not_wrap(digit_count, processor):
    value = number(RECORD, NumberSpelling())
    fold = Fold(
        LINES, (), (Grouping((), (Slot(Merge.SUM, value), Slot(Merge.SUM, squared(value)))),)
    )
    blocks = [(b"9" * digit_count + b"\n") * 3000, (b"-" + b"9" * digit_count + b"\n") * 700]
    assert check(fold, blocks, Random(0), processor).native_share == 1
