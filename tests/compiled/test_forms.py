"""Each native form against its Python meaning, on usual and on awkward values."""

import math
import re
import struct
from functools import reduce
from random import Random

import pytest
from kernel_harness import PROCESSORS, fenced_block, mutate, seeds

from keyfold.expr import scalars as n
from keyfold.expr import strings as s
from keyfold.expr.evaluate import evaluator
from keyfold.expr.flow import ENTRIES_PER_BYTE, ENTRY_POSITION, Emit, entry_leaf
from keyfold.expr.fold import Fold, Grouping, Merge, Slot
from keyfold.expr.framing import Lines
from keyfold.expr.nodes import RECORD, Type
from keyfold.expr.python.values import lift
from keyfold.kernel.folder import NativeFolder
from keyfold.kernel.kernel import Kernel, varied
from keyfold.plan.compiled.tallies import as_word

A, B = (s.piece(s.split(RECORD, "@", -1), lift(place)) for place in (0, 1))
INTS, FLOATS = [tuple(map(parse, (A, B))) for parse in (s.parse_int, s.parse_float)]


def check(exprs, records, processor, seed, sample=None):
    """Assert that every record that is not declined has Python's values, and give their share."""
    words = tuple(map(as_word, exprs))
    leaves = [entry_leaf(place, word.type) for place, word in enumerate(words)]
    keys = (ENTRY_POSITION, *(leaf for leaf in leaves if leaf.type is Type.TEXT))
    slots = tuple(Slot(Merge.SUM, leaf) for leaf in leaves if leaf not in keys)
    fold = Fold(Lines(), (), (Grouping(keys, slots),), (Emit(words),))
    data, rows = "".join(record + "\n" for record in records).encode(), []
    sample = varied(record.encode() for record in (records if sample is None else sample))
    kernel = Kernel(fold, sample, "", PROCESSORS[processor])
    folder = NativeFolder(kernel, 1 << 30, lambda _, columns: rows.extend(columns))
    declined = folder.fold(fenced_block(data, Random(seed)), 0, "").declined
    folder.flush()

    native = {row[0]: row[1:] for row in zip(*(column.tolist() for column in rows), strict=True)}
    meaning = evaluator((), tuple(sorted(words, key=lambda word: word.type is not Type.TEXT)))
    for start, stop in set(Lines().spans(data)) - set(declined):
        record = data[start:stop].decode()
        assert native.pop(start * ENTRIES_PER_BYTE) == meaning(record, 0, ""), record
    assert not native
    return 1 - len(declined) / len(records)


@pytest.fixture(params=["host", "generic"])
def processor(request):
    return request.param


def pairs(make, count=1500):
    return [f"{make()}@{make()}" for _ in range(count)]


def whole(random):
    return random.choice([-1, 1]) * random.randrange(10 ** random.choice([1, 1, 2, 5, 9, 18]))


def real(random):
    usual = round(random.uniform(-50, 50), random.randrange(4))
    return random.choice([usual, usual, random.uniform(-9, 9), random.randrange(-9, 9) / 8, -0.0])


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("symbols", ["+ - & | ^", "*", "// %"])
def test_int_arithmetic(symbols, processor, seed):
    exprs = [n.int_arithmetic(*INTS, symbol) for symbol in symbols.split()]
    exprs += [n.int_arithmetic(exprs[0], lift(n.LARGEST_INT - 10**17), "+"), s.int_text(exprs[0])]
    random = Random(seed)
    assert check(exprs, pairs(lambda: whole(random)), processor, seed) > 0.6


@pytest.mark.parametrize("seed", seeds(1))
def test_ints_among_floats(processor, seed):
    exprs = [n.ratio(*INTS), n.to_float(INTS[0]), n.square(INTS[0]), n.packed(*INTS)]
    exprs += [n.floats_are(n.beside_floats(INTS[0]), FLOATS[1], "<"), n.inverted(INTS[1])]
    exprs += [n.choice(n.negation(n.ints_are(*INTS, "<=")), *pair) for pair in (INTS, (A, B))]
    random, near = Random(seed), [f"{2**53 + step}@{2**53 + 2}" for step in range(-2, 4)]
    wide = [expr for expr in exprs if expr.operation in (n.square, n.packed)]
    records = pairs(lambda: whole(random)) + near
    assert check([expr for expr in exprs if expr not in wide], records, processor, seed) > 0.5
    for expr in wide:
        assert check([expr], records, processor, seed) == 1


@pytest.mark.parametrize("seed", seeds(1))
def test_float_arithmetic(processor, seed):
    x = FLOATS[0]
    exprs = [n.float_arithmetic(*FLOATS, symbol) for symbol in ("+", "-", "*", "/", "//", "%")]
    exprs += [n.rounded(x, how) for how in n.ROUNDINGS] + [n.rounded_to(x, k) for k in range(4)]
    exprs += [n.float_function(n.float_function(x, "abs"), "sqrt"), n.float_function(x, "-")]
    exprs += [n.floats_are(*FLOATS, relation) for relation in ("=", "!=", "<", ">=")]
    random = Random(seed)
    halves = [f"{sign}{k / 1000 + 0.0005:.4f}@1" for k in range(200) for sign in "+-"]
    records = pairs(lambda: real(random)) + halves + ["2.675@1", "0.125@1", "-0.5@3", "1.005@2"]
    assert check(exprs, records, processor, seed) > 0.7
    assert check([n.sum_units(x)], [*records, "0.0000000001@"], processor, seed) > 0.95


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("style", ["{:.0f}", "{:.1f}", " {:+.3f} ", "{!r}", "{:.20f}"])
def test_numbers_are_parsed_or_declined(style, processor, seed):
    random = Random(seed)
    good = [style.format(random.uniform(-1, 1) * 10 ** random.randrange(7)) for _ in range(900)]
    odd = [mutate(text, [*"0.-+ _eE\t٣n", "nan", "Inf"], random) for text in good]
    odd += ["", "-", ".", "-.", "+", "NA", "nan", "-INF", "n/a", "1" * 40, "9007199254740993"]
    parse = s.parse_int if style == "{:.0f}" else s.parse_float
    assert check([parse(RECORD)], good, processor, seed) > 0.99
    for sample in (good, odd, []):
        check([parse(RECORD)], odd, processor, seed, sample)
    assert check([s.is_plainly_no_number(RECORD)], odd, processor, seed) == 1


