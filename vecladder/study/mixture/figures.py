"""The charts of the mixture study. Clusters count from 1, in order of weight."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from impls._arrays import Array
from vecladder.report.charts import (
    INK,
    PALETTE,
    WIDTH,
    Chart,
    canvas,
    legend,
    shortened,
    themed_figure,
)
from vecladder.study.mixture.data import Sample
from vecladder.study.mixture.em import Climb, Outcome
from vecladder.study.write_up import Figure

_MOST_TICKS = 12


def mean_images(best: Climb, shape: tuple[int, ...]) -> Figure:
    K = len(best.weights)
    across = max(3, K) if K <= 5 else max(5, math.ceil(math.sqrt(K)))
    down, side = math.ceil(K / across), WIDTH / across
    title_room = 0.3 * min(side, 0.8)
    with themed_figure(WIDTH, down * (side + title_room)) as figure:
        tall = side / (side + title_room) / down
        for k, (mean, weight) in enumerate(zip(best.means, best.weights, strict=True)):
            row, column = divmod(k, across)
            box = ((column + 0.03) / across, 1 - (row + 1) / down + 0.04 * tall)
            axes = figure.add_axes((*box, 0.94 / across, 0.94 * tall))
            axes.imshow(mean.reshape(shape), cmap="gray", vmin=0, vmax=1, interpolation="none")
            axes.set_title(f"{k + 1}: {weight:.0%}", fontsize=min(10, 14 * side), pad=2)
            axes.set_axis_off()
    return Figure(
        Chart("means", f"The mean image of each of the {K} clusters.", figure),
        "Mean images, with each cluster's weight",
        "A pixel's brightness is the chance that it is 1 in that cluster.",
    )


def mean_rows(best: Climb, sample: Sample) -> Figure:
    with canvas("column", "cluster", height=_height(len(best.weights))) as axes:
        _grid(axes, best.means, sample.column_names, "{:.2f}")
    return Figure(
        Chart("means", "The chance of a 1, for each cluster and column.", axes),
        "Means",
        "The chance that a column is 1 in a cluster: 0 is white, and 1 is dark blue.",
    )


def likelihood_curves(outcome: Outcome, rows: int) -> Figure:
    with canvas("iteration", "log-likelihood per row") as axes:
        lines = {}
        for curve in outcome.curves:
            (line,) = axes.plot(np.arange(1, len(curve)), curve[1:] / rows)
            if curve is outcome.best.log_likelihoods:
                line.set(color=PALETTE[0], zorder=3)
                lines["best start"] = line
            else:
                line.set(color="#aab3bd", linewidth=0.8)
                lines["other starts"] = line
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter("")
        axes.yaxis.set_major_locator(MaxNLocator(5))
        legend(axes, [lines[name] for name in sorted(lines)], sorted(lines))
    return Figure(
        Chart("likelihood", "The log-likelihood of each start rises, then levels off.", axes),
        "Likelihood against iteration",
        "EM never lowers the likelihood, but it stops at the nearest peak, so starts end at "
        "different heights. The iterations are on a log scale.",
    )


def label_shares(counts: Array, names: list[str]) -> Figure:
    with canvas("label", "cluster", height=_height(len(counts))) as axes:
        _grid(axes, counts / counts.sum(axis=1, keepdims=True).clip(1), names, "{:.0%}")
    return Figure(
        Chart("labels", "The share of each label in each cluster.", axes),
        "Each cluster's rows, by label",
        "Every row of the chart adds up to 100%. A cluster with one dark cell is one label.",
    )


def _height(clusters: int) -> float:
    return min(0.9 + 0.35 * clusters, 3.6)


def _grid(axes: Axes, shares: Array, names: list[str], cell_format: str) -> None:
    """Shares from 0 to 1 as shades, with their values written in where there is room."""
    K, D = shares.shape
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    across, down = (range(0, count, math.ceil(count / _MOST_TICKS)) for count in (D, K))
    axes.set_xticks(across, [shortened(names[d], max(3, 44 // len(across))) for d in across])
    axes.set_yticks(down, [str(k + 1) for k in down])
    if max(K, D) <= _MOST_TICKS:
        for (k, d), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 else INK
            axes.text(d, k, cell_format.format(share), c=colour, size=8, ha="center", va="center")
