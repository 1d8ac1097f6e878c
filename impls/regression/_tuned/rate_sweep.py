"""The tuned `rate_sweep`: every descent runs on a small problem that stands for the m rows.

The costs need only the residuals r = y - X θ, and not θ. They start as y, and an update takes r to
r - (α/m) X Xᵀ r. In the right orthonormal basis r has few coordinates, and X Xᵀ is a small matrix,
here called `gram`. Two bases serve:

    QR      n + 1 coordinates, from the triangle of [X y]
    Krylov  iterations + 1 coordinates: after k updates, r is made of y, X Xᵀ y, ... (X Xᵀ)ᵏ y
"""

import math

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.jit import serial
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import new_scratch, scratch_of
from impls._compiled.vectors import LANES, fma, load, load_first, splat, store, store_first
from impls.regression._model import check_finite, rescaled
from impls.regression._tuned.qr import qr_triangle
from impls.regression._tuned.residuals import descend, predictions

_WIDEST_COMPILED = 40  # coordinates; BLAS multiplies larger matrices faster


def costs_after_descent(alphas: Floats, X: Array, y: Floats, iterations: int) -> Floats:
    """Return the cost that each rate reaches from θ = 0."""
    with np.errstate(over="ignore", invalid="ignore"):
        gram, start = _small_problem(X, y, iterations)
        if not (1e-100 < np.abs(gram).max() < 1e100 and math.isfinite(start.sum())):
            check_finite(y=y)
            alphas, X = rescaled(alphas, floats(X))
            gram, start = _small_problem(X, y, iterations)
        return _squares_after(iterations, alphas / len(y), gram, start) / (2 * len(y))


def _small_problem(X: Array, y: Floats, iterations: int) -> tuple[Floats, Floats]:
    """Return (X Xᵀ, y) in the basis that is quicker to find."""
    m, n = X.shape
    if 8 * (iterations + 1) < min(m, n):
        return _in_krylov_basis(X, y, iterations + 1)
    R = qr_triangle(X, y) if m > n + 1 else np.column_stack([floats(X), y])
    return R[:, :n] @ R[:, :n].T, R[:, n].copy()


def _in_krylov_basis(X: Array, y: Floats, size: int) -> tuple[Floats, Floats]:
    """Return (X Xᵀ, y) in a Krylov basis of that size, which Arnoldi's method finds."""
    basis, gram = np.zeros((size, len(y))), np.zeros((size + 1, size))
    start, origin = np.zeros(size), np.zeros(X.shape[1])
    direction = y
    length = start[0] = np.linalg.norm(y)
    for k in range(size):
        if length:
            basis[k] = direction / length
        direction = predictions(descend(origin, X, basis[k], 1.0), X)
        for _ in range(2):  # once leaves rounding errors that the next product would magnify
            overlaps = basis[: k + 1] @ direction
            direction -= overlaps @ basis[: k + 1]
            gram[: k + 1, k] += overlaps
        length = gram[k + 1, k] = np.linalg.norm(direction)
    return gram[:size], start


def _squares_after(iterations: int, steps: Floats, gram: Floats, start: Floats) -> Floats:
    """Return the sum of squared residuals that each step size reaches."""
    if len(start) > _WIDEST_COMPILED:
        residuals = np.tile(start, (len(steps), 1))
        for _ in range(iterations):
            residuals -= steps[:, None] * (residuals @ gram.T)
        return np.einsum("ai,ai->a", residuals, residuals)
    squares, scratch = np.empty(len(steps)), new_scratch(1, 2 * len(start) * LANES)
    _descend(iterations, steps, len(steps), gram.ravel(), start, len(start), scratch, squares)
    return squares


@serial
def _descend(
    iterations: int,
    steps: Doubles,
    rates: int,
    gram: Doubles,
    start: Doubles,
    size: int,
    scratch: Doubles,
    squares: Doubles,
) -> float:
    """The loop of `_squares_after`, with one rate in each lane."""
    old, new = scratch_of(scratch, 0), scratch_of(scratch, 0) + LANES * size
    for a in range(0, rates, LANES):
        step = load_first(steps, a, rates - a)
        for i in range(size):
            store(old, LANES * i, start[i])
        for _ in range(iterations):
            for i in range(size):
                change = splat(0.0)
                for k in range(size):
                    change = fma(gram[i * size + k], load(old, LANES * k), change)
                store(new, LANES * i, fma(change, -step, load(old, LANES * i)))
            old, new = new, old
        total = splat(0.0)
        for i in range(size):
            total = fma(load(old, LANES * i), load(old, LANES * i), total)
        store_first(squares, a, total, rates - a)
    return 0.0
