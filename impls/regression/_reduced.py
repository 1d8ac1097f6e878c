"""Costs computed on the triangle of [X y] in place of its m rows."""

import numpy as np

from impls._arrays import Floats
from impls.regression._passes import descend, squared_error


def grid_of_costs(theta0s: Floats, theta1s: Floats, R: Floats, m: int) -> tuple[Floats, bool]:
    surface = sum((a * theta0s[:, None] + b * theta1s - z) ** 2 for a, b, z in R) / (2 * m)
    return surface, np.isfinite(surface).all()


def costs_after_descent(alphas: Floats, R: Floats, m: int, iterations: int) -> Floats:
    X, y = R[:, :-1].copy(), R[:, -1].copy()
    costs = np.empty(len(alphas))
    for a, alpha in enumerate(alphas):
        theta = np.zeros(X.shape[1])
        for _ in range(iterations):
            theta = descend(theta, X, y, alpha / m)
        costs[a] = squared_error(theta, X, y) / (2 * m)
    return costs
