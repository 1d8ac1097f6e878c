"""Loops with rewrites that are right: reordered sums, other algorithms, FFTs, solves, time steps.

Every function takes the same three arguments, so that a mistake can be planted in any of them:
`x` and `y` are vectors of one length, and `A` has a row for each of their elements.
"""
# ruff: noqa: E501  (a table, with one rewrite on each line)

import cmath
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, signal, special
from scipy.spatial import distance

Array = np.ndarray
Function = Callable[[Array, Array, Array], Any]
STEPS = 150


class Rewrite(NamedTuple):
    name: str
    loop: Function
    fast: Function
    largest: int = 1000


def mean(values: Any) -> Any:
    return sum(values) / len(values)


def unit(x: Array) -> Array:
    """At most 1 in size, whatever the scale of the data."""
    return x / np.abs(x).max()


def dft(x: Array) -> list[complex]:
    turn, values = -2j * math.pi / len(x), x.tolist()
    return [sum(v * cmath.exp(turn * k * j) for j, v in enumerate(values)) for k in range(len(x))]


def welford(x: Array) -> Any:
    centre, squares = x[0] * 0, x[0] * 0
    for count, value in enumerate(x, 1):
        step = value - centre
        centre += step / count
        squares += step * (value - centre)
    return squares / len(x)


def smoothed(x: Array) -> list[Any]:
    levels = [x[0] * 0]
    for value in x:
        levels.append(levels[-1] + 0.1 * (value - levels[-1]))
    return levels[1:]


def horner(coefficients: Array, at: Array) -> Array:
    total = np.zeros_like(at)
    for coefficient in coefficients:
        total = total * at + coefficient
    return total


def stepped(step: Callable[[Array], Array], state: Array) -> Array:
    for _ in range(STEPS):
        state = step(state)
    return state


def heat_by_fft(x: Array) -> Array:
    damping = 1 - 0.8 * np.sin(np.pi * np.fft.rfftfreq(len(x))) ** 2
    return np.fft.irfft(np.fft.rfft(x) * damping**STEPS, len(x))


def oscillator(x: Array, y: Array) -> Array:
    for _ in range(STEPS):
        y = y - 0.05 * x
        x = x + 0.05 * y
    return np.array([x, y])


def forced(x: Array) -> Any:
    t, total = 0.0, 0.0
    for _ in range(10 * len(x)):
        total += math.sin(t) * 0.01
        t += 0.01
    return total * x[0]


def positive_definite(x: Array) -> Array:
    i = np.arange(len(x), dtype=x.dtype)
    return np.exp(-np.abs(i[:, None] - i) / 10) + np.diag(unit(x) ** 2 / 100)


def tridiagonal(x: Array) -> Array:
    return 2 * np.eye(len(x), dtype=x.dtype) - sum(
        np.eye(len(x), k=k, dtype=x.dtype) for k in (-1, 1)
    )


def thomas(x: Array) -> Array:
    pivots, right = np.full_like(x, 2), x.copy()
    for i in range(1, len(x)):
        pivots[i] -= 1 / pivots[i - 1]
        right[i] += right[i - 1] / pivots[i - 1]
    right[-1] /= pivots[-1]
    for i in range(len(x) - 2, -1, -1):
        right[i] = (right[i] + right[i + 1]) / pivots[i]
    return right


def ridge_by_rows(A: Array, y: Array) -> Array:
    padded = np.vstack([unit(A), np.eye(4, dtype=A.dtype)])
    return np.linalg.lstsq(padded, np.append(y, np.zeros(4, y.dtype)))[0]


def newton_root(x: Array) -> Array:
    return stepped(lambda root: (root + np.abs(x) / root) / 2, np.ones_like(x))


def pulse(x: Array) -> Array:
    return x * np.exp(-(np.linspace(-8, 8, len(x), dtype=x.dtype) ** 2) * (len(x) > 9))


def softmax_row(row: Array) -> list[float]:
    odds = [math.exp(value - max(row)) for value in row]
    return [each / sum(odds) for each in odds]


