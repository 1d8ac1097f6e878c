"""Run every tuned rung with a page that cannot be touched right beside each of its arrays.

That goes for the arguments, and for the results and scratch memory that it allocates. A load or
store out of bounds kills this process, and `test_guard_pages` runs it for each vector width.
"""

import ctypes
import faulthandler
import itertools
import mmap
import sys
from importlib import import_module
from unittest.mock import patch

import numpy as np
from numpy.testing import assert_allclose

from impls._compiled.vectors import LANES


def forbid_page(address):
    page = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        assert ctypes.windll.kernel32.VirtualProtect(*page, no_access, ctypes.byref(before))
    else:
        assert ctypes.CDLL(None).mprotect(*page, 0) == 0


def guarded(shape, dtype, at_the_end):
    """An array that starts or ends at such a page. Until written, its floats are NaN."""
    page, size = mmap.PAGESIZE, int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    memory[page : page + room] = 255
    for start in (0, page + room):
        forbid_page(memory.ctypes.data + start)
    start = page + (room - size) * at_the_end
    return memory[start : start + size].view(dtype).reshape(shape)


def problems(rng, N, D, K):
    """Each ladder's arguments for N rows, D columns and K of whatever it has a third size for."""
    X, bits, y = rng.normal(size=(N, D)), 1.0 * (rng.random((N, D)) < 0.4), rng.normal(size=N)
    theta, centres, weights = rng.normal(size=D), rng.normal(size=(K, D)), np.full(K, 1 / K)
    means = 0.4 + rng.uniform(-0.1, 0.1, (K, D)) / D
    return {
        "mixture.e_step": (bits, means, weights),
        "mixture.m_step": (bits, rng.dirichlet(np.ones(K), size=N)),
        "mixture.log_likelihood": (bits, means, weights),
        "mixture.fit": (bits, means, weights, 2),
        "patterns.escape_time": (X + 1j * theta, 5 * K),
        "patterns.gaussian_e_step": (X, centres, np.tile(np.eye(D) + 1, (K, 1, 1)), weights),
        "patterns.group_mean": (y, rng.integers(K, size=N), K),
        "patterns.kmeans_step": (X, centres),
        "patterns.pairwise_distances": (centres, X),
        "patterns.rolling_std": (rng.normal(size=N + D - 1), D),
        "patterns.softmax_gradient": (X, rng.integers(D, size=N)),
        "patterns.viterbi": (theta, rng.normal(size=(D, D)), rng.normal(size=(2, K, D))),
        "regression.predict": (theta, X),
        "regression.cost": (theta, X, y),
        "regression.standardize": (X,),
        "regression.batch_update": (theta, X, y, 0.01),
        "regression.stochastic_update": (theta, X, y, 0.001),
        "regression.normal_equation": (X, y),
        "regression.cost_surface": (theta, weights, rng.normal(size=(N, 2)), y),
        "regression.rate_sweep": (weights / D, X, y, 1),
    }


def beside_a_guard(value, at_the_end, order, narrow):
    if not isinstance(value, np.ndarray):
        return value
    if narrow and value.ndim == 2 and np.isin(value, (0, 1)).all():
        value = value.astype(bool)
    turned = value.T if order == "F" else value
    copy = guarded(turned.shape, value.dtype, at_the_end)
    copy[...] = turned
    return copy.T if order == "F" else copy


def check(name, arguments):
    ladder = import_module(f"impls.{name}")
    expected = ladder.full_numpy(*arguments)
    for at_the_end, order, narrow in itertools.product((True, False), "CF", (False, True)):
        if narrow and not name.startswith("mixture"):
            continue

        def empty(shape, dtype=float, at_the_end=at_the_end):
            return guarded(shape, dtype, at_the_end)

        given = [beside_a_guard(value, at_the_end, order, narrow) for value in arguments]
        with patch("numpy.empty", empty):
            result = ladder.numba_jit(*given)
        pairs = (
            zip(result, expected, strict=True) if type(result) is tuple else [(result, expected)]
        )
        for got, wanted in pairs:
            assert_allclose(got, wanted, rtol=1e-9, atol=1e-10, err_msg=name)


SHAPES = [
    *[(1, 1, 1), (2, 3, 2), (3, 33, 3), (7, 4, 5), (8, 8, 8), (9, 5, 9), (33, 2, 33)],
    *[(31, 9, 4), (64, 64, 16), (65, 1, 17), (70, 67, 2), (131, 19, 13), (1101, 7, 3)],
]

if __name__ == "__main__":
    faulthandler.enable()
    for shape in SHAPES:
        for name, arguments in problems(np.random.default_rng(0), *shape).items():
            check(name, arguments)
    print(LANES)
