"""The test of rank and the fallback of `normal_equation`."""

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._jit import jit
from impls.regression._model import check_finite

_EPSILON = float(np.finfo(np.float64).eps)


def largest_condition(m: int) -> float:
    """Where columns count as dependent: as in `lstsq`, with room for the rounding of a small QR."""
    return 1 / (_EPSILON * max(m, 100))


def has_full_rank(triangle: Floats, m: int) -> bool:
    """Whether the m×n X behind `triangle`, the [R z] of [X y], has independent columns.

    R has the singular values and column lengths of X. The columns are scaled to unit length,
    so that their units do not count.
    """
    R = triangle[:, :-1]
    if m < R.shape[1] or not np.isfinite(triangle).all() or not R.diagonal().all():
        return False
    singular = np.linalg.svd(R / np.hypot.reduce(R, axis=0), compute_uv=False)
    return singular[0] < largest_condition(m) * singular[-1]


def least_norm(X: Array, y: Array) -> Floats:
    X, y = floats(X), floats(y)
    check_finite(X=X, y=y)
    return floats(np.linalg.lstsq(X, y)[0])


@jit
def back_substitute(R: Floats, theta: Floats) -> float:
    """Solve for θ, and return a bound on the condition number of the columns at unit length.

    The bound is the same substitution with every sign at its worst, which no row sum of the
    inverse can exceed. It costs n² steps where singular values cost n³.
    """
    n = len(theta)
    bound = 0.0
    for k in range(n - 1, -1, -1):
        worst = 1.0
        for j in range(k + 1, n):
            worst += abs(R[k, j]) * theta[j]
        theta[k] = worst / abs(R[k, k])
        size = 0.0
        for i in range(k + 1):
            size += abs(R[i, k])
        bound += size * theta[k]
    for k in range(n - 1, -1, -1):
        rest = R[k, n]
        for j in range(k + 1, n):
            rest -= R[k, j] * theta[j]
        theta[k] = rest / R[k, k]
    return n * bound
