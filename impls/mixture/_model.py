"""What every rung of the mixture does to its arguments before its own work."""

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
    """(X, means clipped away from 0 and 1, log weights), in float64 with their shapes checked."""
    X, means, weights = floats(X), floats(means), floats(weights)
    check_shapes(X, means, weights)
    with np.errstate(divide="ignore"):  # a weight of 0 is allowed: its score is -inf
        return X, np.clip(means, SMALLEST_MEAN, 1 - SMALLEST_MEAN), np.log(weights)


def linear_form(X: Array, means: Array, weights: Array) -> tuple[Floats, Floats, Floats]:
    """(X, log-odds, each cluster's score with no pixel lit)."""
    X, means, log_weights = prepared(X, means, weights)
    log_off = np.log(1 - means)
    return X, np.log(means) - log_off, log_weights + log_off.sum(axis=1)


def log_joint(X: Array, means: Array, weights: Array) -> Floats:
    """The N×K scores, as the one matrix product that `e_step.full_numpy` spells out."""
    X, log_odds, unlit = linear_form(X, means, weights)
    return X @ log_odds.T + unlit


def shifted_odds(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """(exp of the scores less their row's highest, its row sums, the sum of the rows' logsumexp)"""
    highest = scores.max(axis=1, keepdims=True)
    odds = np.exp(scores - highest)
    totals = odds.sum(axis=1, keepdims=True)
    return odds, totals, (highest + np.log(totals)).sum()


def parameters(sums: Floats, totals: Floats, rows: int) -> tuple[Floats, Floats]:
    """(means, weights), from each cluster's weighted sum of the rows and its total weight."""
    empty = (totals == 0)[:, None]
    means = np.where(empty, EMPTY_MEAN, sums / np.where(empty, 1.0, totals[:, None]))
    return means, totals / max(rows, 1)
