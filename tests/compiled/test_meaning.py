"""Programs at the edges of what compiles. Each must give what it gives in Python."""

import math
import sys
from random import Random

import pytest

random = Random(1)
ROWS = "".join(
    f"{random.choice(['ash', 'elm', 'oak', 'yew'])},{random.randint(-9, 9)},{random.randint(-8, 8) / 4}\n"
    for _ in range(300)
)
START = """
import heapq, operator, re
from operator import add
cells = lines.map(lambda line: line.split(','))
ints = cells.map(lambda c: (c[0], int(c[1])))
floats = cells.map(lambda c: (c[0], float(c[2])))
"""

COMPILED = {
    "lambdas on one line": "result = ints.mapValues(lambda v: 1).mapValues(lambda v: v + 1).filter((lambda: lambda p: p[1])()).reduceByKey(lambda a, b: a + b).collect()",
    "a shadowed builtin": "int = lambda text: 7\nresult = cells.map(lambda c: int(c[1])).sum()",
    "a decorator": """
def doubled(f):
    def wrapper(*args):
        return 2 * f(*args)
    return wrapper
@doubled
def size(line):
    return len(line)
result = lines.map(size).sum()""",
    "a variable that changes later": "n = 1\nfirst = ints.mapValues(lambda v: v * n).reduceByKey(add)\nn = 2\nresult = first.collect(), ints.map(lambda p: n).sum()",
    "a class that changes later": """
class Job:
    SCALE = 2
    def mapper(self, line):
        for word in line.split(','):
            yield word, self.SCALE
counts = lines.flatMap(Job().mapper).reduceByKey(add)
Job.SCALE = 3
result = counts.collect(), Job.SCALE""",
    "a broadcast": "names = sc.broadcast({'ash': ('tree', 1.5), 'elm': ('bush', 2.0)})\nresult = ints.filter(lambda p: p[0] in names.value).map(lambda p: names.value[p[0]]).reduceByKey(add).collect()",
    "ints as keys of a dict": "signs = {1: 'one', -2: 'minus'}\nresult = ints.map(lambda p: signs.get(p[1], 'other')).countByValue()",
    "a list that is indexed": "names = ['a', 'b', 'c']\nresult = ints.map(lambda p: names[p[1] % 3]).countByValue()",
    "a named tuple": "from collections import namedtuple\nP = namedtuple('P', 'name n')\nresult = ints.map(lambda p: P(*p)).map(lambda p: (P(p.name, n=p.n > 0), 1)).reduceByKey(add).collect()",
    "None in a key": "result = ints.map(lambda p: p[0] if p[1] else None).countByValue()",
    "1, 1.0 and True as keys": "result = ints.map(lambda p: (1.0 if p[1] == 3 else True if p[1] == 4 else p[1] % 2, 1)).reduceByKey(add).collect()",
    "zeros of both signs": "zeros = ints.mapValues(lambda v: v * 0.0)\nresult = [zeros.reduceByKey(f).collect() for f in (min, max, lambda a, b: a if a < b else b)], zeros.values().distinct().collect()",
    "a sum of negative zeros": "zeros = ints.mapValues(lambda v: -0.0)\nresult = zeros.reduceByKey(add).collect(), zeros.values().sum()",
    "big ints": "result = ints.mapValues(lambda v: v * 10**18).reduceByKey(add).collect()",
    "a zero for each partition": "result = ints.foldByKey(5, add).collect(), ints.aggregateByKey(0, add, max).collect()",
    "a zero that is changed in place": """
def take(state, value):
    state[0] += value
    state[1] += 1
    return state
result = ints.aggregateByKey([0, 0], take, lambda a, b: [a[0] + b[0], a[1] + b[1]]).collect()""",
    "None for no value yet": "result = floats.values().aggregate(None, lambda m, v: v if m is None or v > m else m, lambda a, b: b if a is None else max(a, b))",
    "a count with a condition": "result = ints.values().aggregate(0, lambda n, v: n + 1 if v > 0 else n, add)",
    "a top by appending": """
def take(best, value):
    best.append(value)
    best.sort(reverse=True)
    return best[:3]
result = ints.aggregateByKey([], take, lambda a, b: heapq.nlargest(3, a + b)).collect()""",
    "a top by reducing": "result = ints.mapValues(lambda v: [v]).reduceByKey(lambda a, b: sorted(a + b)[:2]).collect()",
    "statistics": "s = floats.values().stats()\nresult = s.count(), s.min(), s.max(), round(s.mean(), 9), round(s.stdev(), 9), round(ints.values().variance(), 9)",
    "words with empty ones": "result = lines.flatMap(lambda l: l.upper().split(',')).countByValue(), lines.flatMap(lambda l: re.split(r'\\W', l)).countByValue()",
    "a starred target": "def f(line):\n    key, *rest = line.split(',')\n    return key, max([float(x) for x in rest])\nresult = lines.map(f).reduceByKey(add).collect()",
    "a list built in a loop": "def f(line):\n    out = []\n    for w in line.split(','):\n        if w.isalpha():\n            out.append(f'{w}!{len(line)}')\n    return out\nresult = lines.flatMap(f).countByValue()",
    "pairs of neighbours": "result = cells.flatMap(lambda c: [*zip(c, c[1:]), *((c[i], c[-i]) for i in range(1, len(c)))]).countByValue()",
    "a cache": "ints.cache()\nresult = ints.count(), ints.reduceByKey(max).collect(), ints.take(2)",
    "groups in a loop": """
def mean(pair):
    key, values = pair
    total = count = 0
    best = None
    for value in values:
        total += value
        count += 1
        if best is None or value > best:
            best = value
    return f'{key}: {total / count:.2f} {best}'
result = ints.groupByKey().map(mean).collect()""",
    "groups as lists": "result = ints.groupByKey().mapValues(list).filter(lambda p: len(p[1]) > 70).mapValues(sum).collect()",
    "groups that are cached": "groups = ints.groupByKey().cache()\nresult = groups.mapValues(len).collect(), groups.mapValues(list).collect()",
    "groups through a helper": """
def spread(values, places=1):
    values = sorted(values)
    return round(values[-1] - values[-2], places), len(values)
result = floats.groupByKey().map(lambda p: (p[0], spread(p[1]))).collect()""",
    "groups that a helper sorts": "def median_of_top(values):\n    own = list(values)\n    own.sort()\n    return own[-2]\nresult = ints.groupByKey().mapValues(lambda v: median_of_top(v)).collect()",
    "a top by a column that is passed in": "def top(rows, column):\n    return sorted(rows, key=lambda row: row[column])[:2]\nresult = ints.aggregate([], lambda a, v: top(a + [v], 1), lambda a, b: top(a + b, 1))",
    "groups of rows": "rows = cells.map(lambda c: (c[0], int(c[1]), c[2]))\nresult = rows.groupBy(lambda r: r[0]).mapValues(lambda rs: (sum(r[1] for r in rs if r[1] > 0), max(rs, key=lambda r: r[1]))).collect()",
}

