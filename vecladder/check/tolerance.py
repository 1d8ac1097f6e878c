"""Telling rounding from a wrong answer, element by element, with no tolerance to tune.

A difference between floats is rounding if one of three things accounts for it:

1. the arithmetic: a multiple of eps·√n·|value|, in the reference's type;
2. the problem: the reference moves about as far when its inputs move in their last bits;
3. the method: the rounding noise of either function is about that large, and most digits survive.

The last two cost calls, so they are measured only for what the first leaves unexplained.
"""

import numbers
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import numpy as np

from vecladder.check.pairing import Pair
from vecladder.check.scales import ROUNDINGS, Scales, as_floats, typical_magnitude
from vecladder.settings import Tolerance

Noise = Mapping[str, np.ndarray | float]
"""For each path in the output, the size of the noise on its flattened elements."""

_DIGITS_KEPT = 0.57  # as a share of the type's: 9 of float64's 16, 4 of float32's 7
_NOTHING_LEFT = 1e-3
_DRIFT_AT_MOST = 1e-6
_NOISE_OF_A_NEAR_ZERO = 1e4
_NOISE_OF_A_TRANSFORM = 1000  # in eps of the largest value
_NOISE_OF_CHAOS = 1000
_NEARLY = 30
_MANY_DECADES = 1e3


