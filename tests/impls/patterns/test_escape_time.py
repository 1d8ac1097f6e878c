import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from impls.patterns import escape_time as ladder


def test_known_points(rung):
    stay = [0, -1, -2, 0.25, 1j, -0.75, -0.12 + 0.75j]
    assert_array_equal(rung(stay, 300), [300] * len(stay))
    # 3; 2, 6; 2i, -4+2i; 1, 2, 5; 0.5, 0.75, 1.06, 1.63, 3.15
    assert_array_equal(rung([3, 2, 2j, 1, 0.5], 300), [1, 2, 2, 3, 5])


def test_the_neck_of_the_set_spells_pi(rung):
    """Boll's observation: -3/4 + εi takes about π / ε steps."""
    assert_array_equal(rung(-0.75 + 1j * np.array([1, 0.1, 0.01, 0.001]), 5000), [3, 33, 315, 3143])


def test_huge_and_missing_points_leave_at_once(rung):
    assert_array_equal(rung([np.nan, np.inf, 1e200j, complex(0, np.nan), 0], 9), [1, 1, 1, 1, 9])


@given(st.lists(st.complex_numbers(max_magnitude=2.5), max_size=30), st.integers(0, 40))
def test_mirror_symmetry_and_a_lower_limit_only_caps(rung, points, limit):
    assert_array_equal(rung(np.conj(points), limit), np.minimum(rung(points, 40), limit))


def test_chaotic_orbits_round_alike(rung, rng):
    """Just off the real axis, near -2, a last bit changes the count."""
    points = rng.uniform(-2, -1.8, size=300) + 1e-40j
    counts = ladder.python_loops(points, 400)
    assert (counts != ladder.python_loops(points + 2.0**-52, 400)).mean() > 0.5
    assert_array_equal(rung(points, 400), counts)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (3, 5), (2, 3, 4)])
def test_the_shape_is_kept(rung, shape):
    counts = rung(np.ones(shape), 10)
    assert (counts.shape, counts.dtype) == (shape, np.int64)
    assert (counts == 3).all()


@pytest.mark.parametrize("limit", [-1, 2.5, 2**63])
def test_a_bad_limit_is_named(rung, limit):
    with pytest.raises(ValueError, match="limit must be"):
        rung([0], limit)


def test_a_high_limit_costs_nothing_once_all_have_left(rung):
    assert_array_equal(rung([1, 3], 2**62), [3, 1])


def test_in_parts(threads, rng):
    arguments = ladder.setup(10_007, rng)
    assert_array_equal(ladder.numba_jit(*arguments), ladder.full_numpy(*arguments))
