"""Rewrites that differ from their loops by rounding or by container alone."""

import cmath
import collections
import dataclasses
import datetime
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.vecladder.check.pairs import (
    Pair,
    each,
    integers,
    mean,
    moving_sums,
    moving_sums_by_cumsum,
    normal,
    two_pass_variance,
    uniform,
)

TURN = 2 * math.pi
Summary = dataclasses.make_dataclass("Summary", ["mean", "top"])


def dft(x):
    turn, values = -2j * math.pi / len(x), x.tolist()
    spectrum = [0j] * len(x)
    for k in range(len(x)):
        for j, value in enumerate(values):
            spectrum[k] += value * cmath.exp(turn * k * j)
    return spectrum


def fft_convolve(x, kernel):
    size = len(x) + len(kernel) - 1
    return np.fft.irfft(np.fft.rfft(x, size) * np.fft.rfft(kernel, size), size)


def sampled_sine(steps):
    t, samples = 0.0, []
    for _ in range(steps):
        samples.append(math.sin(t))
        t += 0.1
    return samples


def centred(x):
    centre = mean(x.tolist())
    return [value - centre for value in x.tolist()]


def slope_of_cube(cube):
    return lambda x: (cube(x + 1e-6) - cube(x - 1e-6)) / 2e-6


def gram_distances(X):
    squares = (X * X).sum(axis=1)
    return squares[:, None] + squares - 2 * X @ X.T


def softmax(scores):
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def group_totals(frame):
    totals = collections.Counter()
    for key, value in zip(frame.key, frame.value, strict=True):
        totals[key] += value
    return pd.Series(totals).sort_index()


def scatter(rows, columns, values):
    matrix = sparse.dok_array((len(values), len(values)))
    for row, column, value in zip(rows, columns, values, strict=True):
        matrix[row, column] += value
    return matrix


def overlapping_views(n, rng):
    table = rng.normal(size=(n, 4))
    return table[:, ::2], table[::-1, 1]


def divide_rows(rows, divisors):
    for row, divisor in zip(rows, divisors, strict=True):
        row /= divisor


def divide_all(rows, divisors):
    rows *= (1 / divisors)[:, None]


def hilbert_system(n, rng):
    return 1 / (1 + np.add.outer(np.arange(n), np.arange(n))), rng.random(n)


ROUNDING = {
    "fft": Pair(normal(), dft, np.fft.fft, (1, 5, 64)),
    "sin(π) in a window": Pair(
        lambda n, rng: (n + 1,),
        lambda n: [math.sin(math.pi * i / (n - 1)) ** 2 for i in range(n)],
        np.hanning,
    ),
    "sin(π) from a global": Pair(
        normal(),
        lambda x: sum(value * math.sin(TURN * j / len(x)) for j, value in enumerate(x)),
        lambda x: -np.fft.fft(x).imag[1 % len(x)],
    ),
    "fft of a pure tone": Pair(
        lambda n, rng: (np.sin(6 * np.pi * np.arange(n) / n),), dft, np.fft.fft, (4, 17, 64)
    ),
    "fft of a fading pulse": Pair(
        lambda n, rng: (rng.normal(size=n) * np.exp(-np.arange(n) / 20), rng.random(9)),
        np.convolve,
        fft_convolve,
        (100, 600, 2000),
    ),
    "fft with symmetric tails": Pair(
        lambda n, rng: (rng.random(1), np.exp(-(np.linspace(-6, 6, n) ** 2))),
        np.convolve,
        fft_convolve,
        tuple(range(9, 40, 2)),
    ),
    "tails that the loop loses too": Pair(
        normal(20), each(lambda v: 1 - math.tanh(v) ** 2), lambda x: 1 - np.tanh(x) ** 2
    ),
    "fft of whole numbers": Pair(
        lambda n, rng: (rng.integers(-5, 5, n) * 1.0, rng.integers(-5, 5, 7) * 1.0),
        np.convolve,
        fft_convolve,
    ),
    "cumsum trick": Pair(normal(offset=100, extra=3), moving_sums, moving_sums_by_cumsum, (4000,)),
    "time added step by step": Pair(
        lambda n, rng: (n,), sampled_sine, lambda n: np.sin(np.arange(n) * 0.1), (10, 20_000)
    ),
    "ill-conditioned solve": Pair(
        hilbert_system, lambda A, b: np.linalg.inv(A) @ b, np.linalg.solve, (2, 5, 7)
    ),
    "gram trick": Pair(
        lambda n, rng: (rng.normal(size=(n, 3)),),
        lambda X: ((X[:, None] - X) ** 2).sum(axis=2),
        gram_distances,
        (2, 40),
    ),
    "finite difference": Pair(
        uniform(), each(slope_of_cube(lambda v: v**3)), slope_of_cube(lambda v: v * v * v)
    ),
    "variance on an offset": Pair(normal(offset=1e9, extra=1), two_pass_variance, np.var),
    "true zero from integers": Pair(
        integers(0, 100), lambda x: sum(centred(x)), lambda x: (x - x.mean()).sum(), (129, 20_000)
    ),
    "true zero from huge floats": Pair(
        normal(1e30), lambda x: sum(centred(x)), lambda x: (x - x.mean()).sum()
    ),
    "tiny floats": Pair(normal(1e-170), mean, np.mean),
    "loop coarser than log1p": Pair(
        normal(12), each(lambda v: math.log(1 + math.exp(v))), lambda x: np.logaddexp(0, x)
    ),
    "loop coarser than expm1": Pair(normal(1e-8), each(lambda v: math.exp(v) - 1), np.expm1),
    "loop coarser than expm1, and alike in every rounding": Pair(
        lambda n, rng: ([3.024509591794839e-10],),
        lambda x: math.exp(x[0]) - 1,
        lambda x: math.expm1(x[0]),
        (3,),
    ),
    "product by logarithms": Pair(
        uniform(), np.cumprod, lambda p: np.exp(np.log(p).cumsum()), (5, 2000)
    ),
    "float32 sum": Pair(normal(dtype=np.float32), sum, np.sum, (33, 4000)),
    "float16 sum": Pair(normal(dtype=np.float16), sum, np.sum, (5, 33)),
    "float32 underflow in a softmax": Pair(
        normal(30, dtype=np.float32), lambda x: softmax(x.astype(float)), softmax
    ),
}

