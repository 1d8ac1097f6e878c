"""The rule of agreement. It never looks at the clock.

Forms, labels, integers, NaN and infinity must be equal. Two floats may differ

1. by a few last places, with nothing measured;
2. by a multiple of the noise of either function, as long as most digits survive. Noise is how far
   a result moves when the processor rounds another way, or the inputs move in their last places;
3. by more only if the reference is as noisy, and the difference itself changes from one rerun to
   the next. If fewer than three digits are then left, the check is inconclusive.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vecladder.check import gap as rule
from vecladder.check.attempt import Attempt
from vecladder.check.gap import Gap, scale_of_inputs
from vecladder.check.pairing import Mismatch
from vecladder.check.reruns import NARROW, Rerun, repeats, rerun, values_at
from vecladder.check.rounding import DIRECTIONS, has_movable, is_narrow


@dataclass
class Finding:
    """How one attempt differs from the standard. With none of the first three, it agrees."""

    changed: str = ""
    """An argument that it changed and the standard did not, if that is the only difference."""
    mismatch: Mismatch | None = None
    gap: Gap | None = None
    error: float = 0.0
    ill_conditioned: Gap | None = None
    lost_below: float = 0.0

    @property
    def agrees(self) -> bool:
        return not (self.changed or self.mismatch or self.gap)


def judge(reference: Attempt, rewrite: Attempt) -> Finding:
    in_place = reference.returns_nothing  # then every argument is an output
    only_theirs = [
        path for path in rewrite.changed if not in_place and path not in reference.changed
    ]
    try:
        gaps = gaps_between(reference, rewrite)
    except Mismatch as mismatch:
        changed = next((path for path in only_theirs if mismatch.path.startswith(path)), "")
        return Finding(changed=changed) if changed else Finding(mismatch=mismatch)
    open_gaps = [gap for gap in gaps if gap.at.size]
    stray = [gap for gap in open_gaps if gap.pair.path.startswith(tuple(only_theirs))]
    for group in ([gap for gap in open_gaps if gap not in stray], stray):
        if group and not reference.case.tolerance and not any(gap.exact for gap in group):
            _Noise(group, reference, rewrite).explain()
        if left := [gap for gap in group if gap.unexplained.any()]:
            if group is stray:
                return Finding(next(p for p in only_theirs if left[0].pair.path.startswith(p)))
            return Finding(gap=max(left, key=lambda gap: gap.exact))
    return Finding(
        error=max((gap.error for gap in gaps), default=0.0),
        ill_conditioned=next((gap for gap in gaps if gap.ill_conditioned), None),
        lost_below=max((gap.lost_below for gap in gaps), default=0.0),
    )


def gaps_between(reference: Attempt, rewrite: Attempt) -> list[Gap]:
    """With only the first clause applied."""
    differing = [pair for pair in reference.pairs_with(rewrite.outputs) if pair.unequal().any()]
    scale = scale_of_inputs(reference.case.numbers) if differing else 1.0
    return [Gap(pair, scale, reference.case.tolerance) for pair in differing]


class _Noise:
    """Reruns until the gaps are explained. Their order saves calls and changes no verdict."""

    def __init__(self, gaps: list[Gap], reference: Attempt, rewrite: Attempt) -> None:
        self._gaps, self._reference, self._rewrite = gaps, reference, rewrite
        self._can_nudge = any(map(has_movable, reference.case.floats))
        self._reference_noise = [np.zeros(gap.at.size) for gap in gaps]
        self._difference_noise = [np.zeros(gap.at.size) for gap in gaps]
        self._unsteady = [False] * len(gaps)
        """Whether a nudge has moved the reference's third digit."""

    def explain(self) -> None:
        if any(np.isinf(gap.distance).any() for gap in self._gaps):
            return
        self._set_precision()
        # Random noise that a rung adds would pass for its rounding.
        self._credit = repeats(self._rewrite)
        steps = [self._direct_the_rung, self._direct_the_reference]
        if self._rewrite.seconds > self._reference.seconds or self._may_be_losing_digits():
            steps.reverse()
        for step in (*steps, self._nudge, self._find_instability):
            if self._open():
                step()
        for gap, noise in zip(self._gaps, self._reference_noise, strict=True):
            lost = (gap.distance > gap.size * rule.DIGITS_LEFT) & ~gap.accounted_for_by(noise)
            gap.lost_below = float(gap.size[lost].max(initial=0))

    def _open(self) -> bool:
        return any(gap.unexplained.any() for gap in self._gaps)

    def _may_be_losing_digits(self) -> bool:
        """Small values without digits are worth a note, unless the reference's are no better."""
        return any(
            ((gap.distance > gap.size * rule.DIGITS_LEFT) & (gap.size > 0)).any()
            for gap in self._gaps
        )

    def _values(self, attempt: Attempt, which: Rerun) -> list[np.ndarray]:
        return values_at(self._gaps, self._reference, rerun(attempt, which))

    def _set_precision(self) -> None:
        """An output has the coarsest type among its own and the arguments' that it depends on."""
        floats = self._reference.case.floats
        coarsest = max((float(np.finfo(array.dtype).eps) for array in floats), default=0.0)
        data = [array for array in self._reference.case.numbers if array.ndim]
        all_narrow = all(map(is_narrow, floats + data))
        for gap in self._gaps:
            if _has_only_the_digits_of_float32(gap.pair.expected.values):
                gap.eps = max(gap.eps, float(np.finfo(np.float32).eps))
            if gap.eps < coarsest and (all_narrow or self._follows_narrow(gap)):
                gap.eps = coarsest
            if gap.eps >= np.finfo(np.float32).eps:  # too small for that type, so flushed to 0
                gap.allow(np.full(gap.at.size, np.finfo(np.float32).tiny, float), gap.rung_limit)

    def _follows_narrow(self, gap: Gap) -> bool:
        outputs = rerun(self._reference, NARROW)
        return bool(np.any(values_at([gap], self._reference, outputs)[0] != gap.expected))

    def _direct_the_rung(self) -> None:
        if self._credit:
            for i, moves in self._directed(self._rewrite, [gap.got for gap in self._gaps]):
                self._gaps[i].allow(moves, self._gaps[i].rung_limit)

    def _direct_the_reference(self) -> None:
        for i, moves in self._directed(self._reference, [gap.expected for gap in self._gaps]):
            self._gaps[i].allow(moves, self._gaps[i].reference_limit)
            np.fmax(self._reference_noise[i], moves, out=self._reference_noise[i])

    def _directed(
        self, attempt: Attempt, usual: list[np.ndarray]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """(a gap's position, its noise).

        Errors that all point one way are near the worst case already, so twice that is enough.
        Up and down together cancel that bias.
        """
        before = usual
        for direction in range(DIRECTIONS):
            if not self._open():
                return
            values = self._values(attempt, ("directed", direction))
            for i, moved in enumerate(values):
                yield i, np.abs(moved - usual[i]) * 2 / rule.MARGIN
                if direction == 1:
                    yield i, np.abs((moved - usual[i]) + (before[i] - usual[i]))
            before = values

    def _nudge(self) -> None:
        """A mistake gives the same difference on every nudged input. Rounding does not."""
        ignored = [np.ones(gap.at.size, bool) for gap in self._gaps]
        for step in range(1, rule.NUDGES if self._can_nudge else 0):
            if step == 1 and self._is_hopeless():
                return
            runs = [
                self._values(attempt, ("nudged", i))
                for attempt in (self._reference, self._rewrite)
                for i in (step - 1, step)
            ]
            for i, gap in enumerate(self._gaps):
                ours, next_ours, theirs, next_theirs = (run[i] for run in runs)
                moves = np.abs(next_ours - ours)
                changes = np.abs((next_theirs - next_ours) - (theirs - ours)) * self._credit
                self._reference_noise[i] = np.fmax(self._reference_noise[i], moves)
                self._difference_noise[i] = np.fmax(self._difference_noise[i], changes)
                self._unsteady[i] |= bool(np.median(moves / np.abs(ours)) > rule.DIGITS_LEFT)
                ignored[i] &= moves == 0
                gap.allow(changes, gap.rung_limit)
                # A value that is small by cancellation carries the rounding of the large ones.
                gap.allow(moves, np.full_like(moves, rule.UNMEASURED_ULPS * gap.eps * gap.scale))
                shared = np.minimum(self._reference_noise[i], self._difference_noise[i])
                gap.allow(shared, np.maximum(gap.reference_limit, gap.three_digits))
            if not self._open():
                return
        # A reference that ignores what the rung follows has rounded it away, as exp(x) - 1 does.
        for gap, still, changes in zip(self._gaps, ignored, self._difference_noise, strict=True):
            follows = changes > rule.NUDGE_ULPS / 2 * gap.eps * gap.size
            gap.allow(gap.eps / 4 * (still & follows), gap.rung_limit)

    def _is_hopeless(self) -> bool:
        """Far beyond what the reference's first two nudged runs, and its directed ones, moved."""
        first, second = (self._values(self._reference, ("nudged", i)) for i in (0, 1))
        for i, gap in enumerate(self._gaps):
            noise = np.fmax(self._reference_noise[i], np.abs(first[i] - second[i]))
            beyond = gap.distance > np.maximum(gap.reference_limit, gap.three_digits)
            if (beyond & ~gap.accounted_for_by(rule.MARGIN**4 * noise)).any():
                return True
        return False

    def _find_instability(self) -> None:
        """What is left proves nothing if the reference's own rounding is as large."""
        one_way, other_way = (self._values(self._reference, ("directed", i)) for i in (0, 1))
        for i, gap in enumerate(self._gaps):
            one, other = one_way[i] - gap.expected, other_way[i] - gap.expected
            # A threshold is crossed in one direction only.
            noise = np.minimum(abs(one + other), rule.MARGIN * np.minimum(abs(one), abs(other)))
            gap.allow(noise, np.minimum(rule.MARGIN * gap.rung_limit, gap.three_digits))
            no_digits = np.median(noise / gap.three_digits) > 1
            if self._can_nudge:
                no_digits &= self._unsteady[i]
                noise = np.minimum(self._reference_noise[i], self._difference_noise[i])
            # Where errors grow without bound, any one measure of them is uncertain.
            margin = rule.MARGIN if self._unsteady[i] or not self._can_nudge else 1
            unstable = gap.accounted_for_by(margin * noise) | no_digits
            gap.ill_conditioned = bool((unstable & gap.unexplained).any())
            gap.unexplained &= ~unstable


def _has_only_the_digits_of_float32(values: np.ndarray) -> bool:
    """float(total) or np.zeros(n) can hide that the sums were made in float32."""
    if values.dtype.kind != "f" or not np.array_equal(values.astype(np.float32), values, True):
        return False
    return bool(np.any(np.frexp(values[np.isfinite(values)])[0] % 2.0**-16) and np.any(values % 1))
