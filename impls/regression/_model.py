"""How the rungs of least squares convert and check their arguments."""

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.matrix import readable

_SMALL, _LARGE = 1e-30, 1e30  # values of X between these need no care


def prepared(theta: Array, X: Array, y: Array) -> tuple[Floats, Floats, Floats]:
    """Return (theta, X, y) in float64, with their shapes checked."""
    X = checked_x(X)
    return checked_theta(theta, X), X, checked_y(y, X)


def checked_x(X: Array) -> Floats:
    return _two_dimensional(floats(X))


def checked_x_as_stored(X: Array) -> Array:
    """Like `checked_x`, but X keeps its type: the tuned rungs convert it as they read it."""
    return _two_dimensional(readable(X))


def checked_theta(theta: Array, X: Array) -> Floats:
    return _one_for_each("theta", theta, "column", X.shape[1])


def checked_y(y: Array, X: Array) -> Floats:
    return _one_for_each("y", y, "row", X.shape[0])


def checked_alpha(alpha: float, X: Array) -> float:
    """Return alpha as a float, unless it and X are both too extreme for an update.

    An X near 1e100 needs a rate near 1e-200. Their products with y can then overflow or vanish,
    although the new θ is an ordinary number.
    """
    if not isinstance(alpha, float):
        if np.ndim(alpha):
            raise ValueError(f"alpha must be one number, not shape {np.shape(alpha)}")
        alpha = float(floats(alpha))
    if alpha and not _SMALL**2 < abs(alpha) < _LARGE**2 and _is_extreme(size := _largest(X)):
        raise ValueError(f"X (up to {size:.3g}) and alpha are too far from 1: standardize X first")
    return float(alpha)


def checked_vector(name: str, values: Array) -> Floats:
    values = floats(values)
    if values.ndim != 1:
        raise ValueError(f"{name} must be a flat list of numbers, not shape {values.shape}")
    return values


def check_finite(**arrays: Array) -> None:
    for name, values in arrays.items():
        if not np.isfinite(values).all():
            raise ValueError(f"{name} holds NaN or infinity")


def rescaled(alphas: Floats, X: Floats) -> tuple[Floats, Floats]:
    """Return rates and an X that descend to the same costs, with an X that is not extreme."""
    size = _largest(X)
    if not size < np.inf:
        check_finite(X=X)
    if not _is_extreme(size):
        return alphas, X
    _, exponent = np.frexp(size)  # scaling by a power of two changes no digit
    with np.errstate(over="ignore"):
        return np.ldexp(alphas, 2 * exponent), np.ldexp(X, -exponent)


def _largest(X: Array) -> float:
    return max(float(X.max()), -float(X.min()))


def _is_extreme(size: float) -> bool:
    return 0 < size <= _SMALL or _LARGE <= size < np.inf


def _two_dimensional(X: Array) -> Array:
    if X.ndim != 2 or not X.size:
        raise ValueError(f"X must be m×n with at least one row and one column, not shape {X.shape}")
    return X


def _one_for_each(name: str, values: Array, line: str, count: int) -> Floats:
    values = floats(values)
    if values.shape != (count,):
        raise ValueError(
            f"{name} must hold one value for each {line} of X: shape ({count},), not {values.shape}"
        )
    return values
