"""Formats, plots, the terminal, and results in Python."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest

import keyfold
from keyfold.tables import progress

TEXT = 'k,v\n"a,\tb",0.1\n"a,\tb",0.2\n北京,10\n北京,0\n北京,0\nz,\n'
HOSTILE = "k\x1b[2J,v\n\x1b]0;title\x07,1\n$x^2$\x9b,2\n"
YEARS = "year,t\n1990,4\n1991,6\n1993,5\n"


@pytest.fixture
def terminal(start):
    """Start a command on a terminal. Give the process, and a function that reads the screen."""
    pty = pytest.importorskip("pty")
    screen, device = pty.openpty()

    def read(until=None):
        shown = b""
        with suppress(OSError):
            while not (until and until.encode() in shown) and (more := os.read(screen, 1 << 16)):
                shown += more
        return shown.decode(errors="replace").replace("\r\n", "\n")

    def start_there(line):
        process = start(line, env={"TERM": "xterm"}, stdout=device, stderr=device)
        os.close(device)
        return process, read

    yield start_there
    os.close(screen)


def test_text_formats(run):
    assert run("stats --agg sum", TEXT).out == 'k\tsum\n"a,\tb"\t0.3\nz\t\n北京\t10\n'
    assert run("stats --agg sum --format csv", TEXT).out == 'k,sum\n"a,\tb",0.3\nz,\n北京,10\n'
    rows = json.loads(run("stats --agg sum --format json", TEXT).out)
    assert rows == [{"k": "a,\tb", "sum": 0.3}, {"k": "z", "sum": None}, {"k": "北京", "sum": 10}]
    assert json.loads(run("stats --format json --limit 0", TEXT).out) == []


def test_parquet_is_exact(run):
    from pyarrow.parquet import read_table

    run("stats --agg sum -o out.parquet", TEXT)
    assert read_table("out.parquet")["sum"].to_pylist() == [Decimal("0.3"), None, 10]


def test_a_table_lines_up_and_shortens_means(run):
    assert run("stats --agg mean,sum --format table", TEXT).out.splitlines() == [
        "k       mean   sum",
        "-----  -----  ----",
        "a,\\tb  0.15    0.3",
        "z",
        "北京   3.333  10",
    ]
    assert "3.33333 " in run("stats --round 5 --format table", TEXT).out


@pytest.mark.parametrize(
    "options", ["--plot", "--format csv", "--format json", "-o /dev/stdout", "--by '\x1b[1m'"]
)
def test_a_terminal_is_shown_escape_codes(terminal, write, options):
    write("\x1b[5m.csv", HOSTILE)
    _, read = terminal(f"stats *.csv {options}")
    screen = read()
    assert "\\x1b" in screen and not re.search("[\x07\x1b\x9b]", screen)


def test_a_pipe_gets_keys_as_they_are(run):
    assert run("stats --agg max", HOSTILE).rows[0] == "\x1b]0;title\x07|1"


def test_a_slow_job_shows_progress_and_then_a_table(terminal):
    process, read = terminal("stats")
    process.stdin.write(b"a,1\n" * 750_000)
    process.stdin.flush()
    assert "MB" in read(until="MB")
    process.stdin.close()
    assert re.search(r"a +1 +1 +1 +750000", read())


def test_there_is_no_progress_off_a_terminal(run, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    assert run("stats", "a,1\n").err == ""


def test_bars_are_in_proportion_and_stay_out_of_a_pipe(run):
    outcome = run("stats --agg sum --plot", "a,8\nb,2\nc,\n")
    assert outcome.rows == ["a|8", "b|2", "c|"]
    long, short, none = (line.count("█") for line in outcome.err.splitlines()[-3:])
    assert abs(long - 4 * short) <= 2 and short and not none


def test_years_make_a_line_whatever_the_order(run):
    plot = run("stats --agg max --sort max --plot", YEARS).err
    assert re.search(r"6 ┤ +●", plot) and re.search("1990 +1993", plot) and "█" not in plot


def test_a_plot_says_what_it_leaves_out(run):
    assert "the first 40 of 50 rows" in run("words --plot", " ".join(map(str, range(50)))).err


@pytest.mark.parametrize("line", ["stats", "top --rows", "count --by 1:year", "stats --limit 0"])
def test_pictures(run, line):
    assert run(f"{line} --plot --plot-file p.png", YEARS).code == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_labels_are_text_in_a_picture(run):
    run("stats --plot-file p.svg", "$x^{2$,1\n<b>北京,2\n\x1b[1m,3\n")
    texts = set(ElementTree.parse("p.svg").getroot().itertext())
    assert {"$x^{2$", "<b>北京", "\\x1b[1m", "max", "mean"} <= texts


def test_a_character_that_no_font_has_is_reported(run):
    assert "no font" in run("count --plot-file p.png", "\U0010fff0\n").err


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    run("count --plot-file p.png", "a\n").assert_refused("pip install", "plot")


def test_columns_are_completed(write):
    write("w.csv", "city,Temp,time\nx,1,2\n")

    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        command = [sys.executable, "-m", "keyfold"]
        environment = {**os.environ, "_KEYFOLD_COMPLETE": "bash_complete", **words}
        return subprocess.check_output(command, env=environment, text=True).split()

    assert complete("keyfold stats w.csv --by t") == ["plain,Temp", "plain,time"]
    assert complete("keyfold top w.csv --by time:y") == ["plain,time:year"]
    assert complete("keyfold count --plot-") == ["plain,--plot-file"]


def test_a_result_in_python(write):
    result = keyfold.stats(Path(write("in.csv", TEXT)), by="k", value=2, agg=["sum", "count"])
    assert result.columns == ["k", "sum", "count"]
    assert list(result) == [("a,\tb", 0.3, 2), ("z", None, 0), ("北京", 10, 3)]
    assert (len(result), result[-1]) == (3, ("北京", 10, 3))
    assert "header" in result.notes[0] and "北京" in repr(result)
    for frame in (result.to_pandas(), result.to_polars(), result.to_arrow().to_pydict()):
        assert list(frame["count"]) == [2, 0, 3]


def test_a_notebook_gets_text_and_not_markup(write):
    result = keyfold.count(write("in.txt", "<script>\n" + "\n".join(map(str, range(29, 0, -1)))))
    assert "&lt;script&gt;" in result._repr_html_()


def test_errors_in_python(write):
    with pytest.raises(keyfold.KeyfoldError, match="line 2"):
        keyfold.stats(write("in.txt", "a,1\na,x\na,2\n"))
    with pytest.raises(keyfold.UsageError, match="--limit"):
        keyfold.count("in.txt", limit=-1)
    with pytest.raises(TypeError, match="limt"):
        keyfold.count("in.txt", limt=1)


def test_type_checkers_see_every_lazy_name():
    source = Path(keyfold.__file__).read_text()
    assert set(re.findall(r"import (\w+) as \1", source)) == set(keyfold.__all__)
