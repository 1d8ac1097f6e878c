"""The input on which the least-squares ladders are timed."""

import numpy as np

from impls._arrays import Floats

FEATURES = 8


def noisy_plane(
    rows: int, rng: np.random.Generator, features: int = FEATURES
) -> tuple[Floats, Floats, Floats]:
    """Return (theta, X, y). X has ones and features of variance 1, and y is linear plus noise."""
    X = rng.uniform(-(3**0.5), 3**0.5, size=(rows, features))
    X[:, 0] = 1
    y = X @ rng.uniform(1, 2, size=features) + rng.normal(size=rows)
    return rng.uniform(-1, 0, size=features), X, y
