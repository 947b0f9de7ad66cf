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
}


@pytest.mark.parametrize("name", TRAPS)
def test_trap(same, name):
    assert "NameError" not in same(START + TRAPS[name], ROWS, partitions=1).outcome
