"""Run a fold through the kernel and through its Python meaning, with traps around all memory."""

import ctypes
import mmap
import os
from collections import Counter
from dataclasses import dataclass, field

from keyfold.expr.fold import Merge
from keyfold.expr.folder import PythonFolder
from keyfold.expr.framing import Rows, count_lines
from keyfold.expr.numbers import EXACT
from keyfold.files.blocks import PADDING, Block
from keyfold.kernel import memory
from keyfold.kernel.cutting import whole_rows
from keyfold.kernel.folder import NativeFolder
from keyfold.kernel.jit import Processor, host
from keyfold.kernel.kernel import Kernel, varied

PROCESSORS = {"host": host(), "generic": Processor()}
if "avx2" in host().enabled:
    PROCESSORS["avx2"] = Processor("haswell")

# Set this to go on for longer than the usual few seconds.
ROUNDS = int(os.environ.get("KEYFOLD_FUZZ_ROUNDS", "1"))
FIRST_SEED = int(os.environ.get("KEYFOLD_FUZZ_SEED", "0"))


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count * ROUNDS)


def fenced(size, *, at_end=True):
    """Give memory that ends, or starts, at a page that cannot be touched."""
    page = mmap.PAGESIZE
    inner = size + -size % page
    pages = mmap.mmap(-1, inner + 2 * page)
    if os.name == "posix":
        for offset in (0, page + inner):
            address = ctypes.c_void_p(memory.address_of(pages) + offset)
            assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page + (inner - size if at_end else 0)
    return memoryview(pages)[start : start + size]


def fence_regions(monkeypatch):
    """Make every region that the kernel is given end at a trap."""

    def start(self, size, *, dense=True):
        self.size, self.view = size, fenced(size)
        self.address = memory.address_of(self.view)

    monkeypatch.setattr(memory.Region, "__init__", start)
    monkeypatch.setattr(memory.Region, "shrink", lambda self, size: None)


def fenced_block(data, random):
    """Surround the data with junk that looks as if it continued, and then with traps."""
    view = fenced(len(data) + 2 * PADDING, at_end=random.random() < 0.5)
    junk = b'019",;\t \r\n\x80\xbf\xe0\xf0a.'
    view[:] = bytes(random.choices(junk, k=PADDING)) + data + bytes(random.choices(junk, k=PADDING))
    return Block(view, PADDING, PADDING + len(data))


def merged(grouping, rows):
    """Finish a grouping's partial rows, the slow and evident way."""
    width, states = len(grouping.keys), {}
    for row in rows:
        states.setdefault(row[:width], []).append(row[width:])
    if top := grouping.top:

        def rank(item):
            return (EXACT.minus(item[0]), *item[1:2])

        def best(items):
            items = sorted(items, key=rank)
            if top.distinct:
                items = [
                    item for n, item in enumerate(items) if not n or item[0] != items[n - 1][0]
                ]
            return items[: top.n]

        return {key: best(items) for key, items in states.items()}

    if grouping.bunches:
        assert all(row[width:-1] == (min(row[-1]), max(row[-1]), len(row[-1])) for row in rows)
        return {key: sorted(v for *_, some in items for v in some) for key, items in states.items()}

    def finish(slot, values):
        values = [value for value in values if value is not None]
        if slot.merge is not Merge.SUM:
            return (min if slot.merge is Merge.MIN else max)(values, default=None)
        total = 0
        for value in values:
            total = EXACT.add(total, value)
        return total

    return {
        key: [finish(*pair) for pair in zip(grouping.slots, zip(*items, strict=True), strict=True)]
        for key, items in states.items()
    }


@dataclass
class Outcome:
    records: int = 0
    declined_by_block: list = field(default_factory=list)

    @property
    def declined(self):
        return sum(self.declined_by_block)

    @property
    def native_share(self):
        return 1 - self.declined / self.records


def check(fold, blocks, random, processor, sample=None, budget=1 << 30):
    """Assert that kernel and Python agree on some blocks. By default, tune to all their records."""
    cut = [
        [(start, data[start:stop]) for start, stop in fold.framing.spans(data)] for data in blocks
    ]
    if sample is None:
        sample = varied(record for records in cut for _, record in records)
    rows = [[] for _ in fold.groupings]

    def emit(index, columns):
        rows[index] += zip(*(column.tolist() for column in columns), strict=True)

    kernel = Kernel(fold, sample, "a source", PROCESSORS[processor])
    natives = [NativeFolder(kernel, budget, emit) for _ in range(2)]
    rest, whole, outcome, position = PythonFolder(fold), PythonFolder(fold), Outcome(), 0
    for data, records in zip(blocks, cut, strict=True):
        scanned = random.choice(natives).fold(fenced_block(data, random), position, "a source")
        assert scanned.complete == fold.framing.complete(data)
        if data.endswith(b"\n") and isinstance(fold.framing, Rows):
            block = fenced_block(data, random)
            assert whole_rows(fold.framing, block, kernel.processor) == scanned.complete
        assert scanned.lines == count_lines(data[: scanned.complete])
        declined = [(start, data[start:stop]) for start, stop in scanned.declined]
        assert not Counter(declined) - Counter(records)
        bad, expected_bad = (
            folder.add([(position + start, text) for start, text in some], "a source", False)
            for folder, some in [(rest, declined), (whole, records)]
        )
        assert bad == expected_bad
        outcome.records += len(records)
        outcome.declined_by_block.append(len(declined))
        position += len(data)

    if random.random() < 0.8:
        natives[0].absorb(natives[1])
    for native in natives:
        native.flush()
    results = zip(fold.groupings, rows, rest.take_rows(), whole.take_rows(), strict=True)
    for grouping, native_rows, other_rows, expected in results:
        assert merged(grouping, native_rows + other_rows) == merged(grouping, expected)
    return outcome


def mutate(text, alphabet, random):
    """Insert, drop or replace a character or two."""
    for _ in range(random.randint(1, 2)):
        place = random.randint(0, len(text))
        inserted = random.choice([text[:0], random.choice(alphabet)])
        text = text[:place] + inserted + text[place + random.randint(0, 1) :]
    return text
