"""EM for a Bernoulli mixture: the E-step and then the M-step, `iterations` times.

The result is (means, weights, log_likelihoods). Entry i of the last is the log-likelihood of the
parameters that iteration i started from. The input is binarised MNIST digits at 14×14 pixels as
float64, with K=3 and 3 iterations, so that the loops finish; past 5,000 rows the digits repeat.
"""

from collections.abc import Callable
from numbers import Integral

import numpy as np

from impls._arrays import Array, Floats, floats
from impls.mixture import e_step, log_likelihood, m_step
from impls.mixture._bits import packable
from impls.mixture._digits import digits
from impls.mixture._model import check_shapes, log_joint, shifted_odds
from impls.mixture._sweep import Sweep

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_jit"]

SIZES = (10, 30, 100, 1000, 10_000, 30_000)
SIZE_LABEL = "digits (N)"
MAX_SIZE = {"python_loops": 30, "partial_numpy": 100}
WORK = {"bytes": lambda n: 8 * n * 14 * 14}

Fit = tuple[Floats, Floats, Floats]
Step = tuple[float | Floats, Floats, Floats]


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, int]:
    X = digits(n).reshape(n, 28, 28)[:, ::2, ::2].reshape(n, -1)
    means = rng.uniform(0.45, 0.55, size=(3, X.shape[1]))
    return floats(X), means, np.full(3, 1 / 3), 3


def python_loops(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """Each iteration calls the Python loops of the likelihood, the E-step and the M-step."""
    X = floats(X)

    def step(means: Floats, weights: Floats) -> Step:
        total = log_likelihood.python_loops(X, means, weights)
        return total, *m_step.python_loops(X, e_step.python_loops(X, means, weights))

    return _iterate(step, *_start(X, means, weights, iterations))


def partial_numpy(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """The same three calls, each with vector expressions inside its loop over rows."""
    X = floats(X)

    def step(means: Floats, weights: Floats) -> Step:
        total = log_likelihood.partial_numpy(X, means, weights)
        return total, *m_step.partial_numpy(X, e_step.partial_numpy(X, means, weights))

    return _iterate(step, *_start(X, means, weights, iterations))


def full_numpy(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """Two matrix products an iteration: the likelihood and the E-step share their scores."""
    X = floats(X)

    def step(means: Floats, weights: Floats) -> Step:
        odds, row_sums, total = shifted_odds(log_joint(X, means, weights))
        return total, *m_step.full_numpy(X, odds / row_sums)

    return _iterate(step, *_start(X, means, weights, iterations))


def numba_jit(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    """X is packed into bits once, and the compiled E and M steps are fused.

    A block's responsibilities go into the M-step's sums while they are still in cache, so the
    N×K matrix never exists.
    """
    X = packable(X)
    means, weights, log_likelihoods = _start(X, means, weights, iterations)
    sweep = Sweep(X, len(means), keep_bits=True)
    return _iterate(sweep.expect_and_maximize, means, weights, log_likelihoods)


def _start(X: Array, means: Array, weights: Array, iterations: int) -> Fit:
    means, weights = floats(means).copy(), floats(weights).copy()
    check_shapes(X, means, weights)
    if not isinstance(iterations, Integral) or iterations < 0:
        raise ValueError(f"iterations must be a whole number, 0 or more, not {iterations!r}")
    return means, weights, np.empty(iterations)


def _iterate(
    step: Callable[[Floats, Floats], Step], means: Floats, weights: Floats, log_likelihoods: Floats
) -> Fit:
    for i in range(len(log_likelihoods)):
        log_likelihoods[i], means, weights = step(means, weights)
    return means, weights, log_likelihoods
