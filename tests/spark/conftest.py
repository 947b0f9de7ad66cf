"""One real Spark, with two executor processes on loopback, for all the tests in this folder."""

import os
import shutil
from importlib.util import find_spec

import pytest

from keyfold import SparkConf, SparkContext
from keyfold.engines.spark.cluster import Cluster

MASTER = "local-cluster[2,1,1024]"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="package")
def has_spark():
    missing = "PySpark" if not find_spec("pyspark") else None if shutil.which("java") else "Java"
    if missing:
        stop = pytest.fail if os.environ.get("KEYFOLD_REQUIRE_SPARK") else pytest.skip
        stop(f"Spark needs {missing}")


@pytest.fixture(scope="package")
def mounted(tmp_path_factory):
    """The folder behind viewfs://test/data, a URL that only Hadoop's settings give a meaning."""
    return tmp_path_factory.mktemp("mounted")


@pytest.fixture(scope="package")
def cluster(has_spark, mounted, s3_server):
    conf = {
        "spark.hadoop.fs.viewfs.mounttable.test.link./data": mounted.as_uri(),
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.locality.wait": "0",
        **{f"spark.executorEnv.{name}": value for name, value in s3_server.environment.items()},
    }
    cluster = Cluster.connect(MASTER, conf)
    with cluster.in_use():
        yield cluster
    cluster.stop()


@pytest.fixture
def master(cluster):
    return MASTER


@pytest.fixture
def on_both(master):
    """Give what a function of a context gives on Spark, having checked the embedded engine's."""

    def on_both(program, **settings):
        conf = SparkConf().set("spark.default.parallelism", 2)
        conf.setAll((f"keyfold.{key}", value) for key, value in settings.items())
        answers = []
        for each in (master, "local[2]"):
            with SparkContext(each, conf=conf) as sc:
                answers.append(program(sc))
        assert answers[0] == answers[1]
        return answers[0]

    return on_both


@pytest.fixture
def sc(master):
    with SparkContext(master) as sc:
        yield sc
