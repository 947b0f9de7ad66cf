"""Who runs a job, and with what command. A new contender is one more entry in CONTENDERS."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from benchmarks.answers import read_printed, read_table
from benchmarks.dataset import files_of
from benchmarks.job import Job
from benchmarks.measure import Command
from benchmarks.peers import chdb, duckdb, polars

_KEYFOLD = str(Path(sys.executable).with_name("keyfold"))
_EXAMPLES = Path(__file__).parents[1] / "examples"
_SPARK_ON_LOOPBACK = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
    "PYSPARK_SUBMIT_ARGS": "--driver-memory 4g --conf spark.ui.enabled=false pyspark-shell",
}
_MRJOB_LOCAL_RUNNER = ("-r", "local", "--no-conf", "--no-bootstrap-mrjob", "--quiet")


class Role(StrEnum):
    OURS = auto()
    PEER = auto()  # keyfold is compared with the fastest of these
    ORIGINAL = auto()  # and with what a program was written for
    CONTEXT = auto()  # shown, and in no ratio


@dataclass(frozen=True)
class Task:
    job: Job
    inputs: list[Path]
    output: Path

    @property
    def piped_in(self) -> Path | None:
        return self.inputs[0] if self.job.piped else None

    @property
    def source(self) -> str:
        """The input as keyfold is given it."""
        return "-" if self.job.piped else str(self.inputs[0])


def _written_table(task: Task) -> pl.DataFrame:
    table, program = read_table(task.output), task.job.program
    return program.as_printed(table) if program else table


def _keyfold_table(task: Task) -> pl.DataFrame:
    table = read_table(task.output)
    if not task.job.options.get("rows"):
        return table
    # keyfold gives a whole row as one cell, and the peers give its columns.
    data, row = task.job.data, table.columns[-1]
    cells = pl.col(row).str.splitn(data.separator, len(data.columns))
    return table.with_columns(cells).unnest(row)


def _printed_rows(task: Task) -> pl.DataFrame:
    return read_printed(task.output)


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    takes: Callable[[Job], bool]
    command: Callable[[Task], Command]
    read_answer: Callable[[Task], pl.DataFrame] | None = _written_table


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"-{name}" if len(name) == 1 else f"--{name}"
        if value is True:
            yield flag
        elif name == "agg":
            yield from (flag, ",".join(value))
        else:
            for each in value if isinstance(value, list) else [value]:
                yield from (flag, str(each))


def _keyfold_command(task: Task) -> Command:
    flags = [*_flags(task.job.options), "-o", str(task.output)]
    return Command([_KEYFOLD, task.job.command, task.source, *flags], piped_in=task.piped_in)


def _keyfold_function(task: Task) -> Command:
    options = task.job.options | {"output": str(task.output)}
    return _python(
        f"import keyfold\nkeyfold.{task.job.command}({task.source!r}, **{options})", task
    )


def _peer(engine: ModuleType, **changes: Any) -> Callable[[Task], Command]:
    def command(task: Task) -> Command:
        [path] = task.inputs
        source = "/dev/stdin" if task.job.piped else str(path / "*" if path.is_dir() else path)
        return _python(engine.script(replace(task.job, **changes), source, task.output), task)

    return command


def _runner(name: str, role: Role, *argv: str, after: Sequence[str] = (), **env: str) -> Contender:
    """Make a contender that runs programs. They use every core."""

    def takes(job: Job) -> bool:
        return _is_program(job) and (role == Role.OURS or job.program.written_for == name)

    def command(task: Task) -> Command:
        arguments = map(str, [_EXAMPLES / task.job.program.script, *task.inputs, *after])
        return Command([*argv, *arguments], env, stdout=task.output)

    return Contender(name, role, takes, command, _printed_rows)


def _python(script: str, task: Task) -> Command:
    return Command([sys.executable, "-c", script], piped_in=task.piped_in)


def _line_count(task: Task) -> Command:
    if task.piped_in:
        return Command(["wc", "-l"], piped_in=task.piped_in)
    return Command(["wc", "-l", *(str(file) for path in task.inputs for file in files_of(path))])


def _is_query(job: Job) -> bool:
    return job.command is not None


def _is_program(job: Job) -> bool:
    return job.program is not None


def _is_command(job: Job) -> bool:
    return not _is_program(job)


_PEERS = {"polars": polars, "chdb": chdb, "duckdb": duckdb}

CONTENDERS = (
    Contender("keyfold", Role.OURS, _is_command, _keyfold_command, _keyfold_table),
    Contender("keyfold-function", Role.OURS, _is_command, _keyfold_function, _keyfold_table),
    _runner("keyfold-run", Role.OURS, _KEYFOLD, "run"),
    _runner("keyfold-uncompiled", Role.OURS, _KEYFOLD, "run", KEYFOLD_COMPILE="0"),
    _runner("pyspark", Role.ORIGINAL, sys.executable, **_SPARK_ON_LOOPBACK),
    _runner("mrjob", Role.ORIGINAL, sys.executable, after=_MRJOB_LOCAL_RUNNER),
    *(Contender(name, Role.PEER, _is_query, _peer(engine)) for name, engine in _PEERS.items()),
    *(
        Contender(
            f"{name}-int", Role.CONTEXT, lambda j: j.text_keys, _peer(engine, text_keys=False)
        )
        for name, engine in _PEERS.items()
    ),
    Contender("wc", Role.CONTEXT, lambda job: True, _line_count, read_answer=None),
)
