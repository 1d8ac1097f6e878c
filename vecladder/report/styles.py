"""One colour and one marker for each rung's name, throughout a report."""

from dataclasses import dataclass
from itertools import chain, count

from vecladder.report.charts import MARKERS, PALETTE
from vecladder.report.outline import Outline

# Positions in the palette. The built-in names look the same in every report.
_BUILT_IN = {
    "full_numpy": 0,
    "python_loops": 1,
    "numba_jit": 2,
    "partial_numpy": 3,
    "rowwise_numpy": 4,
}
_FIRST_CHOICES = (1, 0)  # a user's loop and its rewrite look like python_loops and full_numpy


@dataclass(frozen=True)
class Style:
    color: str
    marker: str


def rung_styles(outline: Outline) -> dict[str, Style]:
    """Rungs that meet in a chart never share a style. Past ten, only the markers differ."""
    charts: dict[str, list[str]] = {}
    for kernel in outline.kernels:
        charts.setdefault(kernel.name, []).extend(kernel.rungs())
    for history in outline.histories:
        for series in history.series:
            charts.setdefault(series.kernel, []).append(series.rung)

    slots = dict(_BUILT_IN)
    for name in dict.fromkeys(name for names in charts.values() for name in names):
        if name not in slots:
            taken = {
                slots.get(other) for names in charts.values() if name in names for other in names
            }
            slots[name] = next(slot for slot in chain(_FIRST_CHOICES, count()) if slot not in taken)
    styles = {}
    for name, slot in slots.items():
        lap, place = divmod(slot, len(PALETTE))
        styles[name] = Style(PALETTE[place], MARKERS[(place + lap) % len(MARKERS)])
    return styles
