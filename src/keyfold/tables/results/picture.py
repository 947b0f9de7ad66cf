"""Draw a chart into a picture file."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from keyfold.errors import UsageError, import_extra
from keyfold.files.output import writing
from keyfold.tables.results.chart import Chart, Panel
from keyfold.tables.results.table import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Users' dollar signs are text.
    "text.usetex": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-5, 12),
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "date.converter": "concise",
    "grid.color": "0.9",
    "legend.frameon": False,
}


def picture_format(path: str) -> str:
    """Check, before any work is done, that such a picture can be drawn."""
    kind = os.path.splitext(path)[1].lower().lstrip(".")
    if kind not in _FORMATS:
        raise UsageError(f"--plot-file takes a name that ends in one of {', '.join(_FORMATS)}")
    import_extra("matplotlib", "plot", "--plot-file")
    return kind


def draw(chart: Chart, path: str, shown_name: str) -> list[str]:
    """Write the picture, and give any notes about it."""
    import matplotlib
    from matplotlib.figure import Figure

    kind = picture_format(shown_name)
    with _quietly():
        families, lacking = _fonts_for(chart)
        with matplotlib.rc_context({**_STYLE, "font.family": families}):
            figure = Figure(_size(chart), dpi=130, layout="constrained")
            for place, panel in enumerate(chart.panels, 1):
                axes = figure.add_subplot(len(chart.panels), 1, place)
                _draw_panel(axes, chart, panel)
            with writing(shown_name):
                figure.savefig(path, format=kind)
    if not lacking or kind == "svg":  # Its viewer brings the fonts.
        return []
    advice = "install one that does, such as a Noto font, or draw to an .svg file"
    return [f"{shown_name}: no font here has {''.join(sorted(lacking)[:5])}; {advice}"]


def _size(chart: Chart) -> tuple[float, float]:
    bars = max(len(panel.series) for panel in chart.panels)
    height = 4.5 if chart.is_line else 1.3 + len(chart.labels) * (0.1 + 0.16 * bars)
    return 9, min(100, height * len(chart.panels))


def _draw_panel(axes: Axes, chart: Chart, panel: Panel) -> None:
    drawn = _draw_lines(axes, chart, panel) if chart.is_line else _draw_bars(axes, chart, panel)
    title = chart.title_of(panel)
    axes.set_title(f"{title} ({chart.remark})" if chart.remark else title, loc="left")
    if len(panel.series) > 1:
        axes.legend(drawn, list(panel.series), loc="upper left", bbox_to_anchor=(1, 1))


def _draw_lines(axes: Axes, chart: Chart, panel: Panel) -> list[Any]:
    from matplotlib.ticker import MaxNLocator

    lines = []
    for points in panel.series.values():
        places: list[Any] = [point.place for point in points]
        marker, width = ("o", 1.5) if len(points) <= 60 else ("", 1.0)
        lines += axes.plot(places, [p.value for p in points], marker=marker, ms=4, lw=width)
        if not isinstance(places[0], datetime):
            axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel=chart.key_title, ylabel=panel.title)
    axes.grid()
    return lines


def _draw_bars(axes: Axes, chart: Chart, panel: Panel) -> list[Any]:
    bars, thickness = [], 0.8 / len(panel.series)
    for index, points in enumerate(panel.series.values()):
        rows: list[Any] = [point.place for point in points]
        middles = [row - 0.4 + (index + 0.5) * thickness for row in rows]
        bars.append(axes.barh(middles, [p.value for p in points], thickness, color=f"C{index}"))
        axes.bar_label(bars[-1], [shortened(p.value) for p in points], padding=3, fontsize=8)
    axes.set_yticks(range(len(chart.labels)), chart.labels)
    axes.set(xlabel=panel.title, ylim=(len(chart.labels) - 0.4, -0.6), xmargin=0.1)
    axes.grid(axis="x")
    return bars


def _fonts_for(chart: Chart) -> tuple[list[str], set[str]]:
    """Choose font families that have the chart's characters. Give those that none has, too."""
    from matplotlib import font_manager

    names = (name for panel in chart.panels for name in (panel.title, *panel.series))
    lacking = set("".join([chart.key_title, *chart.labels, *names])) | {"−"}
    families = []
    for path in _font_files():
        with suppress(RuntimeError, OSError):  # Not every font file can be used.
            font = font_manager.get_font(path)
            if found := {each for each in lacking if font.get_char_index(ord(each))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= found
        if not lacking:
            break
    return families, lacking


def _font_files() -> Iterator[str]:
    """Look at the system itself: matplotlib's list misses fonts that came after it was made."""
    from matplotlib import font_manager

    yield font_manager.findfont("DejaVu Sans")
    yield from sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, path))


@contextmanager
def _quietly() -> Iterator[None]:
    """Matplotlib would complain of each missing character, and of each font's weight."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
