"""The commands and their options, on clean files."""

import gzip
import random
import statistics

import pytest

VISITS = """day,site,low
2024/01/09,north,-6
2024/06/30,north,-999
2024/10/12,north,-2
2024/10/13,South,4
"""
SPRING = """\
1977-03-02 10:00:00\t8c
1977-03-09 11:30:00\t12c
1977-03-11 09:00:00\t-30c
1977-03-20 10:15:00\t12c
1978-04-01 23:59:59\t19c
"""


@pytest.mark.parametrize(
    ("line", "text", "rows"),
    [
        ("stats", "1962 -8\n1961 12\n1961 31\n1962 -1\n",
         ["1961|31|12|21.5|2", "1962|-1|-8|-4.5|2"]),
        ("stats --agg max --sort max --desc", "1 8\n2 120\n3 41\n1 2\n", ["2|120", "3|41", "1|8"]),
        ("stats --agg avg --sort mean --limit 1", "a,5\nb,1\nb,2\n", ["b|1.5"]),
        ("stats --agg mean", "700\t6\n80\t1\n700\t3\n", ["80|1.0", "700|4.5"]),
        ("stats --agg sum", "b,1\n10,1\nB,1\n9,1\né,1\n", ["10|1", "9|1", "B|1", "b|1", "é|1"]),
        ("stats --agg sum", "a,0.7\na,0.1\n", ["a|0.8"]),
        ("stats --agg sum", f"a,{7 * 10**18}\na,{7 * 10**18 + 3}\n", [f"a|{14 * 10**18 + 3}"]),
        ("stats --agg sum,min", "t,2e-290\nt,5e-290\n", ["t|7e-290|2e-290"]),
        ("stats --agg stdev", "v,7000000010\nv,7000000012\nv,7000000014\nw,1\n", ["v|2.0", "w|"]),
        ("stats --agg median", "Hof;0,3\nHof;0,4\n", ["Hof|0.35"]),
        ("stats --agg p0,p25,p100,distinct", "a,1\na,2\na,2.0\na,9\n", ["a|1|1.75|9|3"]),
        ("stats --agg count,distinct", "a,x\na,y\na,x\na,NA\nb,\n", ["a|3|2", "b|0|0"]),
        ("stats --agg mean,max --round 1", "a,0.25\n", ["a|0.3|0.3"]),
        ("stats --all --agg sum", "3\n4\n", ["7"]),
        ("stats --by 1 --value 2,3 --agg sum", "a,1,10\na,2,20\n", ["a|3|30"]),
        ("stats --by 1:2-3 --agg sum", "xabx,1\nyaby,2\n", ["ab|3"]),
        ("stats --by :3-6 --value :8-12 --missing 9999 --agg max,count",
         "AB1912x+0031\nCD1912y+9999\nEF1913z-0007\n", ["1912|31|1", "1913|-7|1"]),
        ("stats --by 1 --value 3 --where 2=HI --agg max", "s,HI,4,,\ns,LO,9,,\n", ["s|4"]),
        ("stats --by name --by date:year --value tmax --agg max,count",
         '"NAME","DATE","TMAX"\n"DRY LAKE, NV","2019-07-01","118"\n"DRY LAKE, NV","2019-07-02",\n',
         ["DRY LAKE, NV|2019|118|1"]),
        ("stats --by site --value day:month --agg distinct", VISITS, ["South|1", "north|3"]),
        ("top --by 1:month", SPRING, ["1977-03|1|12", "1977-03|2|12", "1978-04|1|19"]),
        ("top --by 1:year --distinct", SPRING, ["1977|1|12", "1977|2|8", "1978|1|19"]),
        ("top --all --value 2 --smallest -n 3", SPRING, ["1|-30", "2|8", "3|12"]),
        ("top --by 1 --value 2 --rows", "a,5,x\na,5,y\na,5,z\n", ["a|1|5|a,5,x", "a|2|5|a,5,y"]),
        ("top --by 1 --value 2 --rows --distinct", "a,5,x\na,5,y\n", ["a|1|5|a,5,x"]),
        ("count", "San Luis\nSan Jose\nSan Luis\n", ["San Luis|2", "San Jose|1"]),
        ("count --by 1", "bird,n\nowl,1\njay,5\nowl,2\n", ["owl|2", "jay|1"]),
        ("count --all", "a\n\nb\n", ["2"]),
        ("count --by :file", "a\nb\n", ["in.txt|2"]),
        ("count --by 1 --ignore-case", "Ab,1\naB,2\n", ["ab|2"]),
        ("count --by 1:day --limit 1", SPRING, ["1977-03-02|1"]),
        ("count --by 1:hour --limit 1", SPRING, ["1977-03-02 10|1"]),
        ("count --by 1:hourofday --limit 1", SPRING, ["10|2"]),
        ("count --by 1:monthofyear", SPRING, ["3|4", "4|1"]),
        ("count --by 1:weekday", SPRING, ["Wed|2", "Fri|1", "Sat|1", "Sun|1"]),
        ("count --by 1:day --date-format epoch", "86399,a\n86400,b\n",
         ["1970-01-01|1", "1970-01-02|1"]),
        ("words", "tea jam  tea\n\njam NA rye\ttea", ["tea|3", "jam|2", "NA|1", "rye|1"]),
        ("words", "\ufeffThe the\r\nthe.\u00a0the", ["the|2", "The|1", "the.|1"]),
        ("words --lower", "Он он ОН и", ["он|3", "и|1"]),
        ("words --lower --letters", "ΛΟΓΟΣ; λογος? Isn’t 'isn't' नमस्ते",
         ["isn't|2", "λογος|2", "नमस्ते|1"]),
        ("words --chinese", "我们喜欢北京，北京欢迎我们。",
         ["北京|2", "我们|2", "喜欢|1", "欢迎|1"]),
        ("words --where word~^un", "undo redo", ["undo|1"]),
    ],
)  # fmt: skip
def test_answer(either_path, run, line, text, rows):
    assert run(line, text).rows == rows


