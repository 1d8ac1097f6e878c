"""Which trials to make on a ladder."""

import itertools
import math
from collections.abc import Callable

from vecladder.check.attempt import VERY_CHEAP_SECONDS
from vecladder.check.trial import Outcome, Trial
from vecladder.check.verdicts import Evidence
from vecladder.errors import RungFailed
from vecladder.load.ladder import Outline
from vecladder.plan.sizes import SizePlan, stepping_stones
from vecladder.plan.time_budget import TimeBudget
from vecladder.results.model import Failure, RungResult
from vecladder.settings import ONCE_ONLY_SECONDS, Settings
from vecladder.worker.bench import Bench, Runner

_SEEDS_IN_ANY_CASE = 2
_MOST_SEEDS = 8
_HALVINGS_IN_ANY_CASE = 3
_HALVINGS = 12


class Checking:
    """Fills in the verdicts of `outline.result`, and keeps the trials at the timed sizes."""

    def __init__(
        self, runner: Runner, outline: Outline, settings: Settings, on_step: Callable[[str], None]
    ) -> None:
        self._runner, self._settings, self._on_step = runner, settings, on_step
        self._result, self._reference = outline.result, outline.result.rungs[0].name
        self._plan = SizePlan.of(outline, settings)
        self._result.sizes = list(self._plan.timed)
        self._budget = TimeBudget(self._plan, outline.max_size, settings)
        self._evidence = Evidence(self._result)
        self._trial_seconds: dict[int, float] = {}
        self._dead: set[str] = set()
        self._out_of_bounds: tuple[float, str] = math.inf, ""
        """The size from which nothing more is run, and why."""
        self._seeds = itertools.count(settings.seed + 1)
        self.timed: dict[int, Trial] = {}

    def run(self) -> None:
        for n in self._plan.all:
            self._on_step(f"checking n={n:,}")
            if n in self._plan.timed:
                self._try_timed_size(n)
            else:
                self._try(n, next(self._seeds), self._affordable(n))
        self._on_step("checking further seeds")
        self._try_further_seeds()
        if not self._plan.exact:
            for rung in self._result.rungs[1:]:
                self._look_for_a_smaller_failure(rung)
        bound, why = self._out_of_bounds
        self.timed = {n: trial for n, trial in self.timed.items() if n < bound}
        self._result.skipped_sizes |= {n: why for n in self._plan.timed if n >= bound}
        self._evidence.conclude(self.timed, self._settings.seed)

    def fail(self, failed: RungFailed, n: int, seed: int) -> None:
        """A rung that hangs or crashes is not called again."""
        self._dead.add(failed.name)
        failure = Failure(failed.summary, traceback=failed.traceback)
        self._evidence.blame(failed.name, Outcome("error", failure), n, seed)

    def recheck(self, runner: Runner, n: int, names: list[str]) -> None:
        """After timing at n in `runner`'s process: a rung that has gone wrong gets its verdict."""
        if len(names) > 1:
            trial = runner.run(Bench.trial, n, self._settings.seed, names)
            self._evidence.record(trial, n, self._settings.seed)

    def _try_timed_size(self, n: int) -> None:
        if self._plan.exact and math.isfinite(self._settings.longest_call):
            self._learn_the_references_cost(n)
        is_first = not self._budget.has_called(self._reference)
        names = self._affordable(n)
        trial = self._try(n, self._settings.seed, names)
        slowest = max((o.seconds for o in trial.outcomes.values()), default=0) if trial else 0
        if is_first and self._settings.timing and slowest > ONCE_ONLY_SECONDS:
            trial = self._try(n, self._settings.seed, names)  # a first call is no sample
        if trial and not (trial.proves_nothing and len(trial.outcomes) == 1):
            self.timed[n] = trial

    def _learn_the_references_cost(self, n: int) -> None:
        """With no probes below n, a reference that is merely slow would be taken for hanging."""
        for stone in stepping_stones(self._budget.cost[self._reference].largest_size(), n):
            if self._reference not in self._cheap(stone):
                return
            try:
                trial = self._runner.run(Bench.trial, stone, self._settings.seed, [self._reference])
            except RungFailed:  # nobody asked for this size, so it gets no verdict
                return
            self._budget.record(stone, trial)
            for name, outcome in trial.outcomes.items():
                self._evidence.record_compilation(name, outcome, stone)

    def _try_further_seeds(self) -> None:
        spent = 0.0
        for sweep in range(1 if self._settings.quick else _MOST_SEEDS):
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
            standard, outcome = next(iter(trial.outcomes.items()))
            if not outcome.failure:
                self._record(trial, n, seed)
                return trial
            if standard == self._reference:
                self._evidence.rejections[n] = standard, outcome.failure
                return None
            self._evidence.blame(standard, outcome, n, seed)
        return None

    def _record(self, trial: Trial, n: int, seed: int) -> None:
        self._evidence.record(trial, n, seed)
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
