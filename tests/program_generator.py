"""Make up RDD programs from typed pieces of Python, and rows for them to read."""

PRELUDE = """
import heapq, math, operator, re
from collections import namedtuple
LIMIT, NAMES, WEIGHTS = 3, {"ash", "elm", "é", "a", "b", "c", "d"}, {"ash": 2, "oak": -1, "": 7}
Reading = namedtuple("Reading", "key value")
def clamp(n, low=-5):
    if n < low:
        return low
    return n
def number(text):
    try:
        return int(text)
    except ValueError:
        return -1
"""

# In a template, each of T, I, F and B in braces stands for an expression of that type.
LEAVES = {
    "T": ["f[0]", "f[0]", "f[3]", "f[-1]", "line", "'ash'"],
    "I": ["int(f[1])", "int(f[1])", "number(f[3])", "len(f)", "LIMIT", "7", "-2"],
    "F": ["float(f[2])", "float(f[2])", "float(f[1])", "0.5"],
    "B": ["f[0] in NAMES", "f[3].isdigit()", "bool(f[3])"],
}
TEMPLATES = {
    "T": """{T}.lower() ; {T}.upper() ; {T}.strip() ; {T}.rstrip('h ') ; {T}[:2] ; {T}[1:-1]
        ; {T}[{I}:] ; ({T} + {T}) ; {T}.replace('a', '--') ; str({I}) ; ({T} if {B} else {T})
        ; ({T} or 'none') ; {T}.split(' ')[0] ; '_'.join({T}.split()) ; re.sub('[^a-z]+', '', {T})
        ; {T}.partition(' ')[2] ; max({T}, {T})""",
    "I": """({I} + {I}) ; ({I} - {I}) ; ({I} * {I}) ; ({I} // 3) ; ({I} % -4) ; ({I} // ({I} or 1))
        ; (-{I}) ; abs({I}) ; len({T}) ; min({I}, {I}) ; max({I}, 0, {I}) ; int({F}) ; round({F})
        ; clamp({I}) ; {T}.find('a') ; {T}.count('a') ; WEIGHTS.get({T}, 0) ; ({B} + {B})
        ; len({T}.split()) ; sum(len(w) for w in {T}.split(' ')) ; ({I} if {B} else {I})
        ; len([w for w in re.findall(r'\\w+', {T}) if w != 'a']) ; math.floor({F}) ; ({I}) ** 2""",
    "F": """({F} + {F}) ; ({F} * {I}) ; ({I} / 4) ; ({F} - 1) ; ({F} // 2) ; ({F} % 1.5) ; (-{F})
        ; abs({F}) ; round({F}, 1) ; max({F}, {F}) ; float({I}) ; ({F} if {B} else {F})""",
    "B": """({I} < {I}) ; ({F} >= {I}) ; ({T} == {T}) ; ({T} < {T}) ; ({T} in {T}) ; (not {B})
        ; ({B} and {B}) ; ({B} or {B}) ; {T}.startswith(('a', 'e')) ; {T}.endswith({T})
        ; (0 <= {I} < 9) ; ({I} in (1, 2, 3)) ; (({I}, {T}) > ({I}, {T})) ; ({T} != {I})
        ; any(w.isalpha() for w in {T}.split())""",
}
BODIES = [
    "return [({K}, {V})]",
    "if {B}:\n        return []\n    return [Reading({K}, {V})]",
    "unused = {I} // ({I} + 40)\n    yield {K}, {V}",
    "yield {K}, {V}\n    if {B}:\n        yield {K}, {V}",
    "try:\n        return [({K}, {V})]\n    except (ValueError, IndexError):\n        return ()",
    "for word in {T}.split():\n        if word == 'a':\n            continue\n        yield word, {V}",
    "return [((word, {K}), {V}) for word in f[3].split(' ') if word]",
    "for i in range(len(f) - 1):\n        yield (f[i], f[i + 1]), {V}",
    "return [((i, a == b), {V}) for i, a in enumerate(f) for b, _ in zip(f, f[3:])]",
    "n = 0\n    for word in f:\n        n += word < {T}\n    yield n, {V}",
]
# Each is a kind of value, and what is done with the pairs.
ENDINGS = [
    ("{I}", "reduceByKey(operator.add).collect()"),
    ("{I}", "reduceByKey(lambda a, b: b if b > a else a, 2).glom().collect()"),
    ("{F}", "reduceByKey(min).collect()"),
    ("{F}", "reduceByKey(lambda a, b: a if a > b else b).collect()"),
    ("round({F} * 4) / 4", "reduceByKey(lambda a, b: a + b).collect()"),
    ("({I}, {F})", "reduceByKey(lambda a, b: (a[0] + b[0], max(b[1], a[1]))).collect()"),
    ("({F}, {I})", "reduceByKey(max).collect()"),
    ("({I}, {T})", "reduceByKey(lambda a, b: a if a[0] < b[0] else b).collect()"),
    ("{T}", "reduceByKey(lambda a, b: b).collect()"),
    ("{I}", "foldByKey(10, operator.add).collect()"),
    ("{I}", "aggregateByKey((0, -math.inf), lambda s, v: (s[0] + 1, max(s[1], v)), lambda a, b: (a[0] + b[0], max(a[1], b[1]))).collect()"),
    ("{F}", "combineByKey(lambda v: [v], lambda a, v: sorted(a + [v])[-2:], lambda a, b: sorted(a + b)[-2:]).collect()"),
    ("{I}", "groupByKey().mapValues(lambda v: (len(v), sum(v), min(v), heapq.nlargest(2, v))).collect()"),
    ("({T}, {F})", "groupByKey().map(lambda p: (p[0], sorted(p[1], key=lambda x: -x[1])[:3])).collect()"),
    ("{B}", "distinct().collect()"),
    ("{F}", "countByValue()"),
    ("{T}", "countByKey()"),
    ("{T}", "count()"),
    ("{I}", "values().sum()"),
    ("{F}", "values().max()"),
    ("{I}", "values().fold(3, operator.add)"),
    ("{F}", "values().takeOrdered(4)"),
    ("{I}", "top(3, key=lambda pair: pair[1])"),
    ("{I}", "min(key=operator.itemgetter(1))"),
]  # fmt: skip


