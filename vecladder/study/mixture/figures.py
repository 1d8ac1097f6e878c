"""The charts of the mixture study. Clusters count from 1, in order of weight."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from impls._arrays import Array
from vecladder.report.charts import (
    FAINT,
    PALETTE,
    WIDTH,
    Chart,
    canvas,
    legend,
    log_scale,
    themed_figure,
    tooltips_along,
    wrapped,
)
from vecladder.study.mixture.data import BinaryData
from vecladder.study.mixture.em import MixtureFit, MixtureStudy
from vecladder.units import short_size

_MOST_NAMED = 100
_MOST_TICKS = 12
_LETTERS_ACROSS = 32
_LETTER_WIDTH = 0.07 / WIDTH


def mean_images(best: MixtureFit, shape: tuple[int, ...]) -> Chart:
    K = len(best.weights)
    across = max(3, K) if K <= 5 else max(5, math.ceil(math.sqrt(K)))
    down, side = math.ceil(K / across), WIDTH / across
    title = 0.5 * min(side, 0.8)  # inches above each image
    height = down * (side + title)
    with themed_figure(WIDTH, height) as figure:
        margins = {"left": 0, "right": 1, "bottom": 0, "top": 1 - title / height}
        panels = figure.add_gridspec(down, across, wspace=0.06, hspace=title / side, **margins)
        for k, (mean, weight) in enumerate(zip(best.means, best.weights, strict=True)):
            axes = figure.add_subplot(panels[k])
            axes.imshow(mean.reshape(shape), cmap="gray", vmin=0, vmax=1, interpolation="none")
            axes.set_title(f"cluster {k + 1}\nweight {weight:.0%}", size=min(9, 11 * side), pad=2)
            axes.set_axis_off()
    return Chart(
        "means",
        f"The mean image of each of the {K} clusters.",
        figure,
        "Mean images, with each cluster's weight",
        "A pixel's brightness is the chance that it is 1 in that cluster.",
    )


def mean_rows(best: MixtureFit, sample: BinaryData) -> Chart:
    axes = _heat_map(best.means, sample.column_names, "column", "{:.2f}")
    return Chart(
        "means",
        "The chance of a 1, for each cluster and column.",
        axes,
        "Means",
        "The chance that a column is 1 in a cluster: 0 is white, and 1 is dark blue.",
    )


def likelihood_curves(outcome: MixtureStudy, rows: int) -> Chart:
    with canvas("iteration", "log-likelihood per row") as axes:
        lines = {}
        for curve in outcome.curves:
            (line,) = axes.plot(np.arange(1, len(curve)), curve[1:] / rows)
            if curve is outcome.best.log_likelihoods:
                line.set(color=PALETTE[0], zorder=3)
                lines["best start"] = line
            else:
                line.set(color=FAINT, linewidth=0.8)
                lines["other starts"] = line
        log_scale(axes.xaxis, [1, *map(len, outcome.curves)], short_size)
        axes.yaxis.set_major_locator(MaxNLocator(5))
        legend(axes, [lines[name] for name in sorted(lines)], sorted(lines))
    iterations = np.unique(np.geomspace(1, max(outcome.best.iterations, 1), 30).round())
    return Chart(
        "likelihood",
        "The log-likelihood of each start rises, then levels off.",
        axes,
        "Likelihood against iteration",
        "EM never lowers the likelihood, but it stops at the nearest peak, so starts end at "
        "different heights. The iterations are on a log scale.",
        tooltips_along({"best start": lines["best start"]}, iterations.tolist(), "iteration"),
    )


def label_shares(counts: Array, names: list[str]) -> Chart:
    axes = _heat_map(counts / counts.sum(axis=1, keepdims=True).clip(1), names, "label", "{:.0%}")
    return Chart(
        "labels",
        "The share of each label in each cluster.",
        axes,
        "Each cluster's rows, by label",
        "Every column of the chart adds up to 100%. A cluster with one dark cell is one label.",
    )


def _heat_map(shares: Array, names: list[str], noun: str, cell_format: str) -> Axes:
    """Shares from 0 to 1 as shades, a column for each cluster and a row for each name."""
    K, D = shares.shape
    named = D <= _MOST_NAMED
    labels = [wrapped(name, _LETTERS_ACROSS) for name in names] if named else []
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    height = 0.6 + D * (0.1 + 0.15 * lines) if named else 5
    with canvas("cluster", noun if named else f"{noun}, by number", height) as axes:
        extent = (0.5, K + 0.5, D + 0.5, 0.5)
        axes.imshow(
            shares.T, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="none", extent=extent
        )
        axes.grid(False)
        axes.spines[:].set_visible(False)
        axes.set_xticks(range(1, K + 1, math.ceil(K / _MOST_TICKS)))
        if named:
            axes.set_yticks(range(1, D + 1), labels)
            box = axes.get_position()
            left = max(box.x0, _LETTER_WIDTH * min(max(map(len, names)) + 4, _LETTERS_ACROSS))
            axes.set_position((left, box.y0, box.x1 - left, box.height))
        if named and K <= _MOST_TICKS:
            for (k, d), share in np.ndenumerate(shares):
                # Neither is a colour that dark mode changes, as it does not change the shades.
                colour = "snow" if share > 0.6 else "black"
                text = cell_format.format(share)
                axes.text(k + 1, d + 1, text, c=colour, size=8, ha="center", va="center")
    return axes
