"""A kernel's charts: time, speed-up and peak memory against size, and time against threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from vecladder.report import facts, grid, ranking
from vecladder.report.charts import INK, MUTED, Chart, Readout, canvas, legend, log_scale
from vecladder.report.contents import Kernel, Measured
from vecladder.report.styles import Style
from vecladder.report.verdicts import rung_label
from vecladder.results.model import Estimate, LadderResult, Point, RungResult
from vecladder.units import counted, duration, memory, short_size, times

Curve = tuple[RungResult, dict[int, Estimate]]


@dataclass(frozen=True)
class Quantity:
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
_ABOUT_STARS = " A star is a time published for the rung of its colour, from another machine."
_ABOUT_ONE_SIZE = " All points are at one size, moved apart to be seen."


def size_charts(
    kernel: Kernel,
    styles: dict[str, Style],
    several: bool,
    only: tuple[Quantity, ...] = (TIME, SPEEDUP, MEMORY),
) -> dict[str, list[Chart]]:
    """By combination of parameters. A ladder alone gets a chart for each quantity; among
    `several` runs or combinations, each gets one of time, and the runs share a scale."""
    combinations = kernel.combinations()
    quantities = (TIME,) if several or len(combinations) > 1 else only
    found: dict[str, list[Chart]] = {params: [] for params in combinations}
    for place, (params, measured) in enumerate(islice(combinations.items(), _MOST_CHARTED), 1):
        for run, ladder in measured:
            for quantity in quantities:
                name = kernel.slug + f"-{place}" * (len(combinations) > 1) + f"-{quantity.key}"
                name += f"-{run.number}" * several
                title = (
                    f"{grid.ladder_title(ladder)}: {quantity.title}" + f", {run.label}" * several
                )
                found[params] += _size_chart(name, title, ladder, quantity, styles, measured)
    return found


def thread_charts(kernel: Kernel, styles: dict[str, Style], several: bool) -> Iterator[Chart]:
    """One for each run and combination of the other parameters."""
    for run, ladders in kernel.grids():
        scalings = grid.scalings(ladders)
        for place, params in enumerate(dict.fromkeys(each.params for each in scalings), 1):
            name = f"{kernel.slug}-threads-{place}" + f"-{run.number}" * several
            title = f"{kernel.name}{f' [{params}]' * bool(params)}: scaling over threads"
            alike = [each for each in scalings if each.params == params]
            yield _thread_chart(name, title + f", {run.label}" * several, ladders[0], alike, styles)


def _size_chart(
    name: str,
    title: str,
    ladder: LadderResult,
    quantity: Quantity,
    styles: dict[str, Style],
    scaled_for: Measured,
) -> list[Chart]:
    """Empty if there is nothing to draw."""
    curves = _curves(ladder, quantity)
    if not curves or ladder.single_input:
        return []
    in_scale = [curve for _, other in scaled_for for _, curve in _curves(other, quantity)]
    stars = [(r, *r.published) for r, _ in curves if r.published and quantity is TIME]
    sizes = sorted({n for curve in in_scale for n in curve} | {n for _, n, _ in stars})
    values = [end for curve in in_scale for estimate in curve.values() for end in _ends(estimate)]
    values += [seconds for *_, seconds in stars] + [1.0] * (quantity is SPEEDUP)

    with canvas(ladder.size_label, quantity.title) as axes:
        log_scale(axes.yaxis, values, quantity.text)
        log_scale(axes.xaxis, sizes, short_size)
        if len(sizes) == 1:
            axes.set_xticks(sizes)
        entries: list[tuple[Artist, str]] = []
        for place, (rung, curve) in enumerate(curves):
            # With one size, the rungs stand next to each other so that none hides another.
            shift = 10 ** (0.6 * ((place + 0.5) / len(curves) - 0.5)) if len(sizes) == 1 else 1
            hollow = [n for n in curve if quantity is TIME and curve[n].low is None]
            entries.append((_draw(axes, curve, styles[rung.name], shift, hollow), rung_label(rung)))
        if quantity is SPEEDUP:
            axes.axhline(1, color=MUTED, linewidth=0.8, zorder=1)
        for rung, n, seconds in stars:
            (star,) = axes.plot(
                n, seconds, "*", ms=12, mfc=styles[rung.name].color, mec=INK, mew=0.6
            )
            entries.append((star, f"published: {seconds:g} s"))
        legend(axes, *zip(*entries, strict=True))

    readouts = []
    for n in sizes:
        found = [
            (
                styles[rung.name].color,
                rung_label(rung),
                quantity.text(curve[n].value) + " (unstable)" * quantity.is_unstable(ladder, point),
            )
            for rung, curve in curves
            if n in curve and (point := rung.at(n))
        ] + [
            (styles[r.name].color, f"published {r.name}", f"{s:g} s")
            for r, at, s in stars
            if at == n
        ]
        readouts += [Readout(n, f"n={n:,}", found)] * bool(found)
    caption = (
        quantity.how_to_read + _ABOUT_STARS * bool(stars) + _ABOUT_ONE_SIZE * (len(sizes) == 1)
    )
    return [Chart(name, _in_words(title, readouts), axes, title, caption, readouts)]


def _thread_chart(
    name: str,
    title: str,
    ladder: LadderResult,
    scalings: list[grid.Scaling],
    styles: dict[str, Style],
) -> Chart:
    counts = sorted({threads for each in scalings for threads in each.points})
    labels = [
        rung_label(each.rung) + facts.at_size(ladder, next(iter(each.points.values())).n)
        for each in scalings
    ]
    curves = [{t: point.seconds for t, point in each.points.items()} for each in scalings]
    with canvas("threads", TIME.title) as axes:
        ends = [end for curve in curves for estimate in curve.values() for end in _ends(estimate)]
        log_scale(axes.yaxis, ends, duration)
        log_scale(axes.xaxis, counts, short_size)
        axes.set_xticks(counts)
        lines = [
            _draw(axes, curve, styles[each.rung.name], 1, [])
            for each, curve in zip(scalings, curves, strict=True)
        ]
        legend(axes, lines, labels)
    readouts = [
        Readout(
            threads,
            counted(threads, "thread"),
            [
                (styles[each.rung.name].color, label, facts.time_text(each.points[threads]))
                for each, label in zip(scalings, labels, strict=True)
                if threads in each.points
            ],
        )
        for threads in counts
    ]
    caption = "A line that falls gains from more threads; a level one does not."
    return Chart(name, _in_words(title, readouts), axes, title, caption, readouts)


def _curves(ladder: LadderResult, quantity: Quantity) -> list[Curve]:
    """Only what a logarithmic axis can show."""
    curves = []
    for rung in ranking.timed(ladder):
        found = {point.n: quantity.of(ladder, point) for point in rung.points if point.n > 0}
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


def _in_words(title: str, readouts: list[Readout]) -> str:
    said = [
        f"At {each.heading}: {', '.join(f'{name} {value}' for _, name, value in each.values)}."
        for each in (readouts[:1] + readouts[1:][-1:])
    ]
    return " ".join([f"{title}.", *said])
