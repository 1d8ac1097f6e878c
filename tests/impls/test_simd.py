import math

import mpmath
import numpy as np
import pytest
from numba.core.errors import TypingError
from numpy.testing import assert_array_equal

from impls import _simd as simd
from impls._jit import jit
from impls._simd import LANES, load, select, store
from impls._simd_math import exp, log

A = np.array([1.5, -2.0, np.nan, 4.0])
B = np.array([0.25, -2.0, 3.0, 9.0])


@jit
def lane_by_lane(x, y, out):
    a, b = load(x, 0), load(y, 0)
    total = a
    total += b
    total *= 2
    results = (
        *(a + b, a - b, a * b, a / b, 1 - a, -a, abs(a), total),
        *(simd.sqrt(abs(b)), simd.fma(a, b, 3.0), simd.minimum(a, b), simd.maximum(a, b)),
        *((a + 1e30) - 1e30, simd.splat(7), simd.vector(b[3], b[2], b[1], 5)),
    )
    for i in range(len(results)):
        store(out, i * LANES, results[i])
    masks = (a < b, a <= b, a > b, a >= b, a == b, a != b, (a > 0) & (b > 1), (a > 0) | ~(b > 1))
    for i in range(len(masks)):
        store(out, (len(results) + i) * LANES, select(masks[i], 1.0, 0.0))


def test_each_lane_gets_what_numpy_gives_and_nothing_is_reordered():
    a, b = A, B
    expected = [
        *(a + b, a - b, a * b, a / b, 1 - a, -a, abs(a), 2 * (a + b)),
        *(np.sqrt(abs(b)), a * b + 3, np.fmin(a, b), np.fmax(a, b)),
        *((a + 1e30) - 1e30, [7] * 4, [9, 3, -2, 5]),
        *(a < b, a <= b, a > b, a >= b, a == b, a != b, (a > 0) & (b > 1), (a > 0) | ~(b > 1)),
    ]
    out = np.empty((len(expected), LANES))
    lane_by_lane(a, b, out)
    assert_array_equal(out, expected)


def test_operations_across_lanes():
    @jit
    def across(matrix, out):
        a = load(matrix, 0)
        columns = simd.transpose(a, load(matrix, 4), load(matrix, 8), load(matrix, 12))
        for i in range(LANES):
            store(out, i * LANES, columns[i])
        simd.prefetch(matrix, 1 << 30)
        some = simd.any_lane(a > 3), simd.any_lane(a > 8)
        every = simd.all_lanes(a > 0), simd.all_lanes(a > 1)
        return simd.sum_lanes(a), simd.max_lanes(a), some, every

    matrix, out = np.arange(16.0).reshape(4, 4), np.empty((4, 4))
    matrix[0] = 1, 2, 8, 4
    assert across(matrix, out) == (15, 8, (True, False), (True, False))
    assert_array_equal(out, matrix.T)


@jit
def copy_four(source, offset, out):
    store(out, 0, load(source, offset))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float32])
def test_load_converts_to_float64(dtype):
    source, out = np.array([9, 0, 1, -3, 100]).astype(dtype), np.empty(4)
    copy_four(source, 1, out)
    assert_array_equal(out, source[1:])


def test_an_array_with_gaps_does_not_compile():
    with pytest.raises(TypingError):
        copy_four(np.zeros(8)[::2], 0, np.empty(4))


@jit
def copy_first(source, count, loaded, stored):
    store(loaded, 0, simd.load_first(source, 0, count))
    simd.store_first(stored, 0, load(source, 0), count)


@pytest.mark.parametrize("count", range(-1, 6))
def test_tails_touch_only_their_lanes(count):
    loaded, stored = np.full(4, -1.0), np.full(4, -1.0)
    copy_first(B, count, loaded, stored)
    assert_array_equal(loaded, np.where(np.arange(4) < count, B, 0))
    assert_array_equal(stored, np.where(np.arange(4) < count, B, -1))


@jit
def exp_and_log(x, out):
    for i in range(0, len(x), LANES):
        store(out, i, exp(load(x, i)))
        store(out, len(x) + i, log(load(x, i)))


def apply(name, x):
    out = np.empty((2, len(x)))
    exp_and_log(np.array(x), out)
    return out[["exp", "log"].index(name)]


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("exp", lambda u: 2 * u - 1),
        ("exp", lambda u: 1454 * u - 745),
        ("log", lambda u: 0.5 + 1.5 * u),
        ("log", lambda u: 1 + (u - 0.5) * 1e-9),
        ("log", lambda u: 2 ** (2097 * u - 1074)),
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


@pytest.mark.parametrize("name", ["exp", "log"])
def test_exp_and_log_of_special_values(name):
    x = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 709.78, 709.79, -745.1, -745.2]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(apply(name, x), getattr(np, name)(x), rtol=3e-16)
