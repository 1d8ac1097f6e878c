"""At which sizes and seeds to try a ladder, and with which rungs."""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from vecladder.check.attempt import VERY_CHEAP_SECONDS
from vecladder.check.trial import Trial
from vecladder.check.verdicts import Evidence
from vecladder.errors import RungFailed
from vecladder.load.ladder import Outline
from vecladder.plan.further_checks import FurtherChecks
from vecladder.plan.sizes import SizePlan, sizes_leading_to
from vecladder.plan.time_budget import TimeBudget
from vecladder.plan.trial_runner import TrialRunner
from vecladder.plan.varying import Varying
from vecladder.results.model import RungResult
from vecladder.settings import ONCE_ONLY_SECONDS, TRIVIAL_SIZE, Settings
from vecladder.worker import check_steps as steps
from vecladder.worker.bench import Bench, Runner
from vecladder.worker.manager import Worker

_SEEDS_IN_ANY_CASE = 2
_MOST_SEEDS = 8
_HALVINGS_IN_ANY_CASE = 3
_HALVINGS = 12
_TELLING_SIZE = 17  # enough values to show a pattern, and still cheap
_RECHECKED_IN_EVERY_PROCESS = 0.02  # seconds a call; slower rungs are rechecked in one


class Checking:
    """Fills in the verdicts of `outline.result`."""

    def __init__(
        self, runner: Runner, outline: Outline, settings: Settings, on_step: Callable[[str], None]
    ) -> None:
        self._runner, self._settings, self._on_step = runner, settings, on_step
        self._result, self._reference = outline.result, outline.result.rungs[0].name
        self._options = outline.check
        self._plan = SizePlan.of(outline, settings)
        self._result.sizes = list(self._plan.timed)
        self._budget = TimeBudget(self._plan, outline.max_size, settings)
        self._evidence = Evidence(self._result)
        self._further = FurtherChecks(runner, self._evidence, self._budget, settings.seed)
        self._trials = TrialRunner(runner, self._evidence, self._budget)
        self._seeds = itertools.count(settings.seed + 1)
        self._rechecked: set[tuple[str, int]] = set()
        self.timed: dict[int, Trial] = {}
        """The trial at each size that is to be timed."""

    def run(self) -> None:
        for n in self._plan.all:
            if not self._settings.timing and all(rung.failure for rung in self._result.rungs[1:]):
                break
            self._on_step(f"checking n={n:,}")
            if n in self._plan.timed:
                self._try_timed_size(n)
            else:
                self._try_again_if_slow(n, next(self._seeds), self._affordable(n))
        self._on_step("checking further seeds")
        self._try_further_seeds()
        if not self._plan.exact:
            self._get_past_the_trivial_sizes()
            for rung in self._result.rungs[1:]:
                self._look_for_a_smaller_failure(rung)
                self._look_for_a_cause(rung)
        self._further.after_other_calls()
        if self._options.random:
            self._further.distributions()
        else:
            self._further.races()
        limit, why = self._trials.size_limit, self._trials.why_the_limit
        self.timed = {n: trial for n, trial in self.timed.items() if n < limit}
        self._result.skipped_sizes |= {n: why for n in self._plan.timed if n >= limit}
        self._evidence.conclude(self.timed, self._settings.seed, self._plan.asked)

    def vary(self, isolated: Worker | None) -> None:
        """`isolated` is a process for the varied inputs, if the runner is the caller's own."""
        if self._options.varies:
            self._on_step("varying the inputs")
            varying = Varying(self._evidence, self._budget, self._options, self._settings)
            varying.run(self._further.base_inputs(self._plan.exact), self._runner, isolated)
        self._evidence.note_unreached_lines()

    def fail(self, failed: RungFailed, n: int, seed: int) -> None:
        self._trials.fail(failed, n, seed)

    def recheck(self, runner: Runner, n: int, names: list[str]) -> None:
        """Call the rungs once more after timing them at n, and blame any that has gone wrong."""
        seed, checked = self._settings.seed, self.timed[n].outcomes
        names = [
            name
            for name in filter(self._evidence.agrees, names)
            if checked[name].seconds <= _RECHECKED_IN_EVERY_PROCESS
            or (name != self._reference and (name, n) not in self._rechecked)
        ]
        self._rechecked |= {(name, n) for name in names}
        now = runner.run(steps.digests, n, seed, names)
        if not (changed := [name for name in names if now.get(name) != checked[name].digest]):
            return
        unchanged = [
            name for name in checked if name not in changed and self._evidence.agrees(name)
        ]
        against = min(unchanged, key=lambda name: checked[name].seconds, default=changed[0])
        trial = runner.run(Bench.trial, n, seed, list(dict.fromkeys([against, *changed])))
        for name, outcome in trial.outcomes.items():
            if outcome.failure and outcome.verdict != "inconclusive":
                summary = (
                    f"right when it was checked, but not after timing: {outcome.failure.summary}"
                )
                outcome.failure = replace(outcome.failure, summary=summary)
                self._evidence.blame(name, outcome, n, seed)

    def _try_timed_size(self, n: int) -> None:
        if self._plan.exact and math.isfinite(self._settings.timeout):
            self._learn_the_references_cost(n)
        is_first = not self._budget.has_called(self._reference)
        names = self._affordable(n)
        trial = self._try_again_if_slow(n, self._settings.seed, names, is_first)
        if trial and not (trial.proves_nothing and len(trial.outcomes) == 1):
            self.timed[n] = trial

    def _try_again_if_slow(
        self, n: int, seed: int, names: list[str], is_first: bool = False
    ) -> Trial | None:
        """A long time may be due to a pause or a first call, so it is taken again on a new seed."""
        if not (trial := self._trials.run(n, seed, names)):
            return None
        slowest = max(outcome.seconds for outcome in trial.outcomes.values())
        is_a_slow_first_call = is_first and self._settings.timing and slowest > ONCE_ONLY_SECONDS
        if (is_a_slow_first_call or trial.surprising) and (
            again := self._trials.run(n, next(self._seeds), names)
        ):
            for name in trial.outcomes.keys() & again.outcomes.keys():
                seconds = (each.outcomes[name].seconds for each in (trial, again))
                trial.outcomes[name].seconds = min(seconds)
        return trial

    def _get_past_the_trivial_sizes(self) -> None:
        """A rung that has met only n=1 and 2 gets one more size, however little time is left."""
        for n in (_TELLING_SIZE, TRIVIAL_SIZE + 1):
            untested = [
                name
                for name in self._trials.eligible(n)
                if max(self._evidence.agreed_at[name], default=0) <= TRIVIAL_SIZE
                and self._budget.is_in_reach(name, n)
            ]
            fresh = n not in self._trials.seconds and n not in self._evidence.rejections
            if (rewrites := [name for name in untested if name != self._reference]) and (
                fresh and self._budget.is_in_reach(self._reference, n)
            ):
                self._trials.run(n, next(self._seeds), [self._reference, *rewrites])

    def _look_for_a_cause(self, rung: RungResult) -> None:
        """At a larger size, since a few values cannot show a shift, a factor or another order."""
        failure, names = rung.failure, [self._reference, rung.name]
        if (
            not failure
            or rung.verdict != "disagree"
            or failure.cause
            or rung.name in self._trials.dead
        ):
            return
        cheap = all(self._budget.is_cheap(name, _TELLING_SIZE) for name in names)
        if cheap and (failure.n or 0) < _TELLING_SIZE:
            with suppress(RungFailed):
                trial = self._runner.run(Bench.trial, _TELLING_SIZE, failure.seed or 0, names)
                if (outcome := trial.outcomes.get(rung.name)) and outcome.failure:
                    failure.cause = outcome.failure.cause

    def _learn_the_references_cost(self, n: int) -> None:
        """Run it at smaller sizes first, or one that is merely slow would be taken for hanging."""
        for size in sizes_leading_to(self._budget.cost[self._reference].largest_size(), n):
            if self._reference not in self._trials.cheap(size):
                return
            try:
                trial = self._runner.run(Bench.trial, size, self._settings.seed, [self._reference])
                if self._budget.is_surprising(size, trial):
                    trial = self._runner.run(
                        Bench.trial, size, next(self._seeds), [self._reference]
                    )
            except RungFailed:  # nobody asked for this size, so it gets no verdict
                return
            self._budget.record(size, trial)
            for name, outcome in trial.outcomes.items():
                self._evidence.record_compilation(name, outcome, size)

    def _try_further_seeds(self) -> None:
        spent = 0.0
        for sweep in range(1 if self._settings.quick or self._result.single_input else _MOST_SEEDS):
            for n, seconds in sorted(self._trials.seconds.items()):
                in_budget = spent + seconds <= self._budget.unasked_seconds / 2
                if in_budget or (sweep < _SEEDS_IN_ANY_CASE and seconds <= 2 * VERY_CHEAP_SECONDS):
                    names = self._trials.cheap(n)
                    if len(names) > 1 and (trial := self._trials.run(n, next(self._seeds), names)):
                        spent += trial.seconds

    def _look_for_a_smaller_failure(self, rung: RungResult) -> None:
        """Bisect between the size at which it failed and the largest below at which it agreed."""
        spent = 0.0
        for halvings in range(_HALVINGS):
            if not rung.failure or not (failing := rung.failure.n):
                return
            if halvings >= _HALVINGS_IN_ANY_CASE and spent > self._budget.unasked_seconds / 2:
                return
            passing = max(
                (n for n in self._evidence.agreed_at[rung.name] if n < failing), default=0
            )
            n, names = (passing + failing) // 2, [self._reference, rung.name]
            if (
                n == passing
                or n in self._evidence.rejections
                or set(names) - set(self._trials.cheap(n))
            ):
                return
            if trial := self._trials.run(n, rung.failure.seed or 0, names):
                spent += trial.seconds

    def _affordable(self, n: int) -> list[str]:
        """The rungs that there is time for at n. At a timed size, the others get their reason."""
        timed = n in self._plan.timed
        if self._budget.input_is_too_large(n):
            if timed:
                self._result.skipped_sizes[n] = "its input would be large: name the size to run it"
            return []
        names = []
        for name in self._trials.eligible(n):
            rung = self._evidence.rungs[name]
            if not (why := self._budget.why_not(name, n)):
                names.append(name)
            elif timed and not rung.stopped:
                rung.stopped = f"not run from n={n:,}: {why}"
        return names if len(names) > 1 or timed or self._reference in names else []
