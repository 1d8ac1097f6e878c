"""The elements at which two outputs differ, and what rounding may do to each.

The constants of the rule of agreement are all here. `agreement.py` states the rule.
"""

import numbers
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from vecladder.check.pairing import Pair
from vecladder.container_types import eps_of
from vecladder.results.model import Tolerance

UNMEASURED_ULPS = 64
"""Two libraries' versions of one function can be this far apart, and no rerun shows it."""
MARGIN = 16
"""A few reruns give only a rough size of the noise."""
DIGITS_KEPT = 0.57
"""As a share of the type's: 9 of float64's 16, which a detour through float32 cannot keep."""
DIGITS_LEFT = 1e-3
"""Where the problem itself leaves fewer than three digits, agreeing would mean nothing."""
NUDGE_ULPS = 8
"""Enough to change most roundings that follow, and no more than the inputs' own error."""
NUDGES = 8
"""So that noise which is real is all but never missed by chance."""
FENCE = 1.5
"""Tukey's, on logarithms: a lone spike does not set the scale of the values beside it."""

_CHUNK = 1 << 20  # so that the temporary arrays stay small
_SAMPLE = 10_000
_FLOAT64 = np.finfo(np.float64)


class Gap:
    """Where one array of the reference's output and the rewrite's are more than last places apart.

    `at` holds those flat positions. Every other array here has one value for each of them.
    """

    def __init__(self, pair: Pair, input_scale: float, tolerance: Tolerance | None) -> None:
        self.pair, self.input_scale = pair, input_scale
        self.exact = not _compared_as_floats(pair)
        """Whether no rounding is allowed, as for integers and text."""
        typed = pair.expected.values if pair.expected.values.dtype.kind in "fc" else np.empty(0)
        self._tiny = float(np.finfo(typed.dtype).tiny)
        self.eps = max(eps_of(typed), float(_FLOAT64.eps))
        self.error = 0.0
        """The largest distance, over the output's largest value."""
        self.at = np.flatnonzero(pair.unequal) if self.exact else self._beyond(tolerance)
        self.unexplained = np.ones(self.at.size, bool)
        """Cleared for each element as soon as measured noise accounts for it."""
        self.ill_conditioned = False
        self.loses_small_values = False
        if not self.exact:
            self.expected, self.got = self.take(pair.expected.values), self.take(pair.got)
            self.size = _finite_sizes(self.expected)
            self.distance = np.nan_to_num(
                np.abs(self.got - self.expected), nan=np.inf, posinf=np.inf
            )

    def take(self, values: np.ndarray) -> np.ndarray:
        return as_floats(values.flat[self.at])

    @cached_property
    def scale(self) -> float:
        """The size of the output's large values, or of the inputs' if it is all 0."""
        return scale_of(self.pair.expected.values) or self.input_scale

    @property
    def without_digits(self) -> np.ndarray:
        return (self.distance > self.third_digit * self.size) & (self.size > 0)

    @property
    def rewrite_limit(self) -> np.ndarray:
        """The most that the rewrite's noise excuses. Around 0, a square root halves the digits."""
        share = np.where(self.size == 0, MARGIN * self.eps**0.5, self.eps**DIGITS_KEPT)
        return np.minimum(share, 1 / MARGIN) * np.maximum(self.size, self.scale)

    @property
    def reference_limit(self) -> np.ndarray:
        """The most that the reference's noise excuses.

        That is more, since a true 0 or log(1 + tiny) is rounded at the size of the inputs, or of 1.
        """
        return np.maximum(self.rewrite_limit, self.eps**DIGITS_KEPT * max(1.0, self.input_scale))

    @property
    def third_digit(self) -> float:
        """A relative error in that digit. float16 has no more than three, and is asked for less."""
        return float(max(DIGITS_LEFT, self.eps**DIGITS_KEPT))

    @property
    def three_digits(self) -> np.ndarray:
        """The distance beyond which fewer than three digits agree."""
        return self.third_digit * np.maximum(self.size, self.scale)

    def accounted_for_by(self, moves: np.ndarray) -> np.ndarray:
        """Where the distance is within the margin of this noise.

        Elements of like size share their noise, since any one of them may not move by chance.
        """
        moves = np.nan_to_num(moves, nan=0.0, posinf=0.0)
        shared = np.bincount(self._size_classes, moves) / np.maximum(
            np.bincount(self._size_classes), 1
        )
        return np.asarray(self.distance <= MARGIN * np.maximum(moves, shared[self._size_classes]))

    def allow(self, moves: np.ndarray, limit: np.ndarray) -> None:
        """Count as explained what this noise accounts for, up to a distance of `limit`.

        A move far past the limit is a branch that has flipped, and no rounding.
        """
        moves = np.where(moves <= MARGIN**2 * limit, moves, 0.0)
        self.unexplained &= ~(self.accounted_for_by(moves) & (self.distance <= limit))

    def worst(self) -> int:
        """The position, in `at`, of the unexplained element with the fewest digits right."""
        if self.exact:
            return 0
        relative = np.nan_to_num(self.distance / self.size, nan=np.inf, posinf=np.inf)
        return int(np.argmax(np.where(self.unexplained, relative, -1)))

    @cached_property
    def _size_classes(self) -> np.ndarray:
        exponents = np.frexp(np.maximum(self.size, _finite_sizes(self.got)) + _FLOAT64.tiny)[1]
        return np.asarray((exponents - exponents.min()) // int(np.log2(max(MARGIN, 2))))

    def _beyond(self, tolerance: Tolerance | None) -> np.ndarray:
        """The positions that differ by more than is allowed unmeasured. Also sets `error`."""
        ours, theirs = self.pair.expected.values, self.pair.got
        unequal = self.pair.unequal.reshape(-1)
        found, farthest, largest = [np.empty(0, np.intp)], 0.0, 0.0
        for start in range(0, ours.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            expected = as_floats(ours.flat[part])
            size, distance = (
                _finite_sizes(expected),
                np.abs(as_floats(theirs.flat[part]) - expected),
            )
            if tolerance:
                allowed = tolerance.atol + tolerance.rtol * size
            else:
                allowed = UNMEASURED_ULPS * self.eps * np.maximum(size, self.scale)
                kept = self.eps**DIGITS_KEPT * np.where(size == 0, self.scale, size)
                allowed = np.minimum(allowed, kept) + self._tiny
            found.append(start + np.flatnonzero(unequal[part] & ~(distance <= allowed)))
            farthest = max(farthest, float(_finite_sizes(distance).max()))
            largest = max(largest, float(size.max()))
        self.error = farthest / (largest or self.input_scale)
        return np.concatenate(found)


def as_floats(values: np.ndarray) -> np.ndarray:
    """Flat, and wide enough for a difference to be exact."""
    wide = np.complex128 if values.dtype == object else np.promote_types(values.dtype, np.float64)
    return values.astype(wide, copy=False).ravel()


def scale_of(values: np.ndarray) -> float:
    """The largest magnitude that is no outlier; 0 if there is none."""
    for sample in (values.flat[:: values.size // _SAMPLE | 1], values):
        sizes = _finite_sizes(as_floats(sample))
        if (sizes := np.sort(sizes[sizes > 0])).size:
            quartiles = sizes[[round(share * (sizes.size - 1)) for share in (0.25, 0.75)]]
            low, high = np.log(quartiles)
            return float(min(sizes[-1], np.exp(high + FENCE * (high - low))))
    return 0.0


def scale_of_inputs(arrays: Iterable[np.ndarray]) -> float:
    """Of the floats if there are any, since whole numbers beside them count and index."""
    arrays = list(arrays)
    floats = [array for array in arrays if array.dtype.kind in "fc"]
    data = [array for array in arrays if array.ndim]
    return max(map(scale_of, floats or data), default=0.0) or 1.0


def _finite_sizes(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return np.where(np.isfinite(sizes), sizes, 0.0)


def _compared_as_floats(pair: Pair) -> bool:
    expected, got = pair.expected.values, pair.got
    if expected.dtype.kind in "fc":
        return got.dtype.kind in "biufc" or _holds(got, numbers.Number)
    if got.dtype.kind not in "fc":
        return False
    if expected.dtype.kind == "i":  # `total = 0` stays an int when the loop has nothing to add
        return not expected.any()
    return _holds(expected, numbers.Number) and not _holds(expected, numbers.Integral)


def _holds(values: np.ndarray, kind: type) -> bool:
    return values.dtype == object and all(isinstance(value, kind) for value in values.flat)
