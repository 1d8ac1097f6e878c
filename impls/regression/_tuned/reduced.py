"""Costs computed on a small problem that stands for the m rows, such as the triangle of [X y]."""

import math

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.jit import serial
from impls._compiled.pointers import Doubles
from impls._compiled.scratch import room_of, scratch
from impls._compiled.vectors import LANES, fma, load, load_first, splat, store, store_first
from impls.regression._model import check_finite, rescaled
from impls.regression._tuned.passes import descend, predictions
from impls.regression._tuned.triangle import triangle

_WIDEST_COMPILED = 40  # coordinates; BLAS multiplies larger matrices faster


def grid_of_costs(theta0s: Floats, theta1s: Floats, R: Floats, m: int) -> Floats:
    surface = np.empty((len(theta0s), len(theta1s)))
    if _fill_grid(theta0s.ravel(), theta1s.ravel(), *surface.shape, R, 1 / (2 * m), surface):
        check_finite(theta0s=theta0s, theta1s=theta1s)
    return surface


@serial
def _fill_grid(
    theta0s: Doubles, theta1s: Doubles, A: int, B: int, R: Doubles, scale: float, surface: Doubles
) -> float:
    """Fill in the costs from the 3×3 R. The result is 0 if both axes are finite, and else NaN."""
    poison = 0.0
    for b in range(B):
        poison += 0 * theta1s[b]
    for a in range(A):
        poison += 0 * theta0s[a]
        start = R[0] * theta0s[a] - R[2]
        for b in range(0, B, LANES):
            slopes = load_first(theta1s, b, B - b)
            first, second = fma(slopes, R[1], start), fma(slopes, R[4], -R[5])
            squares = fma(first, first, fma(second, second, R[8] * R[8]))
            store_first(surface, a * B + b, squares * scale, B - b)
    return poison


def costs_after_descent(alphas: Floats, X: Array, y: Floats, iterations: int) -> Floats:
    """The cost that each rate reaches from θ = 0.

    θ itself is not needed. The residuals start as y, and an update takes r to r - (α/m) X Xᵀ r. In
    the right orthonormal basis they have few coordinates, and the coupling X Xᵀ is a small matrix.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        coupling, start = _reduced(X, y, iterations)
        if not (1e-100 < np.abs(coupling).max() < 1e100 and math.isfinite(start.sum())):
            check_finite(y=y)
            alphas, X = rescaled(alphas, floats(X))
            coupling, start = _reduced(X, y, iterations)
        return _squares_after(iterations, alphas / len(y), coupling, start) / (2 * len(y))


def _reduced(X: Array, y: Floats, iterations: int) -> tuple[Floats, Floats]:
    m, n = X.shape
    if 8 * (iterations + 1) < min(m, n):
        return _in_krylov_basis(X, y, iterations + 1)
    R = triangle(X, y) if m > n + 1 else np.column_stack([floats(X), y])
    return R[:, :n] @ R[:, :n].T, R[:, n].copy()


def _in_krylov_basis(X: Array, y: Floats, size: int) -> tuple[Floats, Floats]:
    """(X Xᵀ, y) in Arnoldi's basis of y, X Xᵀ y, ...: at any rate, k updates stay in k + 1."""
    basis, coupling = np.zeros((size, len(y))), np.zeros((size + 1, size))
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
            coupling[: k + 1, k] += overlaps
        length = coupling[k + 1, k] = np.linalg.norm(direction)
    return coupling[:size], start


def _squares_after(iterations: int, steps: Floats, coupling: Floats, start: Floats) -> Floats:
    if len(start) > _WIDEST_COMPILED:
        residuals = np.tile(start, (len(steps), 1))
        for _ in range(iterations):
            residuals -= steps[:, None] * (residuals @ coupling.T)
        return np.einsum("ai,ai->a", residuals, residuals)
    squares, space = np.empty(len(steps)), scratch(1, 2 * len(start) * LANES)
    _descend(iterations, steps, len(steps), coupling.ravel(), start, len(start), space, squares)
    return squares


@serial
def _descend(
    iterations: int,
    steps: Doubles,
    rates: int,
    coupling: Doubles,
    start: Doubles,
    size: int,
    space: Doubles,
    squares: Doubles,
) -> float:
    """One rate to a lane."""
    old, new = room_of(space, 0), room_of(space, 0) + LANES * size
    for a in range(0, rates, LANES):
        step = load_first(steps, a, rates - a)
        for i in range(size):
            store(old, LANES * i, start[i])
        for _ in range(iterations):
            for i in range(size):
                pull = splat(0.0)
                for k in range(size):
                    pull = fma(coupling[i * size + k], load(old, LANES * k), pull)
                store(new, LANES * i, fma(pull, -step, load(old, LANES * i)))
            old, new = new, old
        total = splat(0.0)
        for i in range(size):
            total = fma(load(old, LANES * i), load(old, LANES * i), total)
        store_first(squares, a, total, rates - a)
    return 0.0
