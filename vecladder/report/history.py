"""asv's record of a kernel over commits, as a chart and a list of the steps in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from vecladder.report.charts import INK, Chart, canvas, legend
from vecladder.report.outline import HEADLINE, Kernel, Outline
from vecladder.report.scales import log_values, size_text
from vecladder.report.styles import Style
from vecladder.results.model import Commit, History, Series
from vecladder.units import duration

_HIGHEST = "highest"


@dataclass
class Step:
    label: str
    before: float
    after: float


@dataclass
class Timeline:
    """One kernel on one machine."""

    kernel: Kernel
    machine: str
    chart: Chart
    commits: list[tuple[int, Commit, list[Step]]]
    """Those at which it was measured, by their number on the chart."""


def timelines(outline: Outline, styles: dict[str, Style]) -> Iterator[Timeline]:
    names: list[str] = []
    for history in outline.histories:
        groups: dict[tuple[str, str], list[Series]] = {}
        for series in sorted(history.series, key=lambda series: series.kernel != HEADLINE):
            if any(series.seconds):
                groups.setdefault((series.kernel, series.machine), []).append(series)
        for (kernel_name, machine), group in groups.items():
            kernel = outline.kernel(kernel_name)
            names.append(f"{kernel.slug}-history")
            name = names[-1] + (f"-{copies}" if (copies := names.count(names[-1])) > 1 else "")
            yield _timeline(name, kernel, machine, history, group, styles)


def _timeline(
    name: str,
    kernel: Kernel,
    machine: str,
    history: History,
    group: list[Series],
    styles: dict[str, Style],
) -> Timeline:
    measured = sorted({at for series in group for at in _times(history, series)})
    numbers = {at: number for number, at in enumerate(measured, 1)}
    steps: dict[int, list[Step]] = {at: [] for at in measured}
    sizes = sorted({series.n for series in group})
    lines: dict[str, Line2D] = {}
    said = []

    with canvas("commit, oldest first", "time per call", height=2.6) as axes:
        log_values(axes, [t for series in group for t in series.seconds if t], duration)
        for series in group:
            times = _times(history, series)
            label = "highest rung" if series.rung == _HIGHEST else series.rung
            label += f", n={size_text(series.n)}" if len(sizes) > 1 else ""
            (line,) = axes.plot([numbers[at] for at in times], list(times.values()))
            if series.rung == _HIGHEST and len(group) == 1:
                line.set(color=INK, marker="o")
            elif series.rung == _HIGHEST:  # a band behind the rungs that it runs along
                line.set(color="#c3cad3", lw=7, marker="o", ms=7, solid_capstyle="butt", zorder=1.8)
            else:
                line.set(
                    color=styles[series.rung].color,
                    marker=styles[series.rung].marker,
                    ms=3.5 if len(measured) < 40 else 2,
                )
            lines.setdefault(label, line)
            ordered = list(times)
            for before, at in pairwise(ordered):
                if at in series.steps:
                    steps[at].append(Step(label, times[before], times[at]))
            first, last = times[ordered[0]], times[ordered[-1]]
            said.append(f"{label}: {duration(first)} at first, {duration(last)} at last.")
        rings = [(numbers[at], step.after) for at in measured for step in steps[at]]
        if rings:
            (lines["step"],) = axes.plot(*zip(*rings, strict=True), "o", ms=11, mfc="none", mec=INK)
        axes.set_xlim(0.5, len(measured) + 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        if len(sizes) == 1:
            axes.set_ylabel(f"time per call, n={size_text(sizes[0])}")
        legend(axes, list(lines.values()), list(lines))

    alt = f"Time per call of {kernel.name} over commits. {' '.join(said)}"
    commits = [(numbers[at], history.commits[at], steps[at]) for at in measured]
    return Timeline(kernel, machine, Chart(name, alt, axes), commits)


def _times(history: History, series: Series) -> dict[int, float]:
    """By the commit's position, leaving out commits that lack the rung."""
    return {at: t for at, t in enumerate(series.seconds[: len(history.commits)]) if t}
