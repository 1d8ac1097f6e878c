"""Ways to make a function round differently, and so show how much of its result is rounding."""

import cmath
import ctypes
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from vecladder.check import gap as rule
from vecladder.container_types import eps_of
from vecladder.containers import map_arrays
from vecladder.load.call_graph import call_graph
from vecladder.load.ladder import Arguments, Function

DIRECTIONS = 3
"""Down and up, in either order, and then toward zero."""
_FITS_THE_CACHE = 1 << 14
_LARGEST_PLACE = 2.0**-10  # float16's. With a larger move, a mistake would vary as noise does
_NEAREST = 0
_FIRST_MODE = (0x400, 0x400000, 0x100)  # in the fenv.h of x86, of ARM and of Windows


@contextmanager
def directed_rounding(direction: int) -> Iterator[None]:
    """Every operation of this thread rounds one way, in Python, NumPy and compiled code alike."""
    set_mode, first = _fesetround()
    try:
        set_mode(first * (direction + 1))
        yield
    finally:
        set_mode(_NEAREST)


@contextmanager
def pi_rounded_up(function: Function) -> Iterator[None]:
    """Where `function` reads π, it gets the next float. The true π lies between the two."""
    constants = [(space, key, space[key]) for space, key in _places_of_pi(function)]
    try:
        for space, key, value in constants:
            space[key] = value + math.copysign(math.ulp(value), value)
        yield
    finally:
        for space, key, value in constants:
            space[key] = value


def _places_of_pi(function: Function) -> Iterator[tuple[dict[str, Any], str]]:
    """The libraries' names for it, and the user's globals that hold some degrees in radians."""
    yield from ((vars(module), "pi") for module in (math, cmath, np))
    yield from ((vars(module), "tau") for module in (math, cmath))
    for space, key in call_graph(function).data.values():
        if isinstance(value := space[key], float) and 0 < abs(value) < 100:
            degrees = math.degrees(value)
            if math.isclose(degrees, round(degrees), rel_tol=1e-15):
                yield space, key


@cache
def _fesetround() -> tuple[Callable[[int], int], int]:
    """(C's fesetround, the code of its first directed mode on this system)."""
    set_mode = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fesetround
    one, tiny = 1.0, 1e-30
    for mode in _FIRST_MODE:
        set_mode(mode)
        directed = one + tiny != one - tiny
        set_mode(_NEAREST)
        if directed:
            return set_mode, mode
    return set_mode, _NEAREST


def nudged(arguments: Arguments, step: int, narrow_only: bool) -> Arguments:
    """The floats moved by a few last places, differently for each step.

    Data often sit exactly on a threshold. So all steps share a larger move, which takes them to the
    same side of it.
    """

    def nudge(array: np.ndarray) -> np.ndarray:
        if array.dtype.kind not in "fc" or not array.dtype.isnative:
            return array
        if narrow_only and not is_narrow(array):
            return array
        moved, eps = array.copy(order="K"), min(eps_of(array), _LARGEST_PLACE)
        flat = np.asarray(moved).ravel(order="K").view(np.finfo(array.dtype).dtype)
        for start in range(0, flat.size, _FITS_THE_CACHE):
            part = flat[start : start + _FITS_THE_CACHE]
            chosen = _movable(part)
            values = part[chosen]
            shared = rule.MARGIN**2 * (3 + _draw(values, 0)) / 4
            places = shared + rule.NUDGE_ULPS * _draw(values, step + 1)
            part[chosen] = values + values * places * eps
        return moved

    return map_arrays(arguments, nudge)


def has_movable(array: np.ndarray) -> bool:
    starts = range(0, array.size, _FITS_THE_CACHE)
    return any(_movable(array.flat[start : start + _FITS_THE_CACHE]).any() for start in starts)


def _movable(values: np.ndarray) -> np.ndarray:
    """0 and ±1 are masks, signs and bounds, which carry no rounding."""
    return np.asarray(np.isfinite(values) & (values != 0) & (np.abs(values) != 1))


def is_narrow(array: np.ndarray) -> bool:
    return array.dtype.kind in "fc" and bool(np.finfo(array.dtype).eps > np.finfo(float).eps)


def _draw(values: np.ndarray, salt: int) -> np.ndarray:
    """A hash of each magnitude, in [-1, 1). So ties stay ties, and symmetric data symmetric."""
    bits = np.abs(values).astype(np.float64).view(np.uint64)
    mixed = bits + np.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return mixed.view(np.int64) / 2.0**63
