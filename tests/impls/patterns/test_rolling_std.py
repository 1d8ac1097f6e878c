import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from impls.patterns import rolling_std as ladder


def exact(x, window):
    """The standard library works in fractions, and rounds once."""
    return [statistics.pstdev(x[i : i + window]) for i in range(len(x) - window + 1)]


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=70), st.data())
def test_matches_exact_arithmetic(rung, x, data):
    window = data.draw(st.integers(1, len(x)))
    assert_allclose(rung(x, window), exact(x, window), rtol=1e-14)


def test_matches_pandas(rung, rng):
    x = rng.normal(size=300)
    assert_allclose(rung(x, 20), pd.Series(x).rolling(20).std(ddof=0)[19:], rtol=1e-12)


@pytest.mark.parametrize("window", [2, 7, 32])
@pytest.mark.parametrize(
    "disturbance",
    [np.full(120, 1e13), np.repeat([0, 1e12, -1e6], 40), 1e15 * (np.arange(120) % 47 == 31)],
    ids=["offset", "level shifts", "spikes"],
)
def test_hard_series(rung, rng, disturbance, window):
    x = rng.normal(size=120) + disturbance
    assert_allclose(rung(x, window), exact(x.tolist(), window), rtol=1e-14)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e300])
def test_values_whose_squares_leave_float64(rung, rng, unit):
    x = np.concatenate([rng.normal(size=9), unit * rng.normal(size=9), np.zeros(9)])
    assert_allclose(rung(x, 4), exact(x.tolist(), 4), rtol=1e-14)
    assert_allclose(rung([unit, 3 * unit, np.nan], 2), [unit, np.nan], rtol=1e-14)


def test_a_constant_window_is_exactly_zero(rung, rng):
    x = np.concatenate([1e9 * rng.normal(size=23), np.full(40, 0.1), rng.normal(size=9)])
    assert_array_equal(np.flatnonzero(rung(x, 7) == 0), range(23, 57))


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("window", [1, 2, 5])
def test_a_bad_value_spoils_only_its_own_windows(rung, rng, bad, window):
    clean = rng.normal(size=27)
    for at in range(len(clean)):
        x, expected = clean.copy(), np.array(exact(clean.tolist(), window))
        x[at], expected[max(0, at - window + 1) : at + 1] = bad, np.nan
        assert_allclose(rung(x, window), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("x", "window", "cause"),
    [
        ([1, 2], 3, "fill a window of 3"),
        ([[1], [2]], 1, "one dimension"),
        ([1, 2], 0, "at least 1"),
        ([1, 2], 1.5, "integer"),
    ],
)
def test_bad_arguments_are_named(rung, x, window, cause):
    with pytest.raises(ValueError, match=cause):
        rung(x, window)


def test_every_short_length_and_window(rng):
    for length in range(1, 45):
        x = rng.normal(size=length)
        for window in range(1, length + 1):
            assert_allclose(ladder.numba_jit(x, window), ladder.full_numpy(x, window), rtol=1e-14)


@pytest.mark.parametrize("window", [3, 1000, 100_000])
def test_in_parts(threads, rng, window):
    x = 1e9 + rng.normal(size=230_001)
    x[window - 1] = 1e14  # on a seam, from which the other values are measured
    result = ladder.numba_jit(x, window)
    for i in [*rng.integers(len(result), size=40), 0, 1, len(result) - 1]:
        assert result[i] == pytest.approx((x[i : i + window] - 1e9).std(), rel=1e-12)
    assert_array_equal(result, ladder.numba_jit(x, window))
