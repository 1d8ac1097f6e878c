"""Why a rung disagrees. A cause is named only where there is evidence for it."""

import math
import numbers
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from vecladder.check import nudges
from vecladder.check.attempt import A_HAIR, Attempt, Finding, RungRaised, coarser, judge
from vecladder.check.pairing import Mismatch, pairs
from vecladder.check.scales import as_floats
from vecladder.check.tolerance import Gap
from vecladder.settings import Tolerance

_FROM_UNDERFLOW = (
    "from underflow: NumPy reports an intermediate value too small for its type; work with "
    "logarithms, or shift by the maximum before exp"
)
_BESIDE_ONE = (
    "lost precision: a small value is rounded away beside 1, as in 1 + x or 1 - p; "
    "use log1p, expm1 or the function for the other tail"
)


def likely_cause(
    finding: Finding, standard: Attempt, other: Attempt, tolerance: Tolerance | None
) -> str:
    return next(filter(None, _causes(finding, standard, other, tolerance)), "")


def _causes(
    finding: Finding, standard: Attempt, other: Attempt, tolerance: Tolerance | None
) -> Iterator[str]:
    """Each is "" unless its evidence is there. Those that cost calls come last."""
    if finding.mismatch:
        yield _broadcast_shape(finding.mismatch)
    if gap := finding.gap:
        if gap.pair.path.startswith(tuple(set(standard.changed) - set(other.changed))):
            yield f"{standard.rung.name} changes this argument in place, and this rung does not"
        yield _wrap_around(gap)
        if gap.exact:
            yield _rounded_integers(gap)
        else:
            yield _out_of_range(gap, other.call.float_errors - standard.call.float_errors, other)
            yield _truncation(gap)
            yield _narrow_float(gap)
            yield _subtracted_from_one(gap)
    if finding.changed:
        yield f"a changed argument: this rung writes to {finding.changed}; work on a copy"
    if gap and other.cheap and standard.cheap and other.case.scales.movable:
        if not gap.exact:
            yield _narrowed_argument(gap, standard, other)
            yield _rounded_away(gap, standard, other)
            yield _cancellation(gap, standard, other)
        if gap.pair.path.startswith("result"):
            yield _on_a_boundary(gap, standard, other)
    if finding.differs and other.cheap:
        fractions_only = bool(gap and not gap.exact and gap.distance[gap.open].max() < 1)
        yield from _repairs(standard, other, tolerance, fractions_only)


def _broadcast_shape(mismatch: Mismatch) -> str:
    expected, got = mismatch.shapes or ((), ())
    if len(got) == 2 and got[0] == got[1] > 1 and expected in ((got[0],), (got[0], 1)):
        return f"a broadcast shape: ({got[0]},) with ({got[0]}, 1) gives {got}"
    return ""


def _whole_values(gap: Gap) -> list[tuple[int, int]]:
    """Some of the values that differ, if they are all whole numbers."""
    some = gap.open[:100]
    sides: list[Any] = [gap.pair.expected.values.flat[some], gap.pair.got.flat[some]]
    if not all(_is_whole(value) for side in sides for value in side):
        return []
    return [(int(expected), int(got)) for expected, got in zip(*sides, strict=True)]


def _rounded_integers(gap: Gap) -> str:
    values = _whole_values(gap)
    for name, bits in (("float64", 53), ("float32", 24)):
        # Such a float keeps only the leading bits: the rest are 0, and the error is in them.
        units = [2 ** max(got.bit_length() - bits, 0) for _, got in values]
        telling = math.prod(units) >= (2 if bits == 53 else 32)  # else it may well be chance
        if telling and all(
            unit > 1 and got % unit == 0 and abs(expected - got) <= 4 * unit
            for (expected, got), unit in zip(values, units, strict=True)
        ):
            return f"lost precision: integers above 2^{bits} have only the digits of {name}"
    return ""


