"""Every job that is measured. A new shape is a line here, and perhaps a dataset."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from benchmarks import datasets as d
from benchmarks.job import Job, Program, count, stats, top, words


class Suite(NamedTuple):
    sizes: tuple[str, ...]
    jobs: tuple[Job, ...]


_SIZES = ("10KB", "20MB", "1GB")
_USUAL = "max min mean"

TEMPS = stats("temps", d.TEMPS, agg=_USUAL)
STATIONS = stats("stations", d.STATIONS, agg=_USUAL)
TOP = top("top", d.WEATHER, by="1:month", n=2)
WORDS = words("words", d.WORDS)
CLICKS = stats("clicks", d.CLICKS, agg="mean")
ELEVEN_LINES = replace(TOP, name="eleven-lines", data=d.ELEVEN_LINES)

_KEY_COUNTS = {"1-key": 1, "50k-keys": 50_000, "1m-keys": 10**6} | {
    f"{millions}m-keys": millions * 10**6 for millions in (10, 20)
}

_SHAPES = (
    # Layouts
    stats("wide-csv", d.WIDE, by="station", value="temp", agg=_USUAL),
    stats("quoted-line-breaks", d.NOTES, by="station", value="temp", agg=_USUAL),
    stats("fixed-width", d.FIXED_WIDTH, by=":16-19", value=":62-64", agg="max"),
    stats("several-keys", d.SALES, by="region shop channel", value="units", agg="sum"),
    stats("several-values", d.SALES, by="region channel", value="units margin cents", agg=_USUAL),
    # Keys
    stats("long-keys", d.LONG_KEYS, agg="mean"),
    stats("unicode-keys", d.UNICODE_KEYS, agg=_USUAL),
    stats("sorted-keys", d.SORTED_KEYS, agg="mean"),
    stats("skewed-keys", d.SKEWED_KEYS, agg="mean"),
    stats("by-day", d.WEATHER, by="1:day", agg=_USUAL),
    stats("no-keys", d.STATIONS, all=True, value="2", agg=_USUAL),
    *(
        stats(name, d.numbered_keys(name, keys), agg="mean", text_keys=keys >= 10**7)
        for name, keys in _KEY_COUNTS.items()
    ),
    # Values
    stats("full-precision", d.FULL_PRECISION, agg=_USUAL),
    stats("decimal-commas", d.DECIMAL_COMMAS, agg=_USUAL),
    stats("missing-values", d.GAPS, agg="max min mean count"),
    # Aggregates
    stats("sum", d.STATIONS, agg="sum count"),
    stats("stdev", d.STATIONS, agg="stdev"),
    stats("stdev-many-keys", d.CLICKS, agg="stdev"),
    stats("median", d.STATIONS, agg="median"),
    stats("median-full-precision", d.FULL_PRECISION, agg="median"),
    stats("median-many-keys", d.CLICKS, agg="median"),
    stats("percentiles", d.REQUESTS, by="time:year", value="bytes", agg="p50 p90 p99"),
    stats("distinct", d.REQUESTS, by="status", value="client", agg="distinct"),
    stats("distinct-10m", d.REQUESTS, by="page", value="client", agg="distinct"),
    # Filters
    stats("where-rare", d.REQUESTS, by="page", value="bytes", agg="sum", where="bytes>990000"),
    count("where-equal", d.SALES, by="region", where="channel=web"),
    count("where-regex", d.REQUESTS, by="status", where="page~^/docs/[a-f].*s$"),
    # top
    top("top-1000", d.FULL_PRECISION, n=1000),
    top("top-many-keys", d.CLICKS, n=3),
    top("top-smallest", d.STATIONS, n=5, smallest=True),
    top("top-distinct", d.WEATHER, by="1:month", n=5, distinct=True),
    top("top-distinct-decimals", d.FULL_PRECISION, n=10, distinct=True),
    top("top-rows", d.FULL_PRECISION, n=3, rows=True),
    # count
    count("count", d.REQUESTS, by="client"),
    count("count-lines", d.LINES),
    # words
    words("unicode-words", d.UNICODE_WORDS),
    words("words-lower", d.SENTENCES, lower=True),
    words("words-letters", d.SENTENCES, lower=True, letters=True),
    words("one-long-line", d.ONE_LINE),
    # Containers
    stats("gzip", d.GZIP, agg=_USUAL),
    stats("zstd", d.ZSTD, agg=_USUAL),
    stats("stdin", d.STATIONS, agg=_USUAL, piped=True),
    stats("small-files", d.SMALL_FILES, agg=_USUAL),
)


def _hottest_first(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort(-pl.nth(1).cast(pl.Int64), pl.nth(0))


def _ranks_side_by_side(table: pl.DataFrame) -> pl.DataFrame:
    key, rank, value = table.columns
    return table.pivot(rank, index=key, values=value).fill_null("")


_TOP_PER_MONTH = Program("top_per_month.py", as_printed=_ranks_side_by_side)

_PROGRAMS = (
    replace(TEMPS, name="temps-reduce", program=Program("temps_reduce.py")),
    replace(
        TEMPS, name="temps-group", program=Program("temps_group.py", as_printed=_hottest_first)
    ),
    replace(TOP, name="top-per-month", program=_TOP_PER_MONTH),
    replace(WORDS, name="word-count", program=Program("word_count.py")),
    replace(CLICKS, name="mean-clicks", program=Program("mean_clicks.py", ordered=False)),
    Job("join", d.CLICKS, None, {}, program=Program("join.py", more_inputs=(d.PRODUCTS,))),
    replace(ELEVEN_LINES, name="tiny-program", program=_TOP_PER_MONTH),
)


def _quoted_and_rounded_down(table: pl.DataFrame) -> pl.DataFrame:
    mean = pl.nth(1).cast(pl.Float64).floor().cast(pl.Int64).cast(pl.String)
    return table.select(pl.format('"{}"', pl.nth(0)), mean)


def _as_mrjob(job: Job, name: str, as_printed: Callable[[pl.DataFrame], pl.DataFrame]) -> Job:
    # mrjob prints its reducers' outputs in any order.
    script = f"{name.replace('-', '_')}.py"
    program = Program(script, ordered=False, written_for="mrjob", as_printed=as_printed)
    return replace(job, name=name, program=program)


_MAPREDUCE = (
    _as_mrjob(TOP, "mr-top-per-month", _ranks_side_by_side),
    _as_mrjob(CLICKS, "mr-mean-clicks", _quoted_and_rounded_down),
)

_CLUSTER = tuple(replace(job, name=f"cluster-{job.name}") for job in (TEMPS, WORDS))

SUITES = {
    "main": Suite(("2GB",), (TEMPS, STATIONS, TOP, WORDS, CLICKS, ELEVEN_LINES)),
    "shapes": Suite(_SIZES, _SHAPES),
    "programs": Suite(_SIZES, _PROGRAMS),
    "mapreduce": Suite(_SIZES, _MAPREDUCE),
    "cluster": Suite(("2GB",), _CLUSTER),  # Raced by benchmarks/cluster.py.
}
