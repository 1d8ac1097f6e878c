"""Moving the float inputs by a hair, to see how much of an output is rounding noise."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from vecladder.load.ladder import Arguments

Draw = Callable[[int], np.ndarray]
"""From a salt to one number in [-1, 1) for each value."""
Nudge = Callable[[Draw, float], np.ndarray]
"""From a draw and the values' eps to their relative change."""

_CLEAR_OF_TIES = 128
_LAST_BITS = 6


def in_the_last_bits(step: int) -> Nudge:
    """A few eps, anew for each step, around one point that is well clear of the original.

    Data often sits exactly on a threshold. Every step lands on the same side of it, so the
    differences between steps show slope and rounding, and never a flipped branch.
    """

    def nudge(draw: Draw, eps: float) -> np.ndarray:
        side = draw(0)
        return eps * (_CLEAR_OF_TIES * (side + np.sign(side)) + _LAST_BITS * draw(step + 1))

    return nudge


def along_a_line(step: int) -> Nudge:
    """Equal strides, long enough to change every rounding and too short to feel a curve.

    Second differences along them leave only a function's own rounding noise.
    """
    return lambda draw, eps: (step + 1) * eps**0.57 * draw(0)


def nudged(arguments: Arguments, nudge: Nudge) -> Arguments:
    """Changes fresh arguments in place where it can, which keeps their views and types."""
    return tuple(_nudged(argument, nudge) for argument in arguments)


def _nudged(value: Any, nudge: Nudge) -> Any:
    pandas = sys.modules.get("pandas")
    if isinstance(value, np.ndarray):
        _nudge_array(value, nudge)
    elif isinstance(value, float | complex | np.inexact):
        return type(value)(_nudged(np.array([value]), nudge)[0])
    elif isinstance(value, list) and all(type(item) is float for item in value):
        value[:] = _nudged(np.array(value), nudge).tolist()
    elif isinstance(value, list):
        value[:] = [_nudged(item, nudge) for item in value]
    elif isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_nudged(item, nudge) for item in value)
    elif isinstance(value, dict):
        for key, item in value.items():
            value[key] = _nudged(item, nudge)
    elif pandas and isinstance(value, pandas.DataFrame):
        for i in range(value.shape[1]):
            value.isetitem(i, _nudged(value.iloc[:, i].copy(), nudge))
    elif pandas and isinstance(value, pandas.Series):
        if value.dtype.kind in "fc":
            value.iloc[:] = _nudged(value.to_numpy(copy=True), nudge)
    elif hasattr(value, "tocoo") and isinstance(getattr(value, "data", None), np.ndarray):
        _nudge_array(value.data, nudge)
    elif hasattr(value, "block_until_ready"):
        return value.at[...].set(_nudged(np.array(value), nudge))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            object.__setattr__(value, field.name, _nudged(getattr(value, field.name), nudge))
    return value


def _nudge_array(array: np.ndarray, nudge: Nudge) -> None:
    for name in array.dtype.names or ():
        _nudge_array(array[name], nudge)
    if array.dtype.kind not in "fc":
        return
    writeable, array.flags.writeable = array.flags.writeable, True
    plain = np.asarray(array)
    for part in (plain.real, plain.imag) if array.dtype.kind == "c" else (plain,):
        # Whole numbers are counts, labels and bounds such as 0 and 1: they are exact.
        movable = np.isfinite(part) & (part != np.rint(part))
        values = part[movable]
        change = nudge(_draw_by_value(values), float(np.finfo(part.dtype).eps))
        part[movable] = values + values * change
    array.flags.writeable = writeable


def _draw_by_value(values: np.ndarray) -> Draw:
    """Equal magnitudes draw alike, so ties stay ties and a symmetric matrix stays symmetric."""
    bits = np.abs(values).astype(np.float64).view(np.uint64)

    def draw(salt: int) -> np.ndarray:
        mixed = bits + np.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
        for _ in range(2):
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        return mixed.view(np.int64) / 2.0**63

    return draw
