"""Join clicks with orders by product, and sum up the matches."""

import sys
from pathlib import Path

from pyspark import SparkContext

data = Path(__file__).parent / "data"
clicks_path, orders_path = sys.argv[1:] or [str(data / "clicks.tsv"), str(data / "orders.tsv")]
sc = SparkContext("local[*]", "join")


def parse(line):
    product, number = line.split("\t")
    return product, int(number)


matches = sc.textFile(clicks_path).map(parse).join(sc.textFile(orders_path).map(parse))
count, clicks, orders = matches.values().aggregate(
    (0, 0, 0),
    lambda total, match: (total[0] + 1, total[1] + match[0], total[2] + match[1]),
    lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]),
)
print(f"matches\t{count}")
print(f"clicks\t{clicks}")
print(f"orders\t{orders}")
sc.stop()
