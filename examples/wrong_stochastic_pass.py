"""Wrong on purpose: a stochastic pass in which every row reads the old θ.

That is batch descent with a step m times as long. It is right for one row only.
"""

import numpy as np

Array = np.ndarray


def setup(n: int, rng: np.random.Generator) -> tuple[Array, Array, Array, float]:
    X = np.column_stack([np.ones(n), rng.normal(size=n)])
    return np.zeros(2), X, X @ [1.0, 2.0] + rng.normal(size=n), 0.01


def row_by_row(theta: Array, X: Array, y: Array, alpha: float) -> Array:
    for row, target in zip(X, y, strict=True):
        theta = theta + alpha * (target - row @ theta) * row
    return theta


def all_rows_at_once(theta: Array, X: Array, y: Array, alpha: float) -> Array:
    return theta + alpha * (y - X @ theta) @ X
