"""Files as people really save them give a clean file's result, or a message with the cause."""

import bz2
import gzip
import lzma
from importlib import import_module

import pytest

from keyfold.files.streams import COMPRESSIONS

SUMS = ["Bonn|7", "Hof|3.5"]
WITH_HEADER = {
    "plain": "town,t\nHof,1.5\nBonn,7\nHof,2\n",
    "mark and mixed ends": "\ufefftown,t\r\nHof,1.5\rBonn,7\n\r\n,\n  \nHof,2",
    "double spaced": "town,t\r\r\nHof,1.5\r\r\nBonn,7\r\r\nHof,2\r\r\n",
    "german": "town;t\nHof;1,5\nBonn;7\nHof;2\n",
    "bars, padded": "town | t\nHof  | 1.5\nBonn | 7\nHof  | 2\n",
    "aligned": " town    t\n  Hof  1.5\n Bonn    7\n  Hof    2\n",
    "aligned by tabs": "town\t\tt\nHof\t\t1.5\nBonn\t7\nHof\t\t2\n",
    "blanks and decimal commas": "town t\nHof 1,5\nBonn 7\nHof 2,0\n",
    "all quoted": '"town","t"\n"Hof","1.5"\n"Bonn", "7"\n"Hof","2"\n',
    "quoted decimal commas": 'town,t\nHof,"1,5"\nBonn,7\nHof,2\n',
    "empty last column": "town,t,\nHof,1.5,\nBonn,7,\nHof,2,\n",
    "title": "Rain in 2020\ntown,t\nHof,1.5\nBonn,7\nHof,2\n",
    "padded title": "Report,\n,\ntown,t\nHof,1.5\nBonn,7\nHof,2\n",
    "details": "Exported:,2024-01-05\nRows:,3\n\ntown,t\nHof,1.5\nBonn,7\nHof,2\n",
    "details without colons": "Author,Kim\nDate,2024-01-05\n\ntown,t\nHof,1.5\nBonn,7\nHof,2\n",
    "title with the names": "town t report\n\ntown t\nHof 1.5\nBonn 7\nHof 2\n",
    "many comments": "# a, b; c\n" * 200 + "town,t\nHof,1.5\nBonn,7\nHof,2\n",
    "header as a comment": "# town,t\nHof,1.5\nBonn,7\nHof,2\n",
    "excel's hint": "sep=;\ntown;t\nHof;1.5\nBonn;7\nHof;2\n",
    "units": "town,t\n,°C\nHof,1.5\nBonn,7\nHof,2\n",
    "totals": "town,t\nHof,1.5\nBonn,7\nHof,2\nTotal,10.5\n,\n",
    "code fence": "```csv\ntown,t\nHof,1.5\nBonn,7\nHof,2\n```\n",
    "files joined": "town,t\nHof,1.5\ntown,t\nBonn,7\n\ufefftown,t\nHof,2\n",
    "ruled": "town    t\n----  ---\nBonn  7\nHof   3.5\n",
    "extra cells": "town,t\nHof,1.5,late\nBonn,7\nHof,2\n",
    "extra cells, all": "town,t\nHof,1.5,x\nBonn,7,y\nHof,2,z\n",
    "with units": "town,t\nHof,1.5 °C\nBonn,7°C\nHof,2 °C\n",
    "with currency": "town,t\nHof,$1.50\nBonn,$7\nHof,$2\n",
}
ONLY_BY_NAME = {
    "reversed": "T;Town \n1.5;Hof\n7;Bonn\n2;Hof\n",
    "aligned, as a comment": "# town t\nHof 1.5\nBonn 7\nHof 2\n",
    "names of two words": "town  wind speed  t\nHof  4  1.5\nBonn  5  7\nHof  6  2\n",
    "row names from R": '"town" "t"\n"1" "Hof" 1.5\n"2" "Bonn" 7\n"3" "Hof" 2\n',
    "index from pandas": ",town,t\n0,Hof,1.5\n1,Bonn,7\n2,Hof,2\n",
    "group names": "Place,Air,Air\ntown,t,h\nHof,1.5,1\nBonn,7,2\nHof,2,3\n",
    "dashes for units": "town,t,h\n,-,-\nHof,1.5,1\nBonn,7,2\nHof,2,3\n",
    "bars inside cells": "town,t,tags\nHof,1.5,a|b\nBonn,7,c|d\nHof,2,e|f\n",
    "quote inside a cell": 'town,t,size\nHof,1.5,5" disk\nBonn,7,x\nHof,2,3"\n',
    "undecodable but unused": b"town,t,note\nHof,1.5,caf\xe9\nBonn,7,x\nHof,2,y\n",
    "padded with NUL": "town,t,note\nHof,1.5,x\0\0\0\nBonn,7,x\nHof,2,y\n",
}


@pytest.mark.parametrize("text", WITH_HEADER.values(), ids=WITH_HEADER)
def test_the_header_is_found_with_no_options(run, text):
    outcome = run("stats --agg sum", text)
    assert (outcome.table[0][0], outcome.rows) == ("town", SUMS)
    note, *warnings = outcome.err.splitlines()
    assert "header" in note and all("'" in warning for warning in warnings)


