"""Jobs as DuckDB scripts."""

from pathlib import Path
from typing import ClassVar

from benchmarks.dataset import Kind
from benchmarks.job import Job
from benchmarks.peers.sql import Query, literal


def script(job: Job, source: str, output: Path) -> str:
    copy = f"COPY ({_Query(job, source)}) TO {literal(output)} (DELIMITER '\t', HEADER)"
    return f"import duckdb\nduckdb.execute({f'SET enable_progress_bar = false; {copy}'!r})"


class _Query(Query):
    TYPES: ClassVar = {
        Kind.TEXT: "VARCHAR",
        Kind.CELSIUS: "VARCHAR",
        Kind.INTEGER: "INTEGER",
        Kind.DECIMAL: "DOUBLE",
    }
    AGGREGATES: ClassVar = {
        "mean": "avg({})",
        "stdev": "stddev_samp({})",
        "distinct": "count(DISTINCT {})",
    }
    PERCENTILES = "quantile_cont({cell}, [{fractions}])"
    MATCHES = "regexp_matches"

    def table(self) -> str:
        data = self.job.data
        quote = '"' if data.quoted else ""
        return self._csv(
            self.schema(),
            header=data.header,
            delim=data.separator,
            quote=quote,
            escape=quote,
            nullstr=data.missing,
            decimal_separator="," if data.decimal_comma else ".",
        )

    def word_table(self) -> str:
        if self.job.data.has_lines:
            lines = self._csv({"content": "VARCHAR"}, header=False, delim="\t", quote="", escape="")
        else:
            lines = f"read_text({literal(self.source)})"
        text = "lower(content)" if self.job.options.get("lower") else "content"
        if self.job.options.get("letters"):
            words = f"regexp_extract_all({text}, '[\\pL\\pM\\pN]+')"
        else:
            words = f"string_split({text}, ' ')"
        return f"(SELECT unnest({words}) AS word FROM {lines})"

    def best(self, value: str, payload: str) -> str:
        options = self.job.options
        extreme = "min" if options.get("smallest") else "max"
        if payload != value:
            return f"arg_{extreme}({payload}, {value}, {options['n']})"
        return f"{extreme}({'DISTINCT ' if options.get('distinct') else ''}{value}, {options['n']})"

    def ranked(self, table: str) -> str:
        places = "generate_subscripts(best, 1) AS place"
        return f"(SELECT *, unnest(best) AS item, {places} FROM {table})"

    def member(self, item: str, number: int) -> str:
        return f"{item}[{number}]"

    def _csv(self, columns: dict[str, str], **options: object) -> str:
        settings = ", ".join(f"{name} = {literal(value)}" for name, value in options.items())
        return f"read_csv({literal(self.source)}, auto_detect = false, {columns = }, {settings})"
