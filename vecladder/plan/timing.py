"""Timing the rungs that agree, size by size, in one process or several."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from vecladder.check.trial import Trial
from vecladder.errors import RungFailed
from vecladder.measure.derive import MachineLimits, derive, derive_at, set_limit_share
from vecladder.measure.sampling import Batch
from vecladder.measure.schedule import Schedule
from vecladder.measure.statistics import Measurement, measurements
from vecladder.measure.supply import LARGE_INPUT
from vecladder.plan.caches import CacheChecks
from vecladder.plan.checking import Checking
from vecladder.results.model import LadderResult, Point
from vecladder.settings import ONCE_ONLY_SECONDS, Settings
from vecladder.worker import timing_steps as steps
from vecladder.worker.bench import Runner

_RESERVE = 0.5
"""The part of the budget that is held back for figures that turn out unstable."""
_BUDGET_OF_ONE_INPUT = 0.2
_LONGEST_TRACED_LOOP = 0.5
_QUICK_TRACING = 0.2


class Timing:
    """Adds a point to each rung that agrees, at each timed size that the check reached."""

    def __init__(
        self,
        runners: Sequence[Runner],
        result: LadderResult,
        settings: Settings,
        limits: MachineLimits | None,
    ) -> None:
        self._runners, self._result = runners, result
        self._settings, self._limits = settings, limits
        self._rungs = {rung.name: rung for rung in result.rungs}
        self._caches = CacheChecks(runners[0], result)
        self._budget_left = settings.budget * settings.budget_share
        self._budget_left *= _BUDGET_OF_ONE_INPUT if result.single_input else 1
        self._reserve = _RESERVE * self._budget_left
        self._tracing_slows: dict[str, float] = defaultdict(lambda: 1.0)

    def run(self, checking: Checking, on_step: Callable[[str], None]) -> None:
        try:
            for done, n in enumerate(checking.timed):
                on_step("timing" if self._result.single_input else f"timing n={n:,}")
                self._time_despite_failures(n, checking, sizes_left=len(checking.timed) - done)
                for rung in self._result.rungs:
                    if not self._can_be_timed(rung.name):
                        rung.points.clear()
                derive_at(self._result, n)
        finally:  # after Ctrl-C too, since the finished sizes are reported
            derive(self._result)

    def _can_be_timed(self, name: str) -> bool:
        return self._rungs[name].verdict == "agree" and name not in self._caches.untimed

    def _time_despite_failures(self, n: int, checking: Checking, sizes_left: int) -> None:
        """Start the size again without each rung that fails."""
        while True:
            try:
                return self._time(n, checking.timed[n], checking, sizes_left)
            except steps.InputRefused as refused:
                self._caches.give_up_new_inputs(refused)
            except steps.FailedOnNewInput as failed:
                checking.fail(failed, n, failed.seed)
            except RungFailed as failed:
                if failed.name not in checking.timed[n].outcomes:
                    self._result.skipped_sizes[n] = f"setup {failed.summary}"
                    return None
                checking.fail(failed, n, self._settings.seed)

    def _time(self, n: int, trial: Trial, checking: Checking, sizes_left: int) -> None:
        """Adds a point to each rung, or to none if anything fails."""
        outcomes = {name: each for name, each in trial.outcomes.items() if self._can_be_timed(name)}
        self._caches.before_timing(n, outcomes, trial.input_bytes)
        runners = self._runners if trial.input_bytes < LARGE_INPUT else self._runners[:1]
        times = self._sample(n, runners, sizes_left)
        if self._caches.must_time_again(times):
            times = self._sample(n, runners, sizes_left)

        against, work = next(iter(trial.outcomes)), runners[0].run(steps.work, n)
        points = {name: Point(n, t.samples, t.seconds, against) for name, t in times.items()}
        sampled = [name for name, point in points.items() if point.seconds.high]
        for name, point in points.items():
            point.error = None if name == against else outcomes[name].error
            if self._limits:
                set_limit_share(point, work, self._limits)
            point.prepare_seconds = runners[0].run(steps.prepare_seconds, name)
            if name in sampled:
                point.peak_bytes = self._peak_bytes(name, point.seconds.value)
        for runner in runners:
            runner.run(steps.stop_sampling)
        for runner in runners:
            checking.recheck(runner, n, sampled)

        self._caches.after_timing(times)
        for name, point in points.items():
            self._rungs[name].points.append(point)

    def _sample(self, n: int, runners: Sequence[Runner], sizes_left: int) -> dict[str, Measurement]:
        rungs, supply = self._caches.rungs_to_time(), self._caches.supply
        # A very slow rung is not called again: the call that has been made is its one sample.
        once = {rung.name: [[rung.seconds]] for rung in rungs if rung.seconds > ONCE_ONLY_SECONDS}
        rungs = [rung for rung in rungs if rung.name not in once]
        runners[0].run(steps.start_sampling, n, rungs, supply, ())
        if not rungs:
            return measurements(once)
        # In the other processes, these may yet build a table or compile for this size.
        cold = [
            rung.name
            for rung in rungs
            if self._caches.was_examined(rung.name) or self._rungs[rung.name].compile_seconds
        ]
        for runner in runners[1:]:
            runner.run(steps.start_sampling, n, rungs, supply, cold)
        budget, longest = self._budget_of_a_size(sizes_left)
        schedule = Schedule([rung.name for rung in rungs], budget, longest)
        times = schedule.run([partial(_take_rounds, runner) for runner in runners])
        self._budget_left -= min(schedule.seconds, longest)
        return measurements(once) | times

    def _budget_of_a_size(self, sizes_left: int) -> tuple[float, float]:
        """The seconds of sampling for the next size, and the most if a figure is unstable.

        The advice rests on the largest size, so that one gets all that is left, and may overdraw.
        """
        if sizes_left == 1:
            return self._budget_left, self._budget_left + self._reserve
        reserve = min(self._reserve, self._budget_left / 2)
        budget = (self._budget_left - reserve) / sizes_left
        return budget, budget + reserve / 2

    def _peak_bytes(self, name: str, seconds: float) -> int | None:
        """None if it would take too long: tracing slows Python loops about tenfold."""
        slows = self._tracing_slows[name]
        longest = ONCE_ONLY_SECONDS if slows < steps.SLOWED_BY_TRACING else _LONGEST_TRACED_LOOP
        if seconds * slows > longest * (_QUICK_TRACING if self._settings.quick else 1):
            return None
        peak, self._tracing_slows[name] = self._runners[0].run(steps.memory, name, seconds)
        return peak


def _take_rounds(runner: Runner, names: list[str], rounds: int) -> tuple[dict[str, Batch], bool]:
    return runner.run(steps.sample, names, rounds)
