"""One trial: the rungs at one size and seed, each held against the first of them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from vecladder.check.attempt import (
    VERY_CHEAP_SECONDS,
    Attempt,
    Case,
    RungRaised,
    judge,
)
from vecladder.check.explain import explain
from vecladder.check.outputs import Opaque, leaves
from vecladder.check.pairing import identical
from vecladder.check.tolerance import Gap, Noise
from vecladder.errors import one_line, user_traceback
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Ladder
from vecladder.measure.calls import SETUP, Announce, Call
from vecladder.results.model import Failure, Verdict
from vecladder.settings import ONCE_ONLY_SECONDS, Settings, Tolerance

_DIVERGED = 1e12
_REPEATS_BEFORE_BLAME = 12


@dataclass
class Outcome:
    verdict: Verdict = "agree"
    failure: Failure | None = None
    first: Call | None = None
    """The call as it came, with any compilation."""
    seconds: float = 0.0
    """A call without compilation."""
    changes_arguments: bool = False
    error: float = 0.0


@dataclass
class Trial:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """The standard's comes first."""
    rejected: Failure | None = None
    """Why `setup` refused the size."""
    unrepeatable: bool = False
    proves_nothing: str = ""
    oddity: str = ""
    input_bytes: int = 0
    seconds: float = 0.0
    overhead_seconds: float = 0.0
    """Those not spent in the rungs: making, copying and comparing."""


class Trials:
    def __init__(self, ladder: Ladder, settings: Settings, announce: Announce) -> None:
        tolerance = settings.tolerance or ladder.tolerance
        self._ladder, self._tolerance, self._announce = ladder, tolerance, announce
        self._last_cheap: dict[str, Attempt] = {}

    @np.errstate(all="ignore")
    def run(self, n: int, seed: int, names: list[str]) -> Trial:
        start = time.perf_counter()
        try:
            self._announce(SETUP)
            inputs = Inputs(self._ladder.setup, n, seed)
        except (Exception, SystemExit) as error:
            return Trial(rejected=_raised(error))
        finally:
            self._announce("")
        reference = next(iter(self._ladder.rungs.values()))
        case = Case(inputs, reference.argument_names(len(inputs.original)), self._announce)
        trial = Trial(input_bytes=inputs.bytes, overhead_seconds=time.perf_counter() - start)
        if standard := self._attempt(names[0], case, trial):
            for name in names[1:]:
                if other := self._attempt(name, case, trial):
                    self._hold_against(standard, other, trial)
            trial.proves_nothing, trial.oddity = _emptiness(standard), _oddity(standard, trial)
            trial.unrepeatable = self._differs_from_itself(standard, trial)
            earlier = self._last_cheap.get(names[0])
            if standard.cheap and (not earlier or earlier.case.inputs.n < n):
                self._last_cheap[names[0]] = standard
        trial.seconds = time.perf_counter() - start
        return trial

    def _attempt(self, name: str, case: Case, trial: Trial) -> Attempt | None:
        rung, start = self._ladder.rungs[name], time.perf_counter()
        try:
            attempt = Attempt(rung, case)
            first, changed = attempt.call, bool(attempt.changed)
            trial.overhead_seconds += time.perf_counter() - start - first.seconds
            if first.compile_seconds:
                attempt.call = Attempt(rung, case).call
        except RungRaised as raised:
            trial.outcomes[name] = Outcome("error", _raised(raised.__cause__ or raised))
            return None
        changed = changed or case.inputs.used_up_by_a_call
        trial.outcomes[name] = Outcome("agree", None, first, attempt.call.seconds, changed)
        return attempt

    def _hold_against(self, standard: Attempt, other: Attempt, trial: Trial) -> None:
        outcome = trial.outcomes[other.rung.name]
        earlier = self._last_cheap.get(standard.rung.name)
        sensitivity = _scaled_up(earlier, standard.case.inputs.n) if earlier else None
        finding = judge(standard, other, self._tolerance, sensitivity)
        outcome.error = finding.error
        if not finding.agrees:
            outcome.verdict = "disagree"
            outcome.failure = explain(finding, standard, other, self._tolerance)
        elif finding.swamped:
            outcome.verdict = "inconclusive"
            outcome.failure = Failure(
                "the two differ, but so does the reference when its inputs move in their last "
                "bits: the problem is chaotic or ill-conditioned, or the reference is unstable"
            )

    def _differs_from_itself(self, standard: Attempt, trial: Trial) -> bool:
        """Asked once where that is cheap, and with more insistence before a rung is blamed."""
        seconds = standard.call.seconds
        repeats = int(seconds <= VERY_CHEAP_SECONDS)
        if any(outcome.verdict == "disagree" for outcome in trial.outcomes.values()):
            repeats = _REPEATS_BEFORE_BLAME if repeats else int(seconds <= ONCE_ONLY_SECONDS)
        for _ in range(repeats):
            try:
                again = Attempt(standard.rung, standard.case)
            except RungRaised:
                return True
            paths = ("result", *standard.changed)
            if not all(identical(standard.outputs[p], again.outputs[p]) for p in paths):
                return not _only_rounding_apart(standard, again, self._tolerance)
        return False


