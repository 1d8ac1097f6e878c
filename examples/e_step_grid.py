"""The E-step over K clusters and D pixels: which rung wins depends on more than the rows.

vecladder run examples/e_step_grid.py --quick --threads 1,2
"""

import numpy as np

from impls.mixture.e_step import full_numpy, numba_loops, rowwise_numpy

__all__ = ["rowwise_numpy", "full_numpy", "numba_loops"]

SIZES = (10, 1000)
SIZE_LABEL = "rows"
PARAMS = {"k": [2, 30], "d": [8, 784]}
CHECK_NEVER = ("negatives", "nan", "offset", "integers")  # means and weights are probabilities


def setup(n: int, rng: np.random.Generator, k: int, d: int) -> tuple[np.ndarray, ...]:
    X = (rng.random((n, d)) < 0.13).astype(float)
    return X, rng.uniform(0.25, 0.75, size=(k, d)), np.full(k, 1 / k)