@pytest.mark.parametrize("name", WITH_HEADER | ONLY_BY_NAME)
def test_the_header_is_found_by_its_names(kernel_always, run, name):
    text = (WITH_HEADER | ONLY_BY_NAME)[name]
    assert run("stats --by town --value t --agg sum", text).rows == SUMS


@pytest.mark.parametrize(
    ("options", "text", "rows"),
    [
        ("", "0230,007\n230,010\nNA,4\n0230,1\n,2\n", ["|2", "0230|8", "230|10", "NA|4"]),
        ("", "é,1\ne\u0301,2\n", ["é|3"]),
        ("", "Ort;Wert\nHof;2.500,5\nHof;-0,75\n", ["Hof|2499.75"]),
        ("", "a\t1,250\na\t3,500.5\n", ["a|4750.5"]),
        ("", "a\t1.250\na\t3.500\n", ["a|4.75"]),
        ("", "a\t1.250\na\t3.500.000\n", ["a|3501250"]),
        ("", "a;1\u00a0250,5\na;1\n", ["a|1251.5"]),
        ("", "a;1\n" * 300 + "a;0,5\n", ["a|300.5"]),
        ("", "a,12.50-\na,(2.50)\na,−1\na,+.5\na,1E1\n", ["a|-5.5"]),
        ("", "q,NaN\nq,1.5\nq,---\nq,***\nq,null\nq,N/A\nz,\n", ["q|1.5", "z|"]),
        ("", "q,1.5*\nq,2\nq,3#\n", ["q|6.5"]),
        ("", "z,\nq,1\n", ["q|1", "z|"]),
        ("", "Report,\n,\nq,1\nq,2\n", ["q|3"]),
        ("", "#tag,1\n#tag,2\n", ["#tag|3"]),
        ("", '"a ""b""\r\nc",1\n', ['a "b"\r\nc|1']),
        ("", "Shell,5\nBP,3\nTotal,4\n", ["BP|3", "Shell|5", "Total|4"]),
        ("", "Total,5\nBP,3\nTotal,8\n", ["BP|3", "Total|13"]),
        ("--by k --value v", "k,v\n", []),
        ("", "", []),
        ("--by 1:hour --date-format excel", "45000,7083333333;1\n", ["2023-03-15 17|1"]),
        ("--all --value t", "t\n1,5\n2,25\n", ["3.75"]),
        ("--where '2>9:45' --by 1 --value 3", "a,10:30,1\nb,09:30,2\n", ["a|1"]),
        ("--decimal ,", "a\t1,250\n", ["a|1.25"]),
        ("--decimal .", "a\t1,250\n", ["a|1250"]),
        ("--missing=-999 --missing M", "a,-999.0\na,M\na,2\n", ["a|2"]),
        ("--sep ::", "a:b::1\na:b::2\n", ["a:b|3"]),
        ("--skip 2", "x,9\r\nx,9\r\na,1\r\n", ["a|1"]),
        ("--header", "2023,2024\n1,2\n", ["1|2"]),
        ("--by land --value 2024", "land,2023,2024\nx,1,2\n", ["x|2"]),
        ("--by 1 --value 3", "land,2024-01-01,2024-01-02\nx,1,2\nx,1,2\n", ["x|4"]),
        ("--all --value A-B", "Means\nYear,A-B\n1900,***\n1901,-.25\n1902,.5\n", ["0.25"]),
        ("--all --value hi", "Wick\nAt 3 m, by the sea\n yr  hi  sun\n    degC hours\n"
         "1901 8.5 ---\n1902 1.5 4.0*\n1903 --- 5\n", ["10"]),
        ("--by ID --value TT --missing=-999", "ID;TT;eor\r\n  42;  -999;eor\r\n  42;  1.25;eor\r\n",
         ["42|1.25"]),
        ("--encoding gbk", "广州\t30\n成都\t25\n".encode("gbk"), ["广州|30", "成都|25"]),
        ("--encoding utf-16", "é\t1\r\n".encode("utf-16"), ["é|1"]),
    ],
)  # fmt: skip
def test_sums(either_path, run, options, text, rows):
    assert run(f"stats --agg sum {options}", text).rows == rows


