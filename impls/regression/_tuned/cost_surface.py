"""The tuned `cost_surface`, once `qr` has reduced the m rows to three: a vector of θ₁ at a time."""

import numpy as np

from impls._arrays import Floats
from impls._compiled.jit import serial
from impls._compiled.pointers import Doubles
from impls._compiled.vectors import LANES, fma, load_first, store_first
from impls.regression._model import check_finite


def grid_of_costs(theta0s: Floats, theta1s: Floats, R: Floats, m: int) -> Floats:
    surface = np.empty((len(theta0s), len(theta1s)))
    if _fill_grid(theta0s.ravel(), theta1s.ravel(), *surface.shape, R, 1 / (2 * m), surface):
        check_finite(theta0s=theta0s, theta1s=theta1s)
    return surface


@serial
def _fill_grid(
    theta0s: Doubles, theta1s: Doubles, A: int, B: int, R: Doubles, scale: float, surface: Doubles
) -> float:
    """Write the A×B costs, from the 3×3 triangle R. Return NaN unless both axes are finite."""
    zero_if_finite = 0.0
    for b in range(B):
        zero_if_finite += 0 * theta1s[b]
    for a in range(A):
        zero_if_finite += 0 * theta0s[a]
        start = R[0] * theta0s[a] - R[2]
        for b in range(0, B, LANES):
            theta1 = load_first(theta1s, b, B - b)
            first, second, third = fma(theta1, R[1], start), fma(theta1, R[4], -R[5]), R[8]
            squares = fma(first, first, fma(second, second, third * third))
            store_first(surface, a * B + b, squares * scale, B - b)
    return zero_if_finite
