"""The installed mrjob as the specification: its own examples, and programs of ours on both."""

import gzip
import json
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

mrjob = pytest.importorskip("mrjob")
pytest.importorskip("mrjob.job", exc_type=ImportError)

from mrjob import protocol as their_protocols  # noqa: E402

from keyfold.mapreduce import mrjob as our_protocols  # noqa: E402

SHIPPED = Path(mrjob.__file__).parent / "examples"
POEMS = sorted((SHIPPED / "docs-to-classify").iterdir())
OURS = Path(__file__).parents[2] / "examples"

# mrjob numbers its part files in key order, but prints them in any.
ORACLE = ("--no-conf", "--no-bootstrap-mrjob", "-q", "--output-dir", "theirs")


@pytest.fixture
def both(run_script, tmp_path):
    """Give what keyfold prints for a program, and what mrjob writes."""

    def run(script, *args, runner="inline"):
        if isinstance(script, str):
            source, script = script, tmp_path / "job.py"
            script.write_text(textwrap.dedent(source))
        command = [sys.executable, script, *args, *ORACLE, "-r", runner, "--num-cores", "1"]
        with subprocess.Popen(command, cwd=tmp_path) as theirs:
            ours = run_script(script, *args)
        assert (ours.returncode, theirs.returncode) == (0, 0), ours.stderr
        parts = sorted((tmp_path / "theirs").glob("part-*"))
        return ours.stdout, b"".join(part.read_bytes() for part in parts)

    return run


@pytest.mark.parametrize(
    ("name", "args", "runner"),
    [
        ("mr_count_lines_by_file", [], "inline"),
        ("mr_count_lines_right", [], "inline"),
        ("mr_grep", ["-e", "the [a-k]"], "local"),
        ("mr_most_used_word", [], "inline"),
        ("mr_most_used_word", ["--stop-words-file", POEMS[0]], "inline"),
        ("mr_next_word_stats", [], "inline"),
        ("mr_text_classifier", ["--max-ngram-size", "2"], "inline"),
        ("mr_wc", [], "inline"),
        ("mr_word_freq_count", [], "inline"),
        ("mr_words_containing_u_freq_count", [], "local"),
    ],
)
def test_shipped_examples(both, name, args, runner):
    inputs = POEMS[2:8] if runner == "inline" else POEMS[2:3]
    ours, theirs = both(SHIPPED / f"{name}.py", *args, *inputs, runner=runner)
    if name == "mr_text_classifier":  # Its dicts follow the order of a set.
        ours, theirs = (
            [list(map(json.loads, line.split(b"\t"))) for line in output.splitlines()]
            for output in (ours, theirs)
        )
    assert ours == theirs
    assert ours


def test_the_example_that_counts_for_each_mapper(both):
    outputs = both(SHIPPED / "mr_count_lines_wrong.py", *POEMS[:3])
    ours, theirs = (sum(map(int, output.split()[1::2])) for output in outputs)
    assert ours == theirs > 0


def test_the_example_that_samples(both):
    ours, theirs = both(SHIPPED / "mr_log_sampler.py", "--sample-size", "9999", POEMS[1])
    assert sorted(ours.splitlines()) == sorted(theirs.splitlines())


def test_the_example_that_fails(run_script):
    done = run_script(SHIPPED / "mr_boom.py", POEMS[0])
    assert (done.returncode, done.stdout) == (1, b"")
    assert "BOOM" in done.stderr


def test_the_example_that_reads_web_archives(both, tmp_path):
    writers = pytest.importorskip("warcio.warcwriter")
    with open(tmp_path / "pages.wet", "wb") as file:
        writer = writers.WARCWriter(file, gzip=False)
        for url in "http://a.test/contact", "http://a.test/", "http://b.test/x":
            (tmp_path / "page").write_bytes(b"Call 212-555-01%d now" % len(url))
            with open(tmp_path / "page", "rb") as page:
                details = {"payload": page, "warc_content_type": "text/plain"}
                writer.write_record(writer.create_warc_record(url, "conversion", **details))
    ours, theirs = both(SHIPPED / "mr_phone_to_url.py", "pages.wet")
    assert ours == theirs
    assert ours.count(b"\n") == 3


