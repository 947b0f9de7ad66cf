"""Jobs as ClickHouse scripts, run through chDB."""

from pathlib import Path
from typing import ClassVar

from benchmarks.dataset import Kind
from benchmarks.job import Job
from benchmarks.peers.sql import Query, literal


def script(job: Job, source: str, output: Path) -> str:
    query = _Query(job, source)
    settings = ", ".join(f"{name} = {literal(value)}" for name, value in query.settings().items())
    statement = f"{query} INTO OUTFILE {literal(output)} FORMAT TSVRawWithNames SETTINGS {settings}"
    return f"import chdb\nchdb.query({statement!r})"


class _Query(Query):
    TYPES: ClassVar = {
        Kind.TEXT: "String",
        Kind.CELSIUS: "String",
        Kind.INTEGER: "Int32",
        Kind.DECIMAL: "Float64",
    }
    AGGREGATES: ClassVar = {
        "mean": "avg({})",
        "stdev": "stddevSamp({})",
        "distinct": "uniqExact({})",
    }
    PERCENTILES = "quantilesExactInclusive({fractions})({cell})"
    MATCHES = "match"

    def settings(self) -> dict[str, object]:
        data = self.job.data
        return {
            "format_csv_delimiter": data.separator,
            "input_format_csv_allow_whitespace_or_tab_as_delimiter": int(data.separator == " "),
            "format_tsv_null_representation": data.missing or "NA",
            "input_format_csv_detect_header": 0,
            "input_format_tsv_detect_header": 0,
        }

    def table(self) -> str:
        data, schema = self.job.data, self.schema()
        decimals = [name for name, kind in schema.items() if kind == "Float64"]
        if data.missing:
            schema |= dict.fromkeys(decimals, "Nullable(Float64)")
        if data.decimal_comma:
            schema |= dict.fromkeys(decimals, "String")
        form = "TSV" if data.separator == "\t" else "CSV"
        form += "WithNames" if data.header else ""
        columns = ", ".join(f"{name} {kind}" for name, kind in schema.items())
        table = f"file({literal(self.source)}, {form}, '{columns}')"
        if data.decimal_comma:
            parsed = ", ".join(f"toFloat64(replaceAll({c}, ',', '.')) AS {c}" for c in decimals)
            return f"(SELECT * REPLACE ({parsed}) FROM {table})"
        return table

    def word_table(self) -> str:
        # The plain forms know only ASCII, which is all that the inputs of these options hold.
        text = "lower(line)" if self.job.options.get("lower") else "line"
        words = f"splitBy{'NonAlpha' if self.job.options.get('letters') else 'Whitespace'}({text})"
        return (
            f"(SELECT arrayJoin({words}) AS word FROM file({literal(self.source)}, LineAsString))"
        )

    def best(self, value: str, payload: str) -> str:
        options = self.job.options
        sign = "" if options.get("smallest") else "-"
        gather = f"groupArraySorted{'Distinct' if options.get('distinct') else ''}({options['n']})"
        if payload != value:
            return f"arrayMap(x -> x.2, {gather}(({sign}{value}, {payload})))"
        return f"arrayMap(x -> {sign}x, {gather}({sign}{value}))"

    def ranked(self, table: str) -> str:
        return f"{table} ARRAY JOIN best AS item, arrayEnumerate(best) AS place"

    def member(self, item: str, number: int) -> str:
        return f"{item}.{number}"
