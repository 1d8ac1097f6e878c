"""asv's record of a kernel over commits: a chart, its steps, and every commit's times."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from vecladder.report.charts import FAINT, INK, Chart, Readout, canvas, legend, log_scale
from vecladder.report.contents import Contents, Kernel
from vecladder.report.styles import Style
from vecladder.report.tables import PrintedTable, table_of
from vecladder.report.verdicts import rung_label
from vecladder.results.model import Commit, History, Series
from vecladder.units import duration, short_size, times

_HIGHEST = "highest"


@dataclass(frozen=True)
class Step:
    label: str
    before: float
    after: float

    def __str__(self) -> str:
        slower = " (slower)" * (self.after > self.before)
        change = f"{duration(self.before)} → {duration(self.after)}"
        return f"{self.label}: {change}, {times(self.before / self.after)} as fast" + slower


@dataclass(frozen=True)
class Timeline:
    """One kernel on one machine."""

    kernel: Kernel
    chart: Chart
    overall: list[Step]
    """From the first commit to the last."""
    steps: list[tuple[int, Commit, list[Step]]]
    """The commits that clearly changed a time, by their number on the chart."""
    table: PrintedTable


def timelines(contents: Contents, styles: dict[str, Style]) -> Iterator[Timeline]:
    names: list[str] = []
    order = {kernel.name: place for place, kernel in enumerate(contents.kernels)}
    for history in contents.histories:
        groups: dict[tuple[str, str], list[Series]] = {}
        for series in sorted(history.series, key=lambda each: order.get(each.kernel, len(order))):
            if _times(history, series):
                groups.setdefault((series.kernel, series.machine), []).append(series)
        for (kernel_name, _), group in groups.items():
            kernel = contents.kernel(kernel_name)
            names.append(f"{kernel.slug}-history")
            name = names[-1] + (f"-{copies}" if (copies := names.count(names[-1])) > 1 else "")
            yield _timeline(name, kernel, history, group, styles)


def _timeline(
    name: str, kernel: Kernel, history: History, group: list[Series], styles: dict[str, Style]
) -> Timeline:
    sizes = {series.n for series in group}
    by_label = {_label(kernel, series, len(sizes) > 1): series for series in group}
    seconds = {label: _times(history, series) for label, series in by_label.items()}
    measured = sorted({at for each in seconds.values() for at in each})
    numbers = {at: number for number, at in enumerate(measured, 1)}
    steps: dict[int, list[Step]] = {}
    cells: dict[int, dict[str, str]] = {at: {} for at in measured}
    for label, each in seconds.items():
        for before, at in pairwise([None, *each]):
            assert at is not None
            cells[at][label] = duration(each[at])
            if before is not None:
                cells[at][label] += f" ({times(each[before] / each[at])})"
                if at in by_label[label].steps:
                    steps.setdefault(at, []).append(Step(label, each[before], each[at]))

    ylabel = "time per call" + _size(min(sizes)) * (len(sizes) == 1)
    with canvas("commit, oldest first", ylabel, height=2.6) as axes:
        log_scale(axes.yaxis, [t for each in seconds.values() for t in each.values()], duration)
        lines = {}
        for label, each in seconds.items():
            (lines[label],) = axes.plot([numbers[at] for at in each], list(each.values()))
            _style(lines[label], by_label[label].rung, styles, len(group) == 1, len(measured))
        if rings := [(numbers[at], step.after) for at in steps for step in steps[at]]:
            (lines["step"],) = axes.plot(*zip(*rings, strict=True), "o", ms=11, mfc="none", mec=INK)
        axes.set_xlim(0.5, len(measured) + 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        legend(axes, list(lines.values()), list(lines))

    commits = {at: f"{numbers[at]}. {_named(history.commits[at])}" for at in measured}
    readouts = [
        Readout(
            numbers[at],
            commits[at],
            [(str(lines[label].get_color()), label, text) for label, text in cells[at].items()],
        )
        for at in measured
    ]
    overall = [
        Step(label, each[min(each)], each[max(each)])
        for label, each in seconds.items()
        if len(each) > 1
    ]
    caption = (
        "Lower is faster, on a logarithmic scale. "
        + ("A ring marks a clear change." if steps else "No commit clearly changed a time.")
        + f" Measured on {group[0].machine}."
    )
    title = f"{kernel.name}: time over commits"
    return Timeline(
        kernel,
        Chart(name, "; ".join([title, *map(str, overall)]), axes, title, caption, readouts),
        overall,
        [(numbers[at], history.commits[at], steps[at]) for at in sorted(steps)],
        table_of(
            ({"commit": commits[at]} | cells[at] for at in measured),
            "In brackets, how many times as fast as at the commit measured before.",
        ),
    )


def _label(kernel: Kernel, series: Series, with_size: bool) -> str:
    known = [rung_label(rung) for *_, rung in kernel.rungs().get(series.rung, [])]
    name = "highest rung" if series.rung == _HIGHEST else next(iter(known), series.rung)
    return name + _size(series.n) * with_size


def _size(n: int) -> str:
    return f", n={short_size(n)}" if n else ""


def _style(line: Line2D, rung: str, styles: dict[str, Style], alone: bool, commits: int) -> None:
    if rung == _HIGHEST and alone:
        line.set(color=INK, marker="o")
    elif rung == _HIGHEST:  # a band behind the rungs that it runs along
        line.set(color=FAINT, lw=7, marker="o", ms=7, solid_capstyle="butt", zorder=1.8)
    else:
        line.set(
            color=styles[rung].color, marker=styles[rung].marker, ms=3.5 if commits < 40 else 2
        )


def _named(commit: Commit) -> str:
    return f"{commit.subject} ({commit.hash[:7]}, {commit.date[:10]})"


def _times(history: History, series: Series) -> dict[int, float]:
    """By the commit's position, leaving out commits that lack the rung."""
    return {at: t for at, t in enumerate(series.seconds[: len(history.commits)]) if t}
