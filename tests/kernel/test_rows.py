"""Records and cells, as the kernel cuts them and as Python does."""

import re
from random import Random

import pytest
from kernel_harness import check, mutate, seeds

from keyfold.expr.cells import (
    Shape,
    cell,
    cells,
    characters,
    decoded,
    has_content,
    matches,
    text_is,
)
from keyfold.expr.fold import Fold, Grouping, Merge, Slot
from keyfold.expr.framing import LINES, Rows, Runs
from keyfold.expr.nodes import ONE, POSITION, RECORD, SOURCE_NAME
from keyfold.expr.numbers import text_presence
from keyfold.tables.reading.rows import filler_of

COUNTED = (Slot(Merge.SUM, ONE), Slot(Merge.MIN, POSITION))
WORDS = [
    "",
    "a",
    "7",
    "oak",
    "K",
    "\u212a",
    "e\u0301",
    "été",
    "北京",
    "🙂",
    "NA",
    "n/a ",
    "--",
    "Nancy",
]
BROKEN = [
    b"\0",
    b"\x80",
    b"\xc3",
    b"\xe0\x80\x80",
    b"\xed\xa0\x80",
    b"\xf4\x90\x80\x80",
    b"\xf0\x9f",
    b"\xfe",
]
NOISE = [b'"', b'""', b",", b";", b":", b" ", b"\t", b"\r", b"\n", b"1", *BROKEN]


def word(random):
    text = random.choice(WORDS)
    return text * random.choice([1, 1, 1, 1, 2, 8, 33]) + random.choice(["", "", "x", "5"])


def table_row(separator, random, dress):
    def dressed(text):
        if random.random() < dress and len(separator) == 1:
            inner = random.choice(["", "", separator, "\n", "\r\n", '""', " "])
            return f'{random.choice(["", "", " "])}"{text}{inner}"'
        padding = " " * random.choice([0, 0, 1, 40]) if random.random() < dress else ""
        return padding + (text or "-" * (separator == " ")) + padding

    width = random.choice([3, 3, 3, 3, 4, 9])
    return separator.join(dressed(word(random)) for _ in range(width)).encode()


def make_blocks(make_record, random, noise, ends=(b"\n", b"\r\n", b"\r", b"\n\n")):
    def block():
        records = [make_record() for _ in range(random.choice([0, 1, 2, 5, 40, 400]))]
        noisy = [mutate(r, NOISE, random) if random.random() < noise else r for r in records]
        data = b"".join(record + random.choice(ends) for record in noisy)
        return data[: -1 if random.random() < 0.3 else None]

    return [block() for _ in range(40)]


@pytest.mark.parametrize("separator", [",", "\t", " ", "::", "¦"])
@pytest.mark.parametrize("seed", seeds(1))
def test_cells(separator, seed, processor):
    random, rows = Random(seed), Rows(separator)
    row = cells(RECORD, Shape(rows, 3, 3, (0, 2) if separator == "," else ()))
    keys = tuple(decoded(cell(row, index)) for index in random.sample(range(3), 2))
    fold = Fold(rows, (has_content(RECORD, filler_of(rows)),), (Grouping(keys, COUNTED),))
    blocks = [
        block
        for dress, noise in [(0, 0), (0.3, 0), (0, 0.01), (0.3, 0.1)]
        for block in make_blocks(lambda d=dress: table_row(separator, random, d), random, noise)
    ]
    assert check(fold, blocks, random, processor).native_share > 0.8
    # A kernel that expects plainer rows must still find, and decline, all the others.
    for first, least_share in [("a", 0.3), ('"a"', 0.8)]:
        sample = [separator.join([first, "b", "c"]).encode()]
        assert check(fold, blocks, random, processor, sample).native_share > least_share


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("seed", seeds(1))
def test_nothing_but_punctuation(separator, seed, processor):
    random, rows = Random(seed), Rows(separator)
    key = decoded(cell(cells(RECORD, Shape(rows, 2)), 1))
    fold = Fold(rows, (has_content(RECORD, filler_of(rows)),), (Grouping((key,), COUNTED),))
    blocks = [bytes(random.choices(b'"",,  a\n\r', k=random.randint(0, 200))) for _ in range(1500)]
    assert check(fold, blocks, random, processor).native_share > 0.3


