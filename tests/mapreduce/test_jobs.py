"""What a job means, through `make_runner`."""

import bz2
import gzip
import io
import os
import tarfile
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import ClassVar

import pytest

from keyfold import KeyfoldError, MRJob, MRStep, UsageError
from keyfold.mapreduce.lines import to_lines
from keyfold.mapreduce.mrjob import (
    BytesValueProtocol,
    JSONProtocol,
    RawValueProtocol,
    SparkStep,
    TextProtocol,
    jobconf_from_env,
)


class Words(MRJob):
    OUTPUT_PROTOCOL = TextProtocol

    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def reducer(self, word, ones):
        yield word, str(sum(ones))


class Values(MRJob):
    def mapper(self, _, line):
        key, value = line.split()
        yield int(key), int(value)

    def reducer(self, key, values):
        yield key, list(values)


def variant(base, **members):
    return type(base.__name__, (base,), members)


def test_keys_are_sorted_as_bytes_and_values_keep_their_order(run_job):
    text = "9 30\n10 4\n9 4\n-1 0\n9 100\n"
    assert run_job(Values, text) == "-1\t[0]\n10\t[4]\n9\t[30, 4, 100]\n"
    assert run_job(Values, text, "-D", "mapred.map.tasks=4").endswith("9\t[30, 4, 100]\n")
    assert run_job(variant(Values, SORT_VALUES=True), text).endswith("9\t[100, 30, 4]\n")


def test_every_part_of_a_step_runs_in_turn(run_job):
    class Trace(MRJob):
        def mapper_init(self):
            yield "k", "mi"

        def mapper(self, _, line):
            yield "k", line

        def mapper_final(self):
            return [("k", "mf")]

        def combiner_init(self):
            yield "k", "ci"

        def combiner(self, key, values):
            yield key, "+".join(values)

        def combiner_final(self):
            yield "k", "cf"

        def reducer_init(self):
            self.seen = ["ri"]

        def reducer(self, key, values):
            self.seen += values

        def reducer_final(self):
            yield None, " ".join(self.seen)

    assert run_job(Trace, "a\nb\n") == 'null\t"ri ci mi+a+b+mf cf"\n'
    assert run_job(Trace, "") == 'null\t"ri ci mi+mf cf"\n'


def test_steps_and_their_counters(run_job):
    class Ranking(Words):
        def steps(self):
            return [MRStep(mapper=self.mapper, reducer=self.total), MRStep(reducer=self.rank)]

        def total(self, word, ones):
            self.increment_counter("words", "distinct")
            self.increment_counter("a,b", 7, -2)
            yield None, (sum(ones), word)

        def rank(self, _, pairs):
            self.increment_counter("words", "unseen", 0)
            yield "best", repr(max(pairs))

    assert run_job(Ranking, "x y\ny z\n", "--reducers", "3") == "best\t[2, 'y']\n"
    assert run_job.counters == [
        {"a;b": {"7": -6}, "words": {"distinct": 3}},
        {"words": {"unseen": 0}},
    ]


def test_each_task_has_its_own_job_and_its_steps_settings(run_job):
    class Settings(MRJob):
        JOBCONF: ClassVar = {"my.tag": "job", "my.flag": True}
        OUTPUT_PROTOCOL = TextProtocol
        calls = 0

        def steps(self):
            return [MRStep(mapper=self.tag, jobconf={"my.tag": "step"}), MRStep(mapper=self.tag)]

        def tag(self, _, line):
            self.calls += 1
            yield None, f"{line} {jobconf_from_env('my.tag')}{self.calls}{os.environ['EXTRA']}"

    assert run_job(Settings, "a\nb\n", "--cmdenv", "EXTRA=!") == (
        "a step1! job1!\nb step2! job2!\n"
    )


@pytest.mark.parametrize("mappers", [1, 2, 7, 40])
def test_any_split_of_the_input_gives_each_line_once(run_job, folder, mappers):
    class Copy(MRJob):
        INPUT_PROTOCOL = OUTPUT_PROTOCOL = BytesValueProtocol

        def mapper(self, key, line):
            yield key, line

    (folder / "in").write_bytes(b"a\rb\r\n\n\xff\xfe\nlong\rline\rhere\nlast")
    output = run_job(Copy, "", "in", "-D", f"mapreduce.job.maps={mappers}")
    assert output == "a\rb\n\n\udcff\udcfe\nlong\rline\rhere\nlast\n"


