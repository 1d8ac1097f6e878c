import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from impls.patterns import group_mean as ladder


def by_pandas(values, labels, groups):
    groups_of = pd.Series(values, dtype=float).groupby(np.asarray(labels))
    means = groups_of.mean().where(groups_of.count() == groups_of.size())  # NaN is not skipped
    return means.reindex(range(groups)).to_numpy()


@given(st.lists(st.tuples(st.integers(-1000, 1000), st.integers(0, 5)), min_size=1))
def test_matches_pandas(rung, pairs):
    values, labels = zip(*pairs, strict=True)
    assert_allclose(rung(values, labels, 7), by_pandas(values, labels, 7), rtol=1e-15)


def test_repeated_labels_all_count_and_an_empty_group_is_nan(rung):
    assert_array_equal(rung([1, 2, 6, 5], [0, 0, 0, 2], 4), [3, np.nan, 5, np.nan])


def test_no_values(rung):
    assert_array_equal(rung([], [], 2), [np.nan, np.nan])
    assert rung([], [], 0).shape == (0,)


def test_nan_infinity_and_huge_values_stay_in_their_groups(rung):
    means = rung([np.nan, 1, np.inf, 1e300, 1e-300, 2], [0, 0, 1, 2, 3, 4], 5)
    assert_array_equal(means, [np.nan, np.inf, 1e300, 1e-300, 2])


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_sum_that_overflows_is_refused(rung):
    with pytest.raises(ValueError, match="group 1 are too large"):
        rung([np.inf, 1e308, 1e308], [0, 1, 1], 2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_sums_that_overflow_in_both_directions_never_give_nan(rung):
    """In the order given they cancel; in pairs, or in several tables, they reach inf - inf."""
    arguments = np.resize([1.7e308, -1.7e308], 64), np.ones(64, int), 2
    if rung in (ladder.partial_numpy, ladder.numba_jit):
        with pytest.raises(ValueError, match="group 1 are too large"):
            rung(*arguments)
    else:
        assert_array_equal(rung(*arguments), [np.nan, 0])


def test_sums_that_overflow_in_different_parts_are_refused(threads):
    with pytest.raises(ValueError, match="group 99 are too large"):
        ladder.numba_jit(np.repeat([1e308, -1e308], 60_000), np.full(120_000, 99), 100)


def test_large_offset(rung, rng):
    values, labels = 1e12 + rng.normal(size=3000), rng.integers(10, size=3000)
    assert_allclose(rung(values, labels, 10), by_pandas(values, labels, 10), rtol=5e-15)


def test_small_integer_types_do_not_wrap(rung):
    assert_array_equal(rung(np.full(300, 200, np.uint8), np.ones(300, bool), 2), [np.nan, 200])


@pytest.mark.parametrize("stray", [-1, 3, -(2**63), np.uint64(2**64 - 1)])
def test_a_label_out_of_range_is_refused(rung, stray):
    with pytest.raises(ValueError, match=r"range\(3\)"):
        rung([1.0, 2.0], np.array([0, stray], type(stray)), 3)


@pytest.mark.parametrize(
    ("values", "labels", "groups", "cause"),
    [
        ([1, 2], [0], 1, "one for each row"),
        ([1, 2], [[0], [0]], 1, "one for each row"),
        ([[1, 2]], [0], 1, "one dimension"),
        ([1], [0.5], 1, "whole numbers"),
        ([1], [np.nan], 1, "whole numbers"),
        ([1], [0], 1.5, "groups must be an integer"),
        ([1], [0], -1, "groups must be at least 0"),
    ],
)
def test_bad_arguments_are_named(rung, values, labels, groups, cause):
    with pytest.raises(ValueError, match=cause):
        rung(values, labels, groups)


def test_in_parts(threads, rng):
    values, labels, groups = ladder.setup(200_003, rng)
    means = ladder.numba_jit(values, labels, groups)
    assert_allclose(means, by_pandas(values, labels, groups), rtol=1e-14)
    assert_array_equal(means, ladder.numba_jit(values, labels, groups))
    labels[-1] = groups
    with pytest.raises(ValueError, match="range"):
        ladder.numba_jit(values, labels, groups)