@pytest.mark.parametrize(
    ("options", "text", "words"),
    [
        ("", "disk\t640\ndisk\t2M\n", ["line 2", "'2M'"]),
        ("", "x\t21c\nx\t70f\n", ["line 2", "'70f'"]),
        ("", "a\t2,750\na\t4,125\n", ["line 1", "--decimal"]),
        ("", "a;1\n" * 300 + "a;2.750\n", ["line 301", "--decimal"]),
        ("", "a,1\nHof,1,5\nb,2\n", ["line 2", "'1,5'"]),
        ("", "a,#DIV/0!\nb,1\nc,2\n", ["line 1", "#DIV/0!"]),
        ("", "a,1\nb,mild\nc,2\n", ["line 2", "'mild'", "--missing", "--skip-bad"]),
        ("", "k,v\na,mild\nb,1\nc,2\n", ["line 2", "'mild'"]),
        ("", "New York 5\nOslo 3\nBern 4\n", ["line 1", "'York'"]),
        ("", 'a,1\n"b,2\nc,3\n', ["line 2", "never closed"]),
        ("", '"a,1\nb,2\n', ["line 1", "never closed"]),
        ("", f"a,{'9' * 38}\na,1\n", ["38 digits"]),
        ("", b"a,1\ncaf\xe9,2\n", ["line 2", "--encoding"]),
        ("", "a,1\n".encode("utf-16"), ["--encoding utf-16"]),
        ("", b"PK\x03\x04\x14\0", ["spreadsheet"]),
        ("", b"PAR1\x15\x04", ["Parquet"]),
        ("", '[\n {"a": 1}\n]', ["JSON"]),
        ("", "<html><table>", ["HTML"]),
        ("--by 1:month", "07/08/2021,5\n09/08/2021,8\n", ["line 1", "--date-format"]),
        ("--by 1:month", "27/08/21,5\n", ["century", "--date-format"]),
        ("--by 1:month", "2021-02-28,5\n2021-02-30,8\n", ["line 2", "2021-02-30"]),
        ("--by 1:day", "45000,5\n", ["--date-format excel"]),
        ("--by 1:day", "1612121212,5\n", ["--date-format epoch"]),
        ("--by 1:day", "2021-02,5\n", ["no day"]),
    ],
)
def test_refusals(run, options, text, words):
    run(f"stats --agg sum {options}", text).assert_refused(*words)


@pytest.mark.parametrize(
    "dates",
    [
        ("2021-08-07T23:30:00-05:00", "2021-08-27T01:00:00Z"),
        ("2021/8/7", "2021/8/27"),
        ("20210807", "20210827"),
        ("07/08/2021", "27/08/2021"),
        ("8/7/2021 1:05 PM", "8/27/2021 11:00 AM"),
        ("07.08.2021", "27.08.2021"),
        ("7 Aug 2021", "27 August 2021"),
        ("Aug 7, 2021", "Aug 27, 2021"),
        ("2021年8月7日", "2021年8月27日"),
    ],
)
def test_dates(either_path, run, dates):
    text = "day;t\n" + "".join(f"{date};1\n" for date in dates)
    assert run("count --by day:day", text).rows == ["2021-08-07|1", "2021-08-27|1"]


def test_each_file_has_its_own_layout(run, write):
    write("a.csv", "pier,t\neast,3\n")
    write("b.csv", "T;Pier\n0,5;east\n")
    write("c.csv", "")
    write("0.csv", "pier,t\n")
    assert run("stats a.csv b.csv c.csv --by pier --value t --agg sum").rows == ["east|3.5"]
    assert run("stats *.csv --agg sum").rows == ["east|3.5"]


def test_files_must_agree_on_the_unit(run, write):
    run(f"stats {write('a', 'x,1c')} {write('b', 'x,1f')}").assert_refused("'1f'", "'c'")


def test_a_file_that_is_one_open_quote_is_not_taken_for_empty(run, write):
    write("b.csv", '"x,1\nx,2\n')
    run("stats b.csv", "x,1\n").assert_refused("b.csv", "never closed")


def test_no_line_of_a_log_is_taken_for_a_title(run):
    text = "INFO started\nWARN the disk is full\nINFO a b\nINFO it is all done\n"
    assert run("count --by 1", text).rows == ["INFO|3", "WARN|1"]


def test_notes(run):
    assert "--sep ' '" in run("stats", "Hof 1,5\nBonn 2,5\n").err
    assert "no header" in run("count --by 1", "a,b\nc,d\n").err
    assert "--missing=-999" in run("stats --agg median", "a,1\na,-999\n").err
    assert "--missing=9999" in run("top --smallest -n 1", "a,1\na,9999\n").err
    assert run("stats --quiet", "k,v\na,-999\n").err == run("stats", "a,1\n").err == ""


def test_skipped_rows_are_counted_and_kept(either_path, run, tmp_path):
    text = "k,v\nb,2\nb,hm\nb\nb,6\n"
    outcome = run("stats --agg sum --quiet --rejects bad.txt", text)
    assert outcome.rows == run("stats --agg sum --skip-bad", text).rows == ["b|8"]
    assert "2 bad rows were skipped" in outcome.err and "line 3" in outcome.err
    assert (tmp_path / "work/bad.txt").read_text() == "b,hm\nb\n"


def test_words_name_the_line_that_does_not_decode(either_path, run):
    run("words", b"one\r\ntwo\r\nna\xefve\r\n").assert_refused("line 3", "--encoding")


@pytest.mark.parametrize("module", [gzip, bz2, lzma, import_module(COMPRESSIONS["zstd"].module)])
def test_archives_are_known_by_their_bytes_and_must_be_whole(run, module):
    packed = module.compress(b"k,v\n" + b"".join(b"a,%d\n" % n for n in range(500)))
    assert run("stats --agg sum", packed).rows == ["a|124750"]
    run("stats", packed[:-5]).assert_refused("in.txt", "truncated")
    run("stats", packed[:20] + bytes(40) + packed[60:]).assert_refused("in.txt", "corrupt")
