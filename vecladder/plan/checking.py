"""Which trials to make on a ladder."""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from vecladder.check.attempt import CHEAP_SECONDS, VERY_CHEAP_SECONDS
from vecladder.check.trial import Outcome, Trial
from vecladder.check.verdicts import Evidence
from vecladder.errors import RungFailed, UsageError
from vecladder.load.ladder import Outline
from vecladder.plan.further_checks import FurtherChecks
from vecladder.plan.sizes import SizePlan, sizes_leading_to
from vecladder.plan.time_budget import TimeBudget
from vecladder.plan.varying import Varying
from vecladder.results.model import Failure, RungResult
from vecladder.settings import ONCE_ONLY_SECONDS, TRIVIAL_SIZE, Settings
from vecladder.vary.search import BaseInput
from vecladder.worker import check_steps as steps
from vecladder.worker.bench import Bench, Runner
from vecladder.worker.manager import Worker

_SEEDS_IN_ANY_CASE = 2
_MOST_SEEDS = 8
_HALVINGS_IN_ANY_CASE = 3
_HALVINGS = 12
_TELLING_SIZE = 17
_RECHECKED_IN_EVERY_PROCESS = 0.02


class Checking:
    """Fills in the verdicts of `outline.result`, and keeps the trials at the timed sizes."""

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
        self._further = FurtherChecks(runner, self._result, self._evidence, self._budget, settings)
        self._trial_seconds: dict[int, float] = {}
        self._dead: set[str] = set()
        self._out_of_bounds: tuple[float, str] = math.inf, ""
        """The size from which nothing more is run, and why."""
        self._seeds = itertools.count(settings.seed + 1)
        self._rechecked: set[tuple[str, int]] = set()
        self.timed: dict[int, Trial] = {}

    def run(self) -> None:
        for n in self._plan.all:
            if not self._settings.timing and all(rung.failure for rung in self._result.rungs[1:]):
                break
            self._on_step(f"checking n={n:,}")
            if n in self._plan.timed:
                self._try_timed_size(n)
            else:
                self._try_past_a_pause(n, next(self._seeds), self._affordable(n))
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
            self._further.with_threads()
        bound, why = self._out_of_bounds
        self.timed = {n: trial for n, trial in self.timed.items() if n < bound}
        self._result.skipped_sizes |= {n: why for n in self._plan.timed if n >= bound}
        self._evidence.conclude(self.timed, self._settings.seed, self._plan.asked)

    def vary(self, apart: Worker | None) -> None:
        """`apart` is a process to do it in, for a runner that is the caller's own."""
        bases = [] if not self._options.varies else self._further.bases(self._plan.exact)
        bases = [o for o in bases if all(self._agrees(name) for name in o.names)]
        runner = apart if bases and apart and self._is_alike(apart, bases[0].n) else self._runner
        if bases and not isinstance(runner, Worker):
            bases = self._without_compiled_code(bases)
        if bases:
            self._on_step("varying the inputs")
            varying = Varying(runner, self._result, self._evidence, self._options, self._settings)
            varying.run(bases)
        # A rung that went wrong there may have left the process in any state.
        differed = any(rung.differs_on for rung in self._result.rungs)
        if worker := apart or (differed and isinstance(self._runner, Worker) and self._runner):
            worker.close()
        self._evidence.note_unreached_lines()

    def _without_compiled_code(self, bases: list[BaseInput]) -> list[BaseInput]:
        """In the caller's own process, nothing could contain its crash or stop it."""
        compiled = self._runner.run(steps.traits).compiled
        names = (
            ()
            if self._reference in compiled
            else tuple(n for n in bases[0].names if n not in compiled)
        )
        if left_out := [name for name in bases[0].names if name not in names]:
            self._evidence.note(
                f"no varied input was tried on {', '.join(left_out)}: compiled code gets those in "
                "another process, and these functions or their data could not be sent to one"
            )
        return [replace(base, names=names) for base in bases if names]

    def _agrees(self, name: str) -> bool:
        return self._evidence.rungs[name].verdict == "agree"

    def _is_alike(self, other: Runner, n: int) -> bool:
        """A module that it has imported anew may lack what the caller has set in it."""
        question = n, self._settings.seed, [self._reference]
        with suppress(UsageError, RungFailed):
            if self._budget.seconds(self._reference, n) > CHEAP_SECONDS:
                return bool(other.run(Bench.outline))
            return other.run(steps.digests, *question) == self._runner.run(steps.digests, *question)
        return False

    def fail(self, failed: RungFailed, n: int, seed: int) -> None:
        """A rung that hangs or crashes is not called again."""
        self._dead.add(failed.name)
        failure = Failure(failed.summary, traceback=failed.traceback)
        self._evidence.blame(failed.name, Outcome("error", failure), n, seed)

    def recheck(self, runner: Runner, n: int, names: list[str]) -> None:
        """After timing at n in `runner`'s process: a rung that has gone wrong gets its verdict."""
        seed, checked = self._settings.seed, self.timed[n].outcomes
        names = [
            name
            for name in filter(self._agrees, names)
            if checked[name].seconds <= _RECHECKED_IN_EVERY_PROCESS
            or (name != self._reference and (name, n) not in self._rechecked)
        ]
        self._rechecked |= {(name, n) for name in names}
        now = runner.run(steps.digests, n, seed, names)
        if not (changed := [name for name in names if now.get(name) != checked[name].digest]):
            return
        unchanged = [name for name in checked if name not in changed and self._agrees(name)]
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
        trial = self._try_past_a_pause(n, self._settings.seed, names, is_first)
        if trial and not (trial.proves_nothing and len(trial.outcomes) == 1):
            self.timed[n] = trial

    def _try_past_a_pause(
        self, n: int, seed: int, names: list[str], is_first: bool = False
    ) -> Trial | None:
        """A time that may be a pause, or a first call's, is taken again on another seed."""
        if not (trial := self._try(n, seed, names)):
            return None
        slowest = max(outcome.seconds for outcome in trial.outcomes.values())
        is_no_sample = is_first and self._settings.timing and slowest > ONCE_ONLY_SECONDS
        if (is_no_sample or trial.surprising) and (again := self._try(n, next(self._seeds), names)):
            for name in trial.outcomes.keys() & again.outcomes.keys():
                seconds = (each.outcomes[name].seconds for each in (trial, again))
                trial.outcomes[name].seconds = min(seconds)
        return trial

    def _get_past_the_trivial_sizes(self) -> None:
        """However little time is left, if a call is in reach at all."""
        for n in (_TELLING_SIZE, TRIVIAL_SIZE + 1):
            untested = [
                name
                for name in self._eligible(n)
                if max(self._evidence.agreed_at[name], default=0) <= TRIVIAL_SIZE
                and self._budget.is_in_reach(name, n)
            ]
            fresh = n not in self._trial_seconds and n not in self._evidence.rejections
            if (rewrites := [name for name in untested if name != self._reference]) and (
                fresh and self._budget.is_in_reach(self._reference, n)
            ):
                self._try(n, next(self._seeds), [self._reference, *rewrites])

    def _look_for_a_cause(self, rung: RungResult) -> None:
        """A few values are too few to show a shift, a factor or another order."""
        failure, names = rung.failure, [self._reference, rung.name]
        if not failure or rung.verdict != "disagree" or failure.cause or rung.name in self._dead:
            return
        cheap = all(self._budget.is_cheap(name, _TELLING_SIZE) for name in names)
        if cheap and (failure.n or 0) < _TELLING_SIZE:
            with suppress(RungFailed):
                trial = self._runner.run(Bench.trial, _TELLING_SIZE, failure.seed or 0, names)
                if (outcome := trial.outcomes.get(rung.name)) and outcome.failure:
                    failure.cause = outcome.failure.cause

    def _learn_the_references_cost(self, n: int) -> None:
        """With no probes below n, a reference that is merely slow would be taken for hanging."""
        for stone in sizes_leading_to(self._budget.cost[self._reference].largest_size(), n):
            if self._reference not in self._cheap(stone):
                return
            try:
                trial = self._runner.run(Bench.trial, stone, self._settings.seed, [self._reference])
                if self._budget.is_surprising(stone, trial):
                    trial = self._runner.run(
                        Bench.trial, stone, next(self._seeds), [self._reference]
                    )
            except RungFailed:  # nobody asked for this size, so it gets no verdict
                return
            self._budget.record(stone, trial)
            for name, outcome in trial.outcomes.items():
                self._evidence.record_compilation(name, outcome, stone)

    def _try_further_seeds(self) -> None:
        spent = 0.0
        for sweep in range(1 if self._settings.quick or self._result.single_input else _MOST_SEEDS):
            for n, seconds in sorted(self._trial_seconds.items()):
                in_budget = spent + seconds <= self._budget.unasked_seconds / 2
                if in_budget or (sweep < _SEEDS_IN_ANY_CASE and seconds <= 2 * VERY_CHEAP_SECONDS):
                    names = self._cheap(n)
                    if len(names) > 1 and (trial := self._try(n, next(self._seeds), names)):
                        spent += trial.seconds

    def _look_for_a_smaller_failure(self, rung: RungResult) -> None:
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
            if n == passing or n in self._evidence.rejections or set(names) - set(self._cheap(n)):
                return
            if trial := self._try(n, rung.failure.seed or 0, names):
                spent += trial.seconds

    def _eligible(self, n: int) -> list[str]:
        """A rung that has failed goes on only at smaller sizes."""
        return [
            rung.name
            for rung in self._result.rungs
            if rung.name not in self._dead
            and n < self._out_of_bounds[0]
            and not (rung.failure and n >= (rung.failure.n or 0))
        ]

    def _cheap(self, n: int) -> list[str]:
        return [name for name in self._eligible(n) if self._budget.is_cheap(name, n)]

    def _affordable(self, n: int) -> list[str]:
        timed = n in self._plan.timed
        if self._budget.input_is_too_large(n):
            if timed:
                self._result.skipped_sizes[n] = "its input would be large: name the size to run it"
            return []
        names = []
        for name in self._eligible(n):
            rung = self._evidence.rungs[name]
            if not (why := self._budget.why_not(name, n)):
                names.append(name)
            elif timed and not rung.stopped:
                rung.stopped = f"not run from n={n:,}: {why}"
        return names if len(names) > 1 or timed or self._reference in names else []

    def _try(self, n: int, seed: int, names: list[str]) -> Trial | None:
        """Repeated without each rung that takes the whole trial down."""
        while names := [name for name in names if name in self._eligible(n)]:
            try:
                trial = self._runner.run(Bench.trial, n, seed, names)
                if names[0] != self._reference and _accused(trial):
                    trial = self._second_opinion(trial, n, seed, names)
            except RungFailed as failed:
                if failed.name in self._evidence.rungs:
                    self.fail(self._culprit(failed, n, seed, names), n, seed)
                    continue
                trial = Trial(rejected=Failure(failed.summary, traceback=failed.traceback))
                if not failed.crashed:  # out of time or memory, and larger sizes would be too
                    self._out_of_bounds = n, f"at n={n:,}, setup {failed.summary}"
            if trial.rejected:
                self._evidence.rejections[n] = "setup", trial.rejected
                return None
            against, outcome = next(iter(trial.outcomes.items()))
            if not outcome.failure:
                self._record(trial, n, seed)
                return trial
            if against == self._reference:
                self._evidence.rejections[n] = against, outcome.failure
                return None
            self._evidence.blame(against, outcome, n, seed)
        return None

    def _record(self, trial: Trial, n: int, seed: int) -> None:
        self._evidence.record(trial, n, seed)
        trial.surprising = self._budget.is_surprising(n, trial)
        self._budget.record(n, trial)
        # Without compilation, and with the calls that nudging takes.
        calls = sum(outcome.seconds for outcome in trial.outcomes.values())
        self._trial_seconds.setdefault(n, min(trial.seconds, 6 * (calls + trial.overhead_seconds)))

    def _second_opinion(self, trial: Trial, n: int, seed: int, names: list[str]) -> Trial:
        """A rung that stands in for the reference can itself be the one that is wrong."""
        stand_in, accused = names[0], _accused(trial)
        if self._reference in self._eligible(n):
            sizes = itertools.takewhile(bool, (int(n * 0.8**step) for step in itertools.count()))
            reach = next((m for m in sizes if self._budget.is_in_reach(self._reference, m)), 0)
            if reach == n:
                self._result.rungs[0].stopped = ""
                return self._runner.run(Bench.trial, n, seed, [self._reference, *names])
            if reach > max(self._evidence.agreed_at[stand_in], default=0):
                self._try(reach, seed, [self._reference, stand_in])
                if stand_in not in self._eligible(n):
                    return self._runner.run(Bench.trial, n, seed, names[1:])
        if len(accused) < len(names) - 1:  # some other rung bears the stand-in out
            return trial
        vote = self._runner.run(Bench.trial, n, seed, [*accused, stand_in])
        sound = trial.proves_nothing and not vote.proves_nothing
        if (len(accused) > 1 or sound) and _accused(vote) == [stand_in]:
            return vote
        self._out_of_bounds = (
            n,
            (
                f"{stand_in} and {accused[0]} differ from n={n:,}, where {self._reference} did not "
                "run, so either could be the wrong one"
            ),
        )
        return trial

    def _culprit(self, failed: RungFailed, n: int, seed: int, names: list[str]) -> RungFailed:
        """A write out of bounds may crash whoever comes next, so each is tried in a new process."""
        for name in sorted(names, key=lambda name: name != failed.name) if failed.crashed else ():
            try:
                self._runner.run(Bench.trial, n, seed, [name])
            except RungFailed as alone:
                return RungFailed(name, alone.summary, alone.traceback)
        return failed


def _accused(trial: Trial) -> list[str]:
    return [name for name, outcome in trial.outcomes.items() if outcome.verdict == "disagree"]
