import itertools
import linecache
import textwrap
from dataclasses import dataclass

import pytest
from kernel_harness import fence_regions

from keyfold import SparkConf, SparkContext
from keyfold.engines.local import tuner
from keyfold.engines.local.rdds import dispatch
from keyfold.files import blocks
from keyfold.rdd import engines

_numbers = itertools.count()


@dataclass
class Run:
    outcome: str  # The result or the exception, spelled out so that 1, 1.0 and True differ.
    explanation: str

    @property
    def is_compiled(self):
        return "compiled: cuts" in self.explanation


@pytest.fixture(autouse=True)
def _kernels_for_small_inputs(monkeypatch):
    fence_regions(monkeypatch)
    monkeypatch.setattr(tuner, "SMALL_INPUT", 0)
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 700)
    monkeypatch.setattr(dispatch, "_PATIENCE_SECONDS", 60)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a program on some text. It finds an RDD in `lines`, and leaves its `result`."""

    def run(source, text, *, compiling=True, partitions=3, workers=2):
        path, name = tmp_path / "input.txt", f"job{next(_numbers)}.py"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        source = textwrap.dedent(source)
        linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
        said = []
        monkeypatch.setenv("KEYFOLD_COMPILE", str(int(compiling)))
        monkeypatch.setattr(engines, "_to_standard_error", said.append)
        settings = {"leastCompiled": 0, "explain": "true", "workers": workers}
        conf = SparkConf().setAll((f"keyfold.{key}", value) for key, value in settings.items())
        with SparkContext("local[2]", conf=conf) as sc:
            lines = sc.textFile(path, partitions)
            names = {"__name__": "__main__", "sc": sc, "lines": lines, "path": path}
            try:
                exec(compile(source, name, "exec"), names)
                outcome = repr(names["result"])
            except Exception as error:
                outcome = repr((error, getattr(error, "__notes__", None)))
        return Run(outcome, "\n".join(said))

    return run


@pytest.fixture
def same(run):
    """Assert that compiling changes nothing, and give the compiled run."""

    def same(source, text, **options):
        compiled = run(source, text, **options)
        assert compiled.outcome == run(source, text, compiling=False, **options).outcome, source
        assert "could not be" not in compiled.explanation, source
        return compiled

    return same
