"""The local engine gives a fold's Python meaning, however the work is cut up and shared out."""

import gzip
import os
import threading
from decimal import Decimal
from random import Random

import pytest
from kernel_harness import PROCESSORS, merged, seeds

import keyfold
from keyfold.engines.database import Database
from keyfold.engines.local import tuner
from keyfold.engines.local.fold import run_fold
from keyfold.engines.local.resources import Resources
from keyfold.engines.sql import Quantity
from keyfold.engines.store import Store
from keyfold.errors import KeyfoldError
from keyfold.expr.cells import Shape, cell, cells, decoded
from keyfold.expr.fold import Fold, Grouping, Merge, Slot, Top
from keyfold.expr.folder import PythonFolder
from keyfold.expr.framing import Rows
from keyfold.expr.nodes import RECORD
from keyfold.expr.numbers import EXACT, NumberSpelling, number
from keyfold.files import blocks
from keyfold.files.blocks import Split
from keyfold.files.sources import Source, find_sources
from keyfold.kernel import cutting, kernel, storage
from keyfold.kernel.columns import columns_of
from keyfold.plan.fold import FoldPlan, Partial, Scan

ROW = cells(RECORD, Shape(Rows(","), 2))
KEY, VALUE = decoded(cell(ROW, 0)), number(cell(ROW, 1), NumberSpelling())
GROUPINGS = (
    Grouping((KEY,), tuple(Slot(merge, VALUE) for merge in Merge)),
    Grouping((KEY,), top=Top(VALUE, 2, decoded(RECORD))),
)
FOLD = Fold(Rows(","), (), GROUPINGS)


@pytest.fixture(autouse=True)
def _everything_in_miniature(monkeypatch):
    monkeypatch.setattr(tuner, "SMALL_INPUT", 0)
    monkeypatch.setattr(tuner, "_DECLINED_RECORDS", 40)
    monkeypatch.setattr(storage, "_FIRST_CAPACITY", 2)


def drifting_rows(random, *, line_breaks):
    """Plain rows at first, so that the kernel is tuned to those; then others."""
    rows = [f"k{random.randrange(9)},{random.randrange(99)}" for _ in range(300)]
    keys = ["k1", "键" * 30, '"a,b"', '" ""q"" "', *['"up\ndown,5\r\n"'] * line_breaks]
    for _ in range(900):
        key = random.choice([*keys, f"n{random.randrange(500)}"])
        value = random.choice(["NA", "-7", "0.125", "12345678901234567890", "2.5e-7"])
        rows.append(f"{key},{random.choice(['1e-300', *[value] * 300])}")
    return "".join(row + random.choice(["\n", "\r\n", "\r", "\n\n"]) for row in rows).encode()


def stored(data, container, folder):
    path = folder / "input"
    if container == "pipe":
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=[data], daemon=True).start()
        return find_sources([str(path)])[0]
    path.write_bytes(gzip.compress(data) if container == "gzip" else data)
    return Source(str(path), path.stat().st_size, "gzip" if container == "gzip" else None)


def run(source, threads, memory=1 << 30):
    store = Store(GROUPINGS, Database(1 << 30, threads))
    report = run_fold(FoldPlan((Scan(Split(source), FOLD),)), store, Resources(threads, memory))
    return store, report


def rows_of(store, index):
    relation = store.merged(index)
    return [
        tuple(
            EXACT.scaleb(Decimal(value), -column.scale)
            if isinstance(column, Quantity) and value is not None
            else value
            for value, column in zip(row, relation.columns, strict=False)
        )
        for row in store.database.query(relation.sql)
    ]


@pytest.mark.parametrize("processor", ["host", "generic"])
@pytest.mark.parametrize(
    ("container", "block_size", "threads", "memory", "line_breaks"),
    [
        ("file", 7, 3, 1 << 30, False),
        ("file", 64, 2, 1 << 30, True),
        ("file", 1000, 4, 400_000, False),
        ("gzip", 129, 1, 1 << 30, True),
        ("pipe", 500, 3, 1 << 30, True),
    ],
)
@pytest.mark.parametrize("seed", seeds(1))
def test_any_cutting_gives_the_same(
    seed, container, block_size, threads, memory, line_breaks, processor, tmp_path, monkeypatch
):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", block_size)
    monkeypatch.setattr(kernel, "host", lambda: PROCESSORS[processor])
    data = drifting_rows(Random(seed + block_size), line_breaks=line_breaks)
    store, report = run(stored(data, container, tmp_path), threads, memory)

    python = PythonFolder(FOLD)
    assert not python.add(((a, data[a:z]) for a, z in FOLD.framing.spans(data)), "", False)
    for index, expected in enumerate(python.take_rows()):
        assert merged(GROUPINGS[index], rows_of(store, index)) == merged(GROUPINGS[index], expected)
    builds, declined = report.explanation[FOLD].split("; ")
    assert builds.endswith("times")
    assert int(declined.split()[0].replace(",", "")) < 600


@pytest.mark.parametrize("container", ["file", "gzip", "pipe"])
def test_the_first_bad_row_is_reported_with_its_line(container, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 50)
    data = b'"two\r\nlines",1\n' * 200 + b"a,warm\n" + b"a,cold\n" * 200
    with pytest.raises(KeyfoldError, match="line 401: 'warm'"):
        run(stored(data, container, tmp_path), threads=3)


def test_a_bad_row_ends_the_job_while_the_pipe_is_still_open(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 50)
    reading, writing = os.pipe()
    os.write(writing, b"a,1\n" * 30 + b"a,warm\n" + b"a,1\n" * 30)
    try:
        with pytest.raises(KeyfoldError, match="line 31"):
            run(find_sources([f"/dev/fd/{reading}"])[0], threads=3)
    finally:
        os.close(writing)
        os.close(reading)


def test_a_glob_passes_over_hidden_folders(tmp_path):
    for name in ["_out/part-0", "_out/_temporary/0/part-0"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("a,1\n")
    for pattern in ["_out/**", "_out/**/part-*"]:
        found = find_sources([str(tmp_path / pattern)])
        assert [source.path for source in found] == [str(tmp_path / "_out/part-0")]


@pytest.mark.parametrize("keys", [1, 1000])
def test_stray_rows_are_merged_with_the_rest(keys):
    grouping, store = GROUPINGS[0], Store(GROUPINGS, Database(1 << 30, 2))
    most = [(f"k{n}", n, None, n) for n in range(keys)]
    strays = [("k0", Decimal("0.5"), -1, None), ("new", 0, None, None)]
    for rows in (strays[:1], most, strays):
        store.add(Partial(0, columns_of(grouping.columns, rows), is_final=True))
    found = rows_of(store, 0)
    assert ("ANTI JOIN" in store.merged(0).sql) == (keys > 1)
    assert len(found) == keys + 1
    assert merged(grouping, found) == merged(grouping, most + strays + strays[:1])


def test_threads_that_start_to_cut_together_share_the_code(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(b'"a\nb",1\n' * 200_000))
    for _ in range(5):
        cutting._compiled.cache_clear()
        assert list(keyfold.stats(tmp_path, agg="sum", threads=4)) == [("a\nb", 800_000)]
