import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax

from impls.patterns import softmax_gradient as ladder


def batch(rng, N, C):
    return 3 * rng.normal(size=(N, C)), rng.integers(C, size=N)


def assert_matches_scipy(result, logits, labels):
    N, C = logits.shape
    one_hot = labels[:, None] == np.arange(C)
    assert_allclose(result[0], -log_softmax(logits, axis=1)[one_hot].mean(), rtol=1e-13, atol=1e-15)
    assert_allclose(N * result[1], softmax(logits, axis=1) - one_hot, rtol=1e-13, atol=1e-15)


@given(st.integers(1, 70), st.integers(1, 18))
def test_matches_scipy(rung, N, C):
    arguments = batch(np.random.default_rng(0), N, C)
    assert_matches_scipy(rung(*arguments), *arguments)


def test_the_gradient_matches_finite_differences(rung, rng):
    logits, labels = batch(rng, 3, 5)
    steps = 1e-5 * np.eye(15).reshape(15, 3, 5)
    slopes = [(rung(logits + h, labels)[0] - rung(logits - h, labels)[0]) / 2e-5 for h in steps]
    assert_allclose(rung(logits, labels)[1].ravel(), slopes, atol=1e-9)


@pytest.mark.parametrize("offset", [1000, -1000, 1e15])
def test_a_common_offset_changes_nothing(rung, rng, offset):
    logits, labels = batch(rng, 9, 7)
    assert_matches_scipy(rung(logits.round() + offset, labels), logits.round(), labels)


def test_huge_logits(rung):
    loss, gradient = rung([[1e300, -1e300, 0]], [1])
    assert (loss, gradient.tolist()) == (2e300, [[1, -1, 0]])


def test_a_mean_loss_that_fits_float64_although_the_sum_does_not(rung):
    assert rung([[0, -1e308]] * 40, [1] * 40)[0] == pytest.approx(1e308, rel=1e-14)


def test_a_confident_row_keeps_its_small_loss_and_gradient(rung):
    loss, gradient = rung([[0, 100]], [1])
    assert_allclose([loss, *gradient[0]], np.array([1, 1, -1]) * math.exp(-100), rtol=1e-15)


def test_minus_infinity_rules_a_class_out(rung):
    loss, gradient = rung([[0, -np.inf, 0]], [0])
    assert (loss, gradient.tolist()) == (pytest.approx(math.log(2)), [[-0.5, 0, 0.5]])
    loss, gradient = rung([[0, -np.inf, 0]], [1])
    assert (loss, gradient.tolist()) == (np.inf, [[0.5, -1, 0.5]])


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("at", range(6))
def test_a_bad_logit_spoils_only_its_row_and_the_loss(rung, rng, bad, at):
    logits, labels = batch(rng, 3, 6)
    expected = rung(logits, labels)[1]
    logits[1, at], expected[1] = bad, np.nan
    loss, gradient = rung(logits, labels)
    assert np.isnan(loss)
    assert_array_equal(gradient, expected)


@pytest.mark.parametrize(
    ("shape", "labels", "cause"),
    [
        ((2, 3), [0, 3], r"range\(3\)"),
        ((2, 3), [-1, 0], r"range\(3\)"),
        ((2, 3), [0, 0.5], "whole numbers"),
        ((2, 3), [[0], [1]], "one for each row"),
        (3, [0], "N×C"),
        ((0, 3), [], "N×C"),
    ],
)
def test_bad_arguments_are_named(rung, shape, labels, cause):
    with pytest.raises(ValueError, match=cause):
        rung(np.zeros(shape), labels)


@pytest.mark.parametrize(("N", "C"), [(20_003, 3), (5001, 33), (3, 50_001)])
def test_in_parts(threads, rng, N, C):
    logits, labels = batch(rng, N, C)
    result = ladder.numba_jit(logits, labels)
    assert_matches_scipy(result, logits, labels)
    np.testing.assert_equal(result, ladder.numba_jit(logits, labels))
    labels[-1] = C
    with pytest.raises(ValueError, match="range"):
        ladder.numba_jit(logits, labels)
