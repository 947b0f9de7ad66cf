"""keyfold against Spark's DataFrame API, on one warm cluster with two executor processes.

Both run in this process, from the call until the sorted rows are in Python.
"""

import time
from pathlib import Path

import polars as pl

import keyfold
from benchmarks.answers import difference
from benchmarks.contenders import Role
from benchmarks.job import Job
from benchmarks.race import read_into_cache
from benchmarks.results import Outcome, Race
from keyfold.engines.spark.cluster import Cluster

MASTER = "local-cluster[2,1,2048]"
WARM_UP_SIZE = 100 << 20  # Enough for the JVM to compile its loops.
_CONF = {
    "spark.executor.memory": "2g",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.sql.shuffle.partitions": "2",
}


def race_on_cluster(job: Job, path: Path, warm_up: Path, repeats: int) -> Race:
    Cluster.connect(MASTER, _CONF)
    entrants = [
        (Outcome("spark-dataframes", Role.PEER), _with_dataframes),
        (Outcome("keyfold", Role.OURS), _with_keyfold),
    ]
    race = Race("cluster", job.name, read_into_cache([path]), [each for each, _ in entrants])
    for _, run in entrants:
        run(job, warm_up)
    answers = {}
    for _ in range(repeats):
        for outcome, run in entrants:
            start = time.perf_counter()
            answers[outcome.role] = run(job, path)
            outcome.seconds.append(time.perf_counter() - start)

    ours, theirs = (_as_table(answers[role]) for role in (Role.OURS, Role.PEER))
    race.result_rows, race.agreeing = theirs.height, 2
    if found := difference(ours, theirs, job.key_count):
        race.outcomes[1].problem = f"differs from spark-dataframes: {found}"
        race.disputed, race.agreeing = True, 1
    return race


def _with_keyfold(job: Job, path: Path) -> list[tuple]:
    return list(getattr(keyfold, job.command)(path, master=MASTER, quiet=True, **job.options))


def _with_dataframes(job: Job, path: Path) -> list[tuple]:
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as f

    read = SparkSession.builder.getOrCreate().read
    if job.command == "words":
        words = read.text(str(path)).select(f.explode(f.split("value", " ")).alias("word"))
        counts = words.where("word != ''").groupBy("word").count()
        # Sorting several partitions would run the last stage twice, once to sample it.
        return counts.repartition(1).sortWithinPartitions(f.desc("count"), "word").collect()
    table = read.csv(str(path), "key INT, value INT", sep=job.data.separator)
    aggregates = (getattr(f, name)("value") for name in job.options["agg"])
    return table.groupBy("key").agg(*aggregates).orderBy("key").collect()


def _as_table(rows: list[tuple]) -> pl.DataFrame:
    return pl.DataFrame([list(map(str, row)) for row in rows], orient="row")
