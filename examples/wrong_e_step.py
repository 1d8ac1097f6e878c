"""Wrong on purpose: an E-step that takes exp of its scores without shifting them.

Here n is the number of pixels. `unshifted` is right on MNIST's 784. Past about a thousand, exp
underflows: first the digits go, and then everything is 0/0.
"""

import math

import numpy as np

Array = np.ndarray


def setup(n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    X = rng.integers(2, size=(5, n)).astype(float)
    return X, rng.uniform(0.45, 0.55, size=(2, n)), np.array([0.3, 0.7])


def python_loops(X: Array, means: Array, weights: Array) -> list[list[float]]:
    responsibilities = []
    for row in X:
        scores = [math.log(weight) for weight in weights]
        for k, mean in enumerate(means):
            for x, p in zip(row, mean, strict=True):
                scores[k] += math.log(p if x else 1 - p)
        odds = [math.exp(score - max(scores)) for score in scores]
        responsibilities.append([each / sum(odds) for each in odds])
    return responsibilities


def unshifted(X: Array, means: Array, weights: Array) -> Array:
    odds = np.exp(_scores(X, means, weights))
    return odds / odds.sum(axis=1, keepdims=True)


def shifted(X: Array, means: Array, weights: Array) -> Array:
    scores = _scores(X, means, weights)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _scores(X: Array, means: Array, weights: Array) -> Array:
    return np.log(weights) + X @ np.log(means).T + (1 - X) @ np.log(1 - means).T
