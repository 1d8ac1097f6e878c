"""One colour and one marker for each rung's name, throughout a report."""

from dataclasses import dataclass
from itertools import chain, count

from vecladder.report.charts import MARKERS, PALETTE
from vecladder.report.contents import Contents

_FIRST_CHOICES = (1, 0)  # an orange loop and a blue rewrite


@dataclass(frozen=True)
class Style:
    color: str
    marker: str


def rung_styles(contents: Contents) -> dict[str, Style]:
    """Rungs that meet in a chart never share a style. Past ten, only the markers differ."""
    charts: dict[str, list[str]] = {}
    for kernel in contents.kernels:
        charts.setdefault(kernel.name, []).extend(kernel.rungs())
    for history in contents.histories:
        for series in history.series:
            charts.setdefault(series.kernel, []).append(series.rung)

    slots: dict[str, int] = {}
    for name in dict.fromkeys(name for names in charts.values() for name in names):
        taken = {slots.get(other) for names in charts.values() if name in names for other in names}
        slots[name] = next(slot for slot in chain(_FIRST_CHOICES, count()) if slot not in taken)
    return {name: nth_style(slot) for name, slot in slots.items()}


def nth_style(slot: int) -> Style:
    lap, place = divmod(slot, len(PALETTE))
    return Style(PALETTE[place], MARKERS[(place + lap) % len(MARKERS)])
