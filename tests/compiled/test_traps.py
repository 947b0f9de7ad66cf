"""Programs that a careless reading of Python would get wrong."""

import pytest

ROWS = "".join(f"{['ash', 'elm', 'oak'][n % 3]} {n * 7 % 11 - 3} x\n" for n in range(120))
START = """
from collections import Counter
from functools import partial
ints = lines.map(str.split).map(lambda c: (c[0], int(c[1])))
"""

TRAPS = {
    "a set that is filled before the values are used": """
def f(values):
    odd = set()
    odd.add(3)
    return sum(1 for v in values if v not in odd)
result = ints.groupByKey().mapValues(f).collect()""",
    "a function made before the values get their name": """
def f(values):
    size = lambda: len(listed)
    listed = list(values)
    return size(), max(listed)
result = ints.groupByKey().mapValues(f).collect()""",
    "a private attribute beside the values": """
class Job:
    __scale = 2
    def total(self, values):
        return sum(values) * self.__scale
result = ints.groupByKey().mapValues(Job().total).collect()""",
    "an odd word that needs its line": """
result = lines.flatMap(lambda l: [(None, len(l)) if w == 'x' else (w, 1) for w in l.split()])\\
    .reduceByKey(max).collect()""",
    "a handler that needs the line": """
def f(line):
    for word in line.split():
        try:
            yield int((len(word) - 4.0) * 1e308)
        except OverflowError:
            yield len(line)
result = lines.flatMap(f).map(lambda n: n % 100).sum()""",
    "None as a key of a Counter": """
counts = Counter({None: 5})
def f(line):
    try:
        return counts[None]
    except TypeError:
        return 0
result = lines.map(f).sum()""",
    "functions made in a loop": """
def f(line):
    sizes = []
    for word in line.split():
        sizes.append(lambda: len(word))
    return [size() for size in sizes]
result = lines.flatMap(f).sum()""",
    "functions made in a comprehension": """
result = lines.flatMap(lambda l: [(w, lambda: len(w)) for w in l.split()] if l else []).count()
result = result, lines.flatMap(
    lambda l: [f() for _, f in [(w, lambda: len(w)) for w in l.split()]]).sum()""",
    "functions made for an inner loop": """
result = lines.flatMap(
    lambda l: [f() for f in [g for w in l.split() for g in [lambda: len(w)]]]).sum()""",
    "a global that a loop over the values assigns": """
last = None
def f(values):
    global last
    total = 0
    for last in values:
        total += last
    return total, peek()
def peek():
    return last
result = ints.groupByKey().mapValues(f).collect()""",
    "a range up to None": "result = ints.flatMap(lambda p: range(p[1], None)).count()",
    "an empty slot": """
class Job:
    __slots__ = ('limit',)
job = Job()
result = lines.filter(lambda l: job.limit is None).count()""",
    "the top of none": "result = [ints.values().top(n) for n in (0, -1)]",
    "the top of very many": "result = ints.values().top(10**9)",
    "a keyword that later steps change": """
wanted = {'ash'}
def is_in(line, names):
    return line[:3] in names
def note(line):
    wanted.add('elm')
    return line
result = lines.filter(partial(is_in, names=wanted)).map(note).collect()""",
    "a set in a tuple that later steps change": """
wanted = ({'ash'},)
def note(line):
    wanted[0].add('elm')
    return line
result = lines.filter(lambda line: line[:3] in wanted[0]).map(note).collect()""",
    "an odd word that needs its line, on the second path": """
result = lines.flatMap(lambda l: [(w, 1) if w != 'x' else (len(l), 1) for w in l.split()])\\
    .reduceByKey(max).collect()""",
    "a sort key that reads the new value": """
def take(best, v):
    return sorted(best + [v], key=lambda x: abs(x - v))[:2]
result = ints.values().aggregate([], take, lambda a, b: a + b)""",
    "a sort key that changes after the sort": """
def take(best, v):
    sign = 1
    best = sorted(best + [v], key=lambda x: sign * x)
    sign = -1
    return best[:2]
result = ints.values().aggregate([], take, lambda a, b: a + b)""",
    "a comprehension over values that an earlier step sorted": """
result = ints.groupByKey().mapValues(sorted).map(lambda p: [2 * v for v in p[1]][:3]).collect()""",
    "a filter that sorts the values in place": """
def is_wide(values):
    values.sort()
    return values[-1] > values[0]
lists = ints.groupByKey().mapValues(list).values()
result = lists.filter(is_wide).map(lambda v: v[0]).collect()""",
    "a list that is sorted behind another name": """
def by_iterator(values):
    rest = iter(values)
    values.sort()
    return list(rest)[0]
def by_name(values):
    same = values
    values.sort()
    return same[0]
groups = ints.groupByKey().mapValues(list)
result = [groups.mapValues(f).collect() for f in (by_iterator, by_name)]""",
    "a comprehension that hides an argument": """
def f(k, values):
    return [sum([v * k for v in values]) for k in (1, 2)]
result = ints.groupByKey().mapValues(partial(f, 5)).collect()""",
    "a start that an inner function changes": """
def f(values):
    def restart():
        nonlocal total
        total = 100
    total = 0
    restart()
    for v in values:
        total += v
    return total
result = ints.groupByKey().mapValues(f).collect()""",
    "values that leave by a global": """
def f(values):
    global last
    last = list(values)
    return peek()
def peek():
    return len(last)
result = ints.groupByKey().mapValues(f).collect()""",
    "an unused list that fails as a later loop might": """
def f(line):
    unused = [1 // sum(len(p) for p in w.split('x')) for w in line.split()]
    return 1 // sum(len(w) for w in line.split())
result = lines.map(f).sum()""",
    "a zero that the first step drops": """
def take(s, v):
    return (v, 1) if s[0] is None else (max(s[0], v), s[1] + 1)
result = ints.aggregateByKey((None, 0.0), take, lambda a, b: (max(a[0], b[0]), a[1] + b[1]))
result = result.collect()""",
    "a rounding that is no zero": """
take = lambda s, v: round(v, 0) + v if s is None else s + v
result = ints.mapValues(float).aggregateByKey(None, take, lambda a, b: a + b).collect()""",
    "a key with a line break": "result = lines.map(lambda l: l[0] + '\\n').countByValue()",
    "a named tuple among plain keys": """
from collections import namedtuple
Odd = namedtuple('Odd', 'n')
result = ints.map(lambda p: p[0] + '' if p[1] != 7 else Odd(1)).distinct().collect()""",
}

# These need several partitions.
TRAPS_APART = {
    "one NaN as a key": """
nan = float('nan')
result = list(ints.map(lambda p: p[1] if p[1] else nan).countByValue().items())""",
    "an object as a key": """
class Missing:
    def __repr__(self):
        return 'missing'
missing = Missing()
result = ints.map(lambda p: (p[0], p[1] or missing)).distinct(1).count()""",
    "a zero that wins a tie in a later partition": """
later = lambda s, v: v if v[0] >= s[0] else s
rows = sc.textFile(path, 40).map(lambda l: (0, (int(l == 'ash -3 x') - 1, 1)))
result = rows.foldByKey((0, 0), later).collect()""",
    "a merge that can fail": """
def merge(a, b):
    share = 1 // (b - b)
    return a + b
result = ints.aggregateByKey(0, lambda n, v: n + v, merge).collect()""",
}


@pytest.mark.parametrize("name", TRAPS)
def test_trap(same, name):
    assert "NameError" not in same(START + TRAPS[name], ROWS, partitions=1).outcome


@pytest.mark.parametrize("name", TRAPS_APART)
def test_trap_between_partitions(same, name):
    assert "NameError" not in same(START + TRAPS_APART[name], ROWS, partitions=7).outcome