def labels(y: Array) -> Array:
    return np.arange(len(y)) * 7 % 5


def group_sums(x: Array, y: Array) -> Array:
    totals = np.zeros(5, x.dtype)
    for label, value in zip(labels(y), x, strict=True):
        totals[label] += value
    return totals


def gram_distances(A: Array) -> Array:
    centred = A - A.mean(0)
    squares = (centred * centred).sum(1)
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * centred @ centred.T, 0))


def descent(A: Array, y: Array) -> Array:
    return stepped(
        lambda w: w - 0.1 * mean([(a @ w - t) * a for a, t in zip(A, y, strict=True)]), A[0] * 0
    )


def relu_layer(A: Array, product: Array) -> Array:
    return np.maximum(product - product.mean(), 0)


# fmt: off
REWRITES = [
    Rewrite("sum", lambda x, y, A: sum(x), lambda x, y, A: x.sum(), 5000),
    Rewrite("exact sum", lambda x, y, A: math.fsum(x), lambda x, y, A: sum(x[::-1]), 5000),
    Rewrite("dot", lambda x, y, A: sum(a * b for a, b in zip(x, y, strict=True)), lambda x, y, A: x @ y),
    Rewrite("norm", lambda x, y, A: math.sqrt(sum(v * v for v in x)), lambda x, y, A: np.linalg.norm(x)),
    Rewrite("rows times vector", lambda x, y, A: [sum(a * A[0]) for a in A], lambda x, y, A: A @ A[0]),
    Rewrite("outer products", lambda x, y, A: sum(np.outer(a, a) for a in A), lambda x, y, A: A.T @ A),
    Rewrite("variance", lambda x, y, A: welford(x), lambda x, y, A: x.var()),
    Rewrite("centring", lambda x, y, A: x - mean(x.tolist()), lambda x, y, A: x - x.mean()),
    Rewrite("moving sums", lambda x, y, A: [sum(x[max(0, i - 4) : i + 1]) for i in range(len(x))], lambda x, y, A: np.convolve(x, np.ones(5, x.dtype))[: len(x)]),
    Rewrite("sums from the end", lambda x, y, A: [sum(x[i:]) for i in range(len(x))], lambda x, y, A: x[::-1].cumsum()[::-1], 100),
    Rewrite("group sums", lambda x, y, A: group_sums(x, y), lambda x, y, A: x @ (labels(y)[:, None] == np.arange(5))),
    Rewrite("trapezoid", lambda x, y, A: sum((x[1:] + x[:-1]) / 2 * 0.1) + y[0], lambda x, y, A: (x.sum() - (x[0] + x[-1]) / 2) / 10 + y[0]),
    Rewrite("dft", lambda x, y, A: dft(x), lambda x, y, A: np.fft.fft(x), 64),
    Rewrite("power spectrum", lambda x, y, A: np.abs(dft(x)) ** 2, lambda x, y, A: np.abs(np.fft.fft(x)) ** 2, 64),
    Rewrite("convolution", lambda x, y, A: np.convolve(x, y), lambda x, y, A: signal.fftconvolve(x, y)),
    Rewrite("correlation", lambda x, y, A: np.correlate(x, x, "full"), lambda x, y, A: signal.correlate(x, x, method="fft")),
    Rewrite("pulse", lambda x, y, A: np.convolve(pulse(x), A[0]), lambda x, y, A: signal.fftconvolve(pulse(x), A[0])),
    Rewrite("circulant", lambda x, y, A: linalg.circulant(y) @ x, lambda x, y, A: np.fft.ifft(np.fft.fft(x) * np.fft.fft(y)).real, 200),
    Rewrite("inverse", lambda x, y, A: np.linalg.inv(positive_definite(y)) @ x, lambda x, y, A: np.linalg.solve(positive_definite(y), x), 100),
    Rewrite("cholesky", lambda x, y, A: np.linalg.solve(positive_definite(y), x), lambda x, y, A: linalg.cho_solve(linalg.cho_factor(positive_definite(y)), x), 100),
    Rewrite("tridiagonal", lambda x, y, A: thomas(x), lambda x, y, A: np.linalg.solve(tridiagonal(x), x), 100),
    Rewrite("ridge", lambda x, y, A: ridge_by_rows(A, x), lambda x, y, A: np.linalg.solve(unit(A).T @ unit(A) + np.eye(4, dtype=A.dtype), unit(A).T @ x)),
    Rewrite("singular values", lambda x, y, A: np.linalg.svd(A)[1][0], lambda x, y, A: np.sqrt(np.linalg.eigvalsh(A.T @ A)[-1]), 100),
    Rewrite("log determinant", lambda x, y, A: x[0] * np.log(np.linalg.eigvalsh(positive_definite(y))).sum(), lambda x, y, A: x[0] * np.linalg.slogdet(positive_definite(y))[1], 64),
    Rewrite("heat", lambda x, y, A: stepped(lambda u: u + 0.2 * (np.roll(u, 1) - 2 * u + np.roll(u, -1)), x), lambda x, y, A: heat_by_fft(x), 200),
    Rewrite("decay", lambda x, y, A: stepped(lambda u: u - 0.01 * u, x), lambda x, y, A: x * 0.99**STEPS),
    Rewrite("oscillator", lambda x, y, A: oscillator(x, y), lambda x, y, A: np.linalg.matrix_power(np.array([[1 - 0.05**2, 0.05], [-0.05, 1]]), STEPS) @ [x, y]),
    Rewrite("time added up", lambda x, y, A: forced(x), lambda x, y, A: np.sin(np.arange(10 * len(x)) / 100).sum() / 100 * x[0]),
    Rewrite("smoothing", lambda x, y, A: smoothed(x), lambda x, y, A: signal.lfilter([0.1], [1, -0.9], x)),
    Rewrite("descent", lambda x, y, A: descent(unit(A), x), lambda x, y, A: stepped(lambda w: w - unit(A).T @ (unit(A) @ w - x) / (10 * len(x)), A[0] * 0), 8),
    Rewrite("polynomial", lambda x, y, A: horner(A[0], unit(x)), lambda x, y, A: np.vander(unit(x), 4).astype(x.dtype) @ A[0]),
    Rewrite("square root", lambda x, y, A: newton_root(x), lambda x, y, A: np.sqrt(np.abs(x))),
    Rewrite("softmax", lambda x, y, A: [softmax_row(a) for a in 9 * unit(A)], lambda x, y, A: special.softmax(9 * unit(A), axis=1), 200),
    Rewrite("log of a sum", lambda x, y, A: y[0] * math.log(sum(map(math.exp, 20 * unit(x)))), lambda x, y, A: y[0] * special.logsumexp(20 * unit(x))),
    Rewrite("products", lambda x, y, A: y * np.cumprod(1 + unit(x) / 50), lambda x, y, A: y * np.exp(np.log1p(unit(x) / 50).cumsum())),
    Rewrite("log gamma", lambda x, y, A: [math.lgamma(v) for v in np.abs(x) + 0.5], lambda x, y, A: special.gammaln(np.abs(x) + 0.5)),
    Rewrite("normal tail", lambda x, y, A: y * [math.erfc(v / math.sqrt(2)) / 2 for v in 6 * unit(x)], lambda x, y, A: y * special.ndtr(-6 * unit(x))),
    Rewrite("distances", lambda x, y, A: distance.cdist(A, A), lambda x, y, A: gram_distances(A), 64),
    Rewrite("kinks", lambda x, y, A: relu_layer(A, np.array([sum(a * A[0]) for a in A])), lambda x, y, A: relu_layer(A, A @ A[0])),
    Rewrite("threshold from the data", lambda x, y, A: mean([v for v, w in zip(x, y, strict=True) if w >= np.median(y)]), lambda x, y, A: x[y >= np.median(y)].mean(), 100),
]
# fmt: on
