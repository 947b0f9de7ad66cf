"""The actions, on a few numbers."""

from operator import add

from pyspark import SparkContext

sc = SparkContext("local[*]", "actions")
numbers = sc.parallelize([8, 3, 5, 3, 12, -1], 2)

print("reduce", numbers.reduce(add))
# The zero counts once for each of the two partitions, and once more to merge them.
print("fold", numbers.fold(100, add))
total, count = numbers.aggregate(
    (0, 0), lambda s, n: (s[0] + n, s[1] + 1), lambda a, b: (a[0] + b[0], a[1] + b[1])
)
print("aggregate", total / count)
print("take", numbers.take(2))
print("top", numbers.top(2))
print("takeOrdered", numbers.takeOrdered(2))
print("count", numbers.count())
print("countByValue", dict(numbers.countByValue()))

seen = sc.accumulator(0)
numbers.foreach(seen.add)
print("foreach", seen.value)
sc.stop()