# Each has the words that say why it stays in Python.
REFUSED = {
    "a side effect": ("seen = sc.accumulator(0)\nresult = lines.map(lambda l: seen.add(1)).count(), seen.value", "not compiled"),
    "a side effect in a handler": ("bad = sc.accumulator(0)\ndef f(c):\n    try:\n        return 1 // int(c[1])\n    except ArithmeticError:\n        bad.add(1)\nresult = cells.map(f).count(), bad.value", "not compiled"),
    "a captured set that grows": ("seen = set()\ndef new(line):\n    fresh = line not in seen\n    seen.add(line)\n    return fresh\nresult = lines.filter(new).count()", "line 10, `seen.add`"),
    "JSON": ("import json\nresult = cells.map(lambda c: json.loads(c[1])).sum()", "line 8, `json.loads(c[1])`: json.loads is not compiled"),
    "a pattern": ("result = lines.flatMap(lambda l: re.split('a|e', l)).count()", "one character class"),
    "no source": ("result = lines.map(eval('lambda l: 1')).sum()", "source of <lambda> is missing"),
    "a reducer that subtracts": ("result = ints.reduceByKey(lambda a, b: a - b).collect()", "`a - b`"),
    "a reducer that mixes": ("result = ints.mapValues(lambda v: (v, v)).reduceByKey(lambda a, b: (a[0] + b[0], b[1] if b[0] > a[0] else a[1])).collect()", "more than add"),
    "adding texts": ("result = cells.map(lambda c: (c[0], c[1])).reduceByKey(add).collect()", "adding"),
    "adding bools": ("result = ints.map(lambda p: (p, True)).reduceByKey(add).collect()", "first value"),
    "a generator that binds late": ("def f(line):\n    n = 1\n    sizes = (n for w in line.split(','))\n    n = 2\n    return sizes\nresult = lines.flatMap(f).sum()", "n changes after"),
    "an iterator used twice": ("def f(line):\n    sizes = map(len, line.split(','))\n    return sum(sizes) + sum(sizes)\nresult = lines.map(f).sum()", "more than once"),
    "a list with two names": ("def f(line):\n    a = []\n    b = a\n    a.append(1)\n    return b\nresult = lines.flatMap(f).count()", "changing a"),
    "a variance in two passes": ("def f(vs):\n    mean = sum(vs) / len(vs)\n    return sum((v - mean) * (v - mean) for v in vs)\nresult = ints.groupByKey().mapValues(f).collect()", "mean is not known to be the same for every key"),
    "a median": ("result = ints.groupByKey().mapValues(lambda v: sorted(v)[len(v) // 2]).collect()", "one by one"),
    "groups used twice as an iterator": ("def f(v):\n    v = iter(v)\n    return sum(v), sum(v)\nresult = ints.groupByKey().mapValues(f).collect()", "more than once"),
    "an int among floats": ("result = floats.mapValues(lambda v: v or 0).reduceByKey(add).collect()", "int in place of float"),
}  # fmt: skip


