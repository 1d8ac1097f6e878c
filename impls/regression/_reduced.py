"""Costs computed on the triangle R of [X y], in place of its m rows."""

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._jit import jit
from impls._simd import LANES, fma, load, splat, store
from impls.regression._memory import at, frozen
from impls.regression._model import check_finite
from impls.regression._passes import descend, squared_error
from impls.regression._tiles import in_fours
from impls.regression._triangle import triangle

_WIDEST_COMPILED = 40  # rows of R; BLAS multiplies larger matrices faster


def grid_of_costs(theta0s: Floats, theta1s: Floats, R: Floats, m: int) -> Floats:
    surface = np.empty((len(theta0s), len(theta1s)))
    if not _fill_grid(frozen(theta0s), frozen(theta1s), R, 1 / (2 * m), surface):
        check_finite(theta0s=theta0s, theta1s=theta1s)
    return surface


@jit
def _fill_grid(theta0s: Floats, theta1s: Floats, R: Floats, scale: float, surface: Floats) -> bool:
    """Fill in the costs, and return whether both axes are finite."""
    across, slope, middle, floor = R[0, 1], R[1, 1], R[1, 2], R[2, 2] ** 2
    for i in range(len(theta0s)):
        start = R[0, 0] * theta0s[i] - R[0, 2]
        for j in range(len(theta1s)):
            first, second = start + across * theta1s[j], slope * theta1s[j] - middle
            surface[i, j] = (first * first + second * second + floor) * scale
    finite = True
    for axis in (theta0s, theta1s):
        for i in range(len(axis)):
            finite &= np.isfinite(axis[i])
    return finite


def costs_after_descent(alphas: Floats, X: Array, y: Floats, iterations: int) -> Floats:
    """The cost that each rate reaches from θ = 0.

    θ itself is not needed: an update takes the residuals r to r - (α/m) X Xᵀ r, and with R for
    [X y] that matrix has only n + 1 rows.
    """
    m, n = X.shape
    if len(alphas) * (iterations + 1) * 8 < min(m, n):
        return _descend_directly(alphas, X, y, iterations) / (2 * m)
    if m > n + 1:
        R = triangle(X, y)
    else:
        R = np.column_stack([floats(X), y])
        check_finite(X=R[:, :n], y=y)
    if len(R) > _WIDEST_COMPILED:
        return _descend_with_blas(alphas / m, R, iterations) / (2 * m)
    steps, squares = np.zeros((2, in_fours(len(alphas))))
    steps[: len(alphas)] = alphas / m
    _descend(steps, np.ascontiguousarray(R), iterations, np.empty((len(R) + 8, len(R))), squares)
    return squares[: len(alphas)] / (2 * m)


def _descend_directly(alphas: Floats, X: Array, y: Floats, iterations: int) -> Floats:
    squares = np.empty(len(alphas))
    for a, alpha in enumerate(alphas):
        theta = np.zeros(X.shape[1])
        for _ in range(iterations):
            theta = descend(theta, X, y, alpha / len(y))
        squares[a] = squared_error(theta, X, y)
    if not len(squares) or not np.isfinite(squares).all():
        check_finite(X=X, y=y)
    return squares


@np.errstate(over="ignore", invalid="ignore")
def _descend_with_blas(steps: Floats, R: Floats, iterations: int) -> Floats:
    coupling = R[:, :-1] @ R[:, :-1].T
    residuals = np.tile(R[:, -1], (len(steps), 1))
    for _ in range(iterations):
        residuals -= steps[:, None] * (residuals @ coupling)
    return np.einsum("ai,ai->a", residuals, residuals)


@jit
def _descend(steps: Floats, R: Floats, iterations: int, room: Floats, squares: Floats) -> None:
    """Four rates at a time, one to a lane. `room` holds R Rᵀ and two sets of residuals."""
    size, n = len(R), R.shape[1] - 1
    for i in range(size):
        for k in range(i + 1):
            total = 0.0
            for j in range(n):
                total += R[i, j] * R[k, j]
            room[i, k] = room[k, i] = total
    old, new = at(room, size * size), at(room, size * (size + LANES))
    for a in range(0, len(steps), LANES):
        for i in range(size):
            store(old, LANES * i, R[i, n])
        for _ in range(iterations):
            for i in range(size):
                pull = splat(0.0)
                for k in range(size):
                    pull = fma(room[i, k], load(old, LANES * k), pull)
                store(new, LANES * i, fma(pull, -load(steps, a), load(old, LANES * i)))
            old, new = new, old
        total_squares = splat(0.0)
        for i in range(size):
            total_squares = fma(load(old, LANES * i), load(old, LANES * i), total_squares)
        store(squares, a, total_squares)
