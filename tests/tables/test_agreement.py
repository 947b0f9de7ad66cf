"""Generated files give a plain reference's result, however they are stored, cut and folded."""

import bz2
import csv
import gc
import gzip
import io
import lzma
import random
from collections import Counter, defaultdict
from decimal import Decimal

import pytest
from kernel_harness import PROCESSORS

import keyfold
from keyfold.engines.local import tuner
from keyfold.files import blocks
from keyfold.kernel import kernel
from keyfold.kernel.folder import NativeFolder

KEYS = ["a", "b c", "Åre", "東京", "007", "x" * 70, 'say "hi"', "p,q;r"]
BROKEN_KEYS = ["up\ndown,5", "one\r\ntwo"]


@pytest.fixture(params=["python", "host", "generic"])
def folder(request, monkeypatch):
    """Choose who folds, and check afterwards that the kernel took most of the bytes, or none."""
    taken, fold = [], NativeFolder.fold

    def spy(self, block, *arguments):
        scanned = fold(self, block, *arguments)
        declined = sum(stop - start for start, stop in scanned.declined)
        taken.append(block.stop - block.start - 2 * declined)
        return scanned

    monkeypatch.setattr(NativeFolder, "fold", spy)
    monkeypatch.setattr(tuner, "SMALL_INPUT", 1 << 40 if request.param == "python" else 0)
    monkeypatch.setattr(kernel, "host", lambda: PROCESSORS[request.param])
    yield
    assert (sum(taken) > 0) == (request.param != "python")


def stored(chance, write, monkeypatch, texts):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", chance.choice([700, 4096, 1 << 19]))
    packers = [bytes, bytes, gzip.compress, bz2.compress, lzma.compress]
    return [write(str(n), chance.choice(packers)(text.encode())) for n, text in enumerate(texts)]


def as_csv(chance, rows):
    text = io.StringIO(newline="")
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending, separator = chance.choice(["\n", "\r\n"]), chance.choice(",;\t")
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([("key", "day", "value"), *rows])
    return text.getvalue().removesuffix(chance.choice(["", ending]))


@pytest.mark.parametrize("seed", range(3))
def test_tables(seed, folder, write, monkeypatch):
    chance = random.Random(seed)
    keys = KEYS + BROKEN_KEYS * (seed % 2)
    rows = [
        (
            chance.choice(keys),
            f"{chance.randint(2019, 2021)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "NA" if chance.random() < 0.05 else Decimal(chance.randint(-9999, 9999)) / 100,
        )
        for _ in range(1500)
    ]
    files = stored(
        chance, write, monkeypatch, [as_csv(chance, rows[:900]), as_csv(chance, rows[900:])]
    )
    options = {"by": ["key", "day:year"], "threads": chance.choice([1, 2, 5]), "quiet": True}
    groups = defaultdict(list)
    for key, day, value in rows:
        groups[key, day[:4]] += [] if value == "NA" else [value]

    result = keyfold.stats(files, value="value", agg="min,sum,count,distinct", **options)
    assert list(result) == [
        (*key, float(min(values)), float(sum(values)), len(values), len(set(values)))
        for key, values in sorted(groups.items())
    ]
    assert list(keyfold.top(files, value="value", n=3, **options)) == [
        (*key, rank, float(value))
        for key, values in sorted(groups.items())
        for rank, value in enumerate(sorted(values, reverse=True)[:3], 1)
    ]


@pytest.mark.parametrize("seed", [0])
def test_words(seed, folder, write, monkeypatch):
    chance = random.Random(seed)
    gaps = [" ", " ", "\n", "\r\n", "\t ", "\u3000"]
    text = "".join(chance.choice(KEYS) + chance.choice(gaps) for _ in range(3000))
    result = keyfold.words(stored(chance, write, monkeypatch, [text]), lower=True, threads=3)
    counts = Counter(text.lower().split())
    assert list(result) == sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def test_rare_spellings_among_many_rows(run):
    text = "a,3\nb,4\n" * 200_000 + f"a,2e2\nb,+0008\nb,-{10**24}"
    outcome = run("stats --agg min,max,count --explain", text)
    assert outcome.rows == ["a|3|200|200001", f"b|-{10**24}|8|200002"]
    assert "compiled" in outcome.err


def test_the_first_bad_row_of_many_blocks_is_the_one_named(run):
    text = "a,1\n" * 400_000 + "a,mild\n" + "a,1\n" * 200_000 + "a,cold\n"
    run("stats --threads 4", text).assert_refused("in.txt, line 400001", "'mild'")


def test_quoted_line_breaks_across_blocks(run):
    text = "k,v\n" + '"in\nout,7",3\n' * 200_000
    assert run("stats --agg sum", text).rows == ["in\nout,7|600000"]


def test_totals_under_a_long_table(run):
    text = "k,v\n" + "a,1\n" * 400_000 + "Grand Total,400000\n"
    assert "--where 'k!=Grand Total'" in run("stats --all --value v --agg sum", text).err


def test_a_first_row_longer_than_the_head(run):
    assert run("stats --by 2 --value 3 --agg sum", f"{'x' * 2_000_000};a;1\ny;a;2\n").rows == [
        "a|3"
    ]


def test_kernels_can_be_collected(run, kernel_always):
    for _ in range(3):
        assert run("stats --agg sum", "a,1\n").rows == ["a|1"]
        gc.collect()
