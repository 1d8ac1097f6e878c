"""The charts of the regression study. A method keeps one colour throughout."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from impls._arrays import Array, Floats
from vecladder.report.charts import (
    INK,
    MUTED,
    PALETTE,
    Chart,
    Tooltip,
    canvas,
    legend,
    log_scale,
    tooltips_along,
)
from vecladder.study.regression.data import Points
from vecladder.study.regression.experiments import (
    BATCH_LIMIT,
    BLOWN_UP,
    PATH_ITERATIONS,
    RATES,
    SWEEP_UPDATES,
    Descent,
    RegressionStudy,
)

MOST_DOTS = 1000
_COLOURS = {"batch": PALETTE[0], "stochastic": PALETTE[1], "normal equation": INK}
_DASHES = {"batch": "-", "stochastic": "--", "normal equation": ":"}


def moving_line(points: Points, outcome: RegressionStudy, name: str, descent: Descent) -> Chart:
    last = len(descent.thetas) - 1
    shown = sorted({0, *np.geomspace(1, last, 12).round().astype(int)})
    with _scatter(points) as axes:
        lines = [_draw_line(axes, outcome, descent.thetas[at], name) for at in shown]
        for line in lines[:-1]:
            line.set(linestyle="-", alpha=0.4, linewidth=1)
        legend(axes, [lines[0], lines[-1]], ["on the way", f"after {last:,}"])
    alt = f"The data, and the line of {name} descent at {len(shown)} stages, flat at first."
    return Chart(
        f"{name}-line",
        alt,
        axes,
        f"{name.capitalize()} descent",
        f"The thin lines are those after {', '.join(map(str, shown[:-1]))} iterations."
        + (" It diverges: lines far off the chart are left out." if descent.diverges else ""),
        _tooltips(points, {f"line after {last:,}": lines[-1]}),
    )


def cost_curves(outcome: RegressionStudy) -> Chart:
    descents = outcome.descents
    with canvas("iteration", "cost") as axes:
        lines = [
            _plot(axes, *_until_off_the_chart(descent.costs), name)
            for name, descent in descents.items()
        ]
        lines.append(axes.axhline(outcome.optimum.cost, color=INK, linestyle=":", linewidth=1))
        if any(descent.diverges or descent.costs.max() > 10 for descent in descents.values()):
            log_scale(axes.yaxis, (0.01, BLOWN_UP), "{:g}".format)
        legend(axes, lines, [*descents, "optimum"])
    return Chart(
        "cost",
        "Cost against iteration for batch and stochastic descent.",
        axes,
        "Cost against iteration",
        "An iteration reads every row once. Batch descent then takes one step; stochastic descent "
        "has taken one for each row.",
        tooltips_along(
            dict(zip(descents, lines, strict=False)), range(outcome.iterations + 1), "iteration"
        ),
    )


def final_lines(points: Points, outcome: RegressionStudy) -> Chart:
    fits = {name: fit for name, fit in outcome.ours.items() if not fit.diverges}
    with _scatter(points) as axes:
        lines = [_draw_line(axes, outcome, fit.theta, name) for name, fit in fits.items()]
        legend(axes, lines, [f"{name}: {fit.cost:.6g}" for name, fit in fits.items()])
    return Chart(
        "final-lines",
        f"The data with the final lines of: {', '.join(fits)}.",
        axes,
        "Final lines and their costs",
        "The normal equation gives the best line. A descent that has arrived lies under it.",
        _tooltips(points, dict(zip(fits, lines, strict=True))),
    )


def rate_curve(outcome: RegressionStudy) -> Chart:
    with canvas("learning rate α", f"cost after {SWEEP_UPDATES} updates") as axes:
        line = _plot(axes, RATES, outcome.sweep_costs, "batch")
        unstable = axes.axvspan(BATCH_LIMIT, RATES[-1], color=PALETTE[1], alpha=0.15, linewidth=0)
        log_scale(axes.xaxis, RATES, "{:g}".format)
        axes.set(xlim=RATES[[0, -1]], ylim=(-0.05, 1))
        legend(axes, [line, unstable], ["batch", "diverges"])
    alt = f"Cost against learning rate: lowest near 1, and off the chart above {BATCH_LIMIT:g}."
    return Chart(
        "rates",
        alt,
        axes,
        "Cost against learning rate",
        "The cost starts at 0.5. A small rate has barely moved; a large one overshoots the optimum "
        "by more at every update.",
        tooltips_along({"cost": line}, RATES, "α", digits=3),
    )


def contours(outcome: RegressionStudy) -> Chart:
    theta0s, theta1s, costs = outcome.surface
    with canvas("θ₀ (intercept)", "θ₁ (slope)", height=3.4) as axes:
        levels = outcome.optimum.cost + np.linspace(0.1, 1.3, 9) ** 2 / 2  # evenly spaced rings
        rings = axes.contour(theta0s, theta1s, costs.T, levels, colors=MUTED, linewidths=0.6)
        axes.clabel(rings, levels[1:6:2], fmt="%.2f", fontsize=8)
        axes.autoscale(False)
        axes.grid(False)
        lines = [
            _plot(axes, _drawable(path.thetas[:, 0]), _drawable(path.thetas[:, 1]), name)
            for name, path in outcome.paths.items()
        ]
        for line in lines:
            line.set(marker="o", markersize=3, markevery=slice(40), linewidth=1.2)
        lines += axes.plot(*outcome.optimum.theta, "+", color=INK, markersize=10)
        labels = [f"{name}, α={path.rate:g}" for name, path in outcome.paths.items()]
        legend(axes, lines, [*labels, "optimum"])
    return Chart(
        "contours",
        "Rings of equal cost, and the paths of both descents from 0.",
        axes,
        f"Paths over {PATH_ITERATIONS:,} iterations",
        "Each ring joins points of equal cost, in standardized units. Dots mark the first 40 "
        "iterations.",
    )


@contextmanager
def _scatter(points: Points) -> Iterator[Axes]:
    """Axes fixed to the range of all the data, with at most MOST_DOTS of the rows drawn."""
    xy, shown = points.xy, _dots(points)
    with canvas(points.x_name, points.y_name) as axes:
        size = 4.5 if len(shown) < 200 else 2.5
        axes.plot(*shown.T, "o", color=MUTED, alpha=0.55, markersize=size, markeredgewidth=0)
        axes.update_datalim([xy.min(axis=0), xy.max(axis=0)])
        axes.autoscale_view()
        axes.autoscale(False)
        axes.locator_params(nbins=5)
        yield axes


def _dots(points: Points) -> Floats:
    count = len(points.xy)
    return points.xy[np.random.default_rng(0).choice(count, min(count, MOST_DOTS), replace=False)]


def _tooltips(points: Points, lines: dict[str, Line2D]) -> list[Tooltip]:
    """The lines' heights, each time with a dot that is drawn there."""
    dots = dict(_dots(points).tolist())
    return [
        replace(each, values=[(MUTED, points.y_name, f"{dots[each.x]:,.10g}"), *each.values])
        for each in tooltips_along(lines, sorted(dots), points.x_name)
    ]


def _draw_line(axes: Axes, outcome: RegressionStudy, theta: Floats, name: str) -> Line2D:
    intercept, slope = outcome.line(_drawable(theta))
    ends = np.array(axes.get_xlim())
    return _plot(axes, ends, intercept + slope * ends, name)


def _plot(axes: Axes, x: Array, y: Floats, name: str) -> Line2D:
    return axes.plot(x, y, color=_COLOURS[name], linestyle=_DASHES[name])[0]


def _until_off_the_chart(costs: Floats) -> tuple[Array, Floats]:
    """(iterations, costs), up to the first cost that has blown up."""
    count = np.logical_and.accumulate(costs < BLOWN_UP).sum() + 1
    shown = np.fmin(costs[:count], BLOWN_UP**2)
    return np.arange(len(shown)), shown


def _drawable(values: Floats) -> Floats:
    return np.where(abs(values) < BLOWN_UP, values, np.nan)
