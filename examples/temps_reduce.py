"""The highest, lowest and mean temperature of each year, by reduceByKey, sorted by year."""

import sys
from pathlib import Path

from pyspark import SparkContext

path = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parent / "data" / "temps.txt")
sc = SparkContext("local[*]", "temps_reduce")


def parse(line):
    year, degrees = line.split(" ")
    return year, int(degrees)


years = (
    sc.textFile(path)
    .map(parse)
    .mapValues(lambda t: (t, t, t, 1))
    .reduceByKey(lambda a, b: (max(a[0], b[0]), min(a[1], b[1]), a[2] + b[2], a[3] + b[3]))
    .mapValues(lambda s: (s[0], s[1], s[2] / s[3]))
    .sortByKey()
)
for year, (highest, lowest, mean) in years.collect():
    print(year, highest, lowest, mean, sep="\t")
sc.stop()
