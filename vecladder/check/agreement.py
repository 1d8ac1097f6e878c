"""The rule of agreement. It never looks at the clock.

Forms, labels, integers, NaN and infinity must be equal. Two floats may differ

1. by a few last places, with nothing measured;
2. by a multiple of the noise of either function, as long as most digits survive. Noise is how far
   a result moves when the processor rounds another way, or the inputs move in their last places;
3. by more only if the reference is as noisy, and the difference itself changes from one rerun to
   the next. If fewer than three digits are then left, the check is inconclusive.

Digits are counted against the output's large values, which an FFT needs. But a small value must
not be rounded away altogether, as in 1 - p.

`gap.py` holds the constants and the first clause, and `noise.py` applies the others.
"""

from dataclasses import dataclass

from vecladder.check.attempt import Attempt
from vecladder.check.gap import Gap, scale_of_inputs
from vecladder.check.noise import allow_for_noise
from vecladder.check.pairing import Mismatch, root_of


@dataclass
class Finding:
    """How a rewrite's attempt differs from the reference's. Without the first three, it agrees."""

    changed: str = ""
    """An argument that only the rewrite changed, if that is the only difference."""
    mismatch: Mismatch | None = None
    """Another shape, length or set of labels."""
    gap: Gap | None = None
    """Other values."""
    error: float = 0.0
    """The largest difference, relative to the largest value of its output."""
    ill_conditioned: Gap | None = None
    """A difference that proves nothing, since the reference is no steadier than that."""
    loses_small_values: bool = False

    @property
    def agrees(self) -> bool:
        return not (self.changed or self.mismatch or self.gap)


def judge(reference: Attempt, rewrite: Attempt) -> Finding:
    # If the reference returns nothing, it works in place, and every argument is an output.
    side_effects = set() if reference.returns_nothing else {*rewrite.changed} - {*reference.changed}
    try:
        gaps = gaps_between(reference, rewrite)
    except Mismatch as mismatch:
        root = root_of(mismatch.path)
        return Finding(changed=root) if root in side_effects else Finding(mismatch=mismatch)

    in_arguments = [gap for gap in gaps if root_of(gap.pair.path) in side_effects]
    in_outputs = [gap for gap in gaps if gap not in in_arguments]
    if left := _beyond_rounding(in_outputs, reference, rewrite):
        return Finding(gap=max(left, key=lambda gap: gap.exact))
    if left := _beyond_rounding(in_arguments, reference, rewrite):
        return Finding(changed=root_of(left[0].pair.path))
    return Finding(
        error=max((gap.error for gap in gaps), default=0.0),
        ill_conditioned=next((gap for gap in gaps if gap.ill_conditioned), None),
        loses_small_values=any(gap.loses_small_values for gap in gaps),
    )


def gaps_between(reference: Attempt, rewrite: Attempt) -> list[Gap]:
    """A gap for each array that differs at all, with only the first clause applied."""
    differing = [pair for pair in reference.pairs_with(rewrite.outputs) if pair.unequal.any()]
    scale = scale_of_inputs(reference.case.numbers) if differing else 1.0
    return [Gap(pair, scale, reference.case.tolerance) for pair in differing]


def _beyond_rounding(gaps: list[Gap], reference: Attempt, rewrite: Attempt) -> list[Gap]:
    gaps = [gap for gap in gaps if gap.at.size]
    if gaps and not reference.case.tolerance and not any(gap.exact for gap in gaps):
        allow_for_noise(gaps, reference, rewrite)
    return [gap for gap in gaps if gap.unexplained.any()]