@pytest.mark.parametrize(
    ("conditions", "count"),
    [
        ("--where 'day>=2024-06-01' --where 'low<0' --missing=-999", 1),
        ("--where 'day<=2024-06'", 2),
        ("--where day=2024", 4),
        ("--where day:weekday=sunday", 2),
        ("--where day:monthofyear=Oct", 2),
        ("--where low=4.0", 1),
        ("--where 'low>-10'", 3),
        ("--where 'low!=4' --missing=-999", 3),
        ("--where site=south --ignore-case", 1),
        ("--where 'site<a'", 1),
        ("--where 'site~^n.*h$'", 3),
        ("--where 'site!~r'", 1),
    ],
)
def test_where(either_path, run, conditions, count):
    assert run(f"count --all {conditions}", VISITS).rows == [str(count)]


def test_where_tells_codes_from_numbers_and_compact_dates(run):
    text = "17,20240105\n17B,20240220\n017,20240301\n"
    assert run("count --all --where 1=17", text).rows == ["1"]
    assert run("count --all --where '2>2024-01-31'", text).rows == ["2"]


def test_columns_are_named_for_keys_values_and_aggregates(run):
    text = "k,count,b\nx,1,2\n"
    assert run("stats --by k --value count,b --agg max", text).table[0] == [
        "k",
        "count_max",
        "b_max",
    ]
    assert run("count --by count", text).table[0] == ["count", "count_"]


def test_a_name_wins_over_a_number(run):
    assert run("stats --by k --value 2 --agg sum", "k,x,2\na,5,7\n").rows == ["a|7"]


def test_spread_and_percentiles_agree_with_the_standard_library(run):
    chance = random.Random(5)
    values = [chance.randrange(-900, 900) / 10 for _ in range(301)]
    text = "".join(f"k,{value}\n" for value in values)
    found = map(float, run("stats --agg median,stdev,p90", text).table[1][1:])
    p90 = statistics.quantiles(values, n=10, method="inclusive")[-1]
    assert list(found) == pytest.approx([statistics.median(values), statistics.stdev(values), p90])


def test_folders_and_globs(run, write):
    write("logs/1.txt", "fir\nyew\n")
    write("logs/2.txt.gz", gzip.compress(b"yew\n") + gzip.compress(b"yew\nbox\n"))
    write("logs/_DONE", "no data\n")
    write("logs/.lock", "no data\n")
    assert run("count logs").rows == run("count 'logs/*'").rows == ["yew|3", "box|1", "fir|1"]


def test_stopwords_are_read_as_the_text_is(run, write):
    write("stop.txt", "\ufeffThe\r\nof\r\n")
    assert run("words --lower --stopwords stop.txt", "THE end of").rows == ["end|1"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("stats", ["--by", "--value", "1 day, 2 site, 3 low"]),
        ("stats --by site --value lwo", ["'lwo'"]),
        ("stats --by sitee --value low", ["did you mean 'site'"]),
        ("stats --by 2 --value 9", ["no column '9'"]),
        ("stats --by site --value low --agg mode", ["'mode'", "median"]),
        ("stats --by day:week --value low", [":month"]),
        ("count --by site --all", ["--all"]),
        ("count --where site", ["no condition"]),
        ("count --where 'site~('", ["regular expression"]),
        ("count --where 'low<cold'", ["'cold'"]),
        ("count --where 'day<soon'", ["'soon'"]),
        ("count --encoding klingon", ["klingon"]),
        ("count --memory 1MB", ["--memory"]),
        ("count --threads 0", ["--threads"]),
        ("count -o out.xlsx", [".xlsx"]),
        ("count --plot-file out.txt", ["png"]),
        ("top --by site --value low -n 0", ["-n"]),
        ("count --rejects -", ["output file"]),
        ("count - -", ["only once"]),
        ("count --nonsense", ["--nonsense"]),
    ],
)
def test_bad_usage(run, line, words):
    run(line, VISITS).assert_refused(*words, code=2)


def test_a_bad_sort_is_found_before_any_bad_row(run):
    run("stats --sort size", "a,1\na,oops\na,2\n").assert_refused("'size'", "max, min", code=2)
