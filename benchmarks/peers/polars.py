"""Jobs as Polars scripts, on its streaming engine."""

from pathlib import Path

from benchmarks.dataset import Kind
from benchmarks.job import Condition, Field, Job

_TYPES = {
    Kind.TEXT: "pl.String",
    Kind.CELSIUS: "pl.String",
    Kind.INTEGER: "pl.Int32",
    Kind.DECIMAL: "pl.Float64",
}
_AGGREGATES = {"stdev": "std()", "distinct": "n_unique()"}


def script(job: Job, source: str, output: Path) -> str:
    query = {"stats": _stats, "top": _top, "count": _count, "words": _words}[job.command]
    write = f"sink_csv({str(output)!r}, separator='\\t', engine='streaming')"
    return f"import polars as pl\n{query(job, source)}.{write}"


def _stats(job: Job, source: str) -> str:
    results = ", ".join(
        f"{name}{i}={_aggregate(job, name, i)}"
        for i in range(len(job.values))
        for name in job.options["agg"]
    )
    if not job.keys:
        return f"{_table(job, source)}.select({results})"
    order = f".sort({_order(job)})" if job.ordered else ""
    return f"{_grouped(job, source)}.agg({results}){order}"


def _top(job: Job, source: str) -> str:
    options, keys = job.options, _keys(job)
    value = "pl.col('value0')" + (".unique()" if options.get("distinct") else "")
    take = "bottom_k" if options.get("smallest") else "top_k"
    cells, best = {"best": value}, f"{take}({options['n']})"
    if options.get("rows"):
        cells |= {column.name: f"pl.col({column.name!r})" for column in job.data.columns}
        best = f"{take}_by({value}, {options['n']})"
    results = ", ".join(f"{name}={cell}.{best}" for name, cell in cells.items())
    descending = [False] * len(keys) + [not options.get("smallest")]
    return (
        f"{_grouped(job, source)}.agg({results})"
        f".explode({list(cells)}).sort({_order(job)}, 'best', {descending=})"
        f".select(*{keys}, pl.int_range(1, pl.len() + 1).over({keys}), *{list(cells)})"
    )


def _count(job: Job, source: str) -> str:
    descending = [True] + [False] * len(job.keys)
    return f"{_grouped(job, source)}.len().sort('len', {_order(job)}, {descending=})"


def _words(job: Job, source: str) -> str:
    text = "pl.col('word')" + (".str.to_lowercase()" if job.options.get("lower") else "")
    split = r"extract_all(r'[\pL\pM\pN]+')" if job.options.get("letters") else "split(' ')"
    return (
        f"pl.scan_lines({source!r}, name='word').select({text}.str.{split}.explode())"
        ".group_by('word').len().filter((pl.col('word') != '') | (pl.col('len') == 0))"
        ".sort('len', 'word', descending=[True, False])"
    )


def _table(job: Job, source: str) -> str:
    data = job.data
    schema = ", ".join(f"{c.name!r}: {_TYPES[job.read_as(c)]}" for c in data.columns)
    options = {
        "separator": data.separator,
        "has_header": data.header,
        "quote_char": '"' if data.quoted else None,
        "null_values": data.missing or None,
        "decimal_comma": data.decimal_comma,
    }
    filters = "".join(f".filter({_condition(condition)})" for condition in job.conditions)
    # Given the name of a pipe, Polars finds it empty.
    source = f"open({source!r}, 'rb').read()" if job.piped else repr(source)
    # Cutting and casting ahead of the grouping is up to twice as fast as doing it within.
    cells = ", ".join(
        f"{role}{i}={_cell(field)}"
        for role, fields in (("key", job.keys), ("value", job.values))
        for i, field in enumerate(fields)
    )
    return f"pl.scan_csv({source}, schema={{{schema}}}, **{options}){filters}.with_columns({cells})"


def _keys(job: Job) -> list[str]:
    return [f"key{i}" for i in range(len(job.keys))]


def _grouped(job: Job, source: str) -> str:
    return f"{_table(job, source)}.group_by({_keys(job)})"


def _order(job: Job) -> str:
    cast = ".cast(pl.Int32)" if job.text_keys else ""
    return ", ".join(f"pl.col({key!r}){cast}" for key in _keys(job))


def _aggregate(job: Job, name: str, value: int) -> str:
    cell = f"pl.col('value{value}')"
    if name in job.percentiles:
        return f"{cell}.quantile({job.percentiles[name]}, 'linear')"
    if name == "sum" and job.values[value].kind is Kind.INTEGER:
        cell += ".cast(pl.Int64)"  # or the sum would wrap around
    return f"{cell}.{_AGGREGATES.get(name, f'{name}()')}"


def _condition(condition: Condition) -> str:
    field, operator, operand = condition
    cell, operand = _cell(field), repr(operand) if field.kind is Kind.TEXT else operand
    if operator == "~":
        return f"{cell}.str.contains({operand})"
    return f"{cell} {'==' if operator == '=' else operator} {operand}"


def _cell(field: Field) -> str:
    cell, part = f"pl.col({field.column.name!r})", field.characters
    if field.kind is Kind.CELSIUS:
        return f"{cell}.str.strip_suffix('c').cast(pl.Int32)"
    if part is None:
        return cell
    text = f"{cell}.str.slice({part.start}, {len(part)})"
    return f"{text}.cast(pl.Int32)" if field.kind is Kind.INTEGER else text