@pytest.mark.parametrize("framing", [LINES, Runs(b" \t"), Runs(bytes(range(48)) + b":;")])
@pytest.mark.parametrize("seed", seeds(1))
def test_lines_and_words(framing, seed, processor):
    random = Random(seed)
    fold = Fold(framing, (), (Grouping((decoded(RECORD), SOURCE_NAME), COUNTED),))
    blocks = make_blocks(lambda: word(random).encode(), random, 0.05, [b"\n", b" ", b"\r\n", b"\t"])
    assert check(fold, blocks, random, processor).native_share > 0.8


def test_every_short_sequence_of_unusual_bytes(processor):
    edges = [
        0x41,
        0x80,
        0x8F,
        0x90,
        0x9F,
        0xA0,
        0xBF,
        0xC1,
        0xC2,
        0xDF,
        0xE0,
        0xED,
        0xEF,
        0xF0,
        0xF4,
        0xF5,
    ]
    sequences = [
        bytes([a, b, c, d]) for a in edges for b in edges for c in edges[:7:2] for d in edges[:2]
    ]
    fold = Fold(LINES, (), (Grouping((decoded(RECORD),), COUNTED),))
    outcome = check(fold, [b"\n".join(sequences)], Random(0), processor)
    assert outcome.records - outcome.declined == sum(
        s.decode(errors="ignore").encode() == s for s in sequences
    )


def test_bytes_of_another_encoding_matter_only_in_a_cell_that_is_used():
    key = decoded(cell(cells(RECORD, Shape(Rows(","), 2)), 0))
    data = "été,".encode() + b"caf\xe9\nk,\xe0\nk\xe9,a\nk\xc3,\xa9\n"
    fold = Fold(Rows(","), (), (Grouping((key,), COUNTED),))
    assert check(fold, [data], Random(0), "host").declined == 2


def test_a_record_longer_than_a_batch(processor):
    fold = Fold(
        Rows(","), (), (Grouping((decoded(cell(cells(RECORD, Shape(Rows(","), 2)), 1)),), COUNTED),)
    )
    data = b"a," + b"long" * 30_000 + b"\n" + b"x," * 50_000 + b'\nb,"' + b"\n" * 70_000 + b'"\nc,d'
    assert check(fold, [data, data], Random(0), processor, sample=[b'"a",b']).native_share == 1


@pytest.mark.parametrize("seed", seeds(2))
def test_operations_on_text(seed, processor):
    random, line = Random(seed), decoded(RECORD)
    start = random.randint(0, 5)
    piece = characters(RECORD, start, start + [4, 2**63 - 6, 1, 40][seed % 4])
    groupings = (
        Grouping((piece,), COUNTED),
        Grouping((line,), (Slot(Merge.SUM, text_presence(line, frozenset({"oak", "7" * 8}))),)),
    )
    blocks = make_blocks(lambda: (word(random) + word(random)).encode(), random, 0.05)
    assert check(Fold(LINES, (), groupings), blocks, random, processor).native_share > 0.8


@pytest.mark.parametrize(
    "condition",
    [
        text_is(decoded(RECORD), "=", "oak", False),
        text_is(decoded(RECORD), "!=", "K", False),
        text_is(decoded(RECORD), "=", "É", True),
        text_is(decoded(RECORD), "<", "b", False),
        matches(decoded(RECORD), re.compile("akx|^N|7"), True),
        matches(decoded(RECORD), re.compile("e"), False),
        matches(decoded(RECORD), re.compile(r"^.\d$"), True),
        matches(decoded(RECORD), re.compile(r"(.)\1\b"), True),
    ],
    ids=str,
)
def test_conditions_on_text(condition, processor):
    random = Random(0)
    fold = Fold(LINES, (condition,), (Grouping((decoded(RECORD),), COUNTED),))
    blocks = make_blocks(lambda: word(random).encode(), random, 0.05)
    assert check(fold, blocks, random, processor).native_share > 0.8
