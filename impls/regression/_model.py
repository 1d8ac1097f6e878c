"""What every rung of least squares does to its arguments before its own work."""

import numpy as np

from impls._arrays import Array, Floats, floats
from impls._compiled.matrix import readable


def table(X: Array) -> Floats:
    """X in float64, with its shape checked."""
    return _two_dimensional(floats(X))


def as_stored(X: Array) -> Array:
    """X in the type and order that it came in, with its shape checked."""
    return _two_dimensional(readable(X))


def coefficients(theta: Array, X: Array) -> Floats:
    return _one_for_each("theta", theta, "column", X.shape[1])


def targets(y: Array, X: Array) -> Floats:
    return _one_for_each("y", y, "row", X.shape[0])


def prepared(theta: Array, X: Array, y: Array) -> tuple[Floats, Floats, Floats]:
    """(theta, X, y) in float64, with their shapes checked."""
    X = table(X)
    return coefficients(theta, X), X, targets(y, X)


def rate(alpha: float) -> float:
    if getattr(alpha, "ndim", 0) or isinstance(alpha, (list, tuple)):
        raise ValueError(f"alpha must be one number, not shape {np.shape(alpha)}")
    return float(alpha)


def vector(name: str, values: Array) -> Floats:
    values = floats(values)
    if values.ndim != 1:
        raise ValueError(f"{name} must be a flat list of numbers, not shape {values.shape}")
    return values


def check_finite(**arrays: Array) -> None:
    for name, values in arrays.items():
        if not np.isfinite(values).all():
            raise ValueError(f"{name} holds NaN or infinity")


def rescaled(alphas: Floats, X: Floats) -> tuple[Floats, Floats]:
    """Rates and an X that descend to the same costs, with no product near the ends of float64."""
    largest = max(X.max(), -X.min())
    if not largest < np.inf:
        check_finite(X=X)
    if largest == 0 or 1e-30 < largest < 1e30:
        return alphas, X
    _, exponent = np.frexp(largest)  # a power of two changes no digit
    with np.errstate(over="ignore"):
        return np.ldexp(alphas, 2 * exponent), np.ldexp(X, -exponent)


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
