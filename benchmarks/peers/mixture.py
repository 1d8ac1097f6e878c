"""The mixture's top rungs against NumPy, JAX, PyTorch and StepMix, and the sweep."""

import gzip
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning

from benchmarks.peers.match import (
    GOAL,
    Arguments,
    Match,
    Peer,
    jax_peer,
    own_rung,
    sweep_match,
    torch_peer,
)
from impls._arrays import Array, Floats
from impls.mixture import e_step, fit, log_likelihood, m_step
from impls.mixture._digits import CLUSTERS, PIXELS, digits
from impls.mixture._model import SMALLEST_MEAN, exponentiate

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
BLOCK_ROWS = 512
FIT_TOLERANCE = 1e-6  # 20 iterations turn one ulp in the start into 1e-8 in the result
SWEEP_ITERATIONS = 2  # after 3, the order of the digits alone moves full_numpy's means by 1e-9
LADDERS = {"e_step": e_step, "m_step": m_step, "log_likelihood": log_likelihood, "fit": fit}


def _inputs(
    kernel: str, make: Callable[[np.random.Generator], Array], K: int, iterations: int
) -> Callable[[np.random.Generator], Arguments]:
    def build(rng: np.random.Generator) -> Arguments:
        X = make(rng)
        if kernel == "m_step":
            return X, rng.dirichlet(np.ones(K), size=len(X))
        start = X, rng.uniform(0.25, 0.75, size=(K, X.shape[1])), np.full(K, 1 / K)
        return (*start, iterations) if kernel == "fit" else start

    return build


def _digits(n: int, dtype: Any, order: Any, rng: np.random.Generator) -> Array:
    return digits(n).astype(dtype, order=order)


def _noise(n: int, D: int, density: float, dtype: Any, rng: np.random.Generator) -> Array:
    return (rng.random((n, D), dtype=np.float32) < density).astype(dtype)


def _fashion(rng: np.random.Generator) -> Array:
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, PIXELS) > 127


def _as_float64(X: Array, *others: Any) -> Arguments:
    return X.astype(np.float64), *others


def _linear_form(xp: Any, means: Any, weights: Any) -> tuple[Any, Any]:
    """(A, b) such that the scores are X @ A + b, in NumPy, JAX or PyTorch."""
    means = xp.clip(means, SMALLEST_MEAN, 1 - SMALLEST_MEAN)
    log_off = xp.log(1 - means)
    return (xp.log(means) - log_off).T, xp.log(weights) + log_off.sum(axis=1)


# NumPy in blocks of rows, whose float64 copy stays in cache. K×N is the faster layout for BLAS and
# for the reductions over clusters.


def _blocks(X: Array) -> list[slice]:
    rows = max(1, len(X)) if X.dtype == np.float64 else BLOCK_ROWS
    return [slice(start, start + rows) for start in range(0, len(X), rows)]