def test_files_folders_globs_and_standard_input(run_job, folder):
    (folder / "days").mkdir()
    (folder / "days" / "1.gz").write_bytes(gzip.compress(b"a b"))
    (folder / "days" / "2.bz2").write_bytes(bz2.compress(b"a\n"))
    (folder / "days" / "_SUCCESS").write_text("hidden")
    (folder / "x,y.txt").write_text("c")
    assert run_job(Words, "c d", "days", "-", "x*.txt") == "a\t2\nb\t1\nc\t2\nd\t1\n"
    with pytest.raises(KeyfoldError, match="cannot read absent"):
        run_job(Words, "", "absent")
    (folder / "cut.gz").write_bytes(gzip.compress(b"a b\n" * 99)[:-9])
    with pytest.raises(KeyfoldError, match="truncated"):
        run_job(Words, "", "cut.gz")


def test_reducers_share_the_keys_out(run_job, folder):
    words = [f"w{n % 50}" for n in range(170)]
    run_job(Words, "\n".join(words), "-o", "out", "-D", "mapred.reduce.tasks=3")
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-00000", "part-00001", "part-00002"]
    parts = [part.read_text().splitlines() for part in folder.glob("out/part-*")]
    assert all(part and part == sorted(part) for part in parts)
    expected = [f"{word}\t{count}" for word, count in Counter(words).items()]
    assert sorted(line for part in parts for line in part) == sorted(expected)


def test_compressed_output(run_job, folder):
    settings = "-Dmapred.output.compress=true", "-Dmapred.output.compression.codec=a.GzipCodec"
    assert run_job(Words, "a", "-o", "out", *settings) == "a\t1\n"
    assert gzip.decompress((folder / "out" / "part-00000.gz").read_bytes()) == b"a\t1\n"


def test_an_output_folder_is_replaced_only_on_request_and_success(run_job, folder):
    run_job(Values, "1 2", "-o", "out", "--reducers", "2")
    before = {path.name: path.read_bytes() for path in folder.glob("out/*")}
    with pytest.raises(KeyfoldError, match="already exists; --overwrite"):
        run_job(Values, "3 4", "-o", "out")
    with pytest.raises(ValueError, match="the path is empty"):
        run_job(Values, "3 4", "-o", "")
    with open("out/part-00000", "rb") as stdin:
        job = Values(["-o", "out", "--overwrite"]).sandbox(stdin)
        with job.make_runner() as runner, pytest.raises(KeyfoldError, match="holds out/part-0"):
            runner.run()
    with pytest.raises(ValueError, match="invalid literal"):
        run_job(Values, "3 x", "-o", "out", "--overwrite")
    with pytest.raises(KeyfoldError, match="cannot be replaced"):
        run_job(Values, "", "out/part-00000", "-o", "out", "--overwrite")
    with pytest.raises(KeyfoldError, match="cannot be replaced"):
        run_job(Values, "3 4", "-o", ".", "--overwrite")
    with pytest.raises(KeyfoldError, match="is not a folder"):
        run_job(Values, "3 4", "-o", "out/_SUCCESS", "--overwrite")
    assert {path.name: path.read_bytes() for path in folder.glob("out/*")} == before
    assert run_job(Values, "3 4", "-o", "out", "--overwrite") == "3\t[4]\n"
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-00000"]
    assert os.listdir() == ["out"]


@pytest.mark.parametrize("option", ["--files", "--py-files", "--dirs"])
def test_a_folder_that_holds_an_upload_is_not_replaced(run_job, folder, option):
    (folder / "out").mkdir()
    (folder / "out" / "only_copy.py").write_text("")
    with pytest.raises(KeyfoldError, match="cannot be replaced"):
        run_job(Words, "a", "-o", "out", "--overwrite", option, "out/only_copy.py")
    assert os.listdir("out") == ["only_copy.py"]


def test_a_file_argument_is_copied_if_it_was_given(run_job, folder):
    class Listed(MRJob):
        def configure_args(self):
            super().configure_args()
            self.add_file_arg("--list", default="list")

        def mapper(self, _, line):
            yield line, Path(self.options.list).read_text()

    (folder / "out").mkdir()
    (folder / "out" / "list").write_text("uploaded")
    (folder / "list").write_text("given")
    assert run_job(Listed, "a", "--list", "list") == '"a"\t"given"\n'
    assert run_job(Listed, "a", "--files", "out/list") == '"a"\t"uploaded"\n'
    with pytest.raises(KeyfoldError, match="cannot be replaced"):
        run_job(Listed, "a", "--list", "out/list", "-o", "out", "--overwrite")