class Gap:
    """The elements of one leaf that differ and are not yet accounted for."""

    def __init__(self, pair: Pair, scales: Scales, tolerance: Tolerance | None) -> None:
        self.pair, self._scales = pair, scales
        self.exact = not _compared_as_floats(pair)
        self.open = np.flatnonzero(pair.unequal())
        self.error = 0.0
        self.nearly = False
        """Whether some allowance came close, so that another measurement may settle it."""
        self.swamped = False
        """Whether noise that is as large as the result itself had to account for some."""
        if self.exact or not self.open.size:
            return
        self._expected, got = as_floats(pair.expected.values), as_floats(pair.got)
        self._size = np.nan_to_num(np.abs(self._expected), nan=0.0, posinf=0.0)
        self.distance = np.abs(got - self._expected)  # NaN or inf, and so inexcusable, by position
        self.error = float(self.distance[self.open].max() / (self._size.max() or scales.magnitude))
        if tolerance:
            self._allow(tolerance.atol + tolerance.rtol * self._size)
        else:
            self._allow(self._arithmetic)

    def allow_for_the_problem(self, noise: Noise) -> None:
        before = self.open
        moves = noise.get(self.pair.path, 0.0)
        usual = np.median(moves)
        moves = np.clip(usual, moves, 4 * moves)  # among many, some move little by chance
        beside_the_largest = self._scales.unstirred * self._size.max()
        near_zero = np.minimum(_NOISE_OF_A_NEAR_ZERO * moves, beside_the_largest)
        near_zero = np.where(moves > self._eps**0.5 * self._size, near_zero, 0.0)
        self._allow(self._arithmetic + self._scales.noise_multiple * moves + near_zero)
        if self._eps == np.finfo(np.float64).eps:  # chaos makes any one measure of it uncertain
            loud = np.maximum(moves, usual)
            self._allow(np.where(self._leaves_nothing(loud), _NOISE_OF_CHAOS * loud, 0.0))
        excused = np.setdiff1d(before, self.open, assume_unique=True)
        self.swamped |= bool(self._leaves_nothing(self.distance)[excused].any())

    def allow_for_the_method(self, noise: Noise | None) -> None:
        """With no `noise`, because it could not be measured, the limit alone decides."""
        if noise is None:
            self._allow(self._method_limit / (1 if self._scales.movable else 100))
        else:
            measured = self._scales.noise_multiple * noise.get(self.pair.path, 0.0)
            self._allow(self._arithmetic + np.minimum(measured, self._method_limit))

    def allow_for_a_coarse_reference(self, coarser: np.ndarray) -> None:
        self._allow(np.where(coarser & self.lost_beside_one(), np.inf, 0.0))

    def lost_beside_one(self) -> np.ndarray:
        """Where the difference is what a small value loses in 1 + x or 1 - p."""
        return np.asarray((self.distance <= 4 * self._eps) & (self._size > self._eps / 4))

    def within_the_method_limit(self) -> bool:
        return bool(np.any(self.distance[self.open] <= self._method_limit[self.open]))

    def worst(self) -> int:
        """The flat index of the open element that has the fewest digits right."""
        if self.exact:
            return int(self.open[0])
        relative = self.distance[self.open] / self._size[self.open]
        return int(self.open[np.argmax(np.nan_to_num(relative, nan=np.inf))])

    def _leaves_nothing(self, noise: np.ndarray | float) -> np.ndarray:
        # A true answer of 0 is all noise too, but noise far below the size of the inputs.
        result = _NOTHING_LEFT * np.maximum(self._size, self._typical)
        return np.asarray(noise > np.maximum(result, self._eps**0.5 * self._scales.magnitude))

    def _allow(self, allowance: np.ndarray) -> None:
        distance = self.distance[self.open]
        self.nearly |= bool(np.all(distance <= _NEARLY * allowance[self.open]))
        self.open = self.open[~(np.isfinite(distance) & (distance <= allowance[self.open]))]

    @cached_property
    def _type(self) -> np.finfo:
        values = self.pair.expected.values
        if values.dtype.kind not in "fc":
            return np.finfo(np.float64)
        # float(total) or np.zeros(n) can hide that the sums were made in float32.
        single = self._scales.eps >= np.finfo(np.float32).eps > np.finfo(values.dtype).eps
        if single and np.array_equal(values.astype(np.complex64), values, equal_nan=True):
            return np.finfo(np.float32)
        return np.finfo(values.dtype)

    @property
    def _eps(self) -> float:
        return max(float(self._type.eps), float(np.finfo(np.float64).eps))

    @cached_property
    def _typical(self) -> float:
        return typical_magnitude(self._size)

    @cached_property
    def _arithmetic(self) -> np.ndarray:
        relative = ROUNDINGS * (self._eps * self._scales.terms**0.5 + self._scales.eps)
        relative = min(relative + self._scales.unstirred, self._eps**0.25)
        # An element that happens to be small carries the rounding of its typical neighbour.
        borrowed = np.minimum(relative * self._typical, self._eps**0.5 * self._size)
        allowance = np.maximum(relative * self._size, borrowed) + self._underflow
        allowance[self._size == 0] = relative * (self._typical or self._scales.magnitude)
        # The error of t += dt grows with the square of the steps, and no nudge changes it.
        drift = min(np.finfo(np.float64).eps * self._scales.steps**2 / 10, _DRIFT_AT_MOST)
        allowance = np.maximum(allowance, drift * np.maximum(self._size, self._typical))
        if not self._scales.movable:  # no nudge can show that a result this small is noise
            # In a long sum, the error of a mean comes back with every term.
            growth = max(self._scales.terms**0.5, (self._scales.terms / self._size.size) ** 1.25)
            rounding = ROUNDINGS * (self._eps * growth + self._scales.eps)
            floor = min(rounding * self._scales.magnitude, self._eps**0.25 * self._unit)
            noise = (self._size <= floor) & (self._size >= floor * self._eps**0.5)
            allowance[noise | (self._size == 0)] = floor
        return allowance

    @property
    def _underflow(self) -> float:
        """Given float32, a rung may lose what is too small for it, if larger values remain."""
        single = np.finfo(np.float32)
        harmless = self._scales.eps >= single.eps and self._size.max() > single.tiny / single.eps
        return max(float(self._type.tiny), float(single.tiny) * bool(harmless))

    @property
    def _unit(self) -> float:
        """Float64 resolves whole numbers finely, however large; a coarser type may not."""
        return self._scales.magnitude if self._eps > np.finfo(np.float64).eps else 1.0

    @cached_property
    def _method_limit(self) -> np.ndarray:
        scale = np.where(self._size == 0, self._scales.magnitude, self._size)
        limit = self._eps**_DIGITS_KEPT * np.maximum(scale, self._typical)
        if self._fades_into_white_noise():
            return np.maximum(limit, _NOISE_OF_A_TRANSFORM * self._eps * self._size.max())
        return limit

    def _fades_into_white_noise(self) -> bool:
        """An FFT spreads the rounding of a pulse evenly over its tails, and that is harmless.

        Ordinary values after a spike span too few decades to count, and the error of
        1 - cumsum(p) is not white: it is carried from each element to the next.
        """
        sizes = self._size[self._size > 0]
        if sizes.size < 2 or self._eps > np.finfo(np.float32).eps:
            return False
        low, high = np.quantile(sizes, [0.25, 0.75])
        error = np.nan_to_num(as_floats(self.pair.got) - self._expected)
        white = np.abs(np.diff(error)).mean() > np.abs(error).mean() / 2
        return bool(high > _MANY_DECADES * low and white)


def account_for(
    gaps: list[Gap], allow: Callable[[Gap, Noise], None], noises: Iterable[Noise], cheap: bool
) -> None:
    """Apply one measurement of noise after another, since by chance one can come out too small."""
    for noise in noises:
        before = sum(gap.open.size for gap in gaps)
        for gap in gaps:
            allow(gap, noise)
        after = sum(gap.open.size for gap in gaps)
        if not after or (after == before and not (cheap or all(gap.nearly for gap in gaps))):
            return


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
