"""The installed PySpark as the specification: its signatures, its examples and its results."""

import doctest
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import keyfold
from keyfold.rdd.unsupported import NeedsPySpark

REQUIRED = bool(os.environ.get("KEYFOLD_REQUIRE_SPARK"))
pyspark = __import__("pyspark") if REQUIRED else pytest.importorskip("pyspark")

METHODS = [name for name in vars(pyspark.RDD) if not name.startswith("_")]
REFUSED = [name for name in METHODS if "PySpark" in (getattr(keyfold.RDD, name).__doc__ or "")]
OFFERED = [name for name in METHODS if name not in REFUSED]


@pytest.mark.parametrize("name", OFFERED)
def test_parameters_are_the_same(name):
    def parameters(owner):
        method = getattr(owner, name)
        found = inspect.signature(getattr(method, "fget", method)).parameters.values()
        return [
            (p.name, p.kind, "function" if callable(p.default) else repr(p.default)) for p in found
        ]

    assert parameters(keyfold.RDD) == parameters(pyspark.RDD)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", OFFERED)
def test_docstring_examples(name, make_context, tmp_path):
    def print_in_driver(*args):
        """PySpark's examples expect nothing from tasks, whose output goes to the JVM's."""
        if not keyfold.TaskContext.get():
            print(*args)

    sc = make_context("local[4]")
    sc.setCheckpointDir(tmp_path)
    names = {"sc": sc, "sys": sys, "print": print_in_driver, "__name__": "__main__"}
    names |= {name: getattr(keyfold, name) for name in ("RDD", "StorageLevel", "portable_hash")}
    text = (getattr(pyspark.RDD, name).__doc__ or "").replace("from pyspark ", "from keyfold ")
    text = text.replace("py4j.protocol.Py4JJavaError", "ValueError")
    test = doctest.DocTestParser().get_doctest(text, names, name, None, None)
    report = []
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=report.append)
    assert not outcome.failed, "".join(report)


@pytest.mark.parametrize("name", REFUSED)
def test_what_needs_the_jvm_says_so(name, sc):
    with pytest.raises(NeedsPySpark, match=f"{name}.*Use PySpark"):
        getattr(sc.range(1), name)("anything")


def test_the_docs_list_every_method():
    page = (Path(__file__).parents[2] / "docs" / "rdd.md").read_text()
    assert [name for name in METHODS if f"`{name}`" not in page] == []


@pytest.mark.skipif(not (REQUIRED or shutil.which("java")), reason="PySpark needs Java")
def test_generated_pipelines_give_the_same(tmp_path):
    def output(label, *command):
        (tmp_path / label).mkdir()
        program = [Path(__file__).with_name("pipelines.py"), "1", "31", tmp_path / label]
        settings = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
        done = subprocess.run(
            [sys.executable, *command, *program],
            env=os.environ | settings | {"PYTHONUTF8": "1", "PYTHONHASHSEED": "0"},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    expected = output("pyspark")
    run = ["-m", "keyfold", "run"]
    assert len(expected) > 100
    assert output("driver", *run) == expected
    assert output("workers", *run, "--conf", "keyfold.smallInput=0", "--memory", "8KB") == expected
