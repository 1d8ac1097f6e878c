"""Measuring how much of a difference is rounding, by running both functions again.

A *directed* rerun has the processor round every operation up, or down. A *nudged* rerun has the
float inputs moved by a few last places. Both are made in `rounding.py`.
"""

from collections.abc import Iterator

import numpy as np

from vecladder.check import gap as rule
from vecladder.check.attempt import Attempt
from vecladder.check.gap import Gap
from vecladder.check.reruns import NARROW, OTHER_PI, Rerun, repeats, rerun, values_at
from vecladder.check.rounding import DIRECTIONS, has_movable, is_narrow
from vecladder.container_types import eps_of

_FLOAT32 = np.finfo(np.float32)


def allow_for_noise(gaps: list[Gap], reference: Attempt, rewrite: Attempt) -> None:
    """Clears `unexplained`, in each gap, for the elements that rounding accounts for."""
    if not any(np.isinf(gap.distance).any() for gap in gaps):
        _Noise(gaps, reference, rewrite).measure()


class _Noise:
    """Each list has an entry for each gap, and each array a value for each of its elements."""

    def __init__(self, gaps: list[Gap], reference: Attempt, rewrite: Attempt) -> None:
        self._gaps, self._reference, self._rewrite = gaps, reference, rewrite
        self._can_nudge = any(map(has_movable, reference.case.floats))
        # Random numbers that a rewrite adds would pass for its rounding, so they excuse nothing.
        self._rewrite_repeats = repeats(rewrite)
        self._reference_noise = [np.zeros(gap.at.size) for gap in gaps]
        self._difference_noise = [np.zeros(gap.at.size) for gap in gaps]
        self._unsteady = [False] * len(gaps)
        """Whether a nudge has moved the reference's third digit."""

    def measure(self) -> None:
        """Stops as soon as all is explained. The order saves calls, and changes no verdict."""
        self._set_precision()
        steps = [self._direct_the_rewrite, self._direct_the_reference]
        is_slower = self._rewrite.seconds > self._reference.seconds
        if is_slower or any(gap.without_digits.any() for gap in self._gaps):
            steps.reverse()
        for step in (*steps, self._nudge, self._round_pi, self._find_instability):
            if self._any_unexplained():
                step()
        if not self._any_unexplained():
            self._look_at_small_values()

    def _any_unexplained(self) -> bool:
        return any(gap.unexplained.any() for gap in self._gaps)

    def _values(self, attempt: Attempt, which: Rerun) -> list[np.ndarray]:
        return values_at(self._gaps, self._reference, rerun(attempt, which))

    def _set_precision(self) -> None:
        """An output has the coarsest type among its own and the arguments' that it depends on."""
        floats = self._reference.case.floats
        coarsest = max(map(eps_of, floats), default=0.0)
        data = [array for array in self._reference.case.numbers if array.ndim]
        all_narrow = all(map(is_narrow, floats + data))
        for gap in self._gaps:
            if _has_only_the_digits_of_float32(gap.pair.expected.values):
                gap.eps = max(gap.eps, float(_FLOAT32.eps))
            if gap.eps < coarsest and (all_narrow or self._depends_on_a_narrow_argument(gap)):
                gap.eps = coarsest
            if gap.eps >= _FLOAT32.eps:  # a value too small for that type becomes 0
                gap.allow(np.full(gap.at.size, _FLOAT32.tiny, float), gap.rewrite_limit)

    def _depends_on_a_narrow_argument(self, gap: Gap) -> bool:
        outputs = rerun(self._reference, NARROW)
        return bool(np.any(values_at([gap], self._reference, outputs)[0] != gap.expected))

    def _direct_the_rewrite(self) -> None:
        if self._rewrite_repeats:
            for i, moves in self._directed(self._rewrite, [gap.got for gap in self._gaps]):
                self._gaps[i].allow(moves, self._gaps[i].rewrite_limit)

    def _direct_the_reference(self) -> None:
        for i, moves in self._directed(self._reference, [gap.expected for gap in self._gaps]):
            self._gaps[i].allow(moves, self._gaps[i].reference_limit)
            np.fmax(self._reference_noise[i], moves, out=self._reference_noise[i])

    def _directed(
        self, attempt: Attempt, usual: list[np.ndarray]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yields (a gap's position, its noise) for each direction.

        Errors that all point one way are near the worst case already, so they get a margin of 2.
        The sum of the moves up and down has no such bias, and gets the usual margin.
        """
        before = usual
        for direction in range(DIRECTIONS):
            if not self._any_unexplained():
                return
            values = self._values(attempt, ("directed", direction))
            for i, moved in enumerate(values):
                yield i, np.abs(moved - usual[i]) * 2 / rule.MARGIN
                if direction == 1:
                    yield i, np.abs((moved - usual[i]) + (before[i] - usual[i]))
            before = values

    def _moves(self, attempt: Attempt, step: int) -> list[np.ndarray]:
        """From one rerun to the next: nudged ones, or if no input can move, directed ones."""
        before, after = (
            self._values(attempt, ("nudged" if self._can_nudge else "directed", i))
            for i in (step - 1, step)
        )
        return [b - a for a, b in zip(before, after, strict=True)]

    def _nudge(self) -> None:
        """A mistake gives the same difference on every nudged input. Rounding does not."""
        if not self._can_nudge or self._is_far_beyond_noise():
            return
        reference_is_still = [np.ones(gap.at.size, bool) for gap in self._gaps]
        for step in range(1, rule.NUDGES):
            ours, theirs = self._moves(self._reference, step), self._moves(self._rewrite, step)
            before = self._values(self._reference, ("nudged", step - 1))
            for i, gap in enumerate(self._gaps):
                moves = np.abs(ours[i])
                changes = np.abs(theirs[i] - ours[i]) * self._rewrite_repeats
                self._reference_noise[i] = np.fmax(self._reference_noise[i], moves)
                self._difference_noise[i] = np.fmax(self._difference_noise[i], changes)
                self._unsteady[i] |= bool(np.median(moves / np.abs(before[i])) > gap.third_digit)
                reference_is_still[i] &= moves == 0
                # Clause 2, for noise that no directed rerun reaches, as in another thread.
                gap.allow(changes, gap.rewrite_limit)
                # A value that is small by cancellation carries the rounding of the large ones.
                last_places = rule.UNMEASURED_ULPS * gap.eps * gap.scale
                gap.allow(moves, np.minimum(last_places, gap.three_digits))
                # Clause 3: both the reference and the difference are this noisy.
                shared = np.minimum(self._reference_noise[i], self._difference_noise[i])
                gap.allow(shared, np.maximum(gap.reference_limit, gap.three_digits))
            if not self._any_unexplained():
                return
        # Where only the rewrite follows its input, the reference has rounded that away: exp(x) - 1.
        for i, gap in enumerate(self._gaps):
            follows = self._difference_noise[i] > 0
            rounding_at_one = np.minimum(gap.eps / 4, gap.three_digits)
            gap.allow(rounding_at_one * (reference_is_still[i] & follows), gap.three_digits)

    def _round_pi(self) -> None:
        """sin(π) is 1e-16 only because π was rounded."""
        for i, moved in enumerate(self._values(self._reference, OTHER_PI)):
            moves = np.abs(moved - self._gaps[i].expected)
            self._gaps[i].allow(moves, self._gaps[i].reference_limit)
            np.fmax(self._reference_noise[i], moves, out=self._reference_noise[i])

    def _is_far_beyond_noise(self) -> bool:
        """So far beyond the reference's first moves that further reruns would be wasted."""
        for i, moves in enumerate(self._moves(self._reference, 1)):
            gap, noise = self._gaps[i], np.fmax(self._reference_noise[i], np.abs(moves))
            beyond = gap.distance > np.maximum(gap.reference_limit, gap.three_digits)
            if (beyond & ~gap.accounted_for_by(rule.MARGIN**4 * noise)).any():
                return True
        return False

    def _find_instability(self) -> None:
        """What is still unexplained proves nothing if the reference's own rounding is as large."""
        one_way, other_way = (self._values(self._reference, ("directed", i)) for i in (0, 1))
        for i, gap in enumerate(self._gaps):
            one, other = one_way[i] - gap.expected, other_way[i] - gap.expected
            # Rounding shows in both directions. A threshold is crossed in only one.
            noise = np.minimum(abs(one + other), rule.MARGIN * np.minimum(abs(one), abs(other)))
            gap.allow(noise, np.minimum(rule.MARGIN * gap.rewrite_limit, gap.three_digits))
            # The rest is inconclusive, if the reference has no three digits or is as noisy.
            no_digits = np.median(noise / gap.three_digits) > 1
            if self._can_nudge:
                no_digits &= self._unsteady[i]
                noise = np.minimum(self._reference_noise[i], self._difference_noise[i])
            # Where errors grow without bound, any one measure of them is uncertain.
            margin = rule.MARGIN if self._unsteady[i] or not self._can_nudge else 1
            unstable = gap.accounted_for_by(margin * noise) | no_digits
            gap.ill_conditioned = bool((unstable & gap.unexplained).any())
            gap.unexplained &= ~unstable

    def _look_at_small_values(self) -> None:
        """Those that were excused by the rounding of large ones, and have no digits left.

        float32 has too few digits to ask more of: near any zero of a function, some value is lost.
        """
        for i, gap in enumerate(self._gaps):
            lost = gap.without_digits & ~gap.accounted_for_by(self._reference_noise[i])
            gap.loses_small_values = bool(lost.any())
            if lost.any() and gap.eps < _FLOAT32.eps and not gap.ill_conditioned:
                gap.unexplained[self._rounded_away(i, np.flatnonzero(lost))] = True

    def _rounded_away(self, i: int, lost: np.ndarray) -> np.ndarray:
        """Of these positions, the ones at which only the reference still has digits.

        An FFT's noise is drawn anew for each value and rerun. After 1 - p or 1 - cumsum(p), the
        small values are gone: from one rerun to the next they stay, or all move alike.
        """
        gap, steps = self._gaps[i], range(1, rule.NUDGES if self._can_nudge else DIRECTIONS)
        # Equal values move alike by symmetry, so one stands for each run of them.
        lost = lost[~_like_the_one_before(gap.expected[lost])]
        stuck = np.ones(lost.size, bool)
        for step in steps:
            stuck &= _like_the_one_before(self._moves(self._rewrite, step)[i][lost])
            if stuck.mean() <= 1 / 2:
                return lost[:0]
        moves = np.max([np.abs(self._moves(self._reference, step)[i]) for step in steps], axis=0)
        has_digits = ~gap.accounted_for_by(moves)
        if self._can_nudge:  # a value that no input moves is stuck in any function
            has_digits &= moves > 0
        return lost[stuck & has_digits[lost]]


def _like_the_one_before(values: np.ndarray) -> np.ndarray:
    """The first is compared with 0."""
    return np.isclose(values, np.append(0, values[:-1]), rtol=rule.DIGITS_LEFT, atol=0)


def _has_only_the_digits_of_float32(values: np.ndarray) -> bool:
    """float(total) or np.zeros(n) can hide that the sums were made in float32."""
    if values.dtype.kind != "f" or not np.array_equal(values.astype(np.float32), values, True):
        return False
    return bool(np.any(np.frexp(values[np.isfinite(values)])[0] % 2.0**-16) and np.any(values % 1))