@pytest.mark.parametrize(
    ("name", "data"), [("mr_top_per_month", "weather.tsv"), ("mr_mean_clicks", "clicks.tsv")]
)
def test_our_examples(both, name, data):
    ours, theirs = both(OURS / f"{name}.py", OURS / "data" / data)
    assert ours == theirs


def test_odd_bytes_and_line_ends(both, tmp_path):
    text = b"\xef\xbb\xbfmark\r\nlone\rreturn\n\ncaf\xe9\ncaf\xc3\xa9\r\r\n\x00\x0b\x85\nunended"
    (tmp_path / "odd.txt").write_bytes(text)
    (tmp_path / "odd.gz").write_bytes(gzip.compress(text))
    (tmp_path / "empty").touch()
    program = """
        from mrjob.job import MRJob
        class Lines(MRJob):
            def mapper(self, _, line):
                yield line, 1
            def reducer(self, line, ones):
                yield line, sum(ones)
        Lines.run()
    """
    ours, theirs = both(program, "odd.txt", "empty", "odd.gz")
    assert ours == theirs


@pytest.mark.parametrize("internal", ["JSONProtocol", "ReprProtocol", "PickleProtocol"])
def test_what_is_yielded_passes_through_the_protocol(both, tmp_path, internal):
    (tmp_path / "in").write_text("b\na\nb\n")
    program = f"""
        import mrjob.protocol
        from mrjob import job
        class Types(job.MRJob):
            INTERNAL_PROTOCOL = mrjob.protocol.{internal}
            OUTPUT_PROTOCOL = mrjob.protocol.ReprProtocol
            def mapper(self, _, line):
                growing = []
                for key in (line, 2), [line], {{"k": line}}, 10, 9, 1, True, 1.0, None, "é":
                    growing.append(key)
                    yield key, (growing, {{1: (2,)}})
            def reducer(self, key, values):
                yield key, list(values)
        Types.run()
    """
    ours, theirs = both(program, "in")
    assert ours == theirs


def test_printed_lines_and_line_feeds_in_values_are_output(both, tmp_path):
    (tmp_path / "in").write_text("b\na\n")
    program = """
        from mrjob.job import MRJob
        from mrjob.protocol import RawProtocol
        class Raw(MRJob):
            INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RawProtocol
            SORT_VALUES = True
            def mapper(self, _, line):
                print("printed\\t" + line)
                yield line, "z\\nsplit\\t" + line
                yield line, None
            def reducer(self, key, values):
                yield key, repr(list(values))
        Raw.run()
    """
    ours, theirs = both(program, "in", runner="local")
    assert ours == theirs


@pytest.mark.parametrize("kind", ["StandardJSON", "Repr", "Pickle", "Text", "Bytes"])
@pytest.mark.parametrize("suffix", ["Protocol", "ValueProtocol"])
def test_protocols_write_and_read_alike(kind, suffix):
    rng = random.Random(kind)
    texts = ["", "a", "07", "a\tb", "é\\n", '"北京"', "🌲", "\x7f\x00"]
    others = [None, True, 0, -5, 10**30, -0.0, 1e-7, [1, ["a"]], (1, "é"), {"a": {"b": None}}]
    values = {"Text": texts, "Bytes": [text.encode() for text in texts]}.get(kind, texts + others)
    ours, theirs = (getattr(home, kind + suffix)() for home in (our_protocols, their_protocols))
    for _ in range(200):
        pair = rng.choice(values), rng.choice(values)
        line = ours.write(*pair)
        assert line == theirs.write(*pair)
        assert repr(ours.read(line)) == repr(theirs.read(line))
