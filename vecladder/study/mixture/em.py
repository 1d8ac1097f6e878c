"""EM to convergence from seeded random starts, and the best of the fits."""

import time
from dataclasses import dataclass, replace

import numpy as np
from rich.console import Console
from rich.progress import track

from impls._arrays import Array, Floats
from impls.mixture import e_step, fit, log_likelihood
from vecladder.errors import UsageError
from vecladder.study.mixture.data import BinaryData

TOLERANCE = 1e-12
"""EM has converged when an iteration gains less than this share of the log-likelihood."""

_DEFAULT_CLUSTERS = 3
# An iteration's work is N·D·K. Both counts fall as it grows: (fewest, most, budget of work).
_RESTARTS = (3, 20, 1e9)
_ITERATION_LIMIT = (500, 10_000, 2e11)
_ITERATIONS_PER_CALL = 10
_RESPONSIBILITIES_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class MixtureFit:
    """Where EM ended from one start."""

    means: Floats
    weights: Floats
    log_likelihoods: Floats
    """Entry i is that after i iterations; the last is that of `means` and `weights`."""
    converged: bool

    @property
    def log_likelihood(self) -> float:
        return self.log_likelihoods[-1]

    @property
    def iterations(self) -> int:
        return len(self.log_likelihoods) - 1


@dataclass(frozen=True)
class MixtureStudy:
    best: MixtureFit
    """Its clusters are in order of weight, largest first."""
    curves: list[Floats]
    """The log-likelihoods of every restart."""
    clusters: Array
    """For each row, its most likely cluster."""
    seed: int
    seconds: float


def run(sample: BinaryData, clusters: int | None, restarts: int | None, seed: int) -> MixtureStudy:
    X = sample.X
    K = clusters or (len(sample.labels.names) if sample.labels else _DEFAULT_CLUSTERS)
    if len(X) < K:
        raise UsageError(f"{K} clusters need at least as many rows, not {len(X)}: lower --clusters")
    restarts = restarts or _within_budget(X.size * K, *_RESTARTS)
    streams = np.random.default_rng(seed).spawn(restarts)

    console = Console(stderr=True)
    best, curves, seconds = None, [], 0.0
    for rng in track(
        streams, "EM", console=console, transient=True, disable=not console.is_terminal
    ):
        start = _random_start(X, K, rng)
        if not best:
            fit.numba_jit(X, *start, 1)  # compiles, which is not EM's time
        began = time.perf_counter()
        fitted = _fit_to_convergence(X, *start)
        seconds += time.perf_counter() - began
        curves.append(fitted.log_likelihoods)
        if not best or fitted.log_likelihood > best.log_likelihood:
            best = fitted
    assert best
    order = np.argsort(-best.weights, kind="stable")
    best = replace(best, means=best.means[order], weights=best.weights[order])
    return MixtureStudy(best, curves, _most_likely(X, best), seed, seconds)


def _fit_to_convergence(X: Array, means: Floats, weights: Floats) -> MixtureFit:
    curve: list[float] = []
    converged, limit = False, _within_budget(X.size * len(weights), *_ITERATION_LIMIT)
    while not converged and len(curve) < limit:
        means, weights, log_likelihoods = fit.numba_jit(X, means, weights, _ITERATIONS_PER_CALL)
        curve.extend(log_likelihoods)
        converged = curve[-1] - curve[-2] <= TOLERANCE * max(abs(curve[-1]), 1)
    curve.append(log_likelihood.numba_jit(X, means, weights))
    return MixtureFit(means, weights, np.array(curve), converged)


def _within_budget(work: int, fewest: int, most: int, budget: float) -> int:
    return min(max(int(budget / work), fewest), most)


def _random_start(X: Array, K: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Noise, pulled towards a random row for each cluster so that none starts far from all data."""
    rows = X[rng.choice(len(X), K, replace=False)]
    return rng.uniform(0.2, 0.6, rows.shape) + 0.2 * rows, np.full(K, 1 / K)


def _most_likely(X: Array, best: MixtureFit) -> Array:
    step = _RESPONSIBILITIES_PER_BLOCK // len(best.weights)
    blocks = (X[at : at + step] for at in range(0, len(X), step))
    return np.concatenate(
        [e_step.numba_jit(block, best.means, best.weights).argmax(axis=1) for block in blocks]
    )
