"""Every kind of input. After changing one, delete its cached files."""

from dataclasses import replace

from benchmarks.cells import (
    ascending,
    capitalised,
    evenly,
    integers,
    listed,
    often_missing,
    skewed,
    spelled,
    temperatures,
    timestamps,
    vocabulary,
)
from benchmarks.dataset import Cells, Column, Dataset, Kind

TEXT, INTEGER, DECIMAL = Kind.TEXT, Kind.INTEGER, Kind.DECIMAL


def _prose(filename: str, word: Cells) -> Dataset:
    return Dataset(filename, tuple(Column(f"word{i}", TEXT, word) for i in range(10)), " ")


def _letters(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


_SCRIPTS = (
    _letters("а", "я"),
    _letters("一", "俿"),
    "abcdefghiklmnorstuäöüéèñ",
    _letters("α", "ρ"),
)
_LEXICON = vocabulary(200_000, range(2, 11))
_WORD = skewed(_LEXICON)
_STATION = Column("station", TEXT, evenly(capitalised(vocabulary(413, range(4, 20)))))
_TENTHS = Column("temp", DECIMAL, temperatures(1))
_CLICKS = Column("clicks", INTEGER, integers(0, 5000))

# The five main inputs.

TEMPS = Dataset(
    "temps.txt",
    (Column("year", INTEGER, integers(1901, 2026)), Column("temp", INTEGER, temperatures())),
    separator=" ",
)
STATIONS = Dataset("stations.txt", (_STATION, _TENTHS), separator=";")
WEATHER = Dataset(
    "weather.tsv",
    (
        Column("time", TEXT, timestamps),
        Column("temp", Kind.CELSIUS, spelled("{}c", temperatures())),
    ),
)
WORDS = _prose("words.txt", _WORD)
CLICKS = Dataset(
    "clicks.tsv", (Column("product", TEXT, spelled("g{}", integers(10**6, 2 * 10**6))), _CLICKS)
)

# Each product of CLICKS once, so that joining the two does not multiply rows.
PRODUCTS = Dataset(
    "products.tsv",
    (Column("product", TEXT, spelled("g{}", ascending(10**6))), _CLICKS),
    most_rows=10**6,
)
ELEVEN_LINES = replace(WEATHER, filename="eleven-lines.tsv", most_rows=11)

# Layouts.

WIDE = Dataset(
    "wide.csv",
    (
        Column("id", INTEGER, ascending(1)),
        *(Column(f"name{i}", TEXT, spelled("{}, {}", _WORD, _WORD)) for i in range(8)),
        *(Column(f"amount{i}", INTEGER, integers(0, 10**5)) for i in range(14)),
        _STATION,
        _TENTHS,
    ),
    separator=",",
    line_end="\r\n",
    header=True,
    quoting="non_numeric",
)
NOTES = Dataset(
    "notes.csv",
    (_STATION, Column("note", TEXT, spelled('{} "{}",\n{}', _WORD, _WORD, _WORD)), _TENTHS),
    separator=",",
    header=True,
    quoting="necessary",
)
SALES = Dataset(
    "sales.csv",
    (
        Column("region", TEXT, evenly(vocabulary(20, range(4, 10)))),
        Column("shop", INTEGER, integers(1, 200)),
        Column("channel", TEXT, evenly(listed("web", "app", "store"))),
        Column("units", INTEGER, integers(1, 100)),
        Column("margin", DECIMAL, temperatures(2)),
        Column("cents", INTEGER, integers(0, 10**6)),
    ),
    separator=",",
    header=True,
)
REQUESTS = Dataset(
    "requests.tsv",
    (
        Column("time", TEXT, timestamps),
        Column("client", TEXT, spelled("10.0.{}.{}", integers(0, 256), integers(0, 256))),
        Column("page", TEXT, spelled("/docs/{}", _WORD)),
        Column("status", INTEGER, skewed(listed("200", "304", "302", "404", "500"))),
        Column("bytes", INTEGER, integers(0, 10**6)),
    ),
    header=True,
)
FIXED_WIDTH = Dataset(
    "fixed-width.txt",
    (
        Column(
            "record",
            TEXT,
            spelled(
                "0029{}99999{}010106004+64333+023450FM-12+000599999V020+{}1+99999102001ADDGF108",
                integers(10**5, 10**6),
                integers(1901, 2026),
                integers(100, 500),
            ),
        ),
    ),
)

# Keys.


def numbered_keys(name: str, count: int) -> Dataset:
    """Draw from `count` numbers. A small file holds fewer: the report says how many it found."""
    return Dataset(f"{name}.tsv", (Column("id", INTEGER, integers(1, count + 1)), _CLICKS))


_URL = "https://shop.example.com/catalogue/home-and-garden/furniture/item?id={}"
LONG_KEYS = Dataset(
    "long-keys.tsv", (Column("url", TEXT, spelled(_URL, integers(0, 10**4))), _CLICKS)
)
UNICODE_KEYS = Dataset(
    "unicode-keys.tsv",
    (Column("place", TEXT, evenly(vocabulary(5000, range(2, 12), _SCRIPTS))), _TENTHS),
)
SORTED_KEYS = Dataset(
    "sorted-keys.tsv", (Column("sensor", TEXT, spelled("s{}", ascending(10**6, run=500))), _CLICKS)
)
SKEWED_KEYS = Dataset(
    "skewed-keys.tsv", (Column("user", TEXT, skewed(vocabulary(10**6, range(6, 14)))), _CLICKS)
)
LINES = Dataset("lines.txt", (Column("line", TEXT, spelled("/docs/{}", _WORD)),))

# Values.

FULL_PRECISION = Dataset(
    "full-precision.tsv", (_STATION, Column("temp", DECIMAL, temperatures(None)))
)
DECIMAL_COMMAS = replace(STATIONS, filename="decimal-commas.csv", decimal_comma=True)
GAPS = Dataset(
    "gaps.tsv",
    (_STATION, Column("temp", DECIMAL, often_missing(temperatures(1), 0.4))),
    missing="NA",
)

# Words.

UNICODE_WORDS = _prose("unicode-words.txt", skewed(vocabulary(200_000, range(2, 9), _SCRIPTS)))
SENTENCES = Dataset(
    "sentences.txt",
    (
        Column(
            "sentence",
            TEXT,
            spelled("{} {} {}, {} {} ({}) {} {}.", skewed(capitalised(_LEXICON)), *[_WORD] * 7),
        ),
    ),
)
ONE_LINE = replace(WORDS, filename="one-line.txt", line_end=" ")

# Containers.

GZIP = replace(STATIONS, filename="stations.txt.gz")
ZSTD = replace(STATIONS, filename="stations.txt.zst")
SMALL_FILES = replace(STATIONS, filename="small-files", files=10_000)
