"""The table commands give the embedded engine's answers on Spark."""

import gzip
import os
import random
from pathlib import Path

import pytest

import keyfold


def weather(rows, seed=1):
    rng = random.Random(seed)
    lines = (
        f"19{rng.randrange(50, 53)}-{rng.randrange(1, 13):02}-01\t{rng.choice('aAbcé')}"
        f"{rng.randrange(40)}\t{rng.randrange(-500, 500) / 10 if n % 97 else 'NA'}\n"
        for n in range(rows)
    )
    return "day\tplace\ttemp\n" + "".join(lines)


def notes(rows):
    """Most line ends are inside quotes, and what follows them looks like a row."""
    rng = random.Random(2)
    cells = ("\r\n".join(["x", *[f"decoy,{n},y"] * rng.randrange(4)]) for n in range(rows))
    return "key,n,note\n" + "".join(f'k{n % 7},{n},"{cell}"\n' for n, cell in enumerate(cells))


@pytest.fixture
def same(run, master):
    def same(line, split="150KB"):
        on_spark = run(f"{line} --master {master} --conf keyfold.splitSize={split}")
        assert on_spark == run(line)
        return on_spark

    return same


@pytest.mark.parametrize(
    "line",
    [
        "stats w.tsv --by day:year --by place --value temp --agg max,mean,sum,stdev,p90,distinct",
        "top w.tsv --by day:month --value temp -n 3 --rows --where 'place~^[ab]'",
        "count w.tsv w.gz --by :file --by place --ignore-case",
        "words w.tsv --lower --letters --limit 50",
    ],
)
def test_each_command(same, write, line):
    write("w.gz", gzip.compress(weather(500, seed=2).encode()))
    write("w.tsv", weather(20_000))
    assert len(same(line).rows) > 30


def test_numbers_of_every_width_are_merged_exactly(same, write):
    values = ["1", "0.5", "9" * 20, "1e-30", "NA", "-7", "0.50"]
    write("v.tsv", "".join(f"k{n % 3}\t{value}\n" for value in values for n in range(30)))
    assert len(same("stats v.tsv --agg sum,min,max,count,distinct,median", split=600).rows) == 3


@pytest.mark.parametrize("odd", ["0.125", "1e-45"])
def test_percentiles_and_distinct_tops_are_merged(same, write, odd):
    rng = random.Random(3)
    rows = [f"k{min(n % 9, 3)}\t{rng.randrange(10**5)}\n" for n in range(15_000)]
    write("v.tsv", "".join([*rows, f"k0\t{odd}\nnone\tNA\n"]))
    assert len(same("stats v.tsv --agg p0,median,p99", split="70KB").rows) == 5
    assert len(same("top v.tsv -n 700 --distinct --rows", split="70KB").rows) == 2800


def test_the_function_runs_the_kernel_on_splits(master, write, capfd):
    path, conf = write("w.tsv", weather(40_000)), {"keyfold.splitSize": "400KB"}
    result = keyfold.count(path, by="day:year", master=master, conf=conf, explain=True)
    assert sum(count for _, count in result) == 40_000
    assert f"on Spark at {master}, splits: 2; compiled; 0 records" in capfd.readouterr().err


def test_a_split_that_starts_inside_quotes_is_read_again(same, write):
    write("n.csv", notes(3000))
    rows = same("stats n.csv --by key --value n --agg count", split="20KB").rows
    assert rows == [f"k{n}|{len(range(n, 3000, 7))}" for n in range(7)]


def test_bad_rows_keep_their_line_numbers_and_their_order(same, run, write, master):
    lines = [f"k{n % 5}\t{n}\n" for n in range(9000)]
    lines[5000], lines[8000] = "k1\tfirst\n", "k2\tsecond\n"
    write("b.tsv", "".join(lines))
    same("stats b.tsv", split="30KB").assert_refused("b.tsv, line 5001", "first")
    outcome = run(f"stats b.tsv --rejects bad --master {master} --conf keyfold.splitSize=30KB")
    assert Path("bad").read_text() == "k1\tfirst\nk2\tsecond\n"
    assert outcome == run("stats b.tsv --skip-bad")


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs a path of its own")
def test_a_path_that_only_the_driver_has(run, write, master):
    path = "/proc/self/cwd/" + write("mine.txt", "a b\n")
    run(f"words {path} --master {master}").assert_refused(f"cannot see {path}", "use a URL")


def test_s3_in_and_out(same, run, master, bucket):
    url = bucket.put("in/w.tsv", weather(10_000))
    expected = same(f"stats {url} --by place --value temp", split="100KB").out
    run(f"stats {bucket.url}/in --by place --value temp -o {bucket.url}/out.tsv --master {master}")
    assert bucket.contents()["out.tsv"].decode() == expected


def test_a_url_that_only_hadoop_can_open(run, master, mounted):
    folder, url = mounted / "tables", "viewfs://test/data/tables"
    folder.mkdir()
    (folder / "a.csv").write_bytes(b"\xef\xbb\xbf" + notes(1000).encode() + b"k1,5,\xff")
    (folder / "b.csv.gz").write_bytes(gzip.compress(notes(20).encode()))
    line = "stats {} --by key --value n --agg count,sum"
    run(line.format(url)).assert_refused("cannot read viewfs://test/data/tables")
    on_spark = f"--master {master} --conf keyfold.splitSize=16KB -o viewfs://test/data/out.tsv"
    assert run(f"{line.format(url)} {on_spark}").code == 0
    assert (mounted / "out.tsv").read_text() == run(line.format(folder)).out
