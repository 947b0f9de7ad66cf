"""`MRJob`: what a job's author sees. It follows mrjob's class of the same name."""

from __future__ import annotations

import argparse
import inspect
import io
import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

from keyfold.errors import UsageError
from keyfold.files.blocks import Split
from keyfold.files.output import writing
from keyfold.files.urls import scheme_of
from keyfold.mapreduce.inputs import find_inputs
from keyfold.mapreduce.lines import lines_in, read_split, to_lines
from keyfold.mapreduce.options import Parser, RaisingParser, add_keyfold_options, add_mrjob_options
from keyfold.mapreduce.protocols import JSONProtocol, LineProtocol, Pair, RawValueProtocol
from keyfold.mapreduce.step import PART_NAMES, MRStep, Phase

if TYPE_CHECKING:
    from keyfold.mapreduce.runner import Runner

Pairs = Iterable[Pair]


def _left_out(self: MRJob, *args: Any) -> Any:
    raise NotImplementedError


class MRJob:
    """Subclass this, define a `mapper` and a `reducer` or else `steps`, and call `run`."""

    INPUT_PROTOCOL: ClassVar[Callable[[], LineProtocol]] = RawValueProtocol
    INTERNAL_PROTOCOL: ClassVar[Callable[[], LineProtocol]] = JSONProtocol
    OUTPUT_PROTOCOL: ClassVar[Callable[[], LineProtocol]] = JSONProtocol
    SORT_VALUES: ClassVar[bool | None] = None
    JOBCONF: ClassVar[dict[str, Any]] = {}
    FILES: ClassVar[Sequence[str]] = []
    DIRS: ClassVar[Sequence[str]] = []
    ARCHIVES: ClassVar[Sequence[str]] = []
    PARTITIONER: ClassVar[str | None] = None
    HADOOP_INPUT_FORMAT: ClassVar[str | None] = None
    HADOOP_OUTPUT_FORMAT: ClassVar[str | None] = None

    mapper = mapper_init = mapper_final = mapper_cmd = mapper_pre_filter = mapper_raw = _left_out
    combiner = combiner_init = combiner_final = combiner_cmd = combiner_pre_filter = _left_out
    reducer = reducer_init = reducer_final = reducer_cmd = reducer_pre_filter = _left_out

    # A task sets these before `__init__` runs, where a job may already need them.
    _upload_names: Mapping[str, str] = MappingProxyType({})
    _counts: Counter[tuple[str, str]] | None = None

    _stdin: Any = None
    _stdout: Any = None
    _stderr: Any = None

    def __init__(self, args: Sequence[str] | None = None) -> None:
        self._cl_args = list(sys.argv[1:] if args is None else args)
        self._given_files: list[str] = []
        parser = Parser if args is None else RaisingParser
        self.arg_parser = parser(usage="%(prog)s [OPTION]... [INPUT]...", add_help=False)
        self.configure_args()
        add_keyfold_options(self.arg_parser)
        self.load_args(self._cl_args)

    def steps(self) -> list[MRStep]:
        """List the job's steps. By default there is one, of the methods that were defined."""
        if hasattr(self, "spark"):
            refuse_step("A spark() method")
        parts = {name: getattr(self, name) for name in PART_NAMES}
        parts = {
            name: method() if name.endswith(("_cmd", "_pre_filter")) else method
            for name, method in parts.items()
            if getattr(method, "__func__", None) is not _left_out
        }
        return [MRStep(**parts)] if parts else []

    # Running

    @classmethod
    def run(cls) -> None:
        """Do what the command line says."""
        cls().execute()

    def execute(self) -> None:
        for phase in Phase:
            if getattr(self.options, f"run_{phase}"):
                getattr(self, f"run_{phase}")(self.options.step_num)
                return
        self.run_job()

    def run_job(self) -> None:
        self.set_up_logging(self.options.quiet, self.options.verbose)
        with self.make_runner() as runner:
            runner.run()
            if not self.options.quiet:
                self._report(runner.describe_counters())
            prints = self.options.cat_output
            if prints or (prints is None and not self.options.output_dir):
                with writing("the output"):
                    sys.stdout.flush()
                    self.stdout.writelines(runner.cat_output())
                    self.stdout.flush()

    def make_runner(self) -> Runner:
        """Give a runner, to run the job and read its output inside a `with` block."""
        from keyfold.mapreduce.runner import Runner

        if self.is_task():
            raise UsageError('a task cannot start a job; guard it with if __name__ == "__main__"')
        return Runner(self)

    def parse_output(self, chunks: Iterable[bytes]) -> Iterator[Pair]:
        """Read pairs from what a runner's `cat_output` gives."""
        return map(self.output_protocol().read, to_lines(chunks))

    @classmethod
    def set_up_logging(cls, quiet: bool = False, verbose: bool = False, stream: Any = None) -> None:
        log = logging.getLogger("__main__")
        log.setLevel(logging.DEBUG if verbose else logging.INFO)
        if not log.handlers:
            log.addHandler(logging.NullHandler() if quiet else logging.StreamHandler(stream))

    # One task

    def is_task(self) -> bool:
        return any(getattr(self.options, f"run_{phase}") for phase in Phase)

    def run_mapper(self, step_num: int = 0) -> None:
        self._run_phase(Phase.MAPPER, self.map_pairs, step_num)

    def run_combiner(self, step_num: int = 0) -> None:
        self._run_phase(Phase.COMBINER, self.combine_pairs, step_num)

    def run_reducer(self, step_num: int = 0) -> None:
        self._run_phase(Phase.REDUCER, self.reduce_pairs, step_num)

    def map_pairs(self, pairs: Pairs, step_num: int = 0) -> Iterator[Pair]:
        if self._step(step_num)["mapper_raw"]:
            return self._apply(step_num, Phase.MAPPER, [self.options.args], "mapper_raw")
        return self._apply(step_num, Phase.MAPPER, pairs)

    def combine_pairs(self, pairs: Pairs, step_num: int = 0) -> Iterator[Pair]:
        return self._apply(step_num, Phase.COMBINER, _group(pairs))

    def reduce_pairs(self, pairs: Pairs, step_num: int = 0) -> Iterator[Pair]:
        return self._apply(step_num, Phase.REDUCER, _group(pairs))

    def increment_counter(self, group: object, counter: object, amount: int = 1) -> None:
        if not isinstance(amount, int):
            raise TypeError(f"a counter's amount must be an integer, not {amount!r}")
        # Hadoop Streaming reads counters from lines that commas divide.
        name = str(group).replace(",", ";"), str(counter).replace(",", ";")
        if self._counts is None:
            self._report(f"reporter:counter:{','.join(name)},{amount:d}\n")
        else:
            self._counts[name] += amount

    def set_status(self, msg: object) -> None:
        if self._counts is None:
            self._report(f"reporter:status:{msg}\n")

    @property
    def stdin(self) -> Any:
        return self._stdin or sys.stdin.buffer

    @property
    def stdout(self) -> Any:
        return self._stdout or sys.stdout.buffer

    @property
    def stderr(self) -> Any:
        return self._stderr or sys.stderr.buffer

    def sandbox(self, stdin: Any = None, stdout: Any = None, stderr: Any = None) -> Self:
        """Use these binary streams, or new ones in memory, for the standard ones."""
        self._stdin, self._stdout, self._stderr = (
            stream or io.BytesIO() for stream in (stdin, stdout, stderr)
        )
        return self

    # Arguments

    def configure_args(self) -> None:
        """Override this to add options, and call it first."""
        add_mrjob_options(self.arg_parser)

    def load_args(self, args: Sequence[str]) -> None:
        self.options = self.arg_parser.parse_intermixed_args(args)

    def add_passthru_arg(self, *args: Any, **kwargs: Any) -> None:
        """Add an option, as `ArgumentParser.add_argument` does."""
        self.arg_parser.add_argument(*args, **kwargs)

    def add_file_arg(self, *args: Any, **kwargs: Any) -> None:
        """Add an option that names a file. In a task, its value is the path of a copy."""
        if kwargs.get("type", str) is not str or kwargs.get("action") not in _FILE_ACTIONS:
            raise argparse.ArgumentTypeError("a file option stores or appends a string")
        if isinstance(kwargs.get("default"), str):
            kwargs["default"] = _Default(kwargs["default"])

        def note(path: str) -> str:
            if path is action.default:  # It is not copied: it often names one of FILES.
                return str(path)
            self._given_files += [path] if path else []
            return self._upload_names.get(path, path)

        kwargs["type"] = note
        action = self.arg_parser.add_argument(*args, **kwargs)

    def pass_arg_through(self, opt_str: str) -> None:
        """Do nothing: tasks see every option."""

    # Protocols

    def input_protocol(self) -> LineProtocol:
        return type(self).INPUT_PROTOCOL()

    def internal_protocol(self) -> LineProtocol:
        return type(self).INTERNAL_PROTOCOL()

    def output_protocol(self) -> LineProtocol:
        return type(self).OUTPUT_PROTOCOL()

    def pick_protocols(self, step_num: int, step_type: str) -> tuple[Any, Any]:
        """Give the functions with which a phase reads its lines and writes them."""
        # Commands pass lines along as they are, and a combiner leaves its mapper's format be.
        scripts = [
            (number, phase.value)
            for number, step in enumerate(self.steps())
            for phase in step.phases(is_first=number == 0)
            if phase is not Phase.COMBINER and not step[f"{phase}_cmd"]
        ]
        is_combiner = step_type == Phase.COMBINER
        place = step_num, "mapper" if is_combiner else step_type
        if place not in scripts:
            if not is_combiner:
                raise UsageError(f"step {step_num} has no {step_type} in Python")
            return RawValueProtocol().read, RawValueProtocol().write
        written = self.output_protocol() if place == scripts[-1] else self.internal_protocol()
        if is_combiner:
            return written.read, written.write
        read = self.input_protocol() if place == scripts[0] else self.internal_protocol()
        return read.read, written.write

    # Settings, as methods for the jobs that compute them

    def sort_values(self) -> bool | None:
        return self.SORT_VALUES

    def jobconf(self) -> dict[str, Any]:
        return dict(self.JOBCONF)

    def files(self) -> list[str]:
        return self._beside_script("FILES")

    def dirs(self) -> list[str]:
        return self._beside_script("DIRS")

    def archives(self) -> list[str]:
        return self._beside_script("ARCHIVES")

    def partitioner(self) -> str | None:
        return self.PARTITIONER

    def hadoop_input_format(self) -> str | None:
        return self.HADOOP_INPUT_FORMAT

    def hadoop_output_format(self) -> str | None:
        return self.HADOOP_OUTPUT_FORMAT

    @classmethod
    def mr_job_script(cls) -> str | None:
        try:
            return inspect.getsourcefile(cls)
        except (TypeError, OSError):  # Defined at a prompt or in a notebook.
            return None

    def _beside_script(self, attribute: str) -> list[str]:
        if isinstance(paths := getattr(self, attribute), str):
            raise TypeError(f"{attribute} must be a list of paths, not one string")
        folder = os.path.dirname(self.mr_job_script() or "")
        paths = (os.path.expanduser(os.path.expandvars(path)) for path in paths)
        return [path if scheme_of(path) else os.path.join(folder, path) for path in paths]

    def _step(self, number: int) -> MRStep:
        if not 0 <= number < len(steps := self.steps()):
            raise UsageError(f"the job has no step {number}; it has {len(steps)}, from 0")
        return steps[number]

    def _apply(self, number: int, phase: Phase, calls: Pairs, part: str = "") -> Iterator[Pair]:
        step = self._step(number)
        function, start, finish = step[part or phase], step[f"{phase}_init"], step[f"{phase}_final"]
        if not function:
            raise UsageError(f"step {number} has no {phase}")
        # A function with no `yield` returns None.
        yield from (start and start()) or ()
        for key, value in calls:
            yield from function(key, value) or ()
        yield from (finish and finish()) or ()

    def _run_phase(self, phase: Phase, apply: Callable[..., Pairs], number: int) -> None:
        read, write = self.pick_protocols(number, phase.value)
        emit = self.stdout.write
        for key, value in apply((read(line.rstrip(b"\r\n")) for line in self._lines()), number):
            emit(write(key, value) + b"\n")

    def _lines(self) -> Iterator[bytes]:
        for path in self.options.args or ["-"]:
            if path == "-":
                yield from self.stdin
            else:
                for source in find_inputs(path):
                    yield from chain.from_iterable(map(lines_in, read_split(Split(source))))

    def _report(self, text: str) -> None:
        self.stderr.write(text.encode(errors="backslashreplace"))
        self.stderr.flush()


_FILE_ACTIONS = (None, "store", "append")


class _Default(str):
    """Not the same object as any argument, even one that spells it."""


def refuse_step(kind: str) -> NoReturn:
    raise UsageError(f"{kind} is not supported: a job's steps must be MRSteps")


def _group(pairs: Pairs) -> Iterator[tuple[Any, Iterator[Any]]]:
    for key, run in groupby(pairs, itemgetter(0)):
        yield key, (value for _, value in run)