@pytest.mark.parametrize("name", COMPILED)
def test_compiled(same, name):
    run = same(START + COMPILED[name], ROWS)
    assert run.is_compiled, run.explanation
    assert "Error" not in run.outcome


@pytest.mark.parametrize("name", REFUSED)
def test_left_to_python(same, name):
    source, reason = REFUSED[name]
    run = same(START + source, ROWS)
    assert not run.is_compiled
    assert reason in run.explanation
    assert "Error" not in run.outcome


@pytest.mark.parametrize(
    "source",
    [
        "ints.count()",
        "cells.map(lambda c: [int(x) for x in c[1:2]]).count()",
        "cells.map(lambda c: (int(c[1]), c[0])[1]).distinct().collect()",
        "cells.map(lambda c: (c[0], c[1])).groupByKey().mapValues(lambda v: len([int(x) for x in v])).collect()",
    ],
)
def test_unused_work_still_raises(same, source):
    run = same(f"{START}result = {source}", ROWS + "ash,warm,1\n" + ROWS + "elm,cold,1\n")
    assert "ValueError" in run.outcome


def test_nan_keeps_its_place(same):
    run = same(START + "result = floats.reduceByKey(max).collect()", "ash,1,nan\n" + ROWS)
    assert "('ash', nan)" in run.outcome


def test_words_in_any_script_and_encoding(same):
    text = "\ufeffΟΔΟΣ b\xa0c  d\r\n\r\né\u2029x \n".encode() * 60 + b"\xff\x00 \xed\xa0\x80 e "
    for cut in ("split()", "split(' ')", "lower().strip().split()", "split(None, 1)"):
        assert same(f"result = lines.flatMap(lambda l: l.{cut}).countByValue()", text).is_compiled


def test_a_line_that_fails_in_a_try_fails_whole(same):
    source = """
        def numbers(line):
            try:
                return [int(word) for word in line.split()]
            except ValueError:
                return []
        result = lines.flatMap(numbers).sum()
    """
    run = same(source, "1 2\n4 x 8\n" * 200 + "1 " * 5000)
    assert (run.outcome, run.is_compiled) == ("5600", True)


def test_float_sums_do_not_depend_on_the_work(run):
    text = "".join(
        f"k,0,{random.uniform(-1, 1) * 10 ** random.randint(-12, 9)}\n" for _ in range(500)
    )
    source = START + "result = floats.reduceByKey(add).collect()"
    runs = [run(source, text, partitions=count, workers=count) for count in (1, 2, 5)]
    exact = math.fsum(float(line[4:]) for line in text.split())
    assert {(one.outcome, one.is_compiled) for one in runs} == {(repr([("k", exact)]), True)}


def test_a_module_is_as_workers_see_it(run, tmp_path, monkeypatch):
    (tmp_path / "limits.py").write_text("LIMIT = 3\ndef is_high(p):\n    return p[1] > LIMIT\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "limits", raising=False)
    source = START + "import limits\n{}\nresult = ints.filter(limits.is_high).count()"
    first, changed = (run(source.format(line), ROWS) for line in ("", "limits.LIMIT = 0"))
    assert first.is_compiled
    assert changed.outcome == first.outcome
    assert "limits.LIMIT may be different" in changed.explanation


def test_source_that_has_changed_is_not_read(same):
    source = """
        import linecache
        size = lambda line: 1
        name = size.__code__.co_filename
        linecache.cache[name][2][2] = "size = lambda line: 2\\n"
        result = lines.map(size).sum()
    """
    assert "has changed" in same(source, ROWS).explanation
