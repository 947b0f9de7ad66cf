import bz2
import gzip
import os
import random

import pytest

from keyfold import KeyfoldError


def test_every_line_is_read_once_however_the_file_is_split(sc, tmp_path):
    text = b"".join(random.Random(1).choices([b"ab", b"\n", b"\r", b"\r\n"], k=40))
    (tmp_path / "t").write_bytes(text)
    for partitions in (1, 2, 3, 7, 20, 100):
        assert sc.textFile(tmp_path / "t", partitions, False).collect() == text.splitlines()


def test_a_line_that_starts_on_a_boundary_goes_to_the_earlier_partition(sc, tmp_path):
    (tmp_path / "t").write_text("a\nb\nc\nd\n")
    assert sc.textFile(tmp_path / "t", 2).glom().collect() == [["a", "b", "c"], ["d"]]


def test_marks_and_undecodable_bytes(sc, tmp_path):
    (tmp_path / "t").write_bytes(b"\xef\xbb\xbfa\xff\n\xef\xbb\xbf\xed\xa0\x80\x0b\xe2\x82")
    assert sc.textFile(tmp_path / "t").collect() == ["a\ufffd", "\ufeff\ufffd\x0b\ufffd"]


def test_folders_globs_lists_and_compression(anywhere, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a.txt": b"a\n", "b.gz": gzip.compress(b"b"), "c.bz2": bz2.compress(b"c"), "_x": b"x"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for paths in (".", "*", "a.txt,[^a]*", "{a.txt,none,?.{gz,bz2}}", f"file://{tmp_path}"):
        assert anywhere.textFile(paths).collect() == ["a", "b", "c"], paths
    assert anywhere.wholeTextFiles("*.gz").collect() == [(f"file:{tmp_path}/b.gz", "b")]


@pytest.mark.parametrize(
    ("name", "message"),
    [("none", "cannot read .*none"), ("none*", "no file matches"), ("cut.gz", "truncated")],
)
def test_unreadable_input_fails_at_the_action(sc, tmp_path, name, message):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"line\n" * 99)[:-9])
    rdd = sc.textFile(tmp_path / name).map(len)
    with pytest.raises(KeyfoldError, match=message):
        rdd.count()


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="counts reads as Linux does")
def test_first_reads_one_block(sc, tmp_path):
    def bytes_read():
        with open("/proc/self/io") as counters:
            return int(counters.readline().split()[1])

    (tmp_path / "t").write_bytes(b"line\n" * 4_000_000)
    before = bytes_read()
    assert sc.textFile(tmp_path / "t").first() == "line"
    assert bytes_read() - before < 1 << 20


@pytest.mark.parametrize(("codec", "suffix"), [(None, ""), ("a.GzipCodec", ".gz")])
def test_save_writes_a_part_for_each_partition(anywhere, tmp_path, codec, suffix):
    out = tmp_path / "new" / "out"
    anywhere.parallelize(["é", b"b", (1, "c"), ""], 2).saveAsTextFile(out, codec)
    assert sorted(os.listdir(out)) == ["_SUCCESS", f"part-00000{suffix}", f"part-00001{suffix}"]
    with pytest.raises(KeyfoldError, match="already exists"):
        anywhere.range(1).saveAsTextFile(out)
    assert anywhere.textFile(out).collect() == ["é", "b", "(1, 'c')", ""]


def test_a_failed_save_leaves_nothing(anywhere, tmp_path):
    with pytest.raises(ZeroDivisionError):
        anywhere.range(9, numSlices=4).map(lambda n: 1 / (n - 5)).saveAsTextFile(tmp_path / "out")
    assert os.listdir(tmp_path) == []


def test_an_empty_rdd_is_saved_and_read_back(sc, tmp_path):
    sc.emptyRDD().saveAsTextFile(tmp_path / "out")
    assert sc.textFile(tmp_path / "out").collect() == []
