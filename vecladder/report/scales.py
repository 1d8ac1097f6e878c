"""Logarithmic axes with few, plain labels that keep clear of each other."""

import math
from collections.abc import Callable, Iterable

from matplotlib.axes import Axes

_MOST_TICKS = 7
_LETTERS_ACROSS = 48


def log_values(axes: Axes, values: Iterable[float], label: Callable[[float], str]) -> None:
    """Make the y axis logarithmic, covering `values` and at least a factor of four."""
    powers = [math.log10(value) for value in values]
    low, high = min(powers), max(powers)
    margin = max(0.06 * (high - low), (0.8 - (high - low)) / 2)
    low, high = low - margin, high + margin
    decades = range(math.floor(low), math.ceil(high) + 1)
    if high - low < 2.2:
        ticks = [digit * 10.0**power for power in decades for digit in (1, 2, 5)]
    else:
        stride = math.ceil((high - low) / (_MOST_TICKS + 1))
        ticks = [10.0**power for power in decades if power % stride == 0]
    ticks = [tick for tick in ticks if low <= math.log10(tick) <= high]
    axes.set_yscale("log")
    axes.yaxis.minorticks_off()
    axes.set_yticks(ticks, [label(tick) for tick in ticks])
    axes.set_ylim(10**low, 10**high)


def log_sizes(axes: Axes, sizes: list[int], room_right: float = 0.0) -> None:
    """Make the x axis logarithmic, labelled at those of the `sizes` that have room."""
    low, high = math.log10(sizes[0]), math.log10(sizes[-1])
    span = (high - low) or 1.0
    for_last_label = (len(size_text(sizes[-1])) / 2 - 1) / _LETTERS_ACROSS
    low, high = low - 0.05 * span, high + max(0.05, for_last_label, room_right) * span
    ticks: list[int] = []
    free_until = math.inf
    for n in reversed(sizes):
        half_label = (len(size_text(n)) + 0.7) / 2 * (high - low) / _LETTERS_ACROSS
        if math.log10(n) + half_label <= free_until:
            ticks.append(n)
            free_until = math.log10(n) - half_label
    axes.set_xscale("log")
    axes.xaxis.minorticks_off()
    axes.set_xticks(ticks, [size_text(n) for n in ticks])
    axes.set_xlim(10**low, 10**high)


def size_text(n: int) -> str:
    """Short where that loses nothing: 20k, 3M, 1,024."""
    for unit, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if n % unit == 0 and n >= 10_000:
            return f"{n // unit:,}{suffix}"
    return f"{n:,}"
