"""Causes that take further calls to show. Each is "" unless the experiment bears it out."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from vecladder.check.agreement import gaps_between, judge
from vecladder.check.attempt import Attempt, RungRaised
from vecladder.check.causes import factor_between
from vecladder.check.gap import MARGIN, Gap
from vecladder.check.global_data import GlobalData
from vecladder.check.pairing import Mismatch, identical
from vecladder.check.recompile import Recompiler
from vecladder.check.reruns import all_reruns, repeats, rerun, values_at
from vecladder.containers import map_arrays
from vecladder.load.call_graph import call_graph, uses_threads
from vecladder.measure.threads import numba_threads

DECLARE_RANDOM = "declare CHECK_RANDOM = True, which compares distributions"
_REPEATS = 4
_FROM_UNDERFLOW = (
    "from underflow: NumPy reports an intermediate value too small for its type; work with "
    "logarithms, or shift by the maximum before exp"
)


def draws_random_numbers(attempt: Attempt) -> bool:
    """Its result follows the seed, or it names a generator and never repeats."""
    if not repeats(attempt):
        return bool(call_graph(attempt.rung.call).names & {"random", "default_rng", "rvs"})
    others = (attempt.again(draws=seed) for seed in range(1, _REPEATS))
    return any(other and not other.same_bits_as(attempt) for other in others)


def random_numbers(reference: Attempt) -> str:
    if not reference.case.ladder.check.random and draws_random_numbers(reference):
        return f"it draws random numbers, perhaps in another order. If so, {DECLARE_RANDOM}"
    return ""


def changing_results(reference: Attempt, rewrite: Attempt) -> str:
    """The same call gives another result when it is made again."""
    data = GlobalData(rewrite.rung.call)
    again = [attempt for _ in range(_REPEATS) if (attempt := rewrite.again())]
    differs = any(not attempt.same_bits_as(rewrite) for attempt in again)
    if differs and (changed := data.changed()):
        return f"a changed global: each call changes {changed[0]}, and gives another result"
    if uses_threads(rewrite.rung.call) and "numba" in sys.modules:
        alone = [rewrite.again(during=numba_threads(1)) for _ in range(_REPEATS)]
        if all(attempt and judge(reference, attempt).agrees for attempt in alone):
            if differs:
                return (
                    "a race between threads: the result changes from call to call, and with one "
                    "thread it is right"
                )
            return "the number of threads: with one thread, the result is right"
    return "it gives another result each time on the same input" if differs else ""


def out_of_range(gap: Gap, reference: Attempt, rewrite: Attempt) -> str:
    """Most overflow and underflow is harmless. It is to blame where its rounding decides."""
    expected, got = gap.expected[gap.worst()], gap.got[gap.worst()]
    flags, lost = (
        rewrite.call.float_errors,
        "NaN" if np.isnan(got) else "infinity" * int(np.isinf(got)),
    )
    if not np.isfinite(expected) or not flags & {"overflow", "underflow"}:
        return ""
    moved = _reruns_at_the_worst(gap, reference, rewrite, "directed")
    if lost or not got:
        decides = any(np.isfinite(value) and value != got for value in moved)
        # Windows' exp gives 0 however it rounds, so there only the 0/0 that follows shows.
        decides |= (
            lost == "NaN"
            and "invalid value" in flags - reference.call.float_errors
            and "underflow" not in reference.call.float_errors
        )
    else:
        decides = "underflow" not in reference.call.float_errors or gap.error < 1e-6
        decides &= bool(np.any(MARGIN * np.abs(moved - got) > abs(got - expected)))
    if "overflow" in flags - reference.call.float_errors and (lost or decides):
        what = lost or "a wrong value"
        return f"{what} from overflow: NumPy reports an intermediate value too large for its type"
    return (
        f"{lost or 'lost precision'} {_FROM_UNDERFLOW}" if decides and "underflow" in flags else ""
    )


def reference_out_of_range(gap: Gap, reference: Attempt, rewrite: Attempt) -> str:
    """Only the reference leaves the range of its type, and its rounding there decides."""
    flags = (reference.call.float_errors - rewrite.call.float_errors) & {"overflow", "underflow"}
    if not flags:
        return ""
    expected, distance = gap.expected[gap.worst()], gap.distance[gap.worst()]
    moved = _reruns_at_the_worst(gap, reference, reference, "directed")
    if np.isinf(expected) or np.any(MARGIN * np.abs(moved - expected) > distance):
        return f"{min(flags)} in {reference.rung.name}, which may be the one that is wrong"
    return ""


def constant_factor(gap: Gap, reference: Attempt, rewrite: Attempt) -> str:
    """A result of one or two numbers shows it only together with other seeds'."""
    gaps, case = [gap], rewrite.case
    for seed in range(1, _REPEATS if gap.pair.got.size < _REPEATS else 0):
        with suppress(Exception):
            elsewhere = case.with_seed(case.inputs.seed + seed)
            found = gaps_between(
                Attempt(reference.rung, elsewhere), Attempt(rewrite.rung, elsewhere)
            )
            gaps.append(next(each for each in found if each.pair.path == gap.pair.path))
            continue
        return ""
    if (factor := factor_between(gaps)) is None:
        return ""
    shown = (
        f"{factor:.6g}" if abs(factor - 1) > 1e-3 else f"1 {'+-'[factor < 1]} {abs(factor - 1):.3g}"
    )
    return f"a constant factor: each value is the reference's times {shown}, at n={case.inputs.n:,}"