def test_a_chain_of_replacements_adds_little_code():
    def size(count):
        text = reduce(
            lambda text, n: s.replaced(text, lift(f"<{n}>"), chr(n)), range(count), RECORD
        )
        fold = Fold(Lines(), (), (Grouping((entry_leaf(0, Type.TEXT),)),), (Emit((text,)),))
        return Kernel(fold, [b"some text"], "").program.source.count("\n")

    assert size(32) < 2 * size(1)


def test_what_is_plainly_no_number_does_not_parse():
    for text in ("", "NA", "-", "nan", "+iNfinity", "1", "٣", " NaN "):
        try:
            float(text)
        except ValueError:
            assert s.is_plainly_no_number.meaning(text)
        else:
            assert not s.is_plainly_no_number.meaning(text)


def test_ranks_order_floats():
    floats = [-math.inf, -2.5, -5e-324, -0.0, 0.0, 5e-324, 1.0, math.inf]
    ranks = list(map(n.float_rank.meaning, floats))
    assert ranks == sorted(set(ranks))
    assert struct.pack("8d", *map(n.ranked_float, ranks)) == struct.pack("8d", *floats)


def pieces_of(cut):
    return [
        s.piece_count(cut),
        s.joined(cut, lift("<>")),
        s.joined(s.some_pieces(cut, lift(1), lift(-1)), B),
    ]


def kind(pattern):
    return s.CharacterClass.of(re.compile(pattern))


LISTED = s.Listed(["a", "é", "", "ab"], {"a": 0, "é": 1, "": 2, "ab": 3})
SIZE = n.int_arithmetic(s.length(B), lift(3), "-")
ON_TEXT = {
    "slices": [s.substring(A, lift(a), lift(b)) for a, b in [(0, 2), (1, -1), (-3, 2**40), (4, 2)]]
    + [s.substring(A, SIZE, s.length(B)), s.is_filled(A), s.concatenated(A, B)],
    "characters": [s.character(s.concatenated(A, lift("é.")), at) for at in (lift(-2), SIZE)],
    "strips": [s.stripped(A, m, c) for m in ("strip", "lstrip", "rstrip") for c in ("a ,", "")],
    "strips of Unicode": [s.stripped(A, "strip", None), s.stripped(B, "rstrip", "é,")],
    "cases": [s.recased(A, "lower"), s.recased(B, "upper")],
    "tests": [s.passes(A, m) for m in ("isdigit", "isalpha", "isspace", "islower", "isascii")],
    "order": [s.texts_are(A, b, r) for b in (B, lift("a"), lift("")) for r in ("=", "<", ">=")],
    "searches": [
        search(A, part)
        for search in (s.starts_with, s.ends_with, s.contains, s.found_at)
        for part in (B, lift("a"), lift(" a"), lift(""), lift("a" * 70))
    ],
    "replacements": [
        s.replaced(A, new, old)
        for new in (B, lift(""), lift("字a"))
        for old in ("a", "aa", "a a", "é", "a" * 70)
    ],
    "lookups": [s.is_listed(A, LISTED), s.listed_at(s.place_in(B, LISTED), LISTED)],
    "separators": [
        e
        for cut in [(",", -1), (" ", 1), ("aa", -1), ("é", 2)]
        for e in pieces_of(s.split(A, *cut))
    ],
    "blanks": [e for most in (-1, 0, 1) for e in pieces_of(s.split(A, None, most))],
    "indexes": [
        s.piece(s.split(A, "a", -1), at)
        for at in (lift(0), lift(-1), n.one_if(s.contains(A, lift("a"))))
    ],
    "classes": [
        e for p in (r"[ ,]", r"[^a-z]+", r"\d+") for e in pieces_of(s.split_at_class(A, kind(p)))
    ],
    "runs": pieces_of(s.runs_of_class(A, kind(r"\w+"))),
}


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", ON_TEXT)
@pytest.mark.parametrize(
    ("processor", "foreign", "longest"),
    [("host", "", 6), ("host", "éÉß字٣\xa0\u2029😀", 150), ("generic", "éΣ\x85", 40)],
)
def test_text(name, processor, foreign, longest, seed):
    random = Random(seed)

    def text():
        alphabet = "aaaabZ19  ,\t\x1f" + foreign * (random.random() < 0.3)
        size = random.choice([0, 1, 2, 3, random.randrange(longest)])
        return "".join(random.choices(random.choice([alphabet, alphabet, "a", " ", "19"]), k=size))

    assert check(ON_TEXT[name], pairs(text, 800), processor, seed) > 0.4
