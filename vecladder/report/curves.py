"""The report's charts: time, speed-up and memory against size, and time against threads or commits.

Each is drawn only when it is asked for, so a page holds one figure at a time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from vecladder.report import facts, grid, ranking
from vecladder.report.charts import (
    FAINT,
    HEIGHT,
    INK,
    MUTED,
    Chart,
    Tooltip,
    canvas,
    legend,
    log_scale,
)
from vecladder.report.contents import Contents, Kernel, RunLadder
from vecladder.report.history import Timeline
from vecladder.report.styles import Style, rung_styles
from vecladder.report.verdicts import rung_label
from vecladder.results.model import HIGHEST, Estimate, LadderResult, Point
from vecladder.units import counted, duration, memory, short_size, times


@dataclass(frozen=True)
class Quantity:
    """What the vertical axis shows."""

    key: str
    title: str
    of: Callable[[LadderResult, Point], Estimate | None]
    text: Callable[[float], str]
    is_unstable: Callable[[LadderResult, Point], bool]
    how_to_read: str


TIME = Quantity(
    "time",
    "time per call",
    lambda _, point: point.seconds,
    duration,
    lambda _, point: point.unstable,
    "Lower is faster. The scales are logarithmic, so equal gaps are equal ratios, and a flat "
    "stretch is fixed overhead. Shading is the 95% interval; a hollow point is a single call.",
)
SPEEDUP = Quantity(
    "speedup",
    "speed-up",
    ranking.over_reference,
    times,
    facts.has_unstable_speedup,
    "The reference's time over the rung's: higher is better, and below the line at 1× is slower. "
    "It is shown only at sizes where the reference was timed. Shading is the 95% interval.",
)
MEMORY = Quantity(
    "memory",
    "peak memory",
    lambda _, point: Estimate(point.peak_bytes) if point.peak_bytes else None,
    memory,
    lambda *_: False,
    "Lower is leaner: the most main memory that one call holds at once, its result included "
    "and its arguments not. A point is missing where that is zero or was not traced.",
)
_MOST_CHARTED = 32
"""Later combinations have their tables alone, which keeps the page small."""
_STAR: Style = {"marker": "*", "ms": 12, "mec": INK, "mew": 0.6, "ls": "none"}
_RING: Style = {"marker": "o", "ms": 11, "mfc": "none", "color": INK, "ls": "none"}
_BAND: Style = {
    "color": FAINT,
    "lw": 7,
    "marker": "o",
    "ms": 7,
    "solid_capstyle": "butt",
    "zorder": 1.8,
}


@dataclass(frozen=True)
class Curve:
    label: str
    style: Style
    values: dict[int, Estimate] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)
    """What the tooltip says at each x."""
    hollow: list[int] = field(default_factory=list)


class ReportCharts:
    """The charts of one report, in which each rung keeps its colour and marker."""

    def __init__(self, contents: Contents) -> None:
        self._side_by_side, self.styles = contents.side_by_side, rung_styles(contents)

    def tint(self, cell: str) -> str:
        """For the table of winners: the colour of the one rung whose name starts the cell."""
        named = [name for name in self.styles if cell.startswith(f"{name} ") and " ≈ " not in cell]
        return self.styles[max(named, key=len)]["color"] if named else ""

    def against_size(self, kernel: Kernel, params: str, only_time: bool = False) -> Iterator[Chart]:
        """For one combination of parameters. Among several of those, or of runs, only the time."""
        place, is_grid = list(kernel.combinations).index(params) + 1, len(kernel.combinations) > 1
        if place > _MOST_CHARTED:
            return
        found = kernel.combinations[params]
        stem = f"{kernel.slug}-{place}" if is_grid else kernel.slug
        only_time = only_time or is_grid or self._side_by_side
        for run, ladder in found:
            for quantity in (TIME,) if only_time else (TIME, SPEEDUP, MEMORY):
                name = f"{stem}-{quantity.key}"
                title = f"{grid.ladder_title(ladder)}: {quantity.title}"
                if self._side_by_side:
                    name, title = f"{name}-{run.number}", f"{title}, {run.label}"
                if not ladder.single_input and (curves := self._curves(ladder, quantity)):
                    yield self._size_chart(name, title, ladder, quantity, curves, found)

    def against_threads(self, kernel: Kernel) -> Iterator[Chart]:
        """One for each run and combination of the other parameters."""
        for run, ladders in kernel.grids:
            groups: dict[str, list[Curve]] = {}
            for each in grid.scalings(ladders):
                label = rung_label(each.rung) + facts.at_size(ladders[0], each.n)
                values = {threads: point.seconds for threads, point in each.points.items()}
                texts = {threads: facts.time_text(point) for threads, point in each.points.items()}
                curve = Curve(label, self.styles[each.rung.name], values, texts)
                groups.setdefault(each.params, []).append(curve)
            for place, (params, curves) in enumerate(list(groups.items())[:_MOST_CHARTED], 1):
                name = f"{kernel.slug}-threads-{place}"
                title = f"{kernel.name}{f' [{params}]' if params else ''}: scaling over threads"
                if self._side_by_side:
                    name, title = f"{name}-{run.number}", f"{title}, {run.label}"
                with _plotted(curves, "threads", TIME.title, duration) as axes:
                    log_scale(axes.xaxis, _xs(curves), short_size)
                    axes.set_xticks(_xs(curves))
                tooltips = _tooltips(curves, lambda threads: counted(threads, "thread"))
                caption = "A line that falls gains from more threads; a level one does not."
                yield Chart(name, _in_words(title, tooltips), axes, title, caption, tooltips)

    def against_commits(self, timeline: Timeline) -> Chart:
        curves, count = [], len(timeline.commits)
        for line in timeline.lines:
            style = self.styles[line.rung] | {"ms": 3.5 if count < 40 else 2}
            if line.rung == HIGHEST:  # among others, a band behind the rungs that it runs along
                style = _BAND if len(timeline.lines) > 1 else {"color": INK, "marker": "o"}
            values = {number: Estimate(seconds) for number, seconds in line.seconds.items()}
            curves.append(Curve(line.label, style, values, line.texts()))
        if rings := [(at, each.after) for at, steps in timeline.steps.items() for each in steps]:
            curves.append(Curve("clear change", _RING))  # for the legend
        ylabel = TIME.title + timeline.size
        with _plotted(curves, "commit, oldest first", ylabel, duration, height=2.6) as axes:
            if rings:
                axes.plot(*zip(*rings, strict=True), **_RING)
            axes.set_xlim(0.5, count + 0.5)
            axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        caption = (
            "Lower is faster, on a logarithmic scale. "
            + ("A ring marks a clear change." if rings else "No commit clearly changed a time.")
            + f" Measured on {timeline.machine}."
        )
        alt = "; ".join([timeline.title, *map(str, timeline.overall())])
        tooltips = _tooltips(curves, timeline.commit_label)
        return Chart(timeline.name, alt, axes, timeline.title, caption, tooltips)

    def _size_chart(
        self,
        name: str,
        title: str,
        ladder: LadderResult,
        quantity: Quantity,
        curves: list[Curve],
        runs: list[RunLadder],
    ) -> Chart:
        """The scales also hold this ladder's other `runs`, so that their charts can be compared."""
        caption = quantity.how_to_read
        in_scale = [curve for _, other in runs for curve in self._curves(other, quantity)]
        if quantity is TIME and (stars := list(self._published(ladder))):
            curves, in_scale = curves + stars, in_scale + stars
            caption += (
                " A star is a time published for the rung of its colour, from another machine."
            )
        sizes = _xs(in_scale)
        shown = _ys(in_scale) + ([1.0] if quantity is SPEEDUP else [])
        with _plotted(
            curves, ladder.size_label, quantity.title, quantity.text, shown, apart=len(sizes) == 1
        ) as axes:
            log_scale(axes.xaxis, sizes, short_size)
            if len(sizes) == 1:
                axes.set_xticks(sizes)
                caption += " All points are at one size, moved apart to be seen."
            if quantity is SPEEDUP:
                axes.axhline(1, color=MUTED, linewidth=0.8, zorder=1)
        tooltips = _tooltips(curves, "n={:,}".format)
        return Chart(name, _in_words(title, tooltips), axes, title, caption, tooltips)

    def _curves(self, ladder: LadderResult, quantity: Quantity) -> list[Curve]:
        """Only what a logarithmic axis can show."""
        curves = []
        for rung in ranking.timed(ladder):
            curves.append(curve := Curve(rung_label(rung), self.styles[rung.name]))
            for point in rung.points:
                if point.n > 0 and (found := quantity.of(ladder, point)) and found.value > 0:
                    unstable = " (unstable)" if quantity.is_unstable(ladder, point) else ""
                    curve.values[point.n] = found
                    curve.texts[point.n] = quantity.text(found.value) + unstable
                    if quantity is TIME and found.low is None:
                        curve.hollow.append(point.n)
        return [curve for curve in curves if curve.values]

    def _published(self, ladder: LadderResult) -> Iterator[Curve]:
        for rung in ranking.timed(ladder):
            if rung.published:
                (n, seconds), style = rung.published, self.styles[rung.name] | _STAR
                label = f"{rung.name}, published"
                yield Curve(label, style, {n: Estimate(seconds)}, {n: f"{seconds:g} s"})


