"""One trial: the rungs at one size and seed, each compared with the first of them.

That one is called the reference here, though at large sizes another rung may stand in for it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from vecladder.check.agreement import Finding, gaps_between, judge
from vecladder.check.attempt import VERY_CHEAP_SECONDS, Attempt, Case, RungRaised
from vecladder.check.causes import other_sign
from vecladder.check.experiments import DECLARE_RANDOM, draws_random_numbers
from vecladder.check.failures import describe_failure
from vecladder.check.global_data import GlobalData
from vecladder.check.memory_faults import OUT_OF_BOUNDS, UNWRITTEN, Guard, OutOfBounds
from vecladder.check.outputs import digest
from vecladder.check.pairing import Mismatch, identical
from vecladder.check.remarks import (
    note_on_the_form,
    sole_answer,
    warning_about,
    why_it_proves_nothing,
    why_the_classes_leave_doubt,
)
from vecladder.check.reruns import rerun
from vecladder.errors import one_line, user_traceback
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Ladder
from vecladder.load.seeds import generators_restored
from vecladder.measure.calls import SETUP, Announce, Call
from vecladder.results.model import Failure, Verdict
from vecladder.settings import ONCE_ONLY_SECONDS, TRIVIAL_SIZE, Settings

_REPEATS_BEFORE_BLAME = 12
_ILL_CONDITIONED = (
    "the two differ, but so does the reference when it is rounded another way: the problem is "
    "chaotic or ill-conditioned, or the reference is unstable"
)


@dataclass
class Outcome:
    """What one trial showed of one rung."""

    verdict: Verdict = "agree"
    failure: Failure | None = None
    first: Call | None = None
    """The call as it came, with any compilation."""
    seconds: float = 0.0
    """A call without compilation."""
    changes_arguments: bool = False
    error: float | None = 0.0
    """Its largest difference from the reference, relative to the largest value."""
    digest: int = 0
    """A checksum of its output."""
    unreached: frozenset[int] | None = None
    """The lines that no call has run so far; None if this one was not watched."""
    only_in_distribution: bool = False
    """Under `CHECK_RANDOM`: it gave other values, so its distribution has yet to be compared."""
    note: str = ""

    def blame(self, failure: Failure, verdict: Verdict = "disagree") -> None:
        self.verdict, self.failure = verdict, failure


@dataclass
class Trial:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """The reference's comes first."""
    rejected: Failure | None = None
    """Why `setup` refused the size."""
    unrepeatable: str = ""
    """How the reference differs from itself, if it does."""
    proves_nothing: str = ""
    """Why agreeing with the reference's output would mean nothing, if that is so."""
    answer: tuple[str, int] | None = None
    """Equal in two trials if the reference gave the same answer, a mask's length aside."""
    warning: str = ""
    input_bytes: int = 0
    seconds: float = 0.0
    overhead_seconds: float = 0.0
    """The seconds not spent in the rungs: making, copying and comparing."""
    surprising: bool = False
    """Set by the planner, if something took far longer than it expected."""


