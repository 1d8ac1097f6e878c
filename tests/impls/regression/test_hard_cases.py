"""Inputs on which plausible code goes wrong. The truth is exact arithmetic or a known answer."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from impls.regression import (
    batch_update,
    cost,
    cost_surface,
    normal_equation,
    rate_sweep,
    standardize,
    stochastic_update,
)

exact = np.vectorize(Fraction, otypes=[object])
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def exact_cost(theta, X, y):
    errors = exact(X) @ exact(theta) - exact(y)
    return float(errors @ errors / (2 * len(y)))


def test_each_row_sees_the_theta_that_the_last_left(rung):
    assert rung(stochastic_update)([0], [[1], [1]], [1, 1], 0.5).tolist() == [0.75]


def test_cost_divides_by_twice_the_rows(rung):
    assert rung(cost)([0], [[1], [1], [1]], [2, 2, 2]) == 2


@pytest.mark.parametrize("ladder", [batch_update, stochastic_update])
def test_an_integer_theta_does_not_truncate_the_step(rung, ladder):
    assert rung(ladder)(np.array([0]), np.array([[1]]), np.array([1]), 0.01).tolist() == [0.01]


def test_a_line_far_from_the_origin(rung):
    assert_allclose(rung(normal_equation)([[1, 4000], [1, 4001]], [0, 1]), [-4000, 1], rtol=1e-11)


@pytest.mark.parametrize(
    ("X", "y", "theta"),
    [
        ([[1, 2]], [5], [1, 2]),
        ([[1, 2], [2, 4], [3, 6]], [5, 10, 15], [1, 2]),
        ([[0, 1], [0, 1], [0, 1]], [1, 2, 3], [0, 2]),
        ([[0, 0], [0, 0]], [1, 2], [0, 0]),
        ([[1, 0], [0, 1], [1, 1]], [0, 0, 0], [0, 0]),
        ([[1] * 20] * 300, [20] * 300, [1] * 20),
    ],
)
def test_least_norm(rung, X, y, theta):
    assert_allclose(rung(normal_equation)(X, y), theta, rtol=0, atol=1e-13)


@given(seeds, st.integers(1, 40), st.integers(2, 6))
def test_a_dependent_column_gives_the_pseudo_inverse(rung, rng, m, n):
    X, y = rng.integers(-9, 10, size=(m, n)), rng.normal(size=m)
    X[:, -1] = X[:, :-1] @ rng.integers(-2, 3, size=n - 1)
    assert_allclose(rung(normal_equation)(X, y), np.linalg.pinv(X, 1e-12) @ y, atol=1e-11)


@pytest.mark.parametrize("unit", [1e-200, 1e-100, 1e-20, 1e20, 1e140, 1e200])
def test_the_unit_of_a_column_does_not_change_the_fit(rung, rng, unit):
    X, theta, units = rng.normal(size=(30, 3)), np.array([1, 2, 3]), np.array([1, unit, 1])
    assert_allclose(rung(normal_equation)(X * units, X @ theta) * units, theta, rtol=1e-13)


def exact_least_norm(B, C, y):
    """The shortest best fit for X = B C, where B has independent columns and C independent rows."""

    def solve(A, b):
        A = np.column_stack([A, b])
        for k in range(len(A)):
            A[k] = A[k] / A[k, k]
            A -= np.outer(A[:, k] * (np.arange(len(A)) != k), A[k])
        return A[:, -1]

    B, C = exact(B), exact(C)
    return (solve(C @ C.T, solve(B.T @ B, exact(y) @ B)) @ C).astype(float)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("start", "stop", "degree", "digits"), [(0, 20, 7, 10), (-9, -3, 10, 6), (1e6, 1.1e6, 3, 9)]
)
def test_ill_conditioned_polynomials(rung, rng, order, start, stop, degree, digits):
    """Problems of the kind that NIST certifies, with exact arithmetic for the certificate."""
    X = np.vander(np.linspace(start, stop, 41), degree + 1, increasing=True)
    y = np.tanh(np.linspace(-3, 5, 41)) + 0.01 * rng.normal(size=41)
    truth = exact_least_norm(X, np.eye(degree + 1), y)
    assert_allclose(rung(normal_equation)(np.asarray(X, order=order), y), truth, rtol=10.0**-digits)
    squared = np.linalg.pinv(X.T @ X) @ (y @ X)
    assert not np.allclose(squared, truth, rtol=10.0**-digits, atol=0)  # so the problem is hard


@pytest.mark.parametrize("unit", [1, 864e5, 1e30, 1e-30])
def test_dummies_beside_a_timestamp_in_any_unit(rung, rng, unit):
    group, t = rng.integers(2, size=50), (1.7e12 + 3e10 * rng.random(50)) / unit
    y = 5 * group + 1e-10 * (t * unit - 1.7e12) + 0.01 * rng.normal(size=50)
    B, C = np.column_stack([group, 1 - group, t]), [[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1.0]]
    assert_allclose(rung(normal_equation)(B @ C, y), exact_least_norm(B, C, y), rtol=1e-10)


def test_a_duration_beside_its_two_timestamps(rung, rng):
    start, duration = 1.7e12 + rng.integers(10**10, size=30), rng.integers(10**4, size=30)
    B, C = (
        np.column_stack([np.ones(30), start, duration]),
        [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]],
    )
    y = 1e-3 * duration + rng.normal(size=30)
    truth = exact_least_norm(B, np.array(C, float), y)
    assert_allclose(rung(normal_equation)(B @ C, y), truth, rtol=1e-6)


@given(seeds, st.integers(1, 4), st.integers(1, 4), st.sampled_from([10, 40, 300]))
def test_dependent_columns_in_very_different_units(rng, rank, more, spread):
    B = rng.integers(-99, 100, size=(rank + rng.integers(6), rank)).astype(float)
    mixtures = rng.integers(-2, 3, size=(rank, more)) * rng.integers(2, size=(rank, more))
    units = 2.0 ** rng.integers(-spread, spread, size=rank + more)
    C, y = np.hstack([np.eye(rank), mixtures]) * units, rng.normal(size=len(B))
    theta, truth = normal_equation.full_numpy(B @ C, y), exact_least_norm(B, C, y)
    assert_allclose(B @ C @ theta, B @ C @ truth, rtol=0, atol=1e-10)
    assert_allclose(theta, truth, rtol=0, atol=1e-10 * abs(truth).max())


@pytest.mark.parametrize("column", [[1e-170, 3e-170], [0, 1e-160], [5e-324, 0], [1e200, -1e200]])
def test_a_column_that_cannot_be_squared_is_refused(rung, column):
    with pytest.raises(ValueError, match=r"column 1 of X holds .*too (small|large) to square"):
        rung(standardize)(np.column_stack([[0, 0], column]))


def test_a_small_column_that_can_be_squared(rung):
    assert_allclose(rung(standardize)([[1e-140, 1e-170], [3e-140, 1e-170]])[0], [[-1, 0], [1, 0]])


@pytest.mark.parametrize("shape", [(3, 1), (4, 6), (30, 26)])
@pytest.mark.parametrize("unit", [1e-140, 1e-70, 1e70, 1e110, 1e140])
def test_a_sweep_in_any_units(rung, rng, shape, unit):
    X, y, alphas = rng.normal(size=shape), rng.normal(size=shape[0]), np.array([0.01, 0.1])
    costs = rung(rate_sweep)(alphas / unit**2, X * unit, y * unit, 2)
    assert_allclose(costs / unit**2, rate_sweep.full_numpy(alphas, X, y, 2), rtol=1e-12)


@pytest.mark.parametrize("ladder", [batch_update, stochastic_update])
def test_an_update_whose_products_would_leave_float64_is_refused(rung, ladder):
    for x, y in [(1e-150, 1e-180), (1e150, 1e160), (1e150, 1e-100)]:
        with pytest.raises(ValueError, match="standardize X"):
            rung(ladder)([0], [[x]], [y], 0.5 / x**2)
    assert_allclose(rung(ladder)([0], [[1e20]], [1e20], 0.5e-40), [0.5])  # a time in nanoseconds
    assert_allclose(rung(ladder)([0], [[1]], [1], 1e-200), [1e-200])  # a rate that has decayed


@pytest.mark.parametrize("ladder", [batch_update, stochastic_update])
@pytest.mark.parametrize(
    ("alpha", "cause"), [(np.complex128(1j), "complex"), (np.ma.masked, "mask")]
)
def test_a_rate_that_is_no_real_number_is_refused(rung, ladder, alpha, cause):
    with pytest.raises(ValueError, match=cause):
        rung(ladder)([0], [[1]], [1], alpha)


def test_a_missing_date_is_refused(rung):
    days = np.array([["2020-01-01"], ["2020-01-03"], ["NaT"]], "datetime64[D]")
    assert_array_equal(rung(standardize)(days[:2])[0], [[-1], [1]])
    with pytest.raises(ValueError, match="NaT"):
        rung(standardize)(days)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("m", [1, 3, 1001])
def test_constant_columns(rung, m, order):
    values = [0.1, 0, 1 / 3, -7, 1e300]
    Z, mean, std = rung(standardize)(np.full((m, 5), values, order=order))
    assert not Z.any()
    assert_array_equal([mean, std], [values, np.ones(5)])


@pytest.mark.parametrize("order", "CF")
def test_standardize_keeps_its_digits_under_an_offset_and_an_outlier(rung, rng, order):
    X = np.asarray(rng.normal(size=(500, 3)) + np.array([1e12, -1e9, 0]), order=order)
    X[0, 2] = 1e6
    gaps = exact(X) - exact(X).sum(axis=0) / len(X)
    true_std = np.sqrt((gaps**2).sum(axis=0).astype(float) / len(X))
    Z, _, std = rung(standardize)(X)
    assert_allclose(std, true_std, rtol=1e-13)
    assert_allclose(Z, gaps.astype(float) / true_std, rtol=1e-13, atol=1e-12)


@pytest.mark.parametrize("offset", [0, 4000])
def test_a_near_perfect_fit_keeps_its_cost(rung, rng, offset):
    X = np.column_stack([np.ones(60), offset + rng.normal(size=60)])
    theta = np.array([3.0 - 2 * offset, 2])
    y = X @ theta + 1e-8 * rng.normal(size=60)
    truth = exact_cost(theta, X, y)  # about 1e-16, which is the rounding error of y·y
    assert_allclose(rung(cost)(theta, X, y), truth, rtol=1e-3)
    assert_allclose(rung(cost_surface)(theta[:1], theta[1:], X, y), [[truth]], rtol=1e-3)


def test_a_converged_sweep_keeps_its_cost(rung, rng):
    X = rng.normal(size=(40, 2))
    y = X @ [3, 2] + 1e-9 * rng.normal(size=40)
    truth = exact_cost(np.linalg.lstsq(X, y)[0], X, y)
    assert_allclose(rung(rate_sweep)([0.7], X, y, 100), [truth], rtol=1e-5)


@pytest.mark.parametrize("m", [40, 150])
def test_a_wide_table_that_one_update_fits(rung, rng, m):
    X = np.linalg.qr(rng.normal(size=(m, 31)))[0] * m**0.5  # XᵀX = m I
    X, noise = X[:, :30], 1e-9 * X[:, 30]
    y = X @ rng.normal(size=30)
    costs = rung(rate_sweep)([1, 0.5], X, y + noise, 2)
    assert_allclose(costs, [0.5e-18, y @ y / (2 * m) / 16], rtol=1e-5)
    assert not rung(rate_sweep)([1], X, 0 * y, 2).any()


def test_a_diverging_sweep_costs_infinity_and_spares_the_other_rates(rung):
    X, y = [[1, -1], [1, 1]] * 3, [1, 2, 1, 2, 4, 2]
    assert_allclose(rung(rate_sweep)([1, 1e6, 0], X, y, 200), [0.5, np.inf, 2.5])


def test_a_sweep_of_no_iterations_costs_what_zero_does(rung):
    assert_allclose(rung(rate_sweep)([1, 5], [[1], [2], [3]], [2, 2, 2], 0), [2, 2])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_diverging_pass_gives_nan(rung, rng):
    X, y = rng.normal(size=(400, 3)), rng.normal(size=400)
    assert np.isnan(rung(stochastic_update)(np.zeros(3), X, y, 1e4)).all()


@given(seeds, st.integers(6, 40), st.integers(1, 5))
def test_the_optimum_is_a_fixed_point_of_descent(rung, rng, m, n):
    X, y = rng.normal(size=(m, n)), rng.normal(size=m)
    theta = rung(normal_equation)(X, y)
    assert_allclose(rung(batch_update)(theta, X, y, 1.0), theta, rtol=0, atol=1e-12)


@given(seeds, st.integers(2, 150), st.integers(1, 9))
def test_a_pass_can_be_cut_at_any_row(rung, rng, m, n):
    theta, X, y = rng.normal(size=n), rng.normal(size=(m, n)), rng.normal(size=m)
    update, cut = rung(stochastic_update), rng.integers(1, m)
    in_two = update(update(theta, X[:cut], y[:cut], 0.05), X[cut:], y[cut:], 0.05)
    assert_allclose(in_two, update(theta, X, y, 0.05), rtol=0, atol=1e-13)
