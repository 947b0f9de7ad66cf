"""The result depends on neither the order of the files nor their storage, and no row is lost."""

import gzip
import os
import random
import re
from itertools import permutations

import pytest

import keyfold
from keyfold.tables.reading import head

SUM = "stats --agg sum"


@pytest.fixture
def small_head(monkeypatch):
    monkeypatch.setattr(head, "HEAD_SIZE", 200)


@pytest.mark.parametrize(
    ("line", "texts", "rows"),
    [
        ("stats --agg distinct", ["k,v\nx,7\nx,7.0", "k,v\nx,NA"], ["x|1"]),
        ("stats --agg distinct", ["k,v\nx,7\nx,007\nx,7.0", "k,v\nx,NA"], ["x|3"]),
        ("stats --agg distinct", ["k,v\nx,7\nx,7.0", "k,v\nx,7B"], ["x|3"]),
        ("count --by 1", ["name,team\nann,red", "name,team\ncy,1"], ["ann|1", "cy|1"]),
        (SUM, ["k,v\na,NA", "k,v\nb,1", "k,v\n"], ["a|", "b|1"]),
        (SUM, ["k\tv\nx\t1.250", "k\tv\nx\t1.250,5"], ["x|2500.5"]),
        (SUM, ["k\tv\nx\t2\nx\t0.5", "k\tv\nx\t1,5"], ["x|4"]),
        (SUM, ["k,v\nx,1.250", "k;v\nx;1,5"], ["x|2.75"]),
        (SUM, ["k\tv\nx\t1.250", "k\tv\nx\t1,5", "k\tv\nx\t2\nx\t0.5"], None),
        ("count --by d:month", ["d,v\n01/02/2020,1", "d,v\n13/02/2020,1"], ["2020-02|2"]),
        ("count --by 1:day", ["01/02/2020,1", "13/02/2020,1", "02/13/2020,1"], None),
        ("count --all --where k=7", ["k,v\n007,1\n7,1", "k,v\n7,1\n7B,1"], ["2"]),
    ],
)
def test_files_settle_things_together(run, write, line, texts, rows):
    for names in permutations(write(str(n), text) for n, text in enumerate(texts)):
        outcome = run(f"{line} {' '.join(names)}")
        assert outcome.rows == rows if rows else outcome.code == 1


def generated(chance, separator):
    """Give a file's lines, and how many of them are headers."""
    header, values = f"k{separator}v", chance.choice([["NA"], ["1", "7"], ["2.5", "07", ""]])
    rows = [f"{chance.choice('ab#')}{separator}{chance.choice(values)}" for _ in range(90)]
    rows = [f"c{separator}1", f"c{separator}2", *rows[: chance.choice([0, 2, 90])]]
    for odd in (header, f"c{separator}oops"):
        if chance.random() < 0.4:
            rows.insert(chance.randrange(2, len(rows) + 1), odd)
    rows += [f"Total{separator}3"] * (chance.random() < 0.5)
    return [header, *rows], 1 + rows.count(header)


@pytest.mark.parametrize("seed", range(12))
def test_any_order_and_storage_give_one_result(small_head, write, seed):
    chance, results = random.Random(seed), set()
    separator = chance.choice(",;\t")
    texts = ["\n".join(generated(chance, separator)[0]).encode() for _ in range(3)]
    agg = chance.choice(["sum,count", "distinct"])
    for _ in range(3):
        packed = (chance.choice([bytes, gzip.compress])(text) for text in chance.sample(texts, 3))
        names = [write(str(n), data) for n, data in enumerate(packed)]
        results.add(tuple(keyfold.stats(names, by="k", value="v", agg=agg, skip_bad=True)))
    assert len(results) == 1


@pytest.mark.parametrize("seed", range(20))
def test_every_row_is_read_skipped_or_said_to_be_passed_over(small_head, write, seed):
    chance = random.Random(seed)
    lines, headers = generated(chance, chance.choice(",;\t"))
    options = {"by": "k", "where": "v!=-1", "skip_bad": True}
    result = keyfold.count(write("in.txt", "\n".join(lines)), **options)
    notes = " ".join(result.notes)
    skipped = sum(map(int, re.findall(r"(\d+) bad row", notes)))
    passed = headers + notes.count("since it is the total")
    assert sum(count for _, count in result) + skipped + passed == len(lines)


