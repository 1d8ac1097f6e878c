"""Putting a disagreement into words, with a likely cause only where there is evidence for one."""

import math
import numbers
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from vecladder.check.attempt import Attempt, Finding, RungRaised, judge
from vecladder.check.pairing import Mismatch, Pair, pairs, show
from vecladder.check.tolerance import Gap, as_floats
from vecladder.results.model import Failure
from vecladder.settings import Tolerance


def explain(
    finding: Finding, standard: Attempt, other: Attempt, tolerance: Tolerance | None
) -> Failure:
    if finding.mismatch:
        failure = _other_form(finding.mismatch)
    elif finding.gap:
        failure = _other_value(finding.gap.pair, finding.gap.worst(), finding.gap.open.size)
    else:
        failure = _changed_argument(finding.changed, other)
    causes = _causes(finding, standard, other, tolerance)
    failure.cause = next(filter(None, causes), "")
    failure.against = standard.rung.name
    return failure


def _other_form(mismatch: Mismatch) -> Failure:
    summary = f"{mismatch.path} has another {mismatch.what}"
    if mismatch.what in ("set of keys", "order"):
        summary = f"the keys or labels differ in their {mismatch.what.removesuffix(' of keys')}"
    return Failure(summary, where=mismatch.path, expected=mismatch.expected, got=mismatch.got)


def _other_value(pair: Pair, index: int, count: int) -> Failure:
    expected, got = pair.expected.values.flat[index], pair.got.flat[index]
    share = f" in {count:,} of {pair.got.size:,} values" if pair.got.size > 1 else ""
    return Failure(
        f"{pair.path} differs{share}",
        where=pair.path + pair.expected.place(index),
        expected=show(expected),
        got=show(got),
        digits=_digits(expected, got),
    )


def _changed_argument(path: str, other: Attempt) -> Failure:
    try:
        before_and_after = pairs(other.case.before[path], other.outputs[path], path)
        pair = next(pair for pair in before_and_after if pair.unequal().any())
        failure = _other_value(pair, int(np.argmax(pair.unequal())), 0)
    except Mismatch as mismatch:
        failure = _other_form(mismatch)
    failure.summary, failure.digits = f"the result is right, but {path} was changed", None
    return failure


def _digits(expected: Any, got: Any) -> float | None:
    expected, got = (v.item() if isinstance(v, np.generic) else v for v in (expected, got))
    try:
        relative = float(abs(got - expected) / abs(expected))
    except (ZeroDivisionError, OverflowError):
        return 0.0
    except TypeError:  # not numbers
        return None
    return -math.log10(relative) if 0 < relative < 1 else 0.0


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
        if not gap.exact:
            yield _out_of_range(gap, other.call.float_errors - standard.call.float_errors, other)
            yield _truncation(gap)
            yield _narrow_float(gap)
    if (finding.gap or finding.mismatch) and other.cheap and not finding.changed:
        yield from _repairs(standard, other, tolerance)
    if finding.changed:
        yield f"a changed argument: this rung writes to {finding.changed}; work on a copy"
    if gap and not gap.exact and other.cheap and other.case.scales.movable:
        yield _cancellation(gap, standard, other)


def _broadcast_shape(mismatch: Mismatch) -> str:
    expected, got = mismatch.shapes or ((), ())
    if len(got) == 2 and got[0] == got[1] > 1 and expected in ((got[0],), (got[0], 1)):
        return f"a broadcast shape: ({got[0]},) with ({got[0]}, 1) gives {got}"
    return ""


def _wrap_around(gap: Gap) -> str:
    some = gap.open[:100]
    values: list[Any] = list(
        zip(gap.pair.expected.values.flat[some], gap.pair.got.flat[some], strict=True)
    )
    if not all(_is_whole(expected) and _is_whole(got) for expected, got in values):
        return ""
    for bits in (64, 32, 16, 8):
        # One difference in 256 is a multiple of 2^8 by chance, so a narrow type must show too.
        telling = bits >= 32 or bits // 8 in (
            gap.pair.got.itemsize,
            gap.pair.expected.values.itemsize,
        )
        if telling and all((int(expected) - int(got)) % 2**bits == 0 for expected, got in values):
            return f"integer wrap-around: the two differ by a multiple of 2^{bits}"
    return ""


def _is_whole(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return abs(value) < 2**53 and float(value).is_integer()
    return isinstance(value, numbers.Integral)


def _out_of_range(gap: Gap, float_errors: set[str], other: Attempt) -> str:
    got = as_floats(gap.pair.got)[gap.open]
    lost = "NaN" if np.isnan(got).any() else "infinity" if np.isinf(got).any() else ""
    if not np.isfinite(as_floats(gap.pair.expected.values)[gap.open]).all():
        return ""
    if "overflow" in float_errors and lost:
        return f"{lost} from overflow: NumPy reports an intermediate value too large for its type"
    if "underflow" in float_errors or (lost and "underflow" in other.call.float_errors):
        return (
            f"{lost or 'lost precision'} from underflow: NumPy reports an intermediate value too "
            "small for its type; work with logarithms, or shift by the maximum before exp"
        )
    return ""


def _truncation(gap: Gap) -> str:
    expected, got = as_floats(gap.pair.expected.values).real, as_floats(gap.pair.got).real
    evident = gap.pair.got.dtype.kind in "iu" or np.count_nonzero(got[gap.open]) > 2
    if evident and any(np.array_equal(cut(expected), got) for cut in (np.trunc, np.floor)):
        return "integer truncation: every value is the reference's without its fraction"
    return ""


def _narrow_float(gap: Gap) -> str:
    expected, got = gap.pair.expected.values, gap.pair.got
    if expected.dtype.kind not in "fc" or got.dtype.kind not in "fc":
        return ""
    for narrow in (np.float16, np.float32):
        eps = np.finfo(narrow).eps
        if eps > np.finfo(expected.dtype).eps and gap.error < 100 * eps:
            stored = np.finfo(got.dtype).eps == eps
            fractions = narrow is np.float32 and np.any(got.real % 2.0**-8)
            if stored or (fractions and np.array_equal(got.real.astype(narrow), got.real)):
                return f"lost precision: the values have only the digits of {narrow.__name__}"
    return ""


def _repairs(standard: Attempt, other: Attempt, tolerance: Tolerance | None) -> Iterator[str]:
    """Give the rung the same numbers in another shape or type, and see if that mends it."""
    arguments = other.case.inputs.original
    for position, (path, array) in enumerate(zip(other.case.paths, arguments, strict=True)):
        for repair, cause in _repairs_of(array, path):
            repaired = list(other.case.fresh())
            repaired[position] = repair(repaired[position])
            try:
                again = Attempt(other.rung, other.case, tuple(repaired))
            except RungRaised:
                continue
            finding = judge(standard, again, tolerance)
            if not (finding.gap or finding.mismatch):
                yield cause


def _repairs_of(array: Any, path: str) -> Iterator[tuple[Callable[[Any], Any], str]]:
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
        yield as_type(np.float64, "integer truncation or wrap-around")
    if array.dtype.kind == "f" and array.itemsize < 8:
        yield as_type(np.float64, "lost precision")


def _cancellation(gap: Gap, standard: Attempt, other: Attempt) -> str:
    index = gap.worst()
    for noise, _ in zip(other.jitter(standard), range(2), strict=False):
        moves = np.broadcast_to(noise.get(gap.pair.path, 0.0), gap.distance.shape)
        if moves[index] > gap.distance[index] / 30:
            return (
                "lost precision: this rung's own rounding noise is as large as the difference, "
                "as when two large, nearly equal numbers are subtracted"
            )
    return ""
