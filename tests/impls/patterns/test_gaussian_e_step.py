import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from impls.patterns import gaussian_e_step as ladder


def mixture(rng, N, K, D):
    roots = rng.normal(size=(K, D, D))
    covariances = roots @ roots.mT / D + np.eye(D)
    return rng.normal(size=(N, D)), rng.normal(size=(K, D)), covariances, rng.dirichlet(np.ones(K))


def by_scipy(X, means, covariances, weights):
    components = zip(means, covariances, strict=True)
    scores = np.column_stack([multivariate_normal(*each).logpdf(X) for each in components])
    return softmax(scores + np.log(weights), axis=1)


def test_matches_scikit_learn(rung, rng):
    X = ladder.setup(200, rng)[0]
    fitted = GaussianMixture(3, random_state=0, init_params="random_from_data").fit(X)
    result = rung(X, fitted.means_, fitted.covariances_, fitted.weights_)
    assert_allclose(result, fitted.predict_proba(X), atol=1e-9)


@given(st.integers(1, 35), st.integers(1, 6), st.integers(1, 9))
def test_matches_scipy(rung, N, K, D):
    arguments = mixture(np.random.default_rng(0), N, K, D)
    assert_allclose(rung(*arguments), by_scipy(*arguments), rtol=1e-12)


def test_a_shift_far_from_the_origin_changes_nothing(rung, rng):
    X, means, *rest = mixture(rng, 20, 3, 4)
    X, means = X + 1e12, means + 1e12
    assert_allclose(rung(X, means, *rest), by_scipy(X - 1e12, means - 1e12, *rest), rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_in_which_the_determinant_leaves_float64(rung, rng, unit):
    X, means, covariances, weights = arguments = mixture(rng, 20, 3, 4)
    result = rung(X * unit, means * unit, covariances * unit**2, weights)
    assert_allclose(result, by_scipy(*arguments), rtol=1e-11)


def test_a_nearly_singular_covariance(rung):
    """Along the ridge, the densities differ only by their determinants: 2⁻⁴⁰ and 2⁻³⁸."""
    covariances = [[[1, 1], [1, 1 + 2.0**-40]], [[1, 1], [1, 1 + 2.0**-38]]]
    assert_allclose(rung([[3, 3]], np.zeros((2, 2)), covariances, [0.5, 0.5]), [[2 / 3, 1 / 3]])


def test_an_outlier_whose_densities_all_underflow(rung):
    result = rung([[1e4], [0.5]], [[0], [1]], [[[1]], [[1]]], [0.25, 0.75])
    assert_allclose(result, [[0, 1], [0.25, 0.75]], rtol=1e-15)


def test_a_weight_of_zero(rung):
    assert_array_equal(rung([[0]], [[0], [50]], [[[1]], [[1]]], [0, 1]), [[0, 1]])


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_point_spoils_only_its_row(rung, rng, bad):
    arguments = mixture(rng, 20, 3, 4)
    expected = by_scipy(*arguments)
    arguments[0][6, 3], expected[6] = bad, np.nan
    assert_allclose(rung(*arguments), expected, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("far", "variance"), [(1e160, 1), (1e10, 1e-300), (-1e308, 1e-10)])
def test_a_point_too_far_out_to_square_is_refused(rung, far, variance):
    X = np.zeros((70, 2))
    X[0, 0], X[69, 1] = np.nan, far
    with pytest.raises(ValueError, match="point 69 is too far"):
        rung(X, [[0, 0], [1, 1]], [variance * np.eye(2)] * 2, [0.5, 0.5])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_point_near_one_mean_may_be_far_from_the_other(rung):
    assert_array_equal(rung([[1e200]], [[1e200], [2e200]], [[[1]], [[1]]], [0.5, 0.5]), [[1, 0]])


def test_no_points(rung, rng):
    assert rung(*mixture(rng, 0, 3, 2)).shape == (0, 3)


@pytest.mark.parametrize(
    ("argument", "value", "cause"),
    [
        (0, np.zeros((4, 1)), "X must be N×D"),
        (1, np.zeros((1, 2)), "means K×D"),
        (2, np.eye(2), "covariances K×D×D"),
        (3, [1], "weights K"),
        (1, [[0, 0], [0, np.nan]], "must be finite"),
        (2, np.full((2, 2, 2), np.nan), "must be finite"),
        (2, np.ones((2, 2, 2)), "positive definite"),
        (3, [2, -1], "not negative"),
        (3, [0, 0], "above 0"),
        (3, [np.nan, 1], "weights must be finite"),
    ],
)
def test_bad_arguments_are_named(rung, rng, argument, value, cause):
    arguments = list(mixture(rng, 4, 2, 2))
    arguments[argument] = value
    with pytest.raises(ValueError, match=cause):
        rung(*arguments)


@pytest.mark.parametrize(("N", "K", "D"), [(10_003, 5, 7), (203, 3, 71)])
def test_in_parts(threads, rng, N, K, D):
    arguments = mixture(rng, N, K, D)
    assert_allclose(ladder.numba_jit(*arguments), by_scipy(*arguments), rtol=1e-11)
