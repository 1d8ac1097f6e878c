"""What `normal_equation` does about dependent columns: the test for them, and the fallback."""

import numpy as np

from impls._arrays import Array, Floats, floats
from impls.regression._model import check_finite

_EPSILON = float(np.finfo(np.float64).eps)
_SIMILAR = 100  # columns whose largest values are within this factor


def largest_condition(m: int) -> float:
    """Return the condition number above which columns count as dependent.

    It is that of `lstsq`, lowered for few rows to leave room for the rounding of the QR.
    """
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
    """The shortest θ among those that fit best.

    `lstsq` takes for rounding noise whatever is small beside the largest column, which is right
    only where the columns are of a similar size.
    """
    X, y = floats(X), floats(y)
    check_finite(X=X, y=y)
    sizes = np.abs(X).max(axis=0)
    if sizes.max() <= _SIMILAR * sizes.min(where=sizes > 0, initial=np.inf):
        return floats(np.linalg.lstsq(X, y)[0])
    sizes[sizes == 0] = 1
    R = floats(np.linalg.qr(np.column_stack([X / sizes, y]), mode="r"))
    basis, combinations = _in_terms_of_a_basis(R, sizes, 1 / largest_condition(len(X)))
    # Every θ with M θ = fit is a best fit. Large columns were chosen first, so M is well scaled.
    M, fit = combinations[:, :-1] * sizes / sizes[basis, None], combinations[:, -1] / sizes[basis]
    return floats(np.linalg.solve(M @ M.T, fit) @ M)


def _in_terms_of_a_basis(R: Floats, sizes: Floats, noise: float) -> tuple[list[int], Floats]:
    """Return (independent columns of R, each column as a combination of those). R is overwritten.

    This is Gram-Schmidt, taking next the column of which most remains in its own units. A column
    is dependent once what remains of it is no more than the rounding of what was taken away. The
    last column, y, is never chosen.
    """
    lengths = np.linalg.norm(R[:, :-1], axis=0)
    basis: list[int] = []
    combinations = np.zeros(R.shape)
    for k in range(len(R)):
        remaining = np.linalg.norm(R[:, :-1], axis=0)
        rounding = noise * (lengths + lengths[basis] @ abs(combinations[:k, :-1]))
        dependent = np.flatnonzero(remaining <= rounding)
        R[:, dependent] = remaining[dependent] = 0
        if not remaining.any():
            break
        basis.append(pivot := int(np.argmax(remaining / lengths.max() * sizes)))
        combinations[k] = R[:, pivot] @ R / remaining[pivot] ** 2
        combinations[k, pivot] = 1
        R -= np.outer(R[:, pivot], combinations[k])
        combinations[:k] -= np.outer(combinations[:k, pivot], combinations[k])
    return basis, combinations[: len(basis)]
