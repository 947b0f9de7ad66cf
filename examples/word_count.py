"""How often each word occurs, most frequent first."""

import sys
from pathlib import Path

from pyspark import SparkContext

path = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parent / "data" / "words.txt")
sc = SparkContext("local[*]", "word_count")

counts = (
    sc.textFile(path)
    .flatMap(lambda line: line.split())
    .map(lambda word: (word, 1))
    .reduceByKey(lambda a, b: a + b)
    .sortBy(lambda pair: (-pair[1], pair[0]))
)
for word, count in counts.collect():
    print(f"{word}\t{count}")
sc.stop()
