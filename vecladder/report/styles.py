"""One colour and one marker for each rung's name, throughout a report."""

from itertools import chain, count
from typing import Any

from vecladder.report.charts import MARKERS, PALETTE
from vecladder.report.contents import Contents

_FIRST_CHOICES = (1, 0)  # an orange loop and a blue rewrite


Style = dict[str, Any]
"""`color` and `marker`, as keywords for matplotlib's `plot`."""


def rung_styles(contents: Contents) -> dict[str, Style]:
    """Rungs that meet in a chart never share a style. Past ten, only the markers differ."""
    charts: dict[str, list[str]] = {}
    for kernel in contents.kernels:
        charts.setdefault(kernel.name, []).extend(kernel.rungs)
    for history in contents.histories:
        for series in history.series:
            charts.setdefault(series.kernel, []).append(series.rung)

    slots: dict[str, int] = {}
    for name in dict.fromkeys(name for names in charts.values() for name in names):
        taken = {slots.get(other) for names in charts.values() if name in names for other in names}
        slots[name] = next(slot for slot in chain(_FIRST_CHOICES, count()) if slot not in taken)
    return {name: _nth_style(slot) for name, slot in slots.items()}


def _nth_style(slot: int) -> Style:
    lap, place = divmod(slot, len(PALETTE))
    return {"color": PALETTE[place], "marker": MARKERS[(place + lap) % len(MARKERS)]}
