import math

import mpmath
import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from impls._compiled import vectors
from impls._compiled.exp_log import exp, log
from impls._compiled.jit import serial
from impls._compiled.matrix import transpose
from impls._compiled.pointers import Doubles
from impls._compiled.vectors import LANES, STRIP, load, select, splat, store

A = np.resize([1.5, -2.0, np.nan, 4.0, 0.5], LANES)
B = np.resize([0.25, -2.0, 3.0, 9.0, -7.0], LANES)


@serial
def lane_by_lane(x: Doubles, y: Doubles, out: Doubles):
    a, b = load(x, 0), load(y, 0)
    total = a
    total += b
    total *= 2
    results = (
        *(a + b, a - b, a * b, a / b, 1 - a, -a, abs(a), total, (a + 1e30) - 1e30, splat(7)),
        *(vectors.sqrt(abs(b)), vectors.fma(a, b, 3), vectors.minimum(a, b), vectors.maximum(a, b)),
    )
    for i in range(len(results)):
        store(out, i * LANES, results[i])
    masks = (a < b, a <= b, a > b, a == b, a != b, (a > 0) & (b > 1), (a > 0) | (b > 1))
    for i in range(len(masks)):
        store(out, (len(results) + i) * LANES, select(masks[i], 1.0, 0.0))
    return vectors.mask_bits(a > b)


def test_each_lane_gets_what_numpy_gives_and_nothing_is_reordered():
    a, b = A, B
    expected = [
        *(a + b, a - b, a * b, a / b, 1 - a, -a, abs(a), 2 * (a + b), (a + 1e30) - 1e30),
        *([7] * LANES, np.sqrt(abs(b)), a * b + 3, np.fmin(a, b), np.fmax(a, b)),
        *(a < b, a <= b, a > b, a == b, a != b, (a > 0) & (b > 1), (a > 0) | (b > 1)),
    ]
    out = np.empty((len(expected), LANES))
    assert lane_by_lane(a, b, out) == (a > b) @ 2 ** np.arange(LANES)
    assert_array_equal(out, expected)


def test_operations_across_lanes():
    @serial
    def across(x: Doubles, out: Doubles):
        sums = vectors.four_sums(load(x, 0), load(x, LANES), load(x, 2 * LANES), load(x, 3 * LANES))
        store(out, 0, vectors.with_lane(sums, 1, sums[1] + vectors.max_lanes(load(x, 0, STRIP))))
        return vectors.sum_lanes(load(x, 0, STRIP))

    x, out = np.random.default_rng(0).permutation(STRIP).astype(float), np.empty(4)
    assert across(x, out) == x.sum()
    assert_array_equal(out - [0, x.max(), 0, 0], x.reshape(4, LANES).sum(axis=1))


@serial
def copy_first(source: Doubles, count: int, out: Doubles):
    store(out, 0, vectors.load_first(source, 0, count))
    store(out, LANES, vectors.keep_first(load(source, 0), count))
    store(out, 2 * LANES, vectors.load_first(source, 0, count, splat(-1.0)))
    vectors.store_first(out, 3 * LANES, load(source, 0), count)
    return 0.0


@pytest.mark.parametrize("count", range(-1, LANES + 2))
def test_tails_touch_only_their_lanes(count):
    out = np.full((5, LANES), -1.0)
    copy_first(B, count, out)
    assert_array_equal(out[:4], np.where(np.arange(LANES) < count, B, [[0], [0], [-1], [-1]]))
    assert_array_equal(out[4], -1)


@pytest.mark.parametrize("wrong", [np.zeros(2 * LANES)[::2], np.zeros(LANES, np.float32)])
def test_an_array_that_is_not_what_the_pointer_says_is_refused(wrong):
    with pytest.raises((TypeError, numba.TypingError), match="not a contiguous array of float64"):
        copy_first(wrong, 1, np.empty(4 * LANES))


def test_a_transposition_writes_only_its_own_cells():
    @serial
    def turn(source: Doubles, lines: int, length: int, target: Doubles):
        transpose(source, 20, lines, length, target, 20)
        return 0.0

    source = np.arange(1.0, 401).reshape(20, 20)
    for lines, length in np.ndindex(20, 10):
        target, expected = np.zeros((2, 20, 20))
        turn(source, lines, length, target)
        expected[:length, :lines] = source[:lines, :length].T
        assert_array_equal(target, expected)


@serial
def exp_or_log(x: Doubles, count: int, is_exp: bool):
    for i in range(0, count, 4):
        store(x, i, exp(load(x, i, 4)) if is_exp else log(load(x, i, 4)))
    return 0.0


def apply(name, x):
    x = np.array(x)
    exp_or_log(x, len(x), name == "exp")
    return x


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("exp", lambda u: -u),
        ("exp", lambda u: -745 * u),
        ("log", lambda u: 0.5 + 1.5 * u),
        ("log", lambda u: 1 + (u - 0.5) * 1e-9),
        ("log", lambda u: 2 ** (2045 * u - 1022)),
    ],
)
def test_exp_and_log_are_good_to_about_one_ulp(name, draw):
    x = draw(np.random.default_rng(0).random(2000))
    with mpmath.workprec(100):
        errors = [
            abs(getattr(mpmath, name)(value) - result) / math.ulp(result)
            for value, result in zip(x.tolist(), apply(name, x).tolist(), strict=True)
        ]
    assert max(errors) < 1.2


def test_special_values():
    x = [0.0, -0.0, -np.inf, np.nan, -5e-324, -745.1, -745.2, -1e300]
    assert_array_equal(apply("exp", x), [1, 1, 0, np.nan, 1, 5e-324, 0, 0])
    assert_array_equal(apply("log", [1.0, np.nan, 2, 0.5]), np.log([1, np.nan, 2, 0.5]))