def test_a_full_disk_is_a_message(sc):
    class Full(io.BytesIO):
        def writelines(self, lines):
            raise OSError(28, "No space left")

    with pytest.raises(KeyfoldError, match="cannot write the output: No space left"):
        Words([]).sandbox(io.BytesIO(b"a"), Full()).execute()


URL = "s3://name:hunter#22@bucket/x"


@pytest.mark.parametrize(
    ("members", "args"),
    [
        ({}, [f"--outdir={URL}"]),
        ({}, ["--reducers", URL]),
        ({}, ["--files", URL]),
        ({}, ["-D", "mapreduce.jdbc.password=hunter22"]),
        ({"FILES": [URL]}, []),
        ({"steps": lambda _: [MRStep(mapper_cmd=["false", URL])]}, []),
    ],
)
def test_credentials_are_not_shown(run_job, members, args):
    with pytest.raises((KeyfoldError, ValueError)) as caught:
        run_job(variant(Words, __module__=__name__, **members), "a", *args)
    assert "hunter" not in "".join(traceback.format_exception(caught.value))


def test_printed_lines_stay_whole_and_in_order(run_job):
    class Both(MRJob):
        OUTPUT_PROTOCOL = RawValueProtocol

        def mapper(self, _, line):
            print(line, line)
            yield None, line

    lines = range(3000)
    output = run_job(Both, "".join(f"{n}\n" for n in lines))
    assert output.splitlines() == [line for n in lines for line in (f"{n} {n}", f"{n}")]


def test_a_tasks_time_zone(run_job):
    def mapper(self, _, line):
        yield line, time.localtime(0).tm_hour

    before = time.tzname
    assert run_job(variant(MRJob, mapper=mapper), "a", "--cmdenv", "TZ=XYZ-7") == '"a"\t7\n'
    assert time.tzname == before


def test_a_path_that_climbs_out_of_a_link(run_job, folder):
    (folder / "far" / "down").mkdir(parents=True)
    (folder / "link").symlink_to("far/down")
    (folder / "far" / "in").write_text("right")
    (folder / "in").write_text("wrong")
    assert run_job(Words, "", "link/../in") == "right\t1\n"


def test_standard_input_is_kept_in_the_chosen_folder(run_job, folder):
    def mapper_raw(self, path, uri):
        yield None, path

    job = variant(MRJob, mapper_raw=mapper_raw)
    assert f"{folder}/big/" in run_job(job, "a", "--local-tmp-dir", "big")
    assert not os.listdir("big")


def test_an_error_names_the_input_line(run_job, folder):
    (folder / "in").write_text("1 2\n" * 30 + "1 two\n")
    with pytest.raises(ValueError, match="two") as caught:
        run_job(Values, "", "in", "-D", "mapreduce.job.maps=3")
    assert "in, line 31: '1 two'" in "".join(caught.value.__notes__)


def test_arguments_and_uploads(run_job, folder):
    class Uploads(MRJob):
        OUTPUT_PROTOCOL = RawValueProtocol
        FILES: ClassVar = [f"{folder}/a/list#renamed"]

        def configure_args(self):
            super().configure_args()
            self.add_passthru_arg("--reducers", type=float)
            self.add_file_arg("--list", action="append")

        def load_args(self, args):
            super().load_args(args)
            self.lists = [Path(path).read_text() for path in self.options.list]

        def mapper(self, _, line):
            found = (Path(path).read_text() for path in ("renamed", "b/list", "t/b/list"))
            yield None, " ".join([line, str(self.options.reducers), *self.lists, *found])

    for name in "ab":
        (folder / name).mkdir()
        (folder / name / "list").write_text(name.upper())
    with tarfile.open("b.tgz", "w:gz") as archive:
        archive.add("b")
    args = "--list", "a/list", "--list=b/list", "--dirs", "b", "--archives", "b.tgz#t"
    assert run_job(Uploads, "x", *args, "--reducers", ".5") == "x 0.5 A B A B B\n"
    with pytest.raises(KeyfoldError, match=r"cannot read .*absent"):
        run_job(Words, "", "--files", "absent")
    with pytest.raises(UsageError, match="would both be list"):
        run_job(Words, "", "--files", "a/list,b/list")
    with pytest.raises(KeyfoldError, match="cannot unpack"):
        run_job(Words, "", "--archives", "a/list")