@pytest.mark.parametrize(
    ("options", "text", "rows", "warning"),
    [
        ("", "k,v,\na,1,\nb,2,\nk,v,\na,3,\nb,4,\n", ["a|4", "b|6"], ""),
        ("--skip-bad", "k,v,\na,1,\na,2,\nb,oops,\na,3,\na,4,\n", ["a|10"], "'oops'"),
        ("--skip-bad", "a: 3\na: 4\nb: error\na: 5\na: 6\n", ["a:|18"], "'error'"),
        ("", "#\t5\n##\t3\n%\t2\na\t1", ["#|5", "##|3", "%|2", "a|1"], ""),
        ("--by k --value v", "k,v,w\n,err,err\na,1,2\nb,3,4\n", ["a|1", "b|3"], "',err,err'"),
        ("", "Oslo\na,3\nb,4\n", ["a|3", "b|4"], "'Oslo'"),
        ("--all", "k,v\na,5\nb,7\nTotal,12\nSource: ONS,", ["12"], "'Total,12' is passed over"),
        ("--all --value v", "k,v,w\na,5,0\nb,7,0\nTotal,3,0", ["15"], "--where 'k!=Total'"),
        ("--all --where k!=Total", "k,v\na,5\nb,7\nTotal,3", ["12"], ""),
        ("--all", "k,v\n" + "a,1\n" * 99 + "Total,99\n", ["198"], "--where 'k!=Total'"),
        ("--all --value 2", "k,2022,2023\na,1,2\nb,3,4\n", ["2026"], "--header"),
        ("--all --value t", "lat,lon\n52.5,13.4\n\nday,t\n1,1.5\n2,2\n", ["3.5"], "lat,lon"),
        ("--all --decimal ,", "1,5\n2,5\n3,7\n", ["7.7"], ""),
        ("", "a;12,-\na;1,5-\na;3,--\na;–1\n", ["a|12.5"], ""),
        ("", "k;v\na;Fr. 12.-\na;Fr. 3.50\n", ["a|15.5"], ""),
        ("--decimal , --where v>=1.000", "k;v\na;1.000,0\nb;5,5\n", ["a|1000"], ""),
        ("--all --value v", "k;v;w\n" + "a;1;2,5\n" * 50 + "b;1.500;1\n", ["1550"], ""),
        ("--skip-bad", "k,v\na,1O\nb,1\nb,2\n", ["b|3"], "'1O'"),
        ("--skip-bad", "k;v\na;1.5\nb;1,5\nb;2,5\n", ["b|4"], "'1.5'"),
        ("--skip-bad --by 1:year", "01/13/2023,1\n14/01/2023,1\n15/01/2023,1", ["2023|2"], "01/13"),
        ("--round 2", "a,12345678901234567.895\nb,-1e-300\n", ["a|12345678901234567.9", "b|0"], ""),
    ],
)
def test_sums_and_warnings(either_path, small_head, run, options, text, rows, warning):
    outcome = run(f"{SUM} --quiet {options}", text)
    assert outcome.rows == rows
    assert warning in outcome.err if warning else not outcome.err


@pytest.mark.parametrize(
    ("line", "text", "words"),
    [
        (SUM, "k;v\n" + "a;1\n" * 60 + "a;1.2345\nb;1.250\n", ["line 63", "--decimal"]),
        (SUM, "k,v\n" + "a,1\n" * 60 + 'b,"1,500"\n', ["line 62", "thousands"]),
        ("count --all --where v>5", "k,v\na,low\nb,mild\nc,10\nd,hot\n", ["'low'"]),
        (f"{SUM} --by k --value hi", "k lo hi\nUlm 1 5\nBad Ems 2 6\nKiel 2 7\n", ["'Ems'"]),
        ("count --by city", "name,city,age\nAl,Ulm,30\nLi, J,Hof,40\nCy,Ulm,20\n", ["'Hof'"]),
        (SUM, "k v\nUlm 5\nBonn 1 234\nHof 2\n", ["'1 234'"]),
        (SUM, "k,v\na,NA\n", ["--header"]),
        ("count --by 1:day", "13.01.23,1\n", ["%d.%m.%y"]),
        (SUM, f"a,{10**38 - 1}\na,{10**38 - 2}\nb,1e300\n", ["38 digits"]),
        (SUM, "a,1e308\na,1e308\n", ["out of range"]),
    ],
)
def test_refusals(either_path, small_head, run, line, text, words):
    run(line, text).assert_refused(*words)


