"""The compiled stochastic pass.

Row by row, the processor would spend its time waiting: each dot product needs the θ of the row
before. Four rows dotted with the same θ, and with each other, do not wait, and three short
corrections then give each the residual that it would have seen.
"""

import math

import numpy as np

from impls._arrays import Array, Floats
from impls._jit import inline, jit
from impls._simd import LANES, fma, load, load_first, prefetch, splat, store
from impls.regression._lines import Vector, add_lines, dots, sums
from impls.regression._memory import at, frozen, room_of, workspace
from impls.regression._tiles import Fields, Table, describe, fetch, flip, in_fours

_AHEAD = 512  # elements between the row in use and the one being fetched


def one_pass(theta: Floats, X: Array, y: Floats, alpha: float) -> Floats:
    table = describe(X)
    _, _, m, n, by_columns, _ = table
    width = in_fours(n)
    rows = max(128 if by_columns else LANES, 2048 // width & -LANES)
    rows = min(rows, in_fours(m))
    theta = theta.copy()
    _pass(theta, table, frozen(y), alpha, rows, width, workspace(1, width * (1 + 2 * rows)))
    return theta


@jit
def _pass(
    theta: Floats, table: Fields, y: Floats, alpha: float, tile_rows: int, width: int, space: Floats
) -> None:
    X, padded = Table(*table), room_of(space, 0)
    widened, flipped = at(padded, width), at(padded, width * (1 + tile_rows))
    for j in range(0, X.n, LANES):
        store(padded, j, load_first(theta, j, X.n - j))
    for first in range(0, X.m, tile_rows):
        rows = min(tile_rows, X.m - first)
        tile, stride = fetch(X, first, rows, widened, gaps=True)
        if X.by_columns:
            flip(tile, stride, X.n, rows, flipped, width)
            tile, stride = flipped, width
        _on_rows(tile, stride, rows, X.n, at(y, first), alpha, padded)
    finite = True
    for j in range(X.n):
        finite &= math.isfinite(padded[j])
    for j in range(X.n):
        theta[j] = padded[j] if finite else np.nan


@jit
def _on_rows(
    tile: Floats, stride: int, rows: int, n: int, y: Floats, alpha: float, theta: Floats
) -> None:
    whole = rows & -LANES
    for i in range(0, whole, LANES):
        _four_rows(at(tile, i * stride), stride, n, at(y, i), alpha, theta)
    for i in range(whole, rows):
        row = at(tile, i * stride)
        add_lines(row, 0, 1, n, alpha * (y[i] - dots(row, 0, 1, n, theta)), theta)


@inline
def _four_rows(tile: Floats, stride: int, n: int, y: Floats, alpha: float, theta: Floats) -> None:
    """The rows are a, b, c and d; `ab` is a·b, and `a_theta` is a·θ."""
    a_theta = b_theta = c_theta = d_theta = ab = ac = ad = bc = bd = cd = splat(0.0)
    ahead = max(_AHEAD, LANES * stride)
    for j in range(0, n, LANES):
        prefetch(tile, ahead + 4 * j)
        prefetch(tile, ahead + 4 * j + 8)
        a, b, c, d = _load_four(tile, stride, j, n)
        t = load(theta, j)
        a_theta, b_theta = fma(a, t, a_theta), fma(b, t, b_theta)
        c_theta, d_theta = fma(c, t, c_theta), fma(d, t, d_theta)
        ab, ac, ad = fma(a, b, ab), fma(a, c, ac), fma(a, d, ad)
        bc, bd, cd = fma(b, c, bc), fma(b, d, bd), fma(c, d, cd)
    early, late = -alpha * sums(ab, ac, ad, bc), -alpha * sums(bd, cd, bd, cd)
    alone = fma(sums(a_theta, b_theta, c_theta, d_theta), -alpha, alpha * load(y, 0))
    p = splat(alone[0])
    q = fma(early[0], p, alone[1])
    r = fma(early[3], q, fma(early[1], p, alone[2]))
    s = fma(late[1], r, fma(late[0], q, fma(early[2], p, alone[3])))
    for j in range(0, n, LANES):
        a, b, c, d = _load_four(tile, stride, j, n)
        store(theta, j, fma(d, s, fma(c, r, fma(b, q, fma(a, p, load(theta, j))))))


@inline
def _load_four(tile: Floats, stride: int, j: int, n: int) -> tuple[Vector, ...]:
    b, c, d = j + stride, j + 2 * stride, j + 3 * stride
    left = n - j
    if left >= LANES:
        return load(tile, j), load(tile, b), load(tile, c), load(tile, d)
    return (
        load_first(tile, j, left),
        load_first(tile, b, left),
        load_first(tile, c, left),
        load_first(tile, d, left),
    )
