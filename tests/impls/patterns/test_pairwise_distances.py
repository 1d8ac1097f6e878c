import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from impls.patterns import pairwise_distances as ladder


@given(st.integers(0, 20), st.integers(0, 36), st.integers(0, 9))
def test_matches_scipy(rung, N, M, D):
    X, Y = np.split(np.random.default_rng(0).normal(size=(N + M, D)), [N])
    assert_allclose(rung(X, Y), cdist(X, Y), rtol=1e-15, strict=True)


def test_far_from_the_origin(rung):
    assert_array_equal(rung([[1e8, 1e8]], [[1e8 + 1, 1e8], [1e8 + 3, 1e8 - 4]]), [[1, 5]])


def test_near_duplicates_in_clusters_far_apart(rung, rng):
    """No one shift brings both clusters near the origin."""
    X = np.repeat([[1e6], [-1e6]], 10, axis=0) + 1e-7 * rng.normal(size=(20, 5))
    distances = rung(X, X)
    assert_allclose(distances, cdist(X, X), rtol=1e-15)
    assert_array_equal(distances, distances.T)
    assert not distances.diagonal().any()


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e300])
def test_gaps_whose_squares_leave_float64(rung, rng, unit):
    X, Y = rng.normal(size=(5, 3)), rng.normal(size=(40, 3))
    X[0] = Y[0] = 0
    assert_allclose(rung(X * unit, Y * unit), cdist(X, Y) * unit, rtol=1e-14)


def test_unsigned_coordinates_do_not_wrap(rung):
    assert_array_equal(rung(np.uint8([[0], [255]]), np.uint8([[200]])), [[200], [55]])


def test_nan_and_infinity_stay_with_their_points(rung, rng):
    X, Y = rng.normal(size=(5, 6)), rng.normal(size=(18, 6))
    X[1, 2], Y[17, 5] = np.nan, np.inf
    assert_allclose(rung(X, Y), cdist(X, Y), rtol=1e-15)


@pytest.mark.parametrize("shapes", [((3, 2), (3, 1)), (3, 3), ((3, 2), 2), ((1, 3, 2), (3, 2))])
def test_bad_shapes_are_named(rung, shapes):
    with pytest.raises(ValueError, match="X must be N×D"):
        rung(*map(np.zeros, shapes))


@pytest.mark.parametrize(
    ("N", "M", "D"), [(301, 403, 17), (3, 30_001, 6), (30_001, 2, 6), (19, 37, 3100)]
)
def test_in_parts(threads, rng, N, M, D):
    X, Y = rng.normal(size=(N, D)), rng.normal(size=(M, D))
    assert_allclose(ladder.numba_jit(X, Y), cdist(X, Y), rtol=1e-14)