CONTAINERS = {
    "dataclass": Pair(
        normal(),
        lambda x: Summary(mean(x), x.tolist().index(max(x))),
        lambda x: Summary(x.mean(), x.argmax()),
    ),
    "generator": Pair(normal(), lambda x: (v / 10 for v in x), lambda x: x * 0.1),
    "counter and set": Pair(
        integers(0, 40),
        lambda x: (collections.Counter(x.tolist()), set(x.tolist())),
        lambda x: (dict(zip(*np.unique(x, return_counts=True), strict=True)), set(x)),
    ),
    "pandas": Pair(
        lambda n, rng: (pd.DataFrame({"key": rng.choice(["a", "b"], n), "value": rng.random(n)}),),
        group_totals,
        lambda frame: frame.groupby("key").value.sum(),
        (1, 33),
    ),
    "sparse": Pair(
        lambda n, rng: (*rng.integers(0, n, (2, n)), rng.normal(size=n)),
        scatter,
        lambda i, j, values: sparse.coo_array((values, (i, j)), shape=(len(i), len(i))),
        (1, 33),
    ),
    "dates": Pair(
        integers(0, 1000),
        each(lambda days: datetime.date(2020, 1, 1) + datetime.timedelta(days)),
        lambda days: np.datetime64("2020-01-01") + days,
    ),
    "often empty": Pair(normal(), lambda x: [v for v in x if v > 1], lambda x: x[x > 1]),
    "infinity by position": Pair(
        integers(0, 3), each(lambda v: math.log(v) if v else -math.inf), np.log
    ),
    "a literal 1 among floats": Pair(
        lambda n, rng: (rng.random(n + 1),),
        lambda x: [*(x.cumsum()[:-1] / sum(x)), 1],
        lambda x: np.cumsum(x / x.sum()),
    ),
    "object as argument": Pair(
        lambda n, rng: (SimpleNamespace(x=1e6 + rng.normal(size=n)),),
        lambda data: centred(data.x),
        lambda data: data.x - data.x.mean(),
    ),
    "views changed in place": Pair(overlapping_views, divide_rows, divide_all),
}


@pytest.mark.parametrize("name", ROUNDING)
def test_rounding_is_no_disagreement(name):
    assert ROUNDING[name].complaint() == ""


@pytest.mark.parametrize("name", CONTAINERS)
def test_values_count_and_not_what_holds_them(name):
    assert CONTAINERS[name].complaint() == ""


def test_an_explicit_tolerance_overrides_the_derived_one():
    assert "fast disagree" in ROUNDING["float32 sum"].complaint(rtol=1e-12)
    scaled = Pair(normal(), lambda x: x, lambda x: x * 1.001)
    assert scaled.complaint(rtol=0.01) == ""
