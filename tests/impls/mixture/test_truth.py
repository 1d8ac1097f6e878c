"""Every rung against answers that come from somewhere else."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import bernoulli

from impls.mixture import e_step, fit, log_likelihood, m_step
from impls.mixture._digits import digits


def every_rung(ladder):
    return pytest.mark.parametrize(
        "rung", [getattr(ladder, rung) for rung in ladder.__all__], ids=ladder.__all__
    )


def scipy_scores(X, means, weights):
    clipped = np.clip(means, 1e-15, 1 - 1e-15)
    with np.errstate(divide="ignore"):
        return bernoulli.logpmf(X[:, None, :], clipped).sum(axis=2) + np.log(weights)


def exact_joint(X, means, weights):
    """P(row, cluster) as fractions, with no logarithm anywhere."""
    fractions = np.vectorize(Fraction, otypes=[object])
    p = fractions(np.clip(means, 1e-15, 1 - 1e-15))
    return np.where(X[:, None, :], p, 1 - p).prod(axis=2) * fractions(weights)


@st.composite
def problems(draw):
    N, D, K = draw(st.integers(1, 6)), draw(st.integers(1, 12)), draw(st.integers(1, 5))
    shares = draw(arrays(int, K, elements=st.integers(0, 9)).filter(np.any))
    means = draw(arrays(float, (K, D), elements=st.floats(0, 1)))
    return draw(arrays(bool, (N, D))), means, shares / shares.sum()


def random_problem(N, D, K):
    rng = np.random.default_rng([N, D, K])
    return rng.random((N, D)) < 0.4, rng.uniform(0.1, 0.9, (K, D)), rng.dirichlet(np.ones(K))


SHAPES = pytest.mark.parametrize("shape", [(9, 70, 5), (1, 9, 3), (9, 1, 3), (9, 9, 1), (1, 1, 1)])


@every_rung(e_step)
@given(problems())
def test_responsibilities_are_bayes_rule_in_exact_arithmetic(rung, problem):
    joint = exact_joint(*problem)
    result = rung(*problem)
    assert_allclose(result, (joint / joint.sum(axis=1, keepdims=True)).astype(float), rtol=1e-12)
    assert_allclose(result.sum(axis=1), 1, rtol=1e-15)


@every_rung(log_likelihood)
@given(problems())
def test_log_likelihood_is_the_log_of_the_exact_probability(rung, problem):
    probability = exact_joint(*problem).sum(axis=1).prod()
    with mpmath.workprec(200):
        expected = mpmath.log(mpmath.mpf(probability.numerator) / probability.denominator)
    assert rung(*problem) == pytest.approx(float(expected), abs=2e-12)


@every_rung(e_step)
@SHAPES
def test_e_step_agrees_with_scipy(rung, shape):
    problem = random_problem(*shape)
    assert_allclose(rung(*problem), softmax(scipy_scores(*problem), axis=1), rtol=1e-12)


@every_rung(log_likelihood)
@SHAPES
def test_log_likelihood_agrees_with_scipy(rung, shape):
    problem = random_problem(*shape)
    assert_allclose(rung(*problem), logsumexp(scipy_scores(*problem), axis=1).sum(), rtol=1e-14)


@every_rung(m_step)
@SHAPES
def test_m_step_is_numpys_weighted_average(rung, shape):
    X = random_problem(*shape)[0]
    shares = np.random.default_rng(0).dirichlet(np.ones(shape[2]), size=len(X))
    means, weights = rung(X, shares)
    assert_allclose(means, [np.average(X, axis=0, weights=w) for w in shares.T], rtol=1e-14)
    assert_allclose(weights, shares.mean(axis=0), rtol=1e-14)


@every_rung(fit)
@SHAPES
def test_fit_is_em_written_with_scipy(rung, shape):
    X, means, weights = problem = random_problem(*shape)
    history = []
    for _ in range(2):
        scores = scipy_scores(X, means, weights)
        history.append(logsumexp(scores, axis=1).sum())
        shares = softmax(scores, axis=1)
        means = np.array([np.average(X, axis=0, weights=w) for w in shares.T])
        weights = shares.mean(axis=0)
    for result, expected in zip(rung(*problem, 2), (means, weights, history), strict=True):
        assert_allclose(result, expected, rtol=1e-11, atol=1e-12)


@every_rung(fit)
@given(problems())
def test_em_never_lowers_the_likelihood(rung, problem):
    means, weights, history = rung(*problem, 5)
    assert np.diff(history).min() > -1e-11
    assert weights.sum() == pytest.approx(1, rel=1e-14)
    assert means.min() >= 0 and means.max() <= 1 + 1e-15


@pytest.fixture
def carcinoma(shared):
    return np.loadtxt(shared / "data/latent-class/carcinoma.csv", delimiter=",", skiprows=1)


@every_rung(fit)
@pytest.mark.parametrize(("K", "published"), [(2, -317.2568), (3, -293.705), (4, -289.2858)])
def test_fit_reaches_the_published_carcinoma_likelihood(rung, K, published, carcinoma):
    # The compiled rung tries the starts. Each rung then goes all the way from the quickest of them.
    starts = np.random.default_rng(0).uniform(0.05, 0.95, (40, K, 7))
    weights = np.full(K, 1 / K)
    histories = np.array([fit.numba_jit(carcinoma, start, weights, 300)[2] for start in starts])
    assert histories.max() == pytest.approx(published, abs=2e-4)
    needed = (histories < histories.max() - 1e-4).sum(axis=1)
    history = rung(carcinoma, starts[needed.argmin()], weights, needed.min() + 1)[2]
    assert history[-1] == pytest.approx(published, abs=3e-4)


@every_rung(e_step)
def test_means_of_exactly_0_and_1_give_finite_rows(rung):
    X = digits(200)
    means, weights = m_step.full_numpy(X, np.eye(100)[np.arange(200) % 100][:, :3])
    assert (means == 0).any() and (means == 1).any()
    result = rung(X[:5], means, weights)
    assert_allclose(result, softmax(scipy_scores(X[:5], means, weights), axis=1), atol=1e-11)
    assert_allclose(result.sum(axis=1), 1, rtol=1e-15)


UNDERFLOWS = pytest.mark.parametrize(
    ("D", "dtype"), [(1073, "f8"), (1075, "f8"), (5000, "f8"), (150, "f4")]
)


def equally_likely(D, dtype):
    return np.zeros((2, D), dtype), np.full((2, D), 0.5, dtype), [0.3, 0.7]


@every_rung(e_step)
@UNDERFLOWS
def test_weights_decide_where_the_probabilities_underflow(rung, D, dtype):
    assert_allclose(rung(*equally_likely(D, dtype)), [[0.3, 0.7]] * 2, rtol=1e-11)


@every_rung(log_likelihood)
@UNDERFLOWS
def test_log_likelihood_where_the_probabilities_underflow(rung, D, dtype):
    assert_allclose(rung(*equally_likely(D, dtype)), 2 * D * np.log(0.5), rtol=1e-12)


@every_rung(fit)
@UNDERFLOWS
def test_fit_where_the_probabilities_underflow(rung, D, dtype):
    assert_allclose(rung(*equally_likely(D, dtype), 2)[1], [0.3, 0.7], rtol=1e-11)


@every_rung(e_step)
@pytest.mark.filterwarnings("error")
def test_a_weight_of_0_takes_no_responsibility(rung):
    assert_array_equal(rung([[1, 1]], [[1, 1], [0.1, 0.1]], [0, 1]), [[0, 1]])


@every_rung(m_step)
@pytest.mark.filterwarnings("error")
def test_an_empty_cluster_gets_weight_0_and_means_of_a_half(rung):
    means, weights = rung([[1, 0], [1, 1]], [[0, 1], [0, 1]])
    assert_array_equal(means, [[0.5, 0.5], [1, 0.5]])
    assert_array_equal(weights, [0, 1])


@every_rung(fit)
@pytest.mark.filterwarnings("error")
def test_an_empty_cluster_stays_empty(rung):
    means, weights, history = rung([[1, 0], [1, 1]], [[0.9, 0.9], [0.5, 0.5]], [0, 1], 3)
    assert_array_equal(means, [[0.5, 0.5], [1, 0.5]])
    assert_array_equal(weights, [0, 1])
    assert_allclose(history, np.log([1 / 16, 1 / 4, 1 / 4]), rtol=1e-13)