def _wrap_around(gap: Gap) -> str:
    if not (values := _whole_values(gap)):
        return ""
    for bits in (64, 32, 16, 8):
        # One difference in 256 is a multiple of 2^8 by chance, so a narrow type must show too.
        telling = bits >= 32 or bits // 8 in (
            gap.pair.got.itemsize,
            gap.pair.expected.values.itemsize,
        )
        if telling and all(
            (expected - got) % 2**bits == 0 and min(abs(expected), abs(got)) < 2**bits
            for expected, got in values
        ):
            return f"integer wrap-around: the two differ by a multiple of 2^{bits}"
    return ""


def _is_whole(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return abs(float(value)) < 2**53 and float(value).is_integer()
    return isinstance(value, numbers.Integral)


def _out_of_range(gap: Gap, float_errors: set[str], other: Attempt) -> str:
    got = as_floats(gap.pair.got)[gap.open]
    lost = "NaN" if np.isnan(got).any() else "infinity" if np.isinf(got).any() else ""
    if not np.isfinite(as_floats(gap.pair.expected.values)[gap.open]).all():
        return ""
    if "overflow" in float_errors and lost:
        return f"{lost} from overflow: NumPy reports an intermediate value too large for its type"
    # Most underflow is harmless. It is to blame where values vanish, or their last digits do.
    faded = "underflow" in float_errors and (not got.all() or gap.error < 1e-6)
    if faded or (lost and "underflow" in other.call.float_errors):
        return f"{lost or 'lost precision'} {_FROM_UNDERFLOW}"
    return ""


def _truncation(gap: Gap) -> str:
    expected, got = as_floats(gap.pair.expected.values).real, as_floats(gap.pair.got).real
    integers = gap.pair.got.dtype.kind in "iu" and (got.any() or got.size > 2)
    evident = integers or np.count_nonzero(got[gap.open]) > 2
    if evident and any(np.array_equal(cut(expected), got) for cut in (np.trunc, np.floor)):
        return "integer truncation: every value is the reference's without its fraction"
    return ""


def _narrow_float(gap: Gap) -> str:
    expected, got = gap.pair.expected.values, gap.pair.got
    if expected.dtype.kind not in "fc" or got.dtype.kind not in "fc":
        return ""
    for narrow in (np.float16, np.float32):
        eps = float(np.spacing(narrow(1)))
        if eps > float(np.finfo(expected.dtype).eps) and gap.error < min(100 * eps, 0.01):
            stored = np.finfo(got.dtype).eps == eps
            fractions = narrow is np.float32 and np.any(got.real % 2.0**-8)
            if stored or (fractions and np.array_equal(got.real.astype(narrow), got.real)):
                return f"lost precision: the values have only the digits of {narrow.__name__}"
    return ""


def _on_a_boundary(gap: Gap, standard: Attempt, other: Attempt) -> str:
    """Move the inputs by a hair, off any threshold, and see if the difference vanishes."""
    case = other.case
    for step in range(3):
        move = nudges.in_the_last_bits(step)
        try:
            ours, theirs = (
                Attempt(attempt.rung, case, nudges.nudged(case.fresh(), move)).outputs["result"]
                for attempt in (standard, other)
            )
            gaps = [Gap(pair, case.scales, None) for pair in pairs(ours, theirs, "result")]
        except (RungRaised, Mismatch):
            return ""
        if any(moved.open.size or moved.error > gap.error / 1000 > 0 for moved in gaps):
            return ""
    return (
        "a value exactly on a boundary: the two agree when the inputs move by a hair; "
        "compare < with <=, and how halves are rounded"
    )


def _repairs(
    standard: Attempt, other: Attempt, tolerance: Tolerance | None, fractions_only: bool
) -> Iterator[str]:
    """Give the rung the same numbers in another shape or type, and see if that mends it."""
    arguments = other.case.inputs.original
    for position, (path, array) in enumerate(zip(other.case.paths, arguments, strict=True)):
        for repair, cause in _repairs_of(array, path, fractions_only):
            repaired = list(other.case.fresh())
            repaired[position] = repair(repaired[position])
            try:
                again = Attempt(other.rung, other.case, tuple(repaired))
            except RungRaised:
                continue
            if not judge(standard, again, tolerance).differs:
                yield cause


def _repairs_of(
    array: Any, path: str, fractions_only: bool
) -> Iterator[tuple[Callable[[Any], Any], str]]:
    if not isinstance(array, np.ndarray):
        return
    if array.ndim == 2 and array.shape[1] == 1:
        yield (
            np.ravel,
            f"a broadcast shape: {path} is a column, {array.shape}; given it flat, the rung agrees",
        )

    def as_type(wider: type, cause: str) -> tuple[Callable[[Any], Any], str]:
        evidence = f"{path} is {array.dtype}; given it as {np.dtype(wider)}, the rung agrees"
        return (lambda values: values.astype(wider)), f"{cause}: {evidence}"

    if array.dtype.kind in "iu" and array.dtype != np.int64:
        yield as_type(np.int64, "integer wrap-around")
    if array.dtype.kind in "iu":
        yield as_type(
            np.float64, "integer truncation" + ("" if fractions_only else " or wrap-around")
        )
    if array.dtype.kind == "f" and array.itemsize < 8:
        yield as_type(np.float64, "lost precision")


def _subtracted_from_one(gap: Gap) -> str:
    index = gap.worst()
    expected, got = (as_floats(v)[index].real for v in (gap.pair.expected.values, gap.pair.got))
    # 1 - p is a whole multiple of 2^-53, which a small number seldom is by chance.
    on_the_grid = 0 < abs(got) < 1e-4 and got % 2.0**-53 == 0 and expected % 2.0**-53 != 0
    return _BESIDE_ONE if on_the_grid and gap.lost_beside_one()[index] else ""


def _narrowed_argument(gap: Gap, standard: Attempt, other: Attempt) -> str:
    """Give the reference an argument rounded to float32, and see if it errs the same way."""
    for position, path in enumerate(other.case.paths if gap.error < 1e-4 else ()):
        arguments = list(other.case.fresh())
        array = arguments[position]
        if isinstance(array, np.ndarray) and array.dtype == np.float64:
            arguments[position] = array.astype(np.float32).astype(np.float64)
            with suppress(RungRaised, Mismatch):
                narrowed = Attempt(standard.rung, other.case, tuple(arguments))
                results = pairs(narrowed.outputs["result"], other.outputs["result"], "result")
                pair = next((pair for pair in results if pair.path == gap.pair.path), None)
                if pair and Gap(pair, other.case.scales, None).error < gap.error / 1e4:
                    return f"lost precision: this rung rounds {path} to float32"
    return ""


def _rounded_away(gap: Gap, standard: Attempt, other: Attempt) -> str:
    """The rung's result climbs in stairs: it ignores a fine nudge, but follows a coarse one."""
    index, fine = gap.worst(), other.moves(standard, A_HAIR)
    if not coarser(fine, standard.moves(standard, A_HAIR), gap)[index]:
        return ""
    error = gap.distance[index] / abs(as_floats(gap.pair.expected.values)[index])
    if not (error < 0.01 and coarser(fine, other.moves(standard, 30 * error), gap)[index]):
        return ""
    if gap.lost_beside_one()[index]:
        return _BESIDE_ONE
    if "underflow" in other.call.float_errors - standard.call.float_errors:
        return f"lost precision {_FROM_UNDERFLOW}"  # subnormal numbers are coarse stairs
    return (
        "lost precision: this rung ignores the last digits of its inputs, as when they are "
        "rounded, or added to a far larger number"
    )


def _cancellation(gap: Gap, standard: Attempt, other: Attempt) -> str:
    """Noise that the reference shares is the problem's, or a branch that a nudge has flipped."""
    index = gap.worst()

    def is_noisy(attempt: Attempt) -> bool:
        return any(
            np.broadcast_to(noise.get(gap.pair.path, 0.0), gap.distance.shape)[index]
            > gap.distance[index] / 10
            for noise in attempt.jitter(standard)
        )

    # In a coarser type the strides are long enough to cross branches; a wider argument tells there.
    if (
        other.case.scales.eps <= np.finfo(np.float64).eps
        and is_noisy(other)
        and not is_noisy(standard)
    ):
        return (
            "lost precision: this rung's own rounding noise is as large as the difference, "
            "as when two large, nearly equal numbers are subtracted"
        )
    return ""
