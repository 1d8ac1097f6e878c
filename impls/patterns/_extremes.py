"""Values so small or so large that their squares vanish or overflow.

Two points 1e-170 apart come out 0 apart, and two that are 1e170 apart infinitely far. The rungs
square as usual, and what such values touched is then measured again, scaled to fit.
"""

import numpy as np

from impls._arrays import Array, Floats

# Numbers between these, and the gaps between such numbers, have squares with all their digits.
TINY, HUGE = 1e-120, 1e120


def extreme(values: Floats) -> Array:
    sizes = np.abs(values)
    return ((sizes > 0) & (sizes < TINY)) | ((sizes > HUGE) & (sizes < np.inf))


def mend_distances(distances: Floats, X: Floats, Y: Floats) -> Floats:
    return distances if _ordinary(distances) else remeasure(distances, X, Y)


@np.errstate(invalid="ignore", over="ignore")
def remeasure(distances: Floats, X: Floats, Y: Floats) -> Floats:
    for points, others, rows in ((X, Y, distances), (Y, X, distances.T)):
        for n in np.unique(extreme(points).ravel().nonzero()[0] // points.shape[1]):
            doubtful = (rows[n] < TINY) | (rows[n] == np.inf)
            rows[n, doubtful] = np.hypot.reduce(others[doubtful] - points[n], axis=1, initial=0)
    return distances


def mend_deviations(deviations: Floats, x: Floats, window: int) -> Floats:
    if _ordinary(deviations) or not (odd := extreme(x)).any():
        return deviations
    touched = _in_each_window(odd, window) & ~_in_each_window(~np.isfinite(x), window)
    for i in np.flatnonzero(touched & ~((deviations > TINY) & (deviations < np.inf))):
        _, exponent = np.frexp(np.abs(x[i : i + window]).max())
        scaled = np.ldexp(x[i : i + window], -exponent)
        deviations[i] = np.ldexp((scaled - scaled[0]).std(), exponent)
    return deviations


def _ordinary(results: Floats) -> bool:
    return results.min(initial=1) > TINY and results.max(initial=1) < np.inf


def _in_each_window(flags: Array, window: int) -> Array:
    so_far = np.concatenate([[0], flags.cumsum()])
    return so_far[window:] > so_far[:-window]
