"""A job gives the same bytes whether its first step is compiled, or passes lines along."""

import random
import statistics
from collections import Counter

import pytest

from keyfold import MRJob, MRStep, SparkConf, SparkContext
from keyfold.mapreduce.mrjob import ReprProtocol, TextProtocol

_RNG = random.Random(6)
_KEYS = ["a", "a b", "a!", "B", "é", '"', "\\", "北京", "🌲", "10", "9", ""]
ROWS = "".join(
    f"{_RNG.choice(_KEYS)}\t{_RNG.choice([_RNG.randint(-50, 50)] * 30 + [10**25, ' 7', '1_0'])}\r\n"
    for _ in range(400)
).encode()
SEEN = []


@pytest.fixture(scope="module")
def sc():
    settings = {"workers": 2, "leastCompiled": 0, "explain": "true"}
    conf = SparkConf().setAll((f"keyfold.{key}", value) for key, value in settings.items())
    with SparkContext(conf=conf) as context:
        yield context


@pytest.fixture
def compare(run_job, capfd, monkeypatch):
    """Run a job both ways, and give what was said of the first."""

    def run(*args, rows=ROWS, **members):
        job = type("Job", (MRJob,), {"OUTPUT_PROTOCOL": ReprProtocol, "mapper": numbers} | members)
        args = "-D", "mapreduce.job.maps=3", *args
        output, counters = run_job(job, rows, *args), run_job.counters
        explanation = capfd.readouterr().err
        monkeypatch.setenv("KEYFOLD_COMPILE", "0")
        assert (output, counters) == (run_job(job, rows, *args), run_job.counters)
        assert "passes lines" in capfd.readouterr().err
        assert output
        return explanation

    return run


def numbers(self, _, line):
    key, number = line.split("\t")
    yield key, int(number)


def pairs(self, _, line):
    key, number = line.split("\t")
    yield (key, len(key)), (int(number), 1)


def by_number(self, _, line):
    for word in line.split():
        yield len(word) * 4, 1


def lenient(self, _, line):
    try:
        yield None, int(line.split("\t")[0])
    except ValueError:
        yield "other", 0


def alike_to_python(self, _, line):
    yield 1, 1
    yield True, 2
    yield 1.0, 4


def total(self, key, values):
    yield key, sum(values)


def highest(self, key, values):
    yield key, max(values)


def count(self, key, values):
    yield key, sum(1 for _ in values)


def mean(self, key, values):
    values = list(values)
    yield key, sum(values) / len(values)


def top(self, key, values):
    for rank, value in enumerate(sorted(values, reverse=True)[:3]):
        yield rank, (key, value)


def joined(self, key, values):
    yield key, ":".join(f"{value}c" for value in sorted(values)[-2:])


def lowest(self, key, values):
    yield key, sorted(values)[: self.options.n]


def add_pairs(self, key, values):
    total = count = 0
    for number, ones in values:
        total += number
        count += ones
    yield key, (total, count)


def median(self, key, values):
    yield key, statistics.median(values)


def everything(self, key, values):
    yield key, (list(values), list(values))


def numbered(self, key, values):
    self.number = getattr(self, "number", 0) + 1
    yield self.number, sum(values)


def remembering(self, key, values):
    SEEN.append(key)
    yield SEEN.pop(0), sum(values)


def counting(self, key, values):
    self.increment_counter("keys", "seen")
    yield key, sum(values)


def printing(self, key, values):
    print(len(key))
    yield key, sum(values)


def configure_args(self):
    MRJob.configure_args(self)
    self.add_passthru_arg("-n", type=int)


@pytest.mark.parametrize(
    ("mapper", "combiner", "reducer"),
    [
        (numbers, None, total),
        (numbers, None, count),
        (numbers, None, mean),
        (numbers, None, top),
        (numbers, None, joined),
        (numbers, total, total),
        (numbers, highest, highest),
        (by_number, total, total),
        (pairs, None, highest),
        (pairs, add_pairs, add_pairs),
        (lenient, None, total),
    ],
)
def test_reducers_become_combiners(compare, mapper, combiner, reducer):
    members = {"mapper": mapper, "reducer": reducer} | ({"combiner": combiner} if combiner else {})
    assert "compiled: " in compare(**members)


def test_options_are_constants(compare):
    assert "compiled: " in compare("-n2", reducer=lowest, configure_args=configure_args)


def test_several_reducers_and_later_steps(compare):
    def steps(self):
        return [MRStep(mapper=self.mapper, reducer=self.reducer), MRStep(reducer=self.everything)]

    assert "compiled: " in compare("--reducers=3", reducer=top, everything=everything, steps=steps)


@pytest.mark.parametrize(("mapper", "reducer"), [(numbers, median), (pairs, everything)])
def test_other_reducers_get_their_values_without_the_lines(compare, mapper, reducer):
    assert "passes lines" not in compare(mapper=mapper, reducer=reducer)


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"reducer": numbered}, "keys in order"),
        ({"reducer": remembering}, "SEEN"),
        ({"reducer": counting}, "keys in order"),
        ({"reducer": printing}, "print"),
        ({"reducer": total, "mapper": alike_to_python}, "a float, a bool"),
        ({"reducer": mean, "combiner": mean}, "combiner"),
        ({"reducer": count, "combiner": total}, "combiner"),
        ({"reducer": count, "combiner": count}, "combiner"),
        ({"reducer": total, "combiner": highest}, "combiner"),
        ({"reducer": everything, "SORT_VALUES": True}, "SORT_VALUES"),
        ({"reducer": total, "reducer_final": lambda _: [(0, 0)]}, "reducer_final"),
        ({"reducer": total, "INTERNAL_PROTOCOL": ReprProtocol}, "protocol"),
    ],
)
def test_what_could_differ_passes_lines(compare, members, reason):
    assert reason in compare(**members).partition("passes lines")[2].splitlines()[0]


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf", b"caf\xe9", b"lone\r"])
def test_text_that_hadoop_would_read_otherwise_passes_lines(compare, start):
    assert "passes lines" in compare(rows=start + ROWS, reducer=total)


def test_errors_are_the_users_own(run_job):
    def twice(self, key, values):
        yield max(values), min(values)

    with pytest.raises(ValueError, match="invalid literal"):
        run_job(type("Job", (MRJob,), {"mapper": numbers, "reducer": total}), ROWS + b"a\tx\n")
    with pytest.raises(ValueError, match="empty"):
        run_job(type("Job", (MRJob,), {"mapper": numbers, "reducer": twice}), ROWS)


def test_against_a_plain_count(run_job):
    def spell(self, key, values):
        yield key, str(sum(values))

    totals = Counter()
    for line in ROWS.decode().splitlines():
        key, number = line.split("\t")
        totals[key] += int(number)
    members = {"mapper": numbers, "reducer": spell, "OUTPUT_PROTOCOL": TextProtocol}
    lines = run_job(type("Job", (MRJob,), members), ROWS).splitlines()
    assert sorted(lines) == sorted(f"{key}\t{number}" for key, number in totals.items())
