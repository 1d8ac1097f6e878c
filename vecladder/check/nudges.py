"""Moving the float inputs by a hair, to see how much of an output is rounding noise."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from vecladder.check.outputs import field_names
from vecladder.load.ladder import Arguments

Draw = Callable[[int], np.ndarray]
"""From a salt to one number in [-1, 1) for each value."""
Nudge = Callable[[Draw, float], np.ndarray]
"""From a draw and the values' eps to their relative change."""

_CLEAR_OF_TIES = 128
NARROW, WIDE = 6, 100
"""How far steps in the last bits spread, in eps."""
_SHORTEST_STRIDE = 16


def in_the_last_bits(step: int, spread: int = NARROW) -> Nudge:
    """A few eps, anew for each step, around one point that is well clear of the original.

    Data often sits exactly on a threshold. Every step lands on the same side of it, so the
    differences between steps show slope and rounding, and never a flipped branch.
    """

    def nudge(draw: Draw, eps: float) -> np.ndarray:
        side = draw(0)
        return eps * (_CLEAR_OF_TIES * (side + np.sign(side)) + spread * draw(step + 1))

    return nudge


def along_a_line(step: int, line: int, contrast: float) -> Nudge:
    """Equal strides, long enough to change every rounding and too short to feel a curve.

    Second differences along them leave only a function's own rounding noise. Values of low
    `contrast` lie close together, and take shorter strides so as not to pass each other.
    """

    def nudge(draw: Draw, eps: float) -> np.ndarray:
        return (step + 1) * max(contrast * eps**0.57, _SHORTEST_STRIDE * eps) * draw(line)

    return nudge


def by_a_share(share: float) -> Nudge:
    return lambda draw, eps: share * np.sign(draw(0))


def movable(values: np.ndarray) -> np.ndarray:
    """Whole numbers are counts, labels and bounds: exact, unless too large to have a fraction."""
    huge = np.abs(values) > 2 / np.finfo(values.dtype).eps
    return np.asarray(np.isfinite(values) & ((values != np.rint(values)) | huge))


def nudged(arguments: Arguments, nudge: Nudge) -> Arguments:
    """Changes fresh arguments in place where it can, which keeps their views and types."""
    return tuple(_nudged(argument, nudge) for argument in arguments)


def _nudged(value: Any, nudge: Nudge, within: tuple[int, ...] = ()) -> Any:
    def inner(item: Any) -> Any:
        return _nudged(item, nudge, (*within, id(value)))

    if id(value) in within:
        return value
    pandas = sys.modules.get("pandas")
    if isinstance(value, np.ndarray):
        _nudge_array(value, nudge)
    elif isinstance(value, float | complex | np.inexact):
        return type(value)(inner(np.array([value]))[0])
    elif isinstance(value, list) and all(type(item) is float for item in value):
        value[:] = inner(np.array(value)).tolist()
    elif isinstance(value, list):
        value[:] = map(inner, value)
    elif isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(inner, value))
    elif isinstance(value, dict):
        for key, item in value.items():
            value[key] = inner(item)
    elif pandas and isinstance(value, pandas.DataFrame):
        for i in range(value.shape[1]):
            value.isetitem(i, inner(value.iloc[:, i].copy()))
    elif pandas and isinstance(value, pandas.Series):
        if value.dtype.kind in "fc":
            value.iloc[:] = inner(value.to_numpy(copy=True))
    elif hasattr(value, "tocoo"):
        inner(getattr(value, "data", None))
    elif hasattr(value, "block_until_ready"):
        return value.at[...].set(inner(np.array(value)))
    else:
        for name in field_names(value):
            item = getattr(value, name, None)
            if (moved := inner(item)) is not item:
                object.__setattr__(value, name, moved)
    return value


def _nudge_array(array: np.ndarray, nudge: Nudge) -> None:
    for name in array.dtype.names or ():
        _nudge_array(array[name], nudge)
    if array.dtype.kind not in "fc":
        return
    writeable, array.flags.writeable = array.flags.writeable, True
    plain = np.asarray(array)
    for part in (plain.real, plain.imag) if array.dtype.kind == "c" else (plain,):
        chosen = movable(part)
        values = part[chosen]
        change = nudge(_draw_by_value(values), float(np.finfo(part.dtype).eps))
        part[chosen] = values + values * change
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
