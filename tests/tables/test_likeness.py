"""Files that look alike share one plan, and that never changes what they give."""

import random

import pytest

from keyfold.errors import KeyfoldError
from keyfold.files.sources import find_sources
from keyfold.tables.count import counting
from keyfold.tables.options import Settings
from keyfold.tables.reading.request import Request
from keyfold.tables.reading.table_file import TableFile

ODD_CELLS = ["", "-", "NA", "word", "7", "1,5", '"1,5"', "1.250", "4c", "2020-01-31", "a;b", "a b",
             "# x", "Total", '"', '"a\nb"', "k", "v", "x:", "\t", "°C"]  # fmt: skip


def plans(paths, by, value, **options):
    request = Request(Settings(options), by, value, one_group=False, needs_value=True)

    def plan(reading):
        return [counting((*reading.key_exprs, request.number(reading, 0)))]

    try:
        return request.scans(find_sources(paths), plan), request.notes, request.warnings
    except KeyfoldError as error:
        return str(error)


def table(chance, separator, width, has_header, oddness):
    rows = [["k", "v", "w"]] * has_header
    for _ in range(chance.choice([1, 2, 3, 8, 130])):
        rows.append([chance.choice(["ab", "g12"]), str(chance.randrange(-9, 99)), "2.5"])
    rows = [row[:width] if width > 1 else row[1:2] for row in rows]
    for _ in range(oddness):
        row = rows[chance.choice([0, 1, -1, chance.randrange(len(rows))]) % len(rows)]
        place = chance.randrange(len(row) + 1)
        row[place : place + 1] = chance.choices(ODD_CELLS, k=chance.choice([0, 1, 1, 1, 1]))
    ending = chance.choice(["\n", "\r\n"])
    return ending.join(map(separator.join, rows)) + chance.choice(["", ending])


@pytest.mark.parametrize("seed", range(2))
def test_a_shared_plan_is_the_one_that_each_file_would_get(write, monkeypatch, seed):
    chance, shared = random.Random(seed), 0
    for _ in range(200):
        shape = chance.choice(",;\t |"), chance.choice([1, 2, 2, 3, 3]), chance.random() < 0.5
        files = [table(chance, *shape, chance.randrange(3)) for _ in range(3)]
        paths = [write(str(n), text) for n, text in enumerate(files)]
        by, value = chance.choice([(1, 2), ("k", "v") if shape[2] else (1, 2), (None, None)])
        if chance.random() < 0.1:
            by, value = ":1", ":4-5"
        options = chance.choice([{}, {}, {"where": "2>=0"}, {"header": True}, {"skip": 0}])
        quick = plans(paths, by, value, **options)
        with monkeypatch.context() as patch:
            patch.setattr(TableFile, "body_if_alike", lambda *_: None)
            assert quick == plans(paths, by, value, **options), files
        shared += isinstance(quick, tuple) and len({id(s.fold) for s in quick[0]}) < len(quick[0])
    assert shared > 15
