"""Hash tables that grow, spill and merge, and what they keep: slots, tops and bunches."""

from random import Random

import llvmlite.binding as llvm
import pytest
from kernel_harness import check, fenced_block, seeds

from keyfold.expr.cells import Shape, cell, cells, decoded
from keyfold.expr.fold import Bunches, Fold, Grouping, Merge, Slot, Top
from keyfold.expr.framing import Rows
from keyfold.expr.nodes import RECORD
from keyfold.expr.numbers import NumberSpelling, number
from keyfold.kernel import folder, storage
from keyfold.kernel.jit import Processor, optimize
from keyfold.kernel.kernel import Kernel

ROW = cells(RECORD, Shape(Rows(","), 2))
KEY, VALUE = decoded(cell(ROW, 0)), number(cell(ROW, 1), NumberSpelling())
STATS = Fold(Rows(","), (), (Grouping((KEY,), tuple(Slot(merge, VALUE) for merge in Merge)),))


@pytest.fixture(autouse=True)
def _small_tables(monkeypatch):
    monkeypatch.setattr(storage, "_FIRST_CAPACITY", 2)
    monkeypatch.setattr(folder, "HUGE_PAGE", 1024)


@pytest.fixture(autouse=True, params=[0, 1 << 60], ids=["optimized", "plain"])
def _either_kind_of_chores(request, monkeypatch):
    monkeypatch.setattr("keyfold.kernel.kernel.HEAVY_CHORE", request.param)


def blocks_of(random, keys, prefixes, values):
    def row():
        return f"{random.choice(prefixes)}{random.randrange(keys)},{values()}\n"

    return ["".join(row() for _ in range(1500)).encode() for _ in range(6)]


@pytest.mark.parametrize("budget", [1 << 30, 200_000])
@pytest.mark.parametrize("prefixes", [["k"], ["", "键" * 4, "p" * 62, "p" * 124], ["", "q" * 300]])
@pytest.mark.parametrize("seed", seeds(1))
def test_many_keys(budget, prefixes, seed, processor):
    random = Random(seed)
    blocks = blocks_of(random, 4000, prefixes, lambda: random.choice(["", 0, -5, 70.25]))
    assert check(STATS, blocks, random, processor, budget=budget).native_share == 1


@pytest.mark.parametrize(
    ("n", "size", "budget"),
    [
        (1, 3, 1 << 30),
        (2, 10**30, 1 << 30),
        (5, 20, 50_000),
        (9, 4, 1 << 30),
        (100, 10**6, 1 << 30),
    ],
)
@pytest.mark.parametrize("label", [None, decoded(RECORD)])
@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize("seed", seeds(1))
def test_top(n, size, budget, label, distinct, seed, processor):
    random = Random(seed)
    blocks = blocks_of(
        random, 30, ["k", "long" * 20], lambda: random.choice(["NA", random.randint(-size, size)])
    )
    fold = Fold(Rows(","), (), (Grouping((KEY,), top=Top(VALUE, n, label, distinct)),))
    assert check(fold, blocks, random, processor, budget=budget).native_share == 1


@pytest.mark.parametrize(
    ("keys", "size", "budget"),
    [(1, 10**9, 1 << 30), (3, 2, 1 << 30), (900, 99, 1 << 30), (7, 10**30, 50_000)],
)
@pytest.mark.parametrize("seed", seeds(1))
def test_bunches(keys, size, budget, seed, processor):
    random = Random(seed)
    blocks = blocks_of(
        random, keys, ["k", "long" * 40], lambda: random.choice(["NA", random.randint(-size, size)])
    )
    groupings = tuple(Grouping(by, bunches=Bunches(VALUE)) for by in [(KEY,), ()])
    fold = Fold(Rows(","), (), groupings)
    assert check(fold, blocks, random, processor, budget=budget).native_share == 1


@pytest.mark.parametrize(
    "order", [range(5000), range(5000, 0, -1), Random(0).sample(range(5000), 5000)]
)
def test_bunches_hold_close_values(order):
    results = []
    kernel = Kernel(Fold(Rows(","), (), (Grouping((), bunches=Bunches(VALUE)),)), [b"a,1234"], "")
    native = folder.NativeFolder(kernel, 1 << 30, lambda _, columns: results.extend(columns))
    native.fold(fenced_block("".join(f"a,{n}\n" for n in order).encode(), Random(0)), 0, "")
    native.flush()
    bunches = results[-1].tolist()
    assert len(bunches) > 30
    assert all(max(bunch) - min(bunch) < 2 * len(bunches[0]) for bunch in bunches)


def test_running_out_of_memory_is_an_error(monkeypatch):
    native = folder.NativeFolder(Kernel(STATS, [b"a,1"], ""), 1 << 30, None)

    def refuse(self, size):
        raise MemoryError

    monkeypatch.setattr(folder.NativeFolder, "_extend_arena", refuse)
    with pytest.raises(MemoryError):
        native.fold(fenced_block(b"a,1\nmore than a word,2\n" * 500, Random(0)), 0, "")


@pytest.mark.parametrize(
    ("processor", "instruction"),
    [
        (Processor("haswell", triple="x86_64-unknown-linux-gnu"), "vpmovmskb"),
        (Processor(triple="aarch64-unknown-linux-gnu"), "cmeq"),
    ],
)
def test_other_processors_get_vector_code(processor, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = processor.machine()
    except RuntimeError:
        pytest.skip(f"this build of llvmlite has no back end for {processor.triple}")
    source = Kernel(STATS, [b"a,1.5"], "", processor).program.source
    assert instruction in machine.emit_assembly(optimize(source, machine))
