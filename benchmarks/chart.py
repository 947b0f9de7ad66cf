"""Results as a picture: how many times faster than the fastest peer keyfold is at each job."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.contenders import Role
from benchmarks.results import Race, Results
from benchmarks.sizes import rounded_size

_AHEAD, _BEHIND = "#2a78b5", "#d9662b"


def draw(results: Results, path: Path) -> None:
    bars = sorted((ratio, race.job, race.size) for race in results.races if (ratio := _ratio(race)))
    ratios = [ratio for ratio, _, _ in bars]
    figure = Figure(figsize=(8, 1.2 + 0.28 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        range(len(bars)), ratios, color=[_AHEAD if r >= 1 else _BEHIND for r in ratios]
    )
    axes.bar_label(drawn, fmt="{:.1f}×", padding=3)
    axes.set_yticks(range(len(bars)), [f"{job}, {rounded_size(size)}" for _, job, size in bars])
    axes.axvline(1, color="0.3", linewidth=1, linestyle="--", zorder=0)
    axes.margins(x=0.08, y=0.01)
    axes.set_xlabel("Time of the fastest peer ÷ time of keyfold (longer is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=150)


def _ratio(race: Race) -> float | None:
    """Take keyfold's first way in, which is the usual one, and not whichever was fastest."""
    ours = [outcome for outcome in race.outcomes if outcome.role == Role.OURS]
    return race.speedup(ours[0], Role.PEER) if ours else None
