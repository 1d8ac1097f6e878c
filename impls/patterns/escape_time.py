"""Early exit: how many steps of z ← z² + c, from z = 0, take each point c out of |z| ≤ 2.

Use it when every element runs its own `while` loop: iteration to convergence, rejection sampling,
ray marching. The trap is the mask, which keeps computing the elements that are done, so that each
costs as much as the slowest. Drop them from the arrays instead.

points (complex, any shape), limit → counts of the same shape; `limit` for a point that stays, 1
for NaN. The map is chaotic, so every rung does the same real operations in the same order: a
complex product or a fused multiply-add can change a count. The input is a grid over the
Mandelbrot set, with a limit of 200.
"""

import math

import numba
import numpy as np

from impls._arrays import Array, read_only, unmasked, whole_number
from impls._compiled.cache import CACHE
from impls.patterns._tuned.escape_time import escape_counts

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Steps that each need the last"
LIMIT = 200
SIZES = (10, 100, 1000, 10_000, 100_000)
SIZE_LABEL = "points"
MAX_SIZE = {"python_loops": 10_000}


def setup(n: int, rng: np.random.Generator) -> tuple[Array, int]:
    side = math.isqrt(n - 1) + 1
    row, column = np.divmod(np.arange(n), side)
    across, down = (column + rng.random()) / side, (row + rng.random()) / side
    return (3 * across - 2) + 1j * (3 * down - 1.5), LIMIT


def python_loops(points: Array, limit: int) -> Array:
    """Each point stops as soon as it escapes."""
    points, limit = _prepared(points, limit)
    counts = []
    for c in points.ravel().tolist():
        x, y, count = 0.0, 0.0, 0
        while count < limit and x * x + y * y <= 4:
            x, y = x * x - y * y + c.real, (x + x) * y + c.imag
            count += 1
        counts.append(count)
    return np.array(counts, np.int64).reshape(points.shape)


@np.errstate(over="ignore", invalid="ignore")
def partial_numpy(points: Array, limit: int) -> Array:
    """Every point takes every step, and a mask says which ones still count."""
    points, limit = _prepared(points, limit)
    x, y = np.zeros(points.shape), np.zeros(points.shape)
    counts, inside = np.zeros(points.shape, np.int64), np.ones(points.shape, bool)
    for _ in range(limit):
        if not inside.any():
            break
        x, y = x * x - y * y + points.real, (x + x) * y + points.imag
        counts += inside
        inside &= x * x + y * y <= 4
    return counts


@np.errstate(over="ignore", invalid="ignore")
def full_numpy(points: Array, limit: int) -> Array:
    """The arrays shrink to the points still inside. The loop over steps has to stay."""
    points, limit = _prepared(points, limit)
    counts, left = np.full(points.size, limit, np.int64), np.arange(points.size)
    x, y = real, imag = points.real.ravel(), points.imag.ravel()
    for count in range(1, limit):
        xx, yy = x * x, y * y
        inside = xx + yy <= 4
        x, y = xx - yy + real, (x + x) * y + imag
        if not inside.all():
            counts[left[~inside]] = count
            left, x, y, real, imag = (array[inside] for array in (left, x, y, real, imag))
        if not len(left):
            break
    return counts.reshape(points.shape)


def numba_loops(points: Array, limit: int) -> Array:
    """The plain loop again, compiled, with threads sharing the points. No mask is needed."""
    points, limit = _prepared(points, limit)
    return _counts(read_only(points.ravel()), limit).reshape(points.shape)


@numba.njit(parallel=True, cache=CACHE)
def _counts(points: Array, limit: int) -> Array:
    counts = np.empty(len(points), np.int64)
    for n in numba.prange(len(points)):
        c, x, y, count = points[n], 0.0, 0.0, 0
        while count < limit and x * x + y * y <= 4:
            x, y = x * x - y * y + c.real, (x + x) * y + c.imag
            count += 1
        counts[n] = count
    return counts


def numba_jit(points: Array, limit: int) -> Array:
    """Both ideas: drop the points that escape early, then mask the rest, a few at a time."""
    points, limit = _prepared(points, limit)
    return escape_counts(points.ravel(), limit).reshape(points.shape)


def _prepared(points: Array, limit: int) -> tuple[Array, int]:
    return np.asarray(unmasked(points), np.complex128), whole_number(limit, "limit", 0)