def _numpy_exps(X: Array, means: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    A, b = _linear_form(np, means, weights)
    scores = np.empty((len(means), len(X)))
    for rows in _blocks(X):
        np.matmul(A.T, X[rows].astype(np.float64, copy=False).T, out=scores[:, rows])
    scores += b[:, None]
    return exponentiate(scores.T)


def _numpy_e_step(X: Array, means: Floats, weights: Floats) -> Floats:
    exps, totals, _ = _numpy_exps(X, means, weights)
    exps /= totals
    return exps


def _numpy_m_step(X: Array, responsibilities: Floats) -> tuple[Floats, Floats]:
    sums = sum(responsibilities[rows].T @ X[rows].astype(float, copy=False) for rows in _blocks(X))
    totals = np.ones(len(X)) @ responsibilities
    return sums / totals[:, None], totals / len(X)


def _numpy_fit(X: Array, means: Floats, weights: Floats, iterations: int) -> Arguments:
    X, history = X.astype(np.float64, copy=False), np.empty(iterations)
    for i in range(iterations):
        exps, totals, history[i] = _numpy_exps(X, means, weights)
        means, weights = _numpy_m_step(X, exps / totals)
    return means, weights, history


def _jax_scores(X: Any, means: Any, weights: Any) -> Any:
    A, b = _linear_form(jnp, means, weights)
    return X @ A + b


def _jax_e_step(X: Any, means: Any, weights: Any) -> Any:
    return jax.nn.softmax(_jax_scores(X, means, weights), axis=1)


def _jax_log_likelihood(X: Any, means: Any, weights: Any) -> Any:
    return jax.nn.logsumexp(_jax_scores(X, means, weights), axis=1).sum()


def _m_step(X: Any, responsibilities: Any) -> Any:
    totals = responsibilities.sum(axis=0)
    return responsibilities.T @ X / totals[:, None], totals / len(X)


def _jax_fit(X: Any, means: Any, weights: Any, iterations: int) -> Any:
    def step(parameters: Any, _: None) -> Any:
        scores = _jax_scores(X, *parameters)
        per_row = jax.nn.logsumexp(scores, axis=1, keepdims=True)
        return _m_step(X, jnp.exp(scores - per_row)), per_row.sum()

    parameters, history = jax.lax.scan(step, (means, weights), length=iterations)
    return *parameters, history


def _torch_scores(X: Any, means: Any, weights: Any) -> Any:
    A, b = _linear_form(torch, means, weights)
    return X @ A + b


@cache
def _stepmix_class() -> Any:
    from stepmix.stepmix import StepMix

    class FromGivenStart(StepMix):
        """StepMix takes no starting point and keeps no history, and the check needs both."""

        def _initialize_parameters(self, X: Floats, random_state: Any) -> None:
            self._initialize_parameters_measurement(X, random_state, init_emission=False)
            self._mm.parameters["pis"], self.weights_ = self.start
            self.history: list[float] = []

        def _e_step(self, X: Floats, *arguments: Any, **options: Any) -> Any:
            mean, log_responsibilities = super()._e_step(X, *arguments, **options)
            self.history.append(mean * len(X))
            return mean, log_responsibilities

    return FromGivenStart


def _stepmix_fit(X: Floats, means: Floats, weights: Floats, iterations: int) -> Arguments:
    model = _stepmix_class()(
        len(means), measurement="binary", max_iter=iterations, abs_tol=0, verbose=0, progress_bar=0
    )
    model.start = means, weights
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(X)
    fitted = model.get_parameters()
    return fitted["measurement"]["pis"], fitted["weights"], np.array(model.history[:iterations])


NUMPY: dict[str, Callable[..., Any]] = {
    "e_step": _numpy_e_step,
    "m_step": _numpy_m_step,
    "log_likelihood": lambda *arguments: _numpy_exps(*arguments)[2],
    "fit": _numpy_fit,
}
JAX: dict[str, Callable[..., Any]] = {
    "e_step": _jax_e_step,
    "m_step": _m_step,
    "log_likelihood": _jax_log_likelihood,
    "fit": _jax_fit,
}
TORCH: dict[str, Callable[..., Any]] = {
    "e_step": lambda *arguments: _torch_scores(*arguments).softmax(dim=1),
    "m_step": _m_step,
    "log_likelihood": lambda *arguments: _torch_scores(*arguments).logsumexp(dim=1).sum(),
}


def _match(
    kernel: str, n: int, dtype: Any, numpy_target: float = GOAL, others: Arguments = ()
) -> Match:
    static = (3,) if kernel == "fit" else ()
    on_jax = partial(jax_peer, JAX[kernel], static_argnums=static)
    peers = [
        own_rung(LADDERS[kernel].full_numpy, target=numpy_target),
        own_rung(LADDERS[kernel].numba_loops),
        Peer("NumPy, tuned (row blocks, K×N scores)", NUMPY[kernel], target=numpy_target),
        on_jax("JAX, given float64", prepare=_as_float64),
        *([on_jax("JAX, given bool")] if dtype is bool else []),
        *others,
    ]
    if kernel in TORCH:
        peers.append(torch_peer(TORCH[kernel], "torch.compile, given float64", prepare=_as_float64))
    if kernel == "fit":
        peers = [replace(peer, tolerance=FIT_TOLERANCE) for peer in peers]
    responsibilities = 8 * n * CLUSTERS
    return Match(
        kernel,
        f"{n:,}×{PIXELS} {np.dtype(dtype)} digits, K={CLUSTERS}" + ", 20 iterations" * bool(static),
        _inputs(kernel, partial(_digits, n, dtype, "C"), CLUSTERS, iterations=20),
        LADDERS[kernel].numba_jit,
        peers,
        bytes_read=n * PIXELS * np.dtype(dtype).itemsize + responsibilities * (kernel == "m_step"),
        bytes_written=responsibilities * (kernel == "e_step"),
    )


STEPMIX = Peer("StepMix, given float64", _stepmix_fit, _as_float64, target=10)

MATCHES = [
    _match("e_step", 60_000, bool, numpy_target=6),
    _match("e_step", 1000, bool),
    _match("e_step", 60_000, np.float64),
    _match("m_step", 60_000, bool),
    _match("m_step", 60_000, np.float64),
    _match("log_likelihood", 60_000, bool),
    _match("log_likelihood", 60_000, np.float64),
    _match("fit", 5000, bool, numpy_target=5, others=(STEPMIX,)),
]


def _sweep_inputs() -> dict[str, tuple[Callable[[np.random.Generator], Array], int]]:
    """Each case, in words, with its X and its K. Float64 is the type that suits NumPy best."""
    cases: dict[str, tuple[Callable[[np.random.Generator], Array], int]] = {}
    shapes = [(5000, PIXELS, K, 0.13) for K in (2, 3, 30, 100)]
    shapes += [(5000, PIXELS, CLUSTERS, density) for density in (0.01, 0.5, 0.99)]
    shapes += [(1, 1, 1, 0.5), (5, PIXELS, CLUSTERS, 0.13), (118, 7, 3, 0.5), (47, 5000, 100, 0.5)]
    shapes += [(200_000, 7, 2, 0.5), (10_000, 7, 100, 0.5), (50_000, 50, CLUSTERS, 0.5)]
    shapes += [(1000, 5000, 2, 0.5), (1000, 5000, 100, 0.5)]
    for n, D, K, density in shapes:
        words = f"{n:,}×{D:,} float64, {density:.0%} ones, K={K}"
        cases[words] = partial(_noise, n, D, density, np.float64), K
    for dtype in ("bool", "uint8", "int32", "int64", "float32", "float64"):
        for order in "CF":
            words = f"5,000×{PIXELS} {dtype} digits, {order} order, K={CLUSTERS}"
            cases[words] = partial(_digits, 5000, dtype, order), CLUSTERS
    if FASHION.exists():
        cases[f"60,000×{PIXELS} bool Fashion-MNIST, K={CLUSTERS}"] = _fashion, CLUSTERS
    return cases


SWEEP = [
    sweep_match(ladder, case, _inputs(kernel, make, K, SWEEP_ITERATIONS))
    for kernel, ladder in LADDERS.items()
    for case, (make, K) in _sweep_inputs().items()
]
