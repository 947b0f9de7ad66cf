"""A PySpark program that runs generated pipelines, and prints only what PySpark defines.

Usage: pipelines.py SEED COUNT FOLDER. Every pipeline takes and gives pairs of a key and a number.
"""

import gzip
import random
import sys
from operator import add
from pathlib import Path

from pyspark import SparkConf, SparkContext

KEYS = [0, 1, -1, 7, 2**70, 2.5, None, "", "ash", "elm", "é", "北京", "🌲", b"b", (1, "a"), (None,)]
BYTES = [b"a", b"bc ", b"\n", b"\n", b"\r", b"\r\n", b"\xc3\xa9", b"\xff", b"\xe2\x82", b"\x0b"]
BYTES += [b"\xed\xa0\x80", b"\xed\xb0", b"\xf0\x9f\x8c", b"\xf4\x90\x80\x80", b"\xc0\xaf"]
BYTES += [b"\xef\xbb\xbf", b"\xe2\x80\xa8"]


def total(pair):
    return sum(part or 0 for part in pair)


# What a step leaves open: nothing, the order within partitions, or also which partition has a row.
NOTHING, ORDER, PLACE = range(3)
# Name: the step, the most that may be open before it, and what it opens.
STEPS = {
    "map": (lambda r, o, n: r.map(lambda p: (p[0], p[1] * n)), PLACE, NOTHING),
    "filter": (lambda r, o, n: r.filter(lambda p: p[1] % 3), PLACE, NOTHING),
    "flatMap": (lambda r, o, n: r.flatMap(lambda p: [p] * (p[1] % 3)), PLACE, NOTHING),
    "flatMapValues": (lambda r, o, n: r.flatMapValues(lambda v: range(v % 3)), PLACE, NOTHING),
    "keyBy": (lambda r, o, n: r.values().keyBy(lambda v: v % 5), PLACE, NOTHING),
    "glom": (lambda r, o, n: r.glom().map(lambda rows: (len(rows), 1)), ORDER, NOTHING),
    "zipWithIndex": (lambda r, o, n: r.keys().zipWithIndex(), NOTHING, NOTHING),
    "zipWithUniqueId": (lambda r, o, n: r.keys().zipWithUniqueId(), NOTHING, NOTHING),
    "zip": (lambda r, o, n: r.keys().zip(r.values()), NOTHING, NOTHING),
    "cache": (lambda r, o, n: r.cache(), PLACE, NOTHING),
    "union": (lambda r, o, n: r.union(o), PLACE, NOTHING),
    "unionAlike": (lambda r, o, n: r.partitionBy(n) + o.partitionBy(n), PLACE, ORDER),
    "coalesce": (lambda r, o, n: r.coalesce(n), PLACE, PLACE),
    "repartition": (lambda r, o, n: r.repartition(n), PLACE, PLACE),
    "cartesian": (
        lambda r, o, n: r.keys().cartesian(o.values().filter(lambda v: v < 0)),
        PLACE,
        ORDER,
    ),
    "distinct": (lambda r, o, n: r.distinct(), PLACE, ORDER),
    "partitionBy": (lambda r, o, n: r.partitionBy(n, lambda k: hash(repr(k))), PLACE, ORDER),
    "reduceByKey": (lambda r, o, n: r.reduceByKey(add), PLACE, ORDER),
    "foldByKey": (lambda r, o, n: r.foldByKey(100, add, n), ORDER, ORDER),
    "aggregateByKey": (lambda r, o, n: r.aggregateByKey(3, max, add), ORDER, ORDER),
    "combineByKey": (lambda r, o, n: r.combineByKey(lambda v: v + 9, add, max), ORDER, ORDER),
    "groupByKey": (lambda r, o, n: r.groupByKey(n).mapValues(sum), PLACE, ORDER),
    "join": (lambda r, o, n: r.join(o).mapValues(total), PLACE, ORDER),
    "joinAlike": (
        lambda r, o, n: r.partitionBy(n).join(o.partitionBy(n)).mapValues(total),
        PLACE,
        ORDER,
    ),
    "leftOuterJoin": (lambda r, o, n: r.leftOuterJoin(o, n).mapValues(total), PLACE, ORDER),
    "rightOuterJoin": (lambda r, o, n: r.rightOuterJoin(o).mapValues(total), PLACE, ORDER),
    "fullOuterJoin": (lambda r, o, n: r.fullOuterJoin(o, n).mapValues(total), PLACE, ORDER),
    "cogroup": (
        lambda r, o, n: r.cogroup(o).mapValues(lambda g: sum(g[0]) - len(g[1])),
        PLACE,
        ORDER,
    ),
    "subtract": (lambda r, o, n: r.subtract(o), PLACE, ORDER),
    "subtractByKey": (lambda r, o, n: r.subtractByKey(o, n), PLACE, ORDER),
    "intersection": (lambda r, o, n: r.intersection(o), PLACE, ORDER),
}
# Name: the action, and the most that may be open before it.
ACTIONS = {
    "count": (lambda r: r.count(), PLACE),
    "sum": (lambda r: r.values().sum(), PLACE),
    "fold": (lambda r: r.values().fold(10, add), PLACE),
    "treeAggregate": (lambda r: r.values().treeAggregate(10, add, add), PLACE),
    "top": (lambda r: r.values().top(3), PLACE),
    "countByKey": (lambda r: sorted(r.countByKey().items(), key=repr), PLACE),
    "lookup": (lambda r: sorted(r.lookup("ash")), PLACE),
    "sortBy": (lambda r: r.sortBy(repr, False, 3).collect(), PLACE),
    "histogram": (lambda r: r.values().histogram([-9, 0, 9, 18]), PLACE),
    "take": (lambda r: r.take(5), NOTHING),
    "takeOrdered": (lambda r: r.takeOrdered(4, lambda p: p[1] % 3), NOTHING),
    "stats": (lambda r: [str(float(v)) for v in r.values().stats().asDict().values()], NOTHING),
}


