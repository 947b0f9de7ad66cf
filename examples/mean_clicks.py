"""The mean number of clicks for each product."""

import sys
from pathlib import Path

from pyspark import SparkContext

path = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parent / "data" / "clicks.tsv")
sc = SparkContext("local[*]", "mean_clicks")


def parse(line):
    product, clicks = line.split("\t")
    return product, (int(clicks), 1)


means = (
    sc.textFile(path)
    .map(parse)
    .reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
    .mapValues(lambda total: total[0] / total[1])
)
for product, mean in means.collect():
    print(f"{product}\t{mean}")
sc.stop()
