"""Rungs with a known difference: the same unit of work, done more or less often."""

from collections.abc import Callable
from typing import Any

UNITS = {"base": 20, "identical": 20, "plus_5_percent": 21, "plus_10_percent": 22}
MOST_UNITS = max(UNITS.values())


def planted_rungs(unit: Callable[[Any], Any]) -> list[Callable[[Any], Any]]:
    """For each entry of UNITS, a rung that applies `unit` to that many pieces of its argument."""

    def rung_of(count: int) -> Callable[[Any], Any]:
        return lambda pieces: [unit(piece) for piece in pieces[:count]][0]  # noqa: RUF015

    return [rung_of(count) for count in UNITS.values()]


def only_size_one(n: int) -> None:
    if n != 1:
        raise ValueError("this workload has one size")