class Trials:
    """Makes the trials of one ladder, in the process that holds its code."""

    def __init__(self, ladder: Ladder, settings: Settings, announce: Announce) -> None:
        self.ladder, self._announce = ladder, announce
        self._tolerance = settings.tolerance or ladder.tolerance
        self._guards: dict[str, Guard] = {}
        self._guarded_at_a_real_size: set[str] = set()

    @contextmanager
    def case(self, n: int, seed: int) -> Iterator[Case]:
        """Raises `RungRaised` if `setup` refuses."""
        with np.errstate(all="ignore"), generators_restored():
            try:
                self._announce(SETUP)
                inputs = Inputs(self.ladder.setup, n, seed)
                case = Case(self.ladder, inputs, self._announce, self._tolerance)
            except (Exception, SystemExit) as error:
                raise RungRaised from error
            finally:
                self._announce("")
            yield case

    def guard(self, name: str) -> Guard:
        if name not in self._guards:
            self._guards[name] = Guard(self.ladder.rungs[name])
        return self._guards[name]

    def run(self, n: int, seed: int, names: list[str]) -> Trial:
        start, trial = time.perf_counter(), Trial()
        try:
            with self.case(n, seed) as case:
                trial.input_bytes = case.inputs.bytes
                trial.overhead_seconds = time.perf_counter() - start
                if reference := self._attempt(names[0], case, trial):
                    self._compare(reference, names[1:], trial)
        except RungRaised as refusal:
            return Trial(rejected=failure_from(refusal))
        trial.seconds = time.perf_counter() - start
        return trial

    def _compare(self, reference: Attempt, names: list[str], trial: Trial) -> None:
        if self._guarded_calls(reference, trial, insist=False):
            trial.unrepeatable = "returns memory that it never wrote"
        if trial.outcomes[reference.rung.name].failure:
            return
        data = GlobalData(reference.rung.call)
        for name in names:
            data.changed()  # so that only this rung's changes count
            if rewrite := self._attempt(name, reference.case, trial):
                changed = data.changed()
                self._decide(reference, rewrite, trial)
                reference = self._after_changed_globals(changed, reference, trial.outcomes[name])
            del rewrite  # its result may be large
        agreeing = [o.first for o in trial.outcomes.values() if o.first and o.verdict == "agree"]
        trial.warning = warning_about(reference, agreeing)
        checksum, sole = trial.outcomes[reference.rung.name].digest, sole_answer(reference)
        trial.answer = ("checksum", checksum) if sole is None else ("mask", sole)
        trial.proves_nothing = why_it_proves_nothing(reference)
        if trial.proves_nothing and _works_in_place(reference):
            trial.proves_nothing, trial.answer = "", ("checksum", digest(reference.outputs))
        trial.unrepeatable = trial.unrepeatable or self._differs_from_itself(reference, trial)

    def _attempt(self, name: str, case: Case, trial: Trial) -> Attempt | None:
        rung, start = self.ladder.rungs[name], time.perf_counter()
        try:
            attempt = Attempt(rung, case)
            first = attempt.call
            trial.overhead_seconds += time.perf_counter() - start - first.seconds
            if first.compile_seconds:
                warm = Attempt(rung, case)
                attempt.call, attempt.cost = warm.call, warm.cost
        except RungRaised as error:
            trial.outcomes[name] = Outcome("error", failure_from(error))
            return None
        trial.outcomes[name] = Outcome(
            first=first,
            seconds=attempt.call.seconds,
            changes_arguments=bool(attempt.changed) or attempt.uses_up,
            digest=digest(attempt.produced),
        )
        return attempt

    def _decide(self, reference: Attempt, rewrite: Attempt, trial: Trial) -> None:
        outcome = trial.outcomes[rewrite.rung.name]
        if self.ladder.check.random:
            finding = _judge_form_alone(reference, rewrite, outcome)
        else:
            finding = judge(reference, rewrite)
        for guarded in self._guarded_calls(rewrite, trial, insist=not finding.agrees):
            if not (exposed := judge(reference, guarded)).agrees:
                return outcome.blame(describe_failure(exposed, reference, guarded, UNWRITTEN))
        outcome.error = None if outcome.only_in_distribution else finding.error
        if outcome.failure:
            return
        if gap := finding.ill_conditioned:
            gap.unexplained[:] = True
            if not other_sign(gap):
                return outcome.blame(Failure(_ILL_CONDITIONED), "inconclusive")
            finding = Finding(gap=gap)
        if not finding.agrees:
            outcome.blame(describe_failure(finding, reference, rewrite))
        elif doubt := why_the_classes_leave_doubt(reference, rewrite):
            outcome.blame(Failure(doubt), "inconclusive")
        elif finding.loses_small_values:
            outcome.note = "its smallest values have few right digits, or none: they are lost in "
            outcome.note += "the rounding of the largest"
        elif not outcome.only_in_distribution:
            outcome.note = note_on_the_form(reference, rewrite)

    def _guarded_calls(self, attempt: Attempt, trial: Trial, insist: bool) -> list[Attempt]:
        """Guarded calls that expose unwritten memory. `insist` is for a result that is wrong.

        They are made whenever they are cheap, and for a rewrite once at a real size in any case.
        """
        name, outcome = attempt.rung.name, trial.outcomes[attempt.rung.name]
        is_reference = name == next(iter(trial.outcomes))
        due = name not in self._guarded_at_a_real_size and not is_reference
        if not (attempt.cost <= VERY_CHEAP_SECONDS or due or (insist and attempt.cheap)):
            return []
        if attempt.case.inputs.n > TRIVIAL_SIZE:
            self._guarded_at_a_real_size.add(name)
        guard = self.guard(name)
        try:
            return guard.calls_that_expose_memory(attempt, insist)
        except OutOfBounds:
            outcome.blame(OUT_OF_BOUNDS, "error")
            return []
        finally:
            outcome.unreached = frozenset(guard.coverage.unreached)

    def _after_changed_globals(
        self, changed: list[str], reference: Attempt, outcome: Outcome
    ) -> Attempt:
        """The reference's attempt to go on with, after a rewrite may have changed its globals."""
        now = reference.again() if changed and not self.ladder.check.random else None
        if not now or _only_rounding_apart(reference, now):
            return reference
        again = now.again()
        if again and again.same_bits_as(now):
            name = reference.rung.name
            cause = f"a changed global: this rung writes to {changed[0]}; work on a copy"
            outcome.blame(Failure(f"after this rung, {name} gives another result", cause=cause))
        return now

    def _differs_from_itself(self, reference: Attempt, trial: Trial) -> str:
        """Asked once where that is cheap, and with more insistence before a rung is blamed."""
        seconds = reference.cost
        repeats = int(seconds <= VERY_CHEAP_SECONDS)
        if any(outcome.verdict == "disagree" for outcome in trial.outcomes.values()):
            repeats = _REPEATS_BEFORE_BLAME if repeats else int(seconds <= ONCE_ONLY_SECONDS)
        for _ in range(0 if self.ladder.check.random else repeats):
            again = reference.again()
            if not again or not _only_rounding_apart(reference, again):
                how = "gives another result each time on the same input"
                if draws_random_numbers(reference):
                    return f"{how}: it draws random numbers, so {DECLARE_RANDOM}"
                return how
        return ""


