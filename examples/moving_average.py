"""A moving average: a ladder to copy. All three functions agree.

The check also finds what both rewrites give up: one NaN spoils every later average.
"""

import numba
import numpy as np

WINDOW = 20


def setup(n: int, rng: np.random.Generator) -> tuple[np.ndarray]:
    if n < WINDOW:
        raise ValueError("there is no whole window")
    return (rng.normal(size=n),)


def python_loops(x: np.ndarray) -> list[float]:
    """Each window is added up from the start."""
    return [sum(x[i : i + WINDOW]) / WINDOW for i in range(len(x) - WINDOW + 1)]


def full_numpy(x: np.ndarray) -> np.ndarray:
    """A window's sum is the difference of two running totals."""
    totals = np.concatenate([[0.0], np.cumsum(x)])
    return (totals[WINDOW:] - totals[:-WINDOW]) / WINDOW


@numba.njit
def numba_loops(x: np.ndarray) -> np.ndarray:
    """One value enters the window as another leaves."""
    averages = np.empty(len(x) - WINDOW + 1)
    total = x[: WINDOW - 1].sum()
    for i in range(len(averages)):
        total += x[i + WINDOW - 1]
        averages[i] = total / WINDOW
        total -= x[i]
    return averages
