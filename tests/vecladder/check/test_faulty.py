"""Rewrites that are wrong, and checks that prove nothing: the verdict, and the words for it."""

import math
import random

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh
from scipy.special import ndtr
from scipy.stats import rankdata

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


def spike_then_noise(n, rng):
    return (np.append(1e13 / 3, rng.random(n + 5)),)


def median_in_place(x):
    x.sort()
    return x[len(x) // 2]


def double_in_place(x):
    x *= 2


def centring_with_a_stale_cache():
    means = {}
    return lambda x: x - means.setdefault(len(x), x.mean())


def iterated(step):
    def run(x):
        for _ in range(200):
            x = step(x)
        return x

    return run


upper_tail = each(lambda z: math.erfc(z / math.sqrt(2)) / 2)


def fading_probabilities(n, rng):
    weights = rng.uniform(0.5, 1, n) * np.exp(-np.linspace(0, 60, n))
    return (weights / weights.sum(),)


def masked(n, rng):
    return (np.ma.masked_greater(np.append(rng.random(n + 3), 9), 2),)


def symmetric(n, rng):
    A = rng.normal(size=(n + 2, n + 2))
    return (A + A.T,)


def with_generator(n, rng):
    return n, rng


WITH_A_CAUSE = [
    (
        "a constant factor: each value is the reference's times 1 - 1.14e-09",
        Pair(uniform(90), np.radians, lambda x: x * 3.14159265 / 180),
    ),
    (
        "a constant factor: each value is the reference's times 0.998999, at n=500",
        Pair(normal(dtype=np.float32), lambda x: x.std(ddof=1), np.std, (500,)),
    ),
    ("a shift by one: each value comes", Pair(normal(), np.fft.fftshift, np.fft.ifftshift)),
    (
        "a shift by one: each value is 1 less",
        Pair(
            normal(),
            lambda x: rankdata(x, "ordinal").astype(int),
            lambda x: x.argsort().argsort(),
            (9,),
        ),
    ),
    ("a lost mask", Pair(masked, lambda x: x.mean(), lambda x: np.asarray(x).mean())),
    (
        "the same up to sign",
        Pair(
            symmetric,
            lambda A: np.linalg.eigh(A)[1],
            lambda A: eigh(A)[1] * [[-1] + [1] * (len(A) - 1)],
        ),
    ),
    (
        "the same values in another order",
        Pair(
            normal(extra=5),
            lambda x: np.outer(x, x + 1).ravel(),
            lambda x: np.outer(x + 1, x).ravel(),
        ),
    ),
    (
        "it draws random numbers, perhaps in another order. If so, declare CHECK_RANDOM",
        Pair(
            with_generator, lambda n, rng: rng.random((n, 2)), lambda n, rng: rng.random((2, n)).T
        ),
    ),
    (
        "it draws random numbers",
        Pair(normal(), each(lambda v: v + random.random()), lambda x: x + np.random.rand(len(x))),
    ),
    (
        "it gives another result each time",
        Pair(normal(), lambda x: 2 * x, lambda x: 2 * x + 1e-11 * np.random.default_rng().random()),
    ),
    (
        "integer wrap-around: argument x is uint8",
        Pair(
            integers(16, 256, np.uint8),
            lambda x: mean(x.astype(int) ** 2),
            lambda x: np.mean(x * x),
        ),
    ),
    (
        "integer wrap-around: the two differ by a multiple of 2^64",
        Pair(
            lambda n, rng: (n,),
            lambda n: sum(i**6 for i in range(n)),
            lambda n: (np.arange(n) ** 6).sum(),
            (100, 1000),
        ),
    ),
    (
        "integer truncation",
        Pair(integers(1, 100), each(lambda v: v / 7), lambda x: (x / 7).astype(x.dtype)),
    ),
    (
        "a broadcast shape",
        Pair(
            lambda n, rng: (rng.random(n), rng.random((n, 1))),
            lambda a, b: mean((a - b[:, 0]) ** 2),
            lambda a, b: ((a - b) ** 2).mean(),
        ),
    ),
    (
        "lost precision: integers above 2^53",
        Pair(integers(2**54, 2**55), each(int), lambda x: x.astype(float).astype(int)),
    ),
    (
        "lost precision: the values have only the digits of float32",
        Pair(normal(), each(math.tanh), lambda x: np.tanh(x).astype(np.float32).astype(float)),
    ),
    (
        "lost precision: the values have only the digits of float16",
        Pair(integers(2, 256, np.uint8), each(math.log), np.log),
    ),
    (
        "lost precision: this rung rounds argument a to float32",
        Pair(
            lambda n, rng: (rng.random(n), rng.random(n)),
            lambda a, b: a * b,
            lambda a, b: a.astype(np.float32) * b,
        ),
    ),
    (
        "lost precision: this rung's own rounding noise",
        Pair(normal(offset=1e7, extra=1), two_pass_variance, lambda x: mean(x * x) - mean(x) ** 2),
    ),
    ("lost precision", Pair(spike_then_noise, moving_sums, moving_sums_by_cumsum)),
    (
        "lost precision: a small value is rounded away beside 1",
        Pair(uniform(1e-12), each(math.log1p), lambda x: np.log(1 + x)),
    ),
    (
        "lost precision: a small value is rounded away beside 1",
        Pair(integers(5, 8), upper_tail, lambda z: 1 - ndtr(z)),
    ),
    (
        "lost precision: a small value is rounded away beside 1",
        Pair(lambda n, rng: (np.linspace(0, 10, n),), upper_tail, lambda z: 1 - ndtr(z), (33, 200)),
    ),
    (
        "lost precision: a small value is rounded away beside 1",
        Pair(
            lambda n, rng: (n,),
            lambda n: np.log1p(np.geomspace(1e-20, 1, n)),
            lambda n: np.log(1 + np.geomspace(1e-20, 1, n)),
            (33,),
        ),
    ),
    (
        "lost precision",
        Pair(
            fading_probabilities,
            lambda p: [math.fsum(p[i + 1 :]) for i in range(len(p))],
            lambda p: 1 - p.cumsum(),
            (33,),
        ),
    ),
    (
        "infinity from underflow",
        Pair(uniform(), lambda p: sum(np.log(p)), lambda p: np.log(p.prod()), (10, 2000)),
    ),
    (
        "infinity from overflow",
        Pair(normal(offset=800), np.logaddexp.reduce, lambda z: np.log(np.exp(z).sum())),
    ),
    (
        "a changed argument: this rung writes to argument x",
        Pair(normal(), lambda x: sorted(x)[len(x) // 2], median_in_place),
    ),
    ("loop changes this argument in place", Pair(normal(), double_in_place, lambda x: None)),
    (
        "a value exactly on a boundary",
        Pair(
            lambda n, rng: (rng.random(n).round(1),),
            lambda x: sum(v for v in x if v >= 0.5),
            lambda x: x[x > 0.5].sum(),
        ),
    ),
    (
        "a value exactly on a boundary",
        Pair(
            lambda n, rng: (rng.random(n).round(2).astype(np.float32),),
            lambda x: x[x >= 0.37].sum(),
            lambda x: x[x > 0.37].sum(),
            (1000,),
        ),
    ),
    (
        "a value exactly on a boundary",
        Pair(lambda n, rng: (rng.integers(0, 1000, n) / 8,), lambda x: np.floor(x + 0.5), np.round),
    ),
]

WITHOUT_A_CAUSE = {
    "a column missed among timestamps": Pair(
        lambda n, rng: (1.7e9 + rng.random((n, 3)) / 10,),
        lambda t: t.max(axis=1),
        lambda t: t[:, :2].max(axis=1),
        (200,),
    ),
    "small entries beside big ones": Pair(
        lambda n, rng: (rng.uniform(1, 2, (n, 2)) * [1e9, 1e-9],),
        lambda X: X * 2,
        lambda X: X * [2, 2.1],
    ),
    "clipped tail": Pair(normal(15), np.exp, lambda z: np.maximum(np.exp(z), 1e-15)),
    "reference in tiny steps": Pair(
        uniform(1e-18), lambda q: (q / 3e-19).round() * 3e-19, lambda q: q
    ),
    "signs flipped at random places": Pair(normal(), lambda x: x + 1, lambda x: np.abs(x) + 1),
    "another element picked": Pair(normal(), np.median, lambda x: np.sort(x)[len(x) // 2]),
    "large sizes only": Pair(
        lambda n, rng: (rng.integers(0, n, n),),
        lambda x: np.bincount(x, minlength=len(x)) / len(x),
        lambda x: np.bincount(x.astype(np.uint16), minlength=len(x)) / len(x),
        (1000, 70_000),
    ),
    "stale cache": Pair(normal(), lambda x: x - mean(x), centring_with_a_stale_cache()),
    "pandas aligns on labels": Pair(
        lambda n, rng: (pd.Series(rng.normal(size=n + 1)),),
        lambda s: pd.Series(np.diff(s)),
        lambda s: s[1:] - s[:-1],
    ),
    "2^32 apart without wrapping": Pair(
        integers(1, 1000), lambda x: x << 32, lambda x: x + 1 << 32
    ),
    "off by two above 2^53": Pair(integers(2**60, 2**61), lambda x: x | 1, lambda x: (x | 1) ^ 2),
    "off by one above 2^24": Pair(
        integers(2**23, 2**24), lambda x: 2 * int(x[0]) - 1, lambda x: 2 * x[0]
    ),
    "harmless underflow beside a bug": Pair(
        lambda n, rng: (np.append(rng.random(n), 50),),
        each(lambda v: 1 + math.exp(-v * v / 2)),
        lambda x: 1 + np.exp(-x * x),
    ),
}

PROVING_NOTHING = [
    (
        "another result each time on the same input: it draws random numbers",
        Pair(normal(), lambda x: x + np.random.default_rng().random(), lambda x: x + 0.5),
    ),
    ("is NaN or infinite", Pair(normal(offset=-100), np.sqrt, lambda x: x**0.5)),
    ("returns nothing that can be compared", Pair(normal(), lambda x: None, lambda x: None)),
    (
        "chaotic",
        Pair(
            integers(1, 99),
            lambda k: iterated(lambda x: 3.9 * x * (1 - x))(k / 100),
            lambda k: iterated(lambda x: 3.9 * (x - x * x))(k / 100),
        ),
    ),
    (
        "chaotic",
        Pair(
            uniform(), iterated(lambda x: 3.9 * x * (1 - x)), iterated(lambda x: 3.9 * (x - x * x))
        ),
    ),
]


@pytest.mark.parametrize(("cause", "pair"), WITH_A_CAUSE, ids=[c for c, _ in WITH_A_CAUSE])
def test_a_cause_is_named_where_the_evidence_is_plain(cause, pair):
    complaint = pair.complaint()
    assert "fast disagree" in complaint
    assert f"likely cause: {cause}" in complaint


@pytest.mark.parametrize("name", WITHOUT_A_CAUSE)
def test_no_cause_is_made_up(name):
    complaint = WITHOUT_A_CAUSE[name].complaint()
    assert "fast disagree" in complaint
    assert "likely cause" not in complaint


@pytest.mark.parametrize(("why", "pair"), PROVING_NOTHING, ids=[w for w, _ in PROVING_NOTHING])
def test_a_check_that_proves_nothing_is_no_pass(why, pair):
    complaint = pair.complaint()
    assert "fast inconclusive" in complaint
    assert why in complaint


def test_the_explanation_gives_the_place_both_values_and_the_digits():
    pair = Pair(
        lambda n, rng: (np.full((n, 2), 2.5),),
        lambda X: {"rows": X},
        lambda X: {"rows": X + 0.0025 * (np.arange(X.size).reshape(X.shape) == 7)},
        (2, 5, 33),
    )
    complaint = pair.complaint(seed=4)
    assert "differs in 1 of 10 values" in complaint
    assert "n=5, seed 4" in complaint
    assert "at result['rows'][3, 1]: loop gives 2.5, this gives 2.5025" in complaint
    assert "matching digits: 3.0" in complaint
