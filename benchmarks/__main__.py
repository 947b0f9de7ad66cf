"""The benchmark's command line."""

import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import click

from benchmarks.cluster import WARM_UP_SIZE, race_on_cluster
from benchmarks.contenders import CONTENDERS, Contender, Task
from benchmarks.job import Job
from benchmarks.race import Rules, run_race
from benchmarks.results import Results
from benchmarks.setting import describe_setting
from benchmarks.sizes import size_label
from benchmarks.suites import SUITES
from benchmarks.table import markdown, summary
from keyfold.errors import UsageError
from keyfold.machine import parse_size

_PATH = click.Path(path_type=Path, resolve_path=True)
_EPILOG = "\n\n".join(
    [f"{name}: {', '.join(job.name for job in suite.jobs)}" for name, suite in SUITES.items()]
    + [f"Contenders: {', '.join(contender.name for contender in CONTENDERS)}"]
)


@click.command(epilog=_EPILOG, context_settings={"show_default": True})
@click.argument("names", nargs=-1)
@click.option("--size", "sizes", help="Such as 10KB,20MB,2GB. By default, each suite's own.")
@click.option("--only", default="*", help="Contenders, or their roles: ours,peer,original,context.")
@click.option("--repeats", default=Rules.repeats, type=click.IntRange(1))
@click.option(
    "--patience",
    default=Rules.patience,
    help="Stop a peer at this multiple of the best one's time.",
)
@click.option("--timeout", default=Rules.timeout, help="Stop any run after this many seconds.")
@click.option("--seed", default=1)
@click.option("--data", type=_PATH, help="Where inputs are kept.  [default: benchmarks/data]")
@click.option("--prepare", is_flag=True, help="Make the inputs and print the commands, unrun.")
@click.option("--save", type=_PATH, help="Write the results as JSON.")
@click.option("--load", type=_PATH, multiple=True, help="Show saved results, and run nothing.")
@click.option("--chart", type=_PATH, help="Draw the ratios to this .svg or .png file.")
def main(names, sizes, only, repeats, patience, timeout, seed, data, prepare, save, load, chart):
    """Time keyfold and its peers at the suites or jobs in NAMES (default: main), as in

    python -m benchmarks temps 'top-*' --size 200MB --only keyfold,duckdb

    Exits with 1 if answers differ or keyfold fails.
    """
    if load:
        parts = [Results.load(path) for path in load]
        setting = "\n\n".join(dict.fromkeys(part.setting for part in parts))
        results = Results(setting, [race for part in parts for race in part.races])
    else:
        results = Results(describe_setting(seed, repeats))
        contenders = _chosen_contenders(only.split(","))
        for suite, job, size in list(_chosen_jobs(names or ["main"], sizes)):
            click.echo(f"{job.name}, {size_label(size)}", err=True)
            folder = data or Path(__file__).with_name("data")
            inputs = [dataset.generate(folder, size, seed) for dataset in job.datasets]
            if prepare:
                _print_commands(Task(job, inputs, Path("out.tsv")), contenders)
                continue
            if suite == "cluster":
                warm_up = job.data.generate(folder, min(size, WARM_UP_SIZE), seed)
                race = race_on_cluster(job, inputs[0], warm_up, repeats)
            else:
                race = run_race(suite, job, inputs, contenders, Rules(repeats, patience, timeout))
            for outcome in race.outcomes:
                click.echo(
                    f"  {outcome.contender}: {outcome.problem or summary(outcome)}", err=True
                )
            results.races.append(race)
            if save:  # as it goes, so that an interrupted run keeps what it has
                results.save(save)
    if results.races:
        click.echo(markdown(results))
    if chart:
        from benchmarks.chart import draw

        draw(results, chart)
    sys.exit(0 if all(race.sound for race in results.races) else 1)


def _chosen_jobs(patterns: list[str], sizes: str | None) -> Iterator[tuple[str, Job, int]]:
    jobs = {(name, job.name): job for name, suite in SUITES.items() for job in suite.jobs}
    for suite, name in _matching(patterns, list(jobs)):
        for size in sizes.split(",") if sizes else SUITES[suite].sizes:
            try:
                yield suite, jobs[suite, name], parse_size(size)
            except UsageError as error:
                raise click.UsageError(str(error)) from None


def _chosen_contenders(patterns: list[str]) -> list[Contender]:
    contenders = {(c.role.value, c.name): c for c in CONTENDERS}
    return [contenders[names] for names in _matching(patterns, list(contenders))]


def _matching(patterns: list[str], choices: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Choose (group, name) pairs by either part."""
    chosen = set()
    for pattern in patterns:
        found = {choice for choice in choices if any(fnmatch(part, pattern) for part in choice)}
        if not found:
            raise click.UsageError(f"nothing is called {pattern!r}; --help lists the names")
        chosen |= found
    return [choice for choice in choices if choice in chosen]


def _print_commands(task: Task, contenders: list[Contender]) -> None:
    for contender in contenders:
        if contender.takes(task.job):
            click.echo(contender.command(task))


if __name__ == "__main__":
    main()
