"""The highest, lowest and mean temperature of each year, by groupByKey, hottest year first."""

import sys
from pathlib import Path

from pyspark import SparkContext

path = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parent / "data" / "temps.txt")
sc = SparkContext("local[*]", "temps_group")


def parse(line):
    year, degrees = line.split(" ")
    return year, int(degrees)


years = (
    sc.textFile(path)
    .map(parse)
    .groupByKey()
    .mapValues(lambda ts: (max(ts), min(ts), sum(ts) / len(ts)))
    .sortBy(lambda pair: (-pair[1][0], pair[0]))
)
for year, (highest, lowest, mean) in years.collect():
    print(year, highest, lowest, mean, sep="\t")
sc.stop()
