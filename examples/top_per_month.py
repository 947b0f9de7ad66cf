"""The two highest temperatures of each month."""

import sys
from pathlib import Path

from pyspark import SparkContext

path = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parent / "data" / "weather.tsv")
sc = SparkContext("local[*]", "top_per_month")


def parse(line):
    time, degrees = line.split("\t")
    return time[:7], int(degrees[:-1])


months = (
    sc.textFile(path)
    .map(parse)
    .groupByKey()
    .mapValues(lambda degrees: sorted(degrees, reverse=True)[:2])
    .sortByKey()
)
for month, highest in months.collect():
    print(month, *highest, sep="\t")
sc.stop()
