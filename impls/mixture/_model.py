"""What the ladders of the mixture share: checking the arguments, and small pieces of algebra."""

import numpy as np

from impls._arrays import Array, Floats, floats

SMALLEST_MEAN = 1e-15
EMPTY_MEAN = 0.5


def check_shapes(X: Array, means: Array, weights: Array) -> None:
    if X.ndim != 2 or means.ndim != 2 or X.shape[1] != means.shape[1]:
        raise ValueError(f"X must be N×D and means K×D, not {X.shape} and {means.shape}")
    if weights.shape != means.shape[:1] or not len(weights):
        raise ValueError(
            f"weights must hold one value for each row of means, and at least one: "
            f"got shapes {weights.shape} and {means.shape}"
        )


def check_responsibilities(X: Array, responsibilities: Array) -> None:
    shape = responsibilities.shape
    if X.ndim != 2 or len(shape) != 2 or shape[0] != len(X) or not shape[1]:
        raise ValueError(
            f"X must be N×D and responsibilities N×K, with K at least 1, not {X.shape} and {shape}"
        )


def prepared(X: Array, means: Array, weights: Array) -> tuple[Floats, Floats, Floats]:
    """Return (X, means clipped away from 0 and 1, log weights) in float64, with shapes checked."""
    X, means, weights = floats(X), floats(means), floats(weights)
    check_shapes(X, means, weights)
    with np.errstate(divide="ignore"):  # a weight of 0 is allowed: its score is -inf
        return X, np.clip(means, SMALLEST_MEAN, 1 - SMALLEST_MEAN), np.log(weights)


def linear_form(X: Array, means: Array, weights: Array) -> tuple[Floats, Floats, Floats]:
    """Return (X, log_odds, base_scores), such that the scores are X @ log_odds.T + base_scores.

    The base scores are those of a row of zeros. `e_step.full_numpy` spells out the algebra.
    """
    X, means, log_weights = prepared(X, means, weights)
    log_off = np.log(1 - means)
    return X, np.log(means) - log_off, log_weights + log_off.sum(axis=1)


def all_scores(X: Array, means: Array, weights: Array) -> Floats:
    """Return the N×K scores, from one matrix product."""
    X, log_odds, base_scores = linear_form(X, means, weights)
    return X @ log_odds.T + base_scores


def exponentiate(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Return (exp of each score less its row's highest, the row sums of that, log-likelihood)."""
    highest = scores.max(axis=1, keepdims=True)
    exps = np.exp(scores - highest)
    totals = exps.sum(axis=1, keepdims=True)
    return exps, totals, (highest + np.log(totals)).sum()


def parameters(sums: Floats, totals: Floats, rows: int) -> tuple[Floats, Floats]:
    """Return (means, weights), from each cluster's weighted sum of rows and its total weight."""
    empty = (totals == 0)[:, None]
    means = np.where(empty, EMPTY_MEAN, sums / np.where(empty, 1.0, totals[:, None]))
    return means, totals / max(rows, 1)