def _judge_form_alone(reference: Attempt, rewrite: Attempt, outcome: Outcome) -> Finding:
    """Under `CHECK_RANDOM`, where values and even lengths are left to `distributions.py`."""
    if changed := [path for path in rewrite.changed if path not in reference.changed]:
        return Finding(changed=changed[0])
    try:
        outcome.only_in_distribution = any(gap.at.size for gap in gaps_between(reference, rewrite))
    except Mismatch as mismatch:
        outcome.only_in_distribution = True
        if mismatch.what == "form":
            return Finding(mismatch=mismatch)
    return Finding()


def _only_rounding_apart(first: Attempt, again: Attempt) -> bool:
    """Threads may add in another order each time. Reruns would mistake randomness for noise."""
    with suppress(Mismatch):
        gaps = [gap for gap in gaps_between(first, again) if gap.at.size]
        return not any(gap.exact or (gap.distance > gap.rewrite_limit).any() for gap in gaps)
    return False


def _works_in_place(reference: Attempt) -> bool:
    """Whether it does change an argument, though on this input it wrote back the same bits."""
    before = reference.case.before
    directed = filter(None, (rerun(reference, ("directed", direction)) for direction in (0, 1)))
    return any(not identical(before[path], run[path]) for run in directed for path in before)


def failure_from(error: RungRaised) -> Failure:
    cause = error.__cause__ or error
    return Failure(f"raised {one_line(cause)}", traceback=user_traceback(cause))
