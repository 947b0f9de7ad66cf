"""Reading and writing S3 on the embedded engine."""

import gzip
import itertools
import os
import sys

import fsspec
import pytest
import s3fs
from fsspec.implementations.arrow import ArrowFSWrapper
from pyarrow.fs import LocalFileSystem

import keyfold
from keyfold import KeyfoldError, SparkConf, SparkContext
from keyfold.files import blocks, remote
from keyfold.files.parts import new_folder, write_part

TABLE = "".join(f"k{n % 3}\t{n}\n" for n in range(30_000))
SUMS = [f"k{key}|{sum(range(key, 30_000, 3))}" for key in range(3)]
FAILING_JOB = """
from keyfold import MRJob
class Job(MRJob):
    def mapper(self, _, line):
        yield int(line), 1
Job.run()
"""


@pytest.fixture
def sc():
    conf = SparkConf().set("keyfold.smallInput", 0).set("keyfold.workers", 2)
    with SparkContext("local[2]", conf=conf) as sc:
        yield sc


def test_an_object_is_read_in_ranges(run, bucket, monkeypatch):
    offsets, seek = [], remote._Reader.seek
    monkeypatch.setattr(blocks, "RANGE_SIZE", 50_000)
    monkeypatch.setattr(remote._Reader, "seek", lambda f, at: offsets.append(at) or seek(f, at))
    assert run(f"stats {bucket.put('t.tsv', TABLE)} --agg sum").rows == SUMS
    assert {49_999, 99_999, 149_999} <= set(offsets)


def test_folders_and_globs_follow_the_local_rules(run, bucket):
    for key in ("in/a", "in/deep/b", "in/_SUCCESS", "in/.hidden/c", "in2/d"):
        bucket.put(key, "x\n")
    bucket.put("in/e.gz", gzip.compress(b"x\nx\n"))
    names = [row.removeprefix(bucket.url) for row in run(f"count {bucket.url}/in --by :file").rows]
    assert names == ["/in/e.gz|2", "/in/a|1", "/in/deep/b|1"]
    assert run(f"count '{bucket.url}/in*/[ad]'").rows == ["x|2"]
    run(f"count {bucket.url}/none*").assert_refused(f"cannot read {bucket.url}/none*")


def test_output_appears_only_on_success(run, bucket):
    target = bucket.put("out.csv", "old")
    run(f"stats -o {target}", "a\t1\nb\t2\nc\tbad\n" + TABLE).assert_refused("line 3")
    assert bucket.contents() == {"out.csv": b"old"}
    assert run(f"stats --agg max -o {target}", "a\t1\n").code == 0
    assert bucket.contents() == {"out.csv": b"key,max\na,1\n"}


def test_outputs_that_are_refused(run, bucket):
    url = bucket.put("in/t.tsv", "a\t1\n")
    run(f"stats {bucket.url}/in -o {url}").assert_refused("one of the inputs", code=2)
    run(f"stats {url} -o {bucket.url}/in").assert_refused("it is a folder")
    run(f"stats {url} -o s3://no-such-bucket/out.tsv").assert_refused("no such bucket")


def test_an_rdd_is_read_and_saved_by_workers(sc, bucket):
    bucket.put("in/a.txt", "1\n2\n")
    bucket.put("in/b.txt.gz", gzip.compress(b"3\n"))
    lines = sc.textFile(f"{bucket.url}/in/{{a,b,c}}.txt*", 1)
    lines.saveAsTextFile(f"{bucket.url}/out")
    saved = {key: data for key, data in bucket.contents().items() if not key.startswith("in/")}
    assert saved == {"out/_SUCCESS": b"", "out/part-00000": b"1\n2\n", "out/part-00001": b"3\n"}
    assert (
        dict(sc.wholeTextFiles(f"{bucket.url}/in").collect())[f"{bucket.url}/in/b.txt.gz"] == "3\n"
    )
    with pytest.raises(KeyfoldError, match="already exists"):
        lines.saveAsTextFile(f"{bucket.url}/out")


def test_a_failed_save_leaves_nothing(sc, bucket):
    with pytest.raises(ZeroDivisionError):
        sc.parallelize([1, 0], 2).map(lambda n: 1 / n).saveAsTextFile(f"{bucket.url}/out")
    assert bucket.contents() == {}


def test_a_failed_job_ends_and_leaves_nothing(run_process, bucket, write):
    job = write("job.py", FAILING_JOB)
    outcome = run_process(f"run {job} {bucket.put('in', 'x')} -o {bucket.url}/out")
    assert outcome.code == 1 and "invalid literal" in outcome.err
    assert bucket.contents() == {"in": b"x"}