def lost_mask(reference: Attempt, rewrite: Attempt) -> str:
    for position, path in enumerate(rewrite.case.paths):
        if np.ma.is_masked(rewrite.case.inputs.original[position]):
            unmasked = reference.with_argument(position, np.ma.getdata)
            if unmasked and _same_result(unmasked, rewrite):
                return f"a lost mask: this is what the reference gives for {path} without its mask"
    return ""


def fastmath(reference: Attempt, rewrite: Attempt) -> str:
    options = [
        getattr(each, "targetoptions", {}) for each in call_graph(rewrite.rung.call).compiled
    ]
    if not any(each.get("fastmath") for each in options) or rewrite.rung.hand_tuned:
        return ""
    if all(np.isfinite(array).all() for array in rewrite.case.floats):
        return ""
    careful = rewrite.again(Recompiler(fastmath=False).copy_of(rewrite.rung.call))
    if careful and judge(reference, careful).agrees:
        return (
            "fastmath, which assumes that there is no NaN or infinity: without it, the rung agrees"
        )
    return ""


def narrowed_argument(gap: Gap, reference: Attempt, rewrite: Attempt) -> str:
    """Give the reference an argument rounded to float32, and see if it errs the same way."""
    for position, path in enumerate(rewrite.case.paths if gap.error < 1e-4 else ()):
        array = rewrite.case.inputs.original[position]
        if isinstance(array, np.ndarray) and array.dtype == np.float64:
            narrowed = reference.with_argument(position, lambda a: a.astype("f4").astype("f8"))
            moved = narrowed and not identical(
                narrowed.outputs["result"], reference.outputs["result"]
            )
            if narrowed and moved and _same_result(narrowed, rewrite):
                return f"lost precision: this rung rounds {path} to float32"
    return ""


def lost_digits(gap: Gap, reference: Attempt, rewrite: Attempt) -> str:
    """One function's noise is as large as the difference, and the other's is not."""
    ours, theirs = (_rounding_error(gap, reference, attempt) for attempt in (reference, rewrite))
    if theirs and not ours:
        return f"lost precision: {theirs}"
    return f"lost precision in the reference: {ours}" if ours and not theirs else ""


def _rounding_error(gap: Gap, reference: Attempt, attempt: Attempt) -> str:
    """A branch jumps by some one amount. Rounding moves by last places, or anew for each nudge."""
    distance = gap.distance[gap.worst()]
    value = (gap.expected if attempt is reference else gap.got)[gap.worst()]
    moves = np.abs(_reruns_at_the_worst(gap, reference, attempt, "directed") - value)
    large = moves[MARGIN * moves > distance]
    places = large / (gap.eps / 2)  # of a number just below 1
    if large.size and np.all((places > 0.5) & (places < 9) & (abs(places - places.round()) < 0.1)):
        return (
            "a small value is rounded away beside 1, as in 1 + x or 1 - p; use log1p, expm1 or "
            "the function for the other tail"
        )
    last_places = large.size and not np.any(np.frexp(large)[0] % 2**-4) and value.real % 2**-4
    nudged = (MARGIN * _reruns_at_the_worst(gap, reference, attempt, "nudged") / distance).round()
    if last_places or (large.size and np.unique(nudged[np.isfinite(nudged)]).size > 2):
        whose = "its" if attempt is reference else "this rung's"
        return (
            f"{whose} own rounding noise is as large as the difference, as when two large, nearly "
            "equal numbers are subtracted"
        )
    return ""


