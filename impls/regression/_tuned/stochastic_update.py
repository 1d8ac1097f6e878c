"""The tuned `stochastic_update`: four rows at a time, with the result of one at a time.

Row by row, the processor would spend its time waiting: each dot product needs the θ of the row
before. Four rows dotted with the same θ, and with each other, do not wait, and three short
corrections then give each the residual that it would have seen.
"""

import math
from typing import Any

import numpy as np

from impls._arrays import Array, Floats
from impls._compiled.jit import inline, serial
from impls._compiled.matrix import Matrix, matrix_fields, read_rows
from impls._compiled.pointers import Doubles, prefetch
from impls._compiled.scratch import clear, new_scratch, padded, scratch_of
from impls._compiled.vectors import LANES, fma, four_sums, load, load_first, splat, store
from impls.regression._tuned.lines import Lines, four_lines

_LANES = 4  # each step waits for θ, which a wider vector takes longer to sum and to store
_PREFETCH_DISTANCE = 512  # elements


def one_pass(theta: Floats, X: Array, y: Floats, alpha: float) -> Floats:
    matrix, (m, n) = matrix_fields(X), X.shape
    rows = min(m, max(4 if X.flags.c_contiguous else 128, 2048 // n & -4))
    theta, scratch = theta.copy(), new_scratch(1, 2 * (n + LANES) + (2 * n + 8) * rows)
    _pass(theta, matrix, y.ravel(), alpha, rows, scratch)
    return theta


@serial
def _pass(
    result: Doubles, X: Matrix, y: Doubles, alpha: float, tile_rows: int, scratch: Doubles
) -> float:
    """Update `result` in place, through a copy that is padded to whole vectors."""
    n, theta, width = X.n, scratch_of(scratch, 0), padded(X.n, LANES)
    zeros, buffer = theta + width, theta + 2 * width  # a row of zeros changes nothing
    clear(zeros, n)
    for j in range(0, n, LANES):
        store(theta, j, load_first(result, j, n - j))
    for first in range(0, X.m, tile_rows):
        rows = min(tile_rows, X.m - first)
        tile, stride = read_rows(X, first, rows, buffer)
        for i in range(0, rows, 4):
            lines = four_lines(tile + i * stride, stride, rows - i, zeros)
            targets = load_first(y, first + i, rows - i, splat(0.0, 4))
            _four_rows(lines, n, targets, alpha, theta)
    finite = True
    for j in range(n):
        finite &= math.isfinite(theta[j])
    for j in range(n):
        result[j] = theta[j] if finite else np.nan
    return 0.0


@inline
def _four_rows(lines: Lines, n: int, targets: Any, alpha: float, theta: Doubles) -> None:
    """Update θ by the rows a, b, c and d. `ab` is a·b, and `a_theta` is a·θ."""
    a_theta = b_theta = c_theta = d_theta = ab = ac = ad = bc = bd = cd = splat(0.0, _LANES)
    ahead = lines[0] + max(_PREFETCH_DISTANCE, 4 * n)
    for j in range(0, n, _LANES):
        for offset in range(0, 4 * _LANES, 8):
            prefetch(ahead + (4 * j + offset))
        a, b, c, d = _load_four(lines, j, n)
        t = load(theta, j, _LANES)
        a_theta, b_theta = fma(a, t, a_theta), fma(b, t, b_theta)
        c_theta, d_theta = fma(c, t, c_theta), fma(d, t, d_theta)
        ab, ac, ad = fma(a, b, ab), fma(a, c, ac), fma(a, d, ad)
        bc, bd, cd = fma(b, c, bc), fma(b, d, bd), fma(c, d, cd)
    early, late = -alpha * four_sums(ab, ac, ad, bc), -alpha * four_sums(bd, cd, bd, cd)
    uncorrected = fma(four_sums(a_theta, b_theta, c_theta, d_theta), -alpha, alpha * targets)
    # p, q, r and s are α times each row's residual, corrected for the rows before it.
    p = splat(uncorrected[0], _LANES)
    q = fma(early[0], p, uncorrected[1])
    r = fma(early[3], q, fma(early[1], p, uncorrected[2]))
    s = fma(late[1], r, fma(late[0], q, fma(early[2], p, uncorrected[3])))
    for j in range(0, n, _LANES):
        a, b, c, d = _load_four(lines, j, n)
        store(theta, j, fma(d, s, fma(c, r, fma(b, q, fma(a, p, load(theta, j, _LANES))))))


@inline
def _load_four(lines: Lines, j: int, n: int) -> tuple[Any, ...]:
    zero = splat(0.0, _LANES)
    a, b = load_first(lines[0], j, n - j, zero), load_first(lines[1], j, n - j, zero)
    return a, b, load_first(lines[2], j, n - j, zero), load_first(lines[3], j, n - j, zero)