@pytest.mark.parametrize("header", ["k;v", "größe;" + "v" * 90])
def test_a_header_is_no_row_however_late_it_recurs(either_path, small_head, run, header):
    text = f"{header}\n" + "a;1\n" * 99 + f"{header}\na;1\n\ufeff{header}\r\n"
    assert run("count --by 1", text).rows == ["a|100"]


@pytest.mark.parametrize(
    ("line", "text", "rows"),
    [
        ("count --all", 'k,v\n"a\nb",1\nc,2\n,\n', ["2"]),
        ("count --by :file", "k,v\na,1\n", ["in.txt|1"]),
        ("count --all --where k=7", "k,v\n007,1\n" + "7,1\n" * 120 + '7B,"1"\n', ["120"]),
        ("count --all --where k=7", "k,v\n07,1\nk,v\n7,1\n7,1\n", ["3"]),
        ("count --by 1", 'h1 - "GET /" 200 "Moz (X; Y)"\n' * 3, ["h1|3"]),
        ("count --by 3", "2024-01-01 10:00:00,123 INFO up\n" * 3, ["INFO|3"]),
        ("count --by k", "## note\n" * 5000 + "k,v\na,1\n", ["a|1"]),
        ("stats --agg mean", "a,1e308\na,1e308\n", ["a|1e+308"]),
        ("stats --by 1 --value 2,3 --agg stdev", "a,1,2\na,2,4\na,3,6", ["a|1.0|2.0"]),
        ("words --chinese", "café北京 Москва", ["café|1", "Москва|1", "北京|1"]),
    ],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_answers(run, line, text, rows):
    assert run(line, text).rows == rows


@pytest.mark.parametrize(
    "text",
    [
        "a,oops\nb,1\na,2\n",
        "a,oops\n" + "b,1\n" * 200 + "a,2\na,3\n",
        "a,oops\nb,1\nc,oops\nd,2\ne,3\n",
        "a,oops,oops\nb,1,1\na,2,2\n",
        "a,oops,5\nb,1,1\na,2,2\n",
        "oops,a\n1,b\n2,a\n",
        "1949,oops\n1950,1\n1951,2\n",
        "2020-01-01 oops\n2020-01-02 1\n",
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_first_row_is_no_header(run, text):
    line, rows = f"stats --all --value {1 if text.startswith('oops') else 2}", text.count("\n")
    run(line, text).assert_refused("line 1", "'oops'", "--header", "--skip-bad")
    assert "line 1" in run(f"{line} --skip-bad -q", text).err
    counted = run("count --all -q", text)
    assert counted.rows == [str(rows)] and "add --header" in counted.err
    assert run("count --all --header", text).rows == [str(rows - 1)]


@pytest.mark.parametrize(
    ("text", "is_doubted"),
    [
        ("word,count\nthe,9\nword,2\n", False),
        ("term,hits\n" + "b,1\n" * 200 + "term,2\n", False),
        ("id,2023,change\n1,2,3\n4,5,6\n", False),
        ("k,v\na,1\nK,v\nb,2\nc,3\n", False),
        ("name;t;eor\na;1;eor\nb;2;eor\n", False),
        ("k,lo,hi\nk,1,2\nb,3,4\n", True),
        ("u17,oops\nu23,1\nu24,2\n", True),
        ("a,1.5,oops\nb,2.5,1\nc,3.5,2\n", True),
        ("a,?\nb,1\nc,2\n", True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_header_that_may_be_a_row_earns_a_warning(run, text, is_doubted):
    outcome = run("count --all -q", text)
    assert outcome.rows == [str(text.count("\n") - 1)]
    assert ("--no-header" in outcome.err) == is_doubted


def test_unused_names_do_not_hide_a_split_number(either_path, run):
    line, text = f"{SUM} --by k --value v", "k,v,note\nA,7\nB,1,500\nC,2,late\nA,1\n"
    run(line, text).assert_refused("line 3", "'1,500'", "--sep")
    assert run(f"{line} --sep ,", text).rows == ["A|8", "B|1", "C|2"]
    assert run(line, text.replace("500", "x")).rows == ["A|8", "B|1", "C|2"]
    assert run(line, "k,v,w\nA,7,1\nB,1,500\nC,2\n").rows == ["A|7", "B|1", "C|2"]
    run(line, "k v note\nA 7\nB 1 500\nC 2\n").assert_refused("line 3", "'1 500'")


@pytest.mark.parametrize(
    ("values", "count"),
    [("1.5 1.50", 1), ("7 7.0 7.00 7.5", 2), ("7 007", 2), ("7 7.0 7B", 3)],
)
def test_codes_are_distinct_and_equal_numbers_are_not(run, values, count):
    text = "".join(f"a,{value}\n" for value in values.split())
    assert run("stats --agg distinct", text).rows == [f"a|{count}"]


def test_marks_count_only_in_their_own_column(run):
    text = "a\t10.0.171.222\t1\n" * 30 + "a\t10.0.171.222\t{}\n"
    assert run(f"{SUM} --by 1 --value 3", text.format("1.000.000")).rows == ["a|1000030"]
    assert run(f"{SUM} --by 1 --value 3", text.format("1")).rows == ["a|31"]


def test_columns_that_differ_under_one_number_earn_a_warning(run, write):
    files = write("a", "k,lo,hi\nx,1,9\n"), write("b", "k,hi,lo\nx,9,1\n")
    assert "'hi', but in a it is 'lo'" in run(f"stats -q --by 1 --value 2 {' '.join(files)}").err


def test_mistyped_conditions(run):
    run("count --where v=>1", "k,v\na,1\n").assert_refused(">=", code=2)
    assert "no row matched" in run("count --by k --where 'k=a and v>1'", "k,v\na,1\n").err


def test_python_arguments_are_checked(write):
    name = write("a", "2020-01-02,1\n")
    result = keyfold.count(name, by="1:monthofyear")
    assert list(result) == [("1", 1)]
    for call in (
        lambda: keyfold.top(name, n=None),
        lambda: keyfold.count(name, header=0),
        lambda: keyfold.words(name, sep=","),
        lambda: result.write_to(None, format="xml"),
    ):
        with pytest.raises(keyfold.UsageError):
            call()


@pytest.mark.parametrize("is_closed", [True, False])
def test_the_result_outlives_standard_error(run_process, is_closed):
    reader, writer = os.pipe()
    os.close(reader)
    options = {"preexec_fn": lambda: os.close(2)} if is_closed else {"stderr": writer}
    outcome = run_process(SUM, b"k,v\na,1\n", **options)
    os.close(writer)
    assert outcome.table == [["k", "sum"], ["a", "1"]]


def test_a_lone_header_among_many_files_earns_a_warning(run, write):
    for name in "abc":
        write(f"{name}.csv", "x,1\ny,2\n")
    write("odd.csv", "Oslo,error\nx,1\ny,2\n")
    assert "odd.csv: its first row is taken" in run("stats a.csv b.csv odd.csv c.csv -q").err
    assert not run("stats odd.csv a.csv b.csv c.csv -q").err


def test_a_list_of_keys_may_start_with_a_part(run):
    text = "d,k\n2020-01-02,ab\n2020-01-03,ab\n"
    assert run("count --by d:month,k", text).rows == ["2020-01|ab|2"]
    assert run("count --by k:1-1,d:year", text).rows == ["a|2020|2"]