def expand(template, random, depth):
    class Expressions(dict):
        def __missing__(self, kind):
            if random.random() < 0.75**depth * (depth < 3):
                choices = [choice.strip() for choice in TEMPLATES[kind].split(";")]
                return expand(random.choice(choices), random, depth + 1)
            return random.choice(LEAVES[kind])

    return template.format_map(Expressions())


def program(random, number):
    value, ending = ENDINGS[number % len(ENDINGS)]
    key = random.choice(["{T}", "{T}", "{I}", "({B}, {T})", "{F}"])
    body = random.choice(BODIES).replace("{K}", key).replace("{V}", value)
    return (
        f"{PRELUDE}\ndef parse(line):\n    f = line.split(',')\n    {expand(body, random, 1)}\n"
        f"result = lines.filter(lambda line: line and line[0] != '#').flatMap(parse).{ending}\n"
    )


def rows(random, count=150):
    """Most files have a few rows that only Python can read, and some have one that is an error."""
    words = ["ash", "Elm", "oak", " ash ", "", "a b a", "12", "a"]
    words += random.choice([[], [], ["é", "ÉCOLE", "字\xa0x", "٣"]])

    def row():
        cells = [random.choice(words), random.randint(-9, 30), random.randint(-40, 40) / 8]
        cells.append(random.choice(words))
        if random.random() < 0.04:
            cells[1] = random.choice(["1_0", " 4", "+3", "٣", "-0", 2**64 if is_wild else 5])
            cells[2] = random.choice(["1e1", "-0.0", "0.0", "5.", "nan" if is_wild else ".5"])
        return ",".join(map(str, cells))

    is_wild = random.random() < 0.15
    lines = [row() for _ in range(count)] + ["", "# note"]
    lines += random.choice([["short"], ["x,y,z,w"]]) if random.random() < 0.1 else []
    random.shuffle(lines)
    end = random.choice(["\n", "\n", "\r\n", "\r"])
    return random.choice(["", "\ufeff"]) + end.join(lines) + random.choice(["", end])
