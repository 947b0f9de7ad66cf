"""Dates and their parts, as the kernel reads them and as Python does."""

from datetime import datetime, timedelta
from random import Random

import pytest
from kernel_harness import check, mutate, seeds

from keyfold.expr.dates import CYCLES, DateSpelling, date, date_part, epoch_date
from keyfold.expr.fold import Fold, Grouping, Merge, Slot
from keyfold.expr.framing import LINES
from keyfold.expr.nodes import POSITION, RECORD
from keyfold.expr.numbers import NumberSpelling, number

WRITTEN = [
    ("%Y-%m-%d", "{0.year:04}-{0:%m-%d}"),
    ("%Y-%m-%d", "{0.year:04}-{0:%m-%dT%H:%M:%S}.25+01:00"),
    ("%Y%m%d", "{0.year:04}{0:%m%d%H%M}"),
    ("%m/%d/%Y", "{0.month}/{0.day}/{0.year:04} {0:%I:%M %p}"),
    ("%d.%m.%y", "{0.day}.{0.month}.{0:%y} {0.hour}:{0:%M}"),
    ("%b %d, %Y", "{0:%B} {0.day}, {0.year:04}"),
    ("%d/%b/%Y", "{0:%d/%b}/{0.year:04}:{0:%H:%M:%S} -0700"),
    ("%Y年%m月%d日", "{0.year:04}年{0.month}月{0.day}日"),
    ("%Y-%m", "{0.year:04}-{0:%m}"),
]


def parts_of_each_line(moment):
    parts = (date_part(moment, part) for part in ("second", *CYCLES))
    return Fold(LINES, (), (Grouping((POSITION,), tuple(Slot(Merge.MAX, part) for part in parts)),))


def moments(random):
    for _ in range(500):
        year = random.choice([1, 1900, 1968, 1969, 2000, 2023, 2024, 9998, random.randint(1, 9998)])
        day = random.choice([0, 58, 59, 364, random.randrange(365)])
        yield datetime(year, 1, 1) + timedelta(day, random.randrange(86400))


@pytest.mark.parametrize(("pattern", "layout"), WRITTEN)
@pytest.mark.parametrize("seed", seeds(1))
def test_written_dates(pattern, layout, seed, processor):
    random = Random(seed)
    clean = [layout.format(moment) for moment in moments(random)] + ["NA", "never"]
    noisy = [mutate(text, "0123456789" * 3 + "-/: TP", random) for text in clean * 6]
    fold = parts_of_each_line(date(RECORD, DateSpelling(pattern, frozenset({"never", clean[0]}))))
    blocks = ["\n".join(texts).encode() for texts in (clean, noisy)]
    sample = [*blocks[0].split(b"\n"), b"20\xe90"]
    assert check(fold, blocks, random, processor, sample).declined_by_block[0] == 0


@pytest.mark.parametrize(("per_second", "fraction"), [(1, ""), (1, ".75"), (1000, "")])
def test_epochs(per_second, fraction, processor):
    random = Random(0)
    seconds = [
        (moment - datetime(1970, 1, 1)) // timedelta(seconds=1) for moment in moments(random)
    ]
    seconds += [-62135596801, -62135596800, 253402300799, 253402300800, -1, 0]
    data = "\n".join(f"{each * per_second}{fraction}" for each in seconds).encode()
    fold = parts_of_each_line(epoch_date(number(RECORD, NumberSpelling()), per_second))
    assert check(fold, [data], random, processor).native_share > 0.99