def on_a_boundary(gap: Gap, reference: Attempt, rewrite: Attempt) -> str:
    """Off any threshold the two agree, on one of the two values that they gave on it."""
    if gap.pair.got.dtype.kind not in "biuf" or gap.pair.expected.values.dtype.kind not in "biuf":
        return ""
    ours, theirs = gap.take(gap.pair.expected.values), gap.take(gap.pair.got)
    slack = np.abs(ours - theirs) / MARGIN
    if not slack.any():  # integers too large to tell apart as floats
        return ""
    for step in range(3):
        (a,), (b,) = (
            values_at([gap], reference, rerun(x, ("nudged", step))) for x in (reference, rewrite)
        )
        between = (np.minimum(ours, theirs) - slack <= a) & (a <= np.maximum(ours, theirs) + slack)
        if not np.all((between & (np.abs(a - b) <= slack / MARGIN))[gap.unexplained]):
            return ""
    # A nudged array is also a dense copy, and that must not be what mended it.
    on_copies = rewrite.again(
        arguments=map_arrays(rewrite.case.fresh(), lambda array: array.copy(order="K"))
    )
    if not on_copies or not on_copies.same_bits_as(rewrite):
        return ""
    return (
        "a value exactly on a boundary: the two agree when the inputs move in their last digits; "
        "compare < with <=, and how halves are rounded"
    )


def repairs(gap: Gap | None, reference: Attempt, rewrite: Attempt) -> Iterator[str]:
    """Give the rung the same numbers in another shape or type, and see if that mends it."""
    arguments = rewrite.case.inputs.original
    for position, (path, array) in enumerate(zip(rewrite.case.paths, arguments, strict=True)):
        for repair, cause in _repairs_of(array, path, gap) if isinstance(array, np.ndarray) else ():
            again = rewrite.with_argument(position, repair)
            if again and _same_result(reference, again):
                yield cause


def _repairs_of(
    array: np.ndarray, path: str, gap: Gap | None
) -> Iterator[tuple[Callable[[Any], Any], str]]:
    def as_type(wider: type, cause: str) -> tuple[Callable[[Any], Any], str]:
        evidence = f"{path} is {array.dtype}; given it as {np.dtype(wider)}, the rung agrees"
        return (lambda values: values.astype(wider)), f"{cause}: {evidence}"

    if not array.flags.c_contiguous:
        yield np.ascontiguousarray, f"the layout of {path}: given a dense copy, the rung agrees"
    if array.ndim == 2 and array.shape[1] == 1:
        evidence = f"{path} is a column, {array.shape}; given it flat, the rung agrees"
        yield np.ravel, f"a broadcast shape: {evidence}"
    if array.dtype.kind in "iu" and array.dtype != np.int64:
        yield as_type(np.int64, "integer wrap-around")
    if array.dtype.kind in "iu":
        fractions = gap and not gap.exact and gap.distance.max() < 1
        yield as_type(np.float64, "integer truncation" + " or wrap-around" * (not fractions))
    if array.dtype.kind == "f" and array.itemsize < 8:
        digits_left = gap and not gap.exact and (gap.distance < gap.size / 2)[gap.worst()]
        yield as_type(np.float64, "lost precision" if digits_left else "too narrow a type")


def _same_result(ours: Attempt, theirs: Attempt) -> bool:
    """Their arguments are not compared, since the experiment has changed one."""
    result = Attempt.recorded(theirs.rung, ours.case, {"result": theirs.outputs["result"]})
    result.outputs |= {path: ours.outputs[path] for path in ours.case.paths}
    result.reruns = dict.fromkeys(all_reruns())
    with suppress(Mismatch, RungRaised):
        return not ours.changed and judge(ours, result).agrees
    return False


def _reruns_at_the_worst(gap: Gap, reference: Attempt, attempt: Attempt, kind: str) -> np.ndarray:
    chosen = [which for which in all_reruns() if which[0].startswith(kind)]
    runs = (values_at([gap], reference, rerun(attempt, which))[0] for which in chosen)
    return np.array([values[gap.worst()] for values in runs])