@contextmanager
def _plotted(
    curves: list[Curve],
    xlabel: str,
    ylabel: str,
    ytext: Callable[[float], str],
    y_range: Sequence[float] = (),
    apart: bool = False,
    height: float = HEIGHT,
) -> Iterator[Axes]:
    """Axes with the curves on a logarithmic y and their legend. The caller sets up x.

    With `apart`, the curves are moved sideways, so that at a single x none hides another.
    """
    with canvas(xlabel, ylabel, height) as axes:
        log_scale(axes.yaxis, y_range or _ys(curves), ytext)
        lines = [
            _draw(axes, curve, 4 ** ((place + 0.5) / len(curves) - 0.5) if apart else 1)
            for place, curve in enumerate(curves)
        ]
        legend(axes, lines, [curve.label for curve in curves])
        yield axes


def _draw(axes: Axes, curve: Curve, shift: float) -> Line2D:
    x, color = [each * shift for each in curve.values], curve.style["color"]
    ends = [_ends(estimate) for estimate in curve.values.values()]
    lows, highs = [low for low, _ in ends], [high for _, high in ends]
    if lows != highs and len(x) == 1:
        axes.vlines(x, lows, highs, color=color, alpha=0.3, linewidth=8)
    elif lows != highs:
        axes.fill([*x, *x[::-1]], [*lows, *highs[::-1]], color=color, alpha=0.2, lw=0)
    style: Style = {"ms": 6 if len(x) == 1 else None} | curve.style
    (line,) = axes.plot(x, [estimate.value for estimate in curve.values.values()], **style)
    if curve.hollow:
        x, y = [n * shift for n in curve.hollow], [curve.values[n].value for n in curve.hollow]
        axes.plot(x, y, **style, ls="none", mfc="w")
    return line


def _xs(curves: Iterable[Curve]) -> list[int]:
    return sorted({x for curve in curves for x in curve.values})


def _ys(curves: Iterable[Curve]) -> list[float]:
    return [end for curve in curves for value in curve.values.values() for end in _ends(value)]


def _ends(estimate: Estimate) -> tuple[float, float]:
    low = estimate.low if estimate.low and estimate.low > 0 else estimate.value
    return low, estimate.high or estimate.value


def _tooltips(curves: list[Curve], heading: Callable[[int], str]) -> list[Tooltip]:
    return [
        Tooltip(
            x, heading(x), [(c.style["color"], c.label, c.texts[x]) for c in curves if x in c.texts]
        )
        for x in _xs(curves)
    ]


def _in_words(title: str, tooltips: list[Tooltip]) -> str:
    """The chart's text alternative: its values at both ends."""
    ends = [
        f"At {each.heading}: {', '.join(f'{name} {value}' for _, name, value in each.values)}."
        for each in (tooltips[:1] + tooltips[1:][-1:])
    ]
    return " ".join([f"{title}.", *ends])
