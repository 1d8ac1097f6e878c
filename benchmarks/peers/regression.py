"""The least-squares kernels against NumPy, JAX, PyTorch and scikit-learn."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.built_in import ladders
from benchmarks.peers.match import (
    GOAL,
    Arguments,
    Match,
    Peer,
    jax_peer,
    kernel_name,
    own_rung,
    sweep_match,
    torch_peer,
)
from impls._arrays import Array, Floats
from impls.regression import (
    batch_update,
    cost,
    cost_surface,
    normal_equation,
    predict,
    rate_sweep,
    standardize,
    stochastic_update,
)

PASSES, ITERATIONS = 5, 10

# Each kernel's arguments, from a starting theta, X and y.
ARGUMENTS: dict[str, Callable[..., Arguments]] = {
    "predict": lambda theta, X, y: (theta, X),
    "cost": lambda theta, X, y: (theta, X, y),
    "standardize": lambda theta, X, y: (X,),
    "batch_update": lambda theta, X, y: (theta, X, y, 0.01),
    "stochastic_update": lambda theta, X, y: (theta, X, y, 1e-4),
    "normal_equation": lambda theta, X, y: (X, y),
    "cost_surface": lambda theta, X, y: (np.linspace(-1, 1, 100), np.linspace(0, 2, 100), X, y),
    "rate_sweep": lambda theta, X, y: (np.geomspace(1e-5, 1e-3, 100), X, y, ITERATIONS),
}


def inputs(
    kernel: str, m: int, n: int, rng: np.random.Generator, dtype: str = "float64", order: Any = "C"
) -> Arguments:
    X: Array
    if np.dtype(dtype).kind == "f":
        X = rng.uniform(-1, 1, size=(m, n))
    else:
        X = rng.integers(0, 2 if dtype == "bool" else 4, size=(m, n), dtype=np.uint8)
    y = X @ rng.uniform(1, 2, size=n) + rng.normal(size=m)
    return ARGUMENTS[kernel](rng.uniform(-1, 0, size=n), np.asarray(X, dtype, order), y)


def five_passes(rung: Any, theta: Floats, X: Array, y: Floats, alpha: float) -> Floats:
    for _ in range(PASSES):
        theta = rung(theta, X, y, alpha)
    return theta


def sgd_regressor(theta: Floats, X: Array, y: Floats, alpha: float) -> Floats:
    model = SGDRegressor(
        penalty=None,
        fit_intercept=False,
        learning_rate="constant",
        eta0=alpha,
        shuffle=False,
        tol=None,
        max_iter=PASSES,
    )
    return model.fit(X, y, coef_init=theta.copy()).coef_


def jax_passes(theta: Any, X: Any, y: Any, alpha: float) -> Any:
    def one_row(theta: Any, row: Any) -> Any:
        x, target = row
        return theta + alpha * (target - x @ theta) * x, None

    return jax.lax.fori_loop(0, PASSES, lambda _, t: jax.lax.scan(one_row, t, (X, y))[0], theta)


def standard_scaler(X: Array) -> Arguments:
    scaler = StandardScaler()
    return scaler.fit_transform(X), scaler.mean_, scaler.scale_


def jax_standardize(X: Any) -> Any:
    mean, std = X.mean(axis=0), X.std(axis=0)
    std = jnp.where(std == 0, 1, std)
    return (X - mean) / std, mean, std


def torch_standardize(X: Any) -> Any:
    mean, std = X.mean(dim=0), X.std(dim=0, correction=0)
    std = std.masked_fill(std == 0, 1)
    return (X - mean) / std, mean, std


def compiled_by_both(function: Callable[..., Any]) -> tuple[Peer, Peer]:
    return jax_peer(function), torch_peer(function)


def linear_regression(X: Array, y: Floats) -> Floats:
    return LinearRegression(fit_intercept=False).fit(X, y).coef_


def bare_cholesky(X: Array, y: Floats) -> Floats:
    from scipy.linalg import cho_factor, cho_solve

    return cho_solve(cho_factor(X.T @ X), y @ X)


def expanded_square(theta0s: Any, theta1s: Any, X: Any, y: Any) -> Any:
    """From XᵀX, Xᵀy and yᵀy. Quick, but a near-perfect fit loses its cost to cancellation."""
    gram, pull, a, b = X.T @ X, y @ X, theta0s[:, None], theta1s
    squares = a * (a * gram[0, 0] - 2 * pull[0]) + b * (b * gram[1, 1] - 2 * pull[1]) + y @ y
    return (squares + 2 * gram[0, 1] * a * b) / (2 * len(y))


def jax_surface(theta0s: Any, theta1s: Any, X: Any, y: Any) -> Any:
    R = jnp.linalg.qr(jnp.column_stack([X, y]), mode="r")[:, :, None, None]
    errors = R[:, 0] * theta0s[:, None] + R[:, 1] * theta1s - R[:, 2]
    return (errors**2).sum(axis=0) / (2 * len(y))


def jax_sweep(alphas: Any, X: Any, y: Any, iterations: int) -> Any:
    gram, pull, steps = X.T @ X, y @ X, alphas[:, None] / len(y)
    start = jnp.zeros((len(alphas), X.shape[1]))
    thetas = jax.lax.fori_loop(0, iterations, lambda _, t: t + steps * (pull - t @ gram), start)
    return ((thetas @ X.T - y) ** 2).mean(axis=1) / 2


def match(ladder: Any, m: int, n: int, *peers: Peer, written: int = 0) -> Match:
    kernel = kernel_name(ladder)
    columns = n if ladder in (predict, standardize) else n + 1
    return Match(
        kernel,
        f"{m:,}×{n}",
        partial(inputs, kernel, m, n),
        ladder.numba_jit,
        [own_rung(ladder.full_numpy, GOAL), own_rung(ladder.numba_loops), *peers],
        bytes_read=8 * m * columns,
        bytes_written=8 * written,
    )


def stochastic_match(m: int, n: int, *peers: Peer) -> Match:
    return Match(
        "stochastic_update",
        f"{m:,}×{n}, {PASSES} passes",
        partial(inputs, "stochastic_update", m, n),
        partial(five_passes, stochastic_update.numba_jit),
        [
            Peer("numba_loops", partial(five_passes, stochastic_update.numba_loops), target=1.0),
            Peer("SGDRegressor", sgd_regressor, target=4.0),
            *peers,
        ],
        bytes_read=PASSES * 8 * m * (n + 1),
    )


MILLION = 1_000_000

MATCHES = [
    match(predict, MILLION, 32, *compiled_by_both(lambda theta, X: X @ theta), written=MILLION),
    match(
        cost, MILLION, 32, *compiled_by_both(lambda theta, X, y: ((X @ theta - y) ** 2).mean() / 2)
    ),
    match(
        standardize,
        MILLION,
        32,
        jax_peer(jax_standardize, tolerance=1e-12),
        torch_peer(torch_standardize),
        Peer("StandardScaler", standard_scaler),
        written=32 * MILLION,
    ),
    match(
        batch_update,
        MILLION,
        32,
        *compiled_by_both(lambda t, X, y, alpha: t + alpha / len(y) * ((y - X @ t) @ X)),
    ),
    stochastic_match(MILLION, 32),
    stochastic_match(100_000, 8, jax_peer(jax_passes)),
    match(
        normal_equation,
        MILLION,
        32,
        Peer("LinearRegression", linear_regression, target=6.0),
        Peer("lstsq", lambda X, y: np.linalg.lstsq(X, y)[0]),
        Peer("Cholesky of XᵀX (fewer digits)", bare_cholesky, target=None),
    ),
    match(
        cost_surface,
        MILLION,
        2,
        jax_peer(jax_surface),
        Peer("NumPy from XᵀX (fewer digits)", expanded_square, target=None, tolerance=1e-9),
        written=100 * 100,
    ),
    match(rate_sweep, 100_000, 32, jax_peer(jax_sweep, static_argnums=3)),
]

SHAPES = [(47, 2), (47, 256), (1000, 8), (1000, 256), (30_000, 3), (30_000, 32), (MILLION, 2)]
TYPES = ["float32", "int64", "int32", "uint8", "bool"]


def sweep(ladder: Any) -> list[Match]:
    """Every shape in float64 and every other type at one shape, each in both memory orders."""
    kernel = kernel_name(ladder)
    tables = [(*shape, "float64") for shape in SHAPES] + [(10_000, 16, kind) for kind in TYPES]
    if kernel == "cost_surface":
        tables = list(dict.fromkeys((m, 2, kind) for m, _, kind in tables))
    if kernel in ("cost_surface", "rate_sweep"):  # at a million rows, the other rungs take seconds
        tables = [(min(m, 100_000), n, kind) for m, n, kind in tables]
    return [
        sweep_match(
            ladder,
            f"{m:,}×{n}, {kind}, {order} order",
            partial(inputs, kernel, m, n, dtype=kind, order=order),
        )
        for (m, n, kind), order in product(tables, "CF")
    ]


SWEEP = [each for kernel in ARGUMENTS for each in sweep(ladders()[kernel])]