@pytest.fixture(params=["objects", "folders"])
def root(request, tmp_path):
    """A place in S3, or behind the wrapper that fsspec has for HDFS, over the local disk."""
    if request.param == "objects":
        return request.getfixturevalue("bucket").url

    class OnDisk(ArrowFSWrapper):
        def __init__(self, **options):
            super().__init__(LocalFileSystem(), **options)

    fsspec.register_implementation("arrow-on-disk", OnDisk, clobber=True)
    return f"arrow-on-disk://{tmp_path}"


def test_files_and_folders_are_replaced_whole(root):
    for parts in (2, 1):
        with new_folder(f"{root}/out", replace=True) as draft:
            for index in range(parts):
                write_part(draft, index, [b"%d\n" % parts], None)
        keyfold.count(f"{root}/out", output=f"{root}/counts.csv")
    place = remote.Remote.locate(root)
    files = place.filesystem.find(place.path)
    assert [os.path.basename(file) for file in files] == ["counts.csv", "_SUCCESS", "part-00000"]
    assert place.filesystem.cat_file(files[0]) == b"line,count\n1,1\n"


def save(url, *parts):
    with new_folder(url, replace=True) as draft:
        for index, part in enumerate(parts):
            write_part(draft, index, [part], None)


@pytest.mark.parametrize("refused", ["out/", "out/part-00001"])
def test_old_parts_that_cannot_be_deleted_fail_the_save(bucket, monkeypatch, refused):
    async def keep_some(store, paths, delete=s3fs.S3FileSystem._bulk_delete):
        return await delete(store, [path for path in paths if refused not in path])

    save(f"{bucket.url}/out", b"a\n", b"b\n")
    before = bucket.contents()
    monkeypatch.setattr(s3fs.S3FileSystem, "_bulk_delete", keep_some)
    with pytest.raises(KeyfoldError, match="did not delete"):
        save(f"{bucket.url}/out", b"new\n")
    assert bucket.contents() == before


@pytest.mark.parametrize("failing", [1, 3, 5])
def test_a_copy_that_fails_leaves_the_old_folder(bucket, monkeypatch, failing):
    copies = itertools.count(1)

    async def fail_once(store, *paths, copy=s3fs.S3FileSystem._cp_file):
        if next(copies) == failing:
            raise OSError("no room")
        await copy(store, *paths)

    save(f"{bucket.url}/out", b"old\n")
    before = bucket.contents()
    monkeypatch.setattr(s3fs.S3FileSystem, "_cp_file", fail_once)
    with pytest.raises(KeyfoldError, match="no room"):
        save(f"{bucket.url}/out/", b"a\n", b"b\n", b"c\n")
    assert bucket.contents() == before


def test_rights_to_the_whole_bucket_are_not_needed(bucket, monkeypatch):
    async def refuse(store, method, *args, call=s3fs.S3FileSystem._call_s3, **options):
        if "bucket" in method:
            raise PermissionError("Forbidden")
        return await call(store, method, *args, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", refuse)
    save(f"{bucket.url}/mine/out", b"a\n")
    assert bucket.contents() == {"mine/out/_SUCCESS": b"", "mine/out/part-00000": b"a\n"}


@pytest.mark.parametrize("root", ["folders"], indirect=True)
def test_a_killed_tasks_draft_is_not_published(root):
    with new_folder(f"{root}/out") as draft:
        write_part(draft, 0, [b"a\n"], None)
        place = remote.Remote.locate(draft)
        place.filesystem.pipe_file(f"{place.path}/.keyfold-0123", b"half")
    files = place.filesystem.find(remote.Remote.locate(root).path)
    assert [os.path.basename(file) for file in files] == ["_SUCCESS", "part-00000"]


def test_credentials_are_used_and_never_shown(run, bucket):
    bucket.put("t.tsv", "a\t1\nb\t2\nc\tbad\n" + TABLE)
    url = f"s3://SOMEKEY:very/secret+key@{bucket.name}"
    assert remote.Remote.locate(url).filesystem.secret == "very/secret+key"
    for line in ("stats {}/t.tsv", "stats {}/none", "count {}/t.tsv --by :file --explain"):
        outcome = run(line.format(url))
        assert f"{bucket.url}/" in outcome.err
        assert "SOMEKEY" not in str(outcome) and "secret" not in str(outcome)


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    run("count s3://bucket/key").assert_refused("pip install '.[s3]'")
    run("count hdfs:///key").assert_refused("pip install '.[hdfs]'")
