"""Getting one trial made, whatever crashes, hangs or is disputed on the way.

Past the sizes that the reference can reach, the first rung that still runs *stands in* for it.
"""

import itertools
import math

from vecladder.check.trial import Trial
from vecladder.check.verdicts import Evidence
from vecladder.errors import RungFailed
from vecladder.plan.time_budget import TimeBudget
from vecladder.results.model import Failure
from vecladder.worker.bench import Bench, Runner

_RUNS_OF_EACH_RUNG = 6  # about, in one trial: the usual call, the guarded ones and the reruns


class TrialRunner:
    """Hands each trial's outcome to the evidence, and its cost to the budget."""

    def __init__(self, runner: Runner, evidence: Evidence, budget: TimeBudget) -> None:
        self._runner, self._evidence, self._budget = runner, evidence, budget
        self._reference = evidence.reference
        self.dead: set[str] = set()
        """The rungs that have hung or crashed, and are not called again."""
        self.size_limit, self.why_the_limit = math.inf, ""
        """From this size on, nothing is run."""
        self.seconds: dict[int, float] = {}
        """What another trial would take at each size that has had one."""

    def eligible(self, n: int) -> list[str]:
        """The rungs that may run at n. One that has failed goes on only at smaller sizes."""
        return [
            name
            for name, rung in self._evidence.rungs.items()
            if name not in self.dead
            and n < self.size_limit
            and not (rung.failure and n >= (rung.failure.n or 0))
        ]

    def cheap(self, n: int) -> list[str]:
        return [name for name in self.eligible(n) if self._budget.is_cheap(name, n)]

    def fail(self, failed: RungFailed, n: int, seed: int) -> None:
        self.dead.add(failed.name)
        self._evidence.blame_crash(failed, n, seed)

    def run(self, n: int, seed: int, names: list[str]) -> Trial | None:
        """Starts again without each rung that takes the trial down. None if none can be made."""
        while names := [name for name in names if name in self.eligible(n)]:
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
                    self.size_limit, self.why_the_limit = n, f"at n={n:,}, setup {failed.summary}"
            if trial.rejected:
                self._evidence.rejections[n] = "setup", trial.rejected
                return None
            first, outcome = next(iter(trial.outcomes.items()))
            if not outcome.failure:
                self._record(trial, n, seed)
                return trial
            if first == self._reference:
                self._evidence.rejections[n] = first, outcome.failure
                return None
            self._evidence.blame(first, outcome, n, seed)
        return None

    def _record(self, trial: Trial, n: int, seed: int) -> None:
        self._evidence.record(trial, n, seed)
        trial.surprising = self._budget.is_surprising(n, trial)
        self._budget.record(n, trial)
        # The trial's own time may include compilation, which the next will not.
        once = sum(outcome.seconds for outcome in trial.outcomes.values()) + trial.overhead_seconds
        self.seconds.setdefault(n, min(trial.seconds, _RUNS_OF_EACH_RUNG * once))

    def _second_opinion(self, trial: Trial, n: int, seed: int, names: list[str]) -> Trial:
        """A stand-in can itself be the one that is wrong. Ask the reference, or else the others."""
        stand_in, accused = names[0], _accused(trial)
        if self._reference in self.eligible(n):
            sizes = itertools.takewhile(bool, (int(n * 0.8**step) for step in itertools.count()))
            reach = next((m for m in sizes if self._budget.is_in_reach(self._reference, m)), 0)
            if reach == n:
                self._evidence.rungs[self._reference].stopped = ""
                return self._runner.run(Bench.trial, n, seed, [self._reference, *names])
            if reach > max(self._evidence.agreed_at[stand_in], default=0):
                self.run(reach, seed, [self._reference, stand_in])
                if stand_in not in self.eligible(n):
                    return self._runner.run(Bench.trial, n, seed, names[1:])
        if len(accused) < len(names) - 1:  # some other rung bears the stand-in out
            return trial
        vote = self._runner.run(Bench.trial, n, seed, [*accused, stand_in])
        is_sounder = trial.proves_nothing and not vote.proves_nothing
        if (len(accused) > 1 or is_sounder) and _accused(vote) == [stand_in]:
            return vote
        self.size_limit = n
        self.why_the_limit = (
            f"{stand_in} and {accused[0]} differ from n={n:,}, where {self._reference} did not "
            "run, so either could be the wrong one"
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
