"""A ladder's charts: time, speed-up and peak memory against size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from vecladder.report.charts import INK, MUTED, Chart, canvas, legend
from vecladder.report.outline import Kernel, timed
from vecladder.report.scales import log_sizes, log_values
from vecladder.report.styles import Style
from vecladder.results.model import Estimate, LadderResult, Point, RungResult
from vecladder.units import duration, memory, times

Curve = tuple[RungResult, dict[int, Estimate]]


@dataclass(frozen=True)
class Quantity:
    key: str
    title: str
    of: Callable[[Point], Estimate | None]
    text: Callable[[float], str]
    how_to_read: str


@dataclass(frozen=True)
class Panel:
    """The arguments of the `figure` macro."""

    chart: Chart
    title: str
    caption: str


TIME = Quantity(
    "time",
    "Time per call",
    lambda point: point.seconds,
    duration,
    "Lower is faster. The scales are logarithmic, so equal gaps are equal ratios, and a flat "
    "stretch is fixed overhead. Shading is the 95% interval; a hollow point is a single call.",
)
SPEEDUP = Quantity(
    "speedup",
    "Speed-up",
    lambda point: point.speedup,
    times,
    "The reference's time over the rung's: higher is better, and below 1× is slower. It is shown "
    "only at sizes where the reference was timed. Shading is the 95% interval.",
)
MEMORY = Quantity(
    "memory",
    "Peak memory",
    lambda point: Estimate(point.peak_bytes) if point.peak_bytes else None,
    memory,
    "Lower is leaner: the most main memory that one call holds at once, its result included "
    "and its arguments not. A point is missing where that is zero or was not traced.",
)
_ABOUT_STARS = " Stars are published figures from another machine, not measured here."
_ABOUT_ONE_SIZE = " All points are at one size, moved apart to be seen."


def ladder_panels(kernel: Kernel, styles: dict[str, Style], side_by_side: bool) -> Iterator[Panel]:
    """One run gets a chart for each quantity. Several get a chart of time each, on one scale."""
    ladders = [ladder for _, ladder in kernel.ladders]
    for run, ladder in kernel.ladders:
        for quantity in (TIME,) if side_by_side else (TIME, SPEEDUP, MEMORY):
            name = f"{kernel.slug}-{quantity.key}" + (f"-{run.number}" if side_by_side else "")
            if panel := curve_panel(name, ladder, quantity, styles, ladders):
                title = f"{panel.title}: {run.label}" if side_by_side else panel.title
                yield Panel(panel.chart, title, panel.caption)


def curve_panel(
    name: str,
    ladder: LadderResult,
    quantity: Quantity,
    styles: dict[str, Style],
    scaled_for: list[LadderResult],
) -> Panel | None:
    curves = _curves(ladder, quantity)
    if not curves or (quantity is SPEEDUP and all(r is ladder.rungs[0] for r, _ in curves)):
        return None
    in_scale = [curve for other in scaled_for for _, curve in _curves(other, quantity)]
    stars = [(r, r.published) for r, _ in curves if r.published and quantity is TIME]
    sizes = sorted({n for curve in in_scale for n in curve} | {n for _, (n, _) in stars})
    values = [end for curve in in_scale for estimate in curve.values() for end in _ends(estimate)]

    with canvas(ladder.size_label, quantity.title.lower()) as axes:
        log_values(axes, values + [seconds for _, (_, seconds) in stars], quantity.text)
        log_sizes(axes, sizes, room_right=0.25 if stars else 0.0)
        handles: list[Artist] = []
        for place, (rung, curve) in enumerate(curves):
            # With one size, the rungs stand next to each other so that none hides another.
            shift = 10 ** (0.08 * ((place + 0.5) / len(curves) - 0.5)) if len(sizes) == 1 else 1
            hollow = [n for n in curve if quantity is TIME and curve[n].low is None]
            handles.append(_draw(axes, curve, styles[rung.name], shift, hollow))
        labels = [rung.name for rung, _ in curves]
        if quantity is SPEEDUP:
            axes.axhline(1, color=MUTED, linewidth=0.8, zorder=1)
        for rung, (n, seconds) in stars:
            axes.plot(n, seconds, "*", ms=11, mfc=styles[rung.name].color, mec=INK, mew=0.6)
            axes.annotate(f"{seconds:g} s", (n, seconds), (8, -3.5), textcoords="offset points")
        if stars:
            handles.append(Line2D([], [], marker="*", ms=11, ls="", mfc="w", mec=INK, mew=0.6))
            labels.append("published")
            axes.text(0.02, 0.98, "stars: from another machine", color=MUTED, va="top",
                      transform=axes.transAxes)  # fmt: skip
        legend(axes, handles, labels)

    caption = quantity.how_to_read + _ABOUT_STARS * bool(stars)
    caption += _ABOUT_ONE_SIZE * (len(sizes) == 1)
    return Panel(Chart(name, _in_words(ladder, quantity, curves), axes), quantity.title, caption)


def _curves(ladder: LadderResult, quantity: Quantity) -> list[Curve]:
    """Only what a logarithmic axis can show."""
    curves = []
    for rung in timed(ladder):
        found = {point.n: quantity.of(point) for point in rung.points if point.n > 0}
        if curve := {n: e for n, e in found.items() if e and e.value > 0}:
            curves.append((rung, curve))
    return curves


def _ends(estimate: Estimate) -> tuple[float, float]:
    low = estimate.low if estimate.low and estimate.low > 0 else estimate.value
    return low, estimate.high or estimate.value


def _draw(
    axes: Axes, estimates: dict[int, Estimate], style: Style, shift: float, hollow: list[int]
) -> Line2D:
    x = [n * shift for n in estimates]
    lows, highs = zip(*map(_ends, estimates.values()), strict=True)
    if lows != highs and len(x) == 1:
        axes.vlines(x, lows, highs, color=style.color, alpha=0.3, linewidth=8)
    elif lows != highs:
        axes.fill([*x, *x[::-1]], [*lows, *highs[::-1]], color=style.color, alpha=0.2, lw=0)
    (line,) = axes.plot(
        x,
        [estimate.value for estimate in estimates.values()],
        color=style.color,
        marker=style.marker,
        markersize=6 if len(x) == 1 else None,
    )
    if hollow:
        x, y = [n * shift for n in hollow], [estimates[n].value for n in hollow]
        axes.plot(x, y, style.marker, ms=line.get_markersize(), mec=style.color, mfc="w")
    return line


def _in_words(ladder: LadderResult, quantity: Quantity, curves: list[Curve]) -> str:
    said = []
    for rung, curve in curves:
        ends = [
            f"{quantity.text(curve[n].value)} at n={n:,}" for n in sorted({min(curve), max(curve)})
        ]
        said.append(f"{rung.name}: {' to '.join(ends)}.")
    return f"{quantity.title} against size for {ladder.name}. {' '.join(said)}"
