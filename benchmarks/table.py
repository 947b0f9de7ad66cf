"""Results as Markdown: a table for each suite."""

import itertools
from collections.abc import Iterable, Iterator

from benchmarks.contenders import Role
from benchmarks.results import Outcome, Race, Results
from benchmarks.sizes import rounded_size

_RIVALS = {Role.PEER: "best peer", Role.ORIGINAL: "original"}


def markdown(results: Results) -> str:
    sections = [results.setting]
    for suite, group in itertools.groupby(results.races, lambda race: race.suite):
        races = list(group)
        sections += [f"### {suite}", "\n".join(_table(races)), "\n".join(_notes(races))]
    return "\n\n".join(filter(None, sections))


def _table(races: list[Race]) -> Iterator[str]:
    rows = [_cells(race) for race in races]
    # The fullest row knows the order of the columns.
    by_width = sorted(rows, key=len, reverse=True)
    headings = list(dict.fromkeys(itertools.chain.from_iterable(by_width)))
    yield _line(headings)
    yield _line(["---", *["---:"] * (len(headings) - 1)])
    for row in rows:
        yield _line(row.get(heading, "") for heading in headings)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cells(race: Race) -> dict[str, str]:
    return {
        "Job": race.job,
        "Input": rounded_size(race.size),
        "Results": f"{race.result_rows:,}",
        **{heading: f"**{ratio:.2f}**" for heading, ratio in _ratios(race).items()},
        **{outcome.contender: summary(outcome) for outcome in race.outcomes},
    }


def _ratios(race: Race) -> dict[str, float]:
    return {
        f"{rival} / {outcome.contender}": ratio
        for role, rival in _RIVALS.items()
        for outcome in race.outcomes
        if outcome.role == Role.OURS and (ratio := race.speedup(outcome, role))
    }


def summary(outcome: Outcome) -> str:
    if outcome.problem:
        return "see below"
    if outcome.median is None:
        return f"over {outcome.stopped_after:.1f} s"
    seconds = f"{outcome.median:.{3 if outcome.median < 1 else 2}f} s"
    return f"{seconds}, {rounded_size(outcome.peak_bytes)}" if outcome.peak_bytes else seconds


def _notes(races: list[Race]) -> Iterator[str]:
    if races[0].suite == "cluster":
        yield "- These are times of one call on a warm cluster, not of whole processes"
    for race in races:
        where = f"{race.job}, {rounded_size(race.size)}"
        yield from (f"- {where}: {o.contender} {o.problem}" for o in race.outcomes if o.problem)
        if race.agreeing < 2:
            yield f"- {where}: no second answer confirms this one"