def _only_rounding_apart(first: Attempt, again: Attempt, tolerance: Tolerance | None) -> bool:
    """Threads may add in another order each time. Nudges would mistake randomness for noise."""
    with suppress(Exception):
        gaps = [Gap(pair, first.case.scales, tolerance) for pair in first.pairs_with(again)]
        for gap in gaps:
            if gap.open.size and not gap.exact:
                gap.allow_for_the_method(None)
        return not any(gap.open.size for gap in gaps)
    return False


def _scaled_up(cheap: Attempt, n: int) -> Iterator[Noise]:
    """The largest noise at a size that is cheap to nudge, grown in step with n."""
    growth = max(1.0, n / cheap.case.inputs.n)
    for noise in cheap.sensitivity():
        yield {path: growth * float(np.max(moves, initial=0)) for path, moves in noise.items()}


def _output_arrays(attempt: Attempt) -> list[np.ndarray]:
    paths = ("result", *attempt.changed)
    return [leaf.values for path in paths for leaf in leaves(attempt.outputs[path])]


def _emptiness(standard: Attempt) -> str:
    """Why agreeing with this output would prove nothing; "" if it would prove something."""
    arrays = [array for array in _output_arrays(standard) if array.size]
    floats = [array for array in arrays if array.dtype.kind in "fc"]
    if floats and not any(np.isfinite(array).any() for array in floats):
        return "every float that the reference gives is NaN or infinite"
    if any(a.dtype != object or any(map(_has_a_value, a.flat)) for a in arrays):
        return ""
    return "the reference returns nothing that can be compared, and changes no argument"


def _has_a_value(item: object) -> bool:
    return item is not None and not isinstance(item, Opaque)


def _oddity(standard: Attempt, trial: Trial) -> str:
    """What the user should know of this output, even if every rung gives it."""
    at = f"at n={standard.case.inputs.n:,}"
    floats = [np.abs(array) for array in _output_arrays(standard) if array.dtype.kind in "fc"]
    largest = max((float(a.max(where=np.isfinite(a), initial=0)) for a in floats), default=0)
    if largest > _DIVERGED:
        magnitude = standard.case.scales.magnitude
        if largest > _DIVERGED * max(1.0, magnitude) * max(1.0, magnitude):
            return (
                f"warning: {at} the values reach {largest:.0e} from inputs of about "
                f"{magnitude:.0e}. The rungs agree, but this looks like overflow or divergence"
            )
    not_finite = sum(np.count_nonzero(~np.isfinite(array)) for array in floats)
    calls = [o.first for o in trial.outcomes.values() if o.first and o.verdict == "agree"]
    if any("overflow" in call.float_errors for call in calls) and not_finite:
        return f"warning: {at} the rungs agree on values that overflow or diverge"
    if "overflow" in standard.call.float_errors and not floats:
        return f"warning: {at} the rungs agree, but NumPy reports integer overflow"
    if not_finite and standard.case.scales.finite:
        return f"{at} every rung gives NaN or infinity in the same {not_finite:,} place(s)"
    return ""


def _raised(error: BaseException) -> Failure:
    return Failure(f"raised {one_line(error)}", traceback=user_traceback(error))
