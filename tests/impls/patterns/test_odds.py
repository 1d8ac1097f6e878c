import numba
import numpy as np
from numpy.testing import assert_array_equal, assert_array_max_ulp

from impls.patterns._odds import exp_strip
from impls.patterns._tiles import TILE


@numba.njit
def exp_in_place(x):
    for at in range(0, len(x), TILE):
        exp_strip(x, at)
    return x


def test_within_two_ulps_down_through_the_subnormal_numbers():
    x = -np.concatenate([np.linspace(0, 750, 160_000), np.logspace(-320, 300, 16_000)])
    assert_array_max_ulp(exp_in_place(x.copy()), np.exp(x), maxulp=2)


def test_special_values():
    assert_array_equal(
        exp_in_place(np.repeat([0, -0.0, -np.inf, np.nan], 4))[::4], [1, 1, 0, np.nan]
    )