def pairs(sc, chance):
    rows = [(chance.choice(KEYS), chance.randint(-3, 9)) for _ in range(chance.choice([0, 5, 23]))]
    return sc.parallelize(rows, chance.randint(1, 3))


def run_pipeline(sc, chance, last):
    rdd, left_open, names = pairs(sc, chance), NOTHING, []
    for name in [*chance.sample(sorted(STEPS), chance.randint(0, 2)), last]:
        step, allowed, opens = STEPS[name]
        if left_open > allowed:
            rdd, left_open, names = pairs(sc, chance), NOTHING, []
        rdd = step(rdd, pairs(sc, chance), chance.randint(1, 3))
        left_open = max(left_open, opens)
        names.append(name)
    parts = [[repr(row) for row in part] for part in rdd.glom().collect()]
    if left_open == PLACE:
        parts = [[row for part in parts for row in part]]
    print(names, rdd.getNumPartitions(), [sorted(part) if left_open else part for part in parts])
    name = chance.choice([name for name, (_, allowed) in ACTIONS.items() if left_open <= allowed])
    print(names, name, ACTIONS[name][0](rdd))


def read_files(sc, chance, folder):
    folder.mkdir()
    for name in ("a.txt", "b.txt", "c.gz"):
        text = b"".join(chance.choices(BYTES, k=chance.choice([0, 3, 60, 60])))
        (folder / name).write_bytes(gzip.compress(text, mtime=0) if "gz" in name else text)
    paths = ",".join(str(folder / name) for name in ("a.txt", "c.gz", "b*"))
    print(sc.textFile(paths, chance.randint(1, 9), chance.random() < 0.8).glom().collect())
    whole = sc.wholeTextFiles(str(folder)).map(lambda p: (p[0].rpartition("/")[2], p[1]))
    print(sorted(whole.collect()))


def main(seed, count, folder):
    conf = SparkConf().set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1")
    sc = SparkContext("local[2]", conf=conf.set("spark.driver.bindAddress", "127.0.0.1"))
    chance = random.Random(seed)
    for number in range(count):
        run_pipeline(sc, chance, sorted(STEPS)[number % len(STEPS)])
        if number % 3 == 0:
            read_files(sc, chance, folder / str(number))
            size, slices = chance.choice([7, 50, 2500]), chance.randint(1, 6)
            for rows in (range(size), list(range(size))):
                print(sc.parallelize(rows, slices).glom().map(len).collect())
    print(sc.parallelize("the sorted rows", 3).sortBy(str).glom().collect())
    sc.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