def test_commands_and_filters(run_job):
    def with_step(**parts):
        return variant(Words, steps=lambda self: [MRStep(**parts)])

    assert run_job(with_step(mapper_cmd="tr a-z A-Z", reducer_cmd=["uniq"]), "b\na\nb") == "A\nB\n"
    assert run_job(variant(Words, mapper_pre_filter=lambda _: "grep b"), "a\nb") == "b\t1\n"
    assert run_job(variant(Words, mapper_pre_filter=lambda _: "grep z"), "a\nb") == ""
    assert run_job(with_step(mapper_cmd="sh -c 'cat >&2'"), "reporter:counter:a,b,2\n" * 2) == ""
    assert run_job.counters == [{"a": {"b": 4}}]
    with pytest.raises(KeyfoldError, match="exited with code 3\nthe reason"):
        run_job(with_step(mapper_cmd="sh -c 'cat >&2; exit 3'"), "the reason")
    with pytest.raises(KeyfoldError, match="cannot run no-such-command"):
        run_job(with_step(mapper_cmd="no-such-command"), "a")


def test_a_raw_mapper_gets_each_file(run_job, folder):
    class Raw(MRJob):
        def mapper_raw(self, path, uri):
            yield os.path.basename(uri), Path(path).read_text()

    (folder / "a").write_text("1\n2")
    (folder / "b.gz").write_bytes(gzip.compress(b"3"))
    assert run_job(Raw, "", "a", "b.gz", "-r", "local") == '"a"\t"1\\n2"\n"b.gz"\t"3"\n'


@pytest.mark.parametrize(
    "members",
    [
        {"JOBCONF": {"mapreduce.job.output.key.comparator.class": "KeyFieldBasedComparator"}},
        {"JOBCONF": {"mapred.text.key.comparator.options": "-k1,1nr"}},
        {"JOBCONF": {"mapreduce.partition.keypartitioner.options": "-k1.1,1.2"}},
        {"JOBCONF": {"stream.num.map.output.key.fields": 2}},
        {"JOBCONF": {"mapreduce.output.textoutputformat.separator": ","}},
        {"JOBCONF": {"textinputformat.record.delimiter": "|"}},
        {"JOBCONF": {"total.order.partitioner.path": "bounds"}},
        {"JOBCONF": {"mapreduce.job.reduces": 0}},
        {"JOBCONF": {"mapreduce.job.reduces": "many"}},
        {"JOBCONF": {"mapreduce.output.fileoutputformat.compress": True}},
        {"PARTITIONER": "org.example.ByRegion"},
        {"HADOOP_INPUT_FORMAT": "org.example.Avro"},
        {"HADOOP_OUTPUT_FORMAT": "org.example.ManyFiles"},
        {"spark": print},
        {"steps": lambda self: [SparkStep(print)]},
        {"steps": lambda self: []},
    ],
)
def test_what_would_change_the_result_is_refused(members):
    with pytest.raises(UsageError):
        variant(Words, **members)([]).make_runner()


def test_settings_that_change_nothing_are_accepted(run_job):
    jobconf = {"mapreduce.map.memory.mb": 9, "stream.num.map.output.key.fields": 2, "mine": 1}
    assert run_job(variant(Words, JOBCONF=jobconf, SORT_VALUES=True), "a") == "a\t1\n"


def test_steps_check_their_parts():
    with pytest.raises(TypeError, match="maper"):
        MRStep(maper=print)
    with pytest.raises(ValueError, match="both mapper_cmd and mapper"):
        MRStep(mapper=print, mapper_cmd="cat")


def test_one_phase_can_be_tested_alone():
    class Counting(Values):
        INPUT_PROTOCOL = JSONProtocol

        def mapper(self, key, value):
            self.increment_counter("rows", "read")
            yield value, key

    job = Counting(["--mapper"]).sandbox(io.BytesIO(b'1\t["a"]\n'))
    job.execute()
    assert job.stdout.getvalue() == b'["a"]\t1\n'
    assert job.stderr.getvalue() == b"reporter:counter:rows,read,1\n"
    assert list(job.parse_output([b'["a"', b"]\t1\n2\t3"])) == [(["a"], 1), (2, 3)]
    assert list(job.reduce_pairs([(1, 2), (1, 3)])) == [(1, [2, 3])]


def test_to_lines():
    assert list(to_lines([b"a\nb", b"c", b"", b"d\r\n"])) == [b"a\n", b"bc", b"d\r\n"]
