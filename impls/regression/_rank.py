"""The test of rank and the fallback that all rungs of `normal_equation` share."""

import numpy as np

from impls._arrays import Array, Floats, floats
from impls.regression._model import check_finite

EPSILON = float(np.finfo(np.float64).eps)


def has_full_rank(triangle: Floats, m: int) -> bool:
    """Whether the m×n X behind `triangle`, the [R z] of [X y], has independent columns.

    R has the singular values and column lengths of X. The cut-off is that of `lstsq`, but on
    columns of unit length, so that the units of a column do not count.
    """
    R = triangle[:, :-1]
    if m < R.shape[1] or not np.isfinite(triangle).all() or not R.diagonal().all():
        return False
    singular = np.linalg.svd(R / np.hypot.reduce(R, axis=0), compute_uv=False)
    return singular[-1] > EPSILON * m * singular[0]


def least_norm(X: Array, y: Array) -> Floats:
    X, y = floats(X), floats(y)
    check_finite(X=X, y=y)
    return np.linalg.lstsq(X, y)[0]
