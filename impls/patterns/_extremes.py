"""Values so small or so large that their squares vanish or overflow.

Two points 1e-170 apart come out 0 apart, and two that are 1e170 apart infinitely far. The rungs
square as usual. The few results that such values touched are then computed again, with scaling.
"""

import numpy as np

from impls._arrays import Array, Floats

# Numbers between these, and the differences of such numbers, have squares with all their digits.
TINY, HUGE = 1e-120, 1e120


def fix_extreme_distances(distances: Floats, X: Floats, Y: Floats) -> Floats:
    """Correct `distances` in place, if any is near 0 or not finite."""
    return distances if _all_in_range(distances) else recompute_extreme_distances(distances, X, Y)


@np.errstate(invalid="ignore", over="ignore")
def recompute_extreme_distances(distances: Floats, X: Floats, Y: Floats) -> Floats:
    """Use `hypot`, which scales before it squares, for the points with an extreme coordinate."""
    for points, others, rows in ((X, Y, distances), (Y, X, distances.T)):
        for n in np.unique(_is_extreme(points).ravel().nonzero()[0] // points.shape[1]):
            suspect = (rows[n] < TINY) | (rows[n] == np.inf)
            rows[n, suspect] = np.hypot.reduce(others[suspect] - points[n], axis=1, initial=0)
    return distances


def fix_extreme_deviations(deviations: Floats, x: Floats, window: int) -> Floats:
    """Correct `deviations` in place. A window is scaled by a power of two, which loses no digit."""
    if _all_in_range(deviations) or not (extreme := _is_extreme(x)).any():
        return deviations
    touched = _any_in_window(extreme, window) & ~_any_in_window(~np.isfinite(x), window)
    for i in np.flatnonzero(touched & ~((deviations > TINY) & (deviations < np.inf))):
        _, exponent = np.frexp(np.abs(x[i : i + window]).max())
        scaled = np.ldexp(x[i : i + window], -exponent)
        deviations[i] = np.ldexp((scaled - scaled[0]).std(), exponent)
    return deviations


def _is_extreme(values: Floats) -> Array:
    sizes = np.abs(values)
    return ((sizes > 0) & (sizes < TINY)) | ((sizes > HUGE) & (sizes < np.inf))


def _all_in_range(results: Floats) -> bool:
    return results.min(initial=1) > TINY and results.max(initial=1) < np.inf


def _any_in_window(flags: Array, window: int) -> Array:
    so_far = np.concatenate([[0], flags.cumsum()])
    return so_far[window:] > so_far[:-window]
