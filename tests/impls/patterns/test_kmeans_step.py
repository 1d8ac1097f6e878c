import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from impls.patterns import kmeans_step as ladder


def assert_right(result, X, centres):
    labels = cdist(X, centres, "sqeuclidean").argmin(axis=1)
    means = [X[labels == k].mean(axis=0) if k in labels else old for k, old in enumerate(centres)]
    assert_array_equal(result[1], labels)
    assert_allclose(result[0], means, rtol=1e-13)


def test_matches_scikit_learn(rung, rng):
    X, centres = ladder.setup(300, rng)
    fitted = KMeans(len(centres), init=centres, n_init=1, max_iter=1).fit(X)
    moved, _ = rung(X, centres)
    assert_allclose(moved, fitted.cluster_centers_, atol=1e-13)
    assert_array_equal(rung(X, moved)[1], fitted.labels_)  # its labels are those of the new centres


@given(st.integers(0, 40), st.integers(1, 9), st.integers(1, 9))
def test_whole_numbers_with_many_ties(rung, N, K, D):
    X, centres = np.split(np.random.default_rng(0).integers(3, size=(N + K, D)), [N])
    assert_right(rung(X, centres), X, centres)


def test_a_tie_goes_to_the_first_and_an_empty_cluster_stays(rung):
    moved, labels = rung([[1], [5]], [[0], [2], [2], [99]])
    assert (moved.tolist(), labels.tolist()) == ([[1], [5], [2], [99]], [0, 1])


@pytest.mark.parametrize("order", "CF")
def test_ties_that_rounding_decides_fall_alike(rung, rng, order):
    """The centres are permutations of one another, so each point is equally far from all."""
    centres = rng.permuted(np.tile(rng.normal(size=19), (6, 1)), axis=1)
    X = np.outer(rng.normal(size=50), np.ones(19))
    labels = ladder.python_loops(X, centres)[1]
    assert len(set(labels)) > 2
    assert_array_equal(rung(X.copy(order), centres.copy(order))[1], labels)


def test_tight_clusters_far_from_the_origin(rung, rng):
    X = np.tile([[1e9], [-1e9]], (30, 1)) + 1e-3 * rng.normal(size=(60, 3))
    assert_right(rung(X, X[:6]), X, X[:6])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("argument", range(2))
def test_nan_and_infinity_are_refused(rung, rng, bad, argument):
    arguments = ladder.setup(21, rng)
    arguments[argument][-2, 3] = bad
    with pytest.raises(ValueError, match="must be finite"):
        rung(*arguments)


def test_centres_too_close_to_square_are_refused_but_a_tiny_value_is_not(rung):
    with pytest.raises(ValueError, match="too small to square"):
        rung([[3e-170]], [[1e-170], [3e-170]])
    assert rung([[1e-170, 2]], [[1e-170, 0], [3e-170, 3]])[1].tolist() == [1]


def test_centres_whose_sums_could_overflow_are_refused(rung):
    with pytest.raises(ValueError, match="sums overflow"):
        rung([[1e308], [1e308]], [[1e308]])


@pytest.mark.parametrize("shapes", [((3, 2), (3, 1)), (3, 3), ((3, 2), (0, 2)), ((3, 0), (2, 0))])
def test_bad_shapes_are_named(rung, shapes):
    with pytest.raises(ValueError, match="X must be N×D"):
        rung(*map(np.zeros, shapes))


def test_in_parts(threads, rng):
    X, centres = rng.random((20_003, 7)), rng.random((13, 7))
    result = ladder.numba_jit(X, centres)
    assert_right(result, X, centres)
    np.testing.assert_equal(result, ladder.numba_jit(X, centres))
    X[-1, 0] = np.nan
    with pytest.raises(ValueError, match="must be finite"):
        ladder.numba_jit(X, centres)


@pytest.mark.parametrize("D", [1, 2, 7, 50])
@pytest.mark.parametrize("unit", [1e-100, 1e-13, 1e-11, 1, 1e11, 1e100])
def test_the_float32_estimate_never_changes_a_label(rng, D, unit):
    """Each run of 32 points has one that is nearly midway between two centres, or very far out."""
    centres = rng.normal(size=(5, D))
    X = centres[rng.integers(5, size=32 * 600)]
    pairs = centres[rng.integers(5, size=(2, 600))]
    lean = rng.choice([-1, 1], size=(600, 1)) * np.logspace(-17, -3, 600)[:, None]
    X[::32] = pairs.mean(axis=0) + lean * (pairs[0] - pairs[1])
    X[: 32 * 100 : 32] = rng.normal(size=(100, D)) * np.logspace(0, 45, 100)[:, None]
    arguments = X * unit, centres * unit
    assert_array_equal(ladder.numba_jit(*arguments)[1], ladder.full_numpy(*arguments)[1])
