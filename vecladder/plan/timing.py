"""Timing the rungs that agree, size by size, in one process or several."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from vecladder.check.trial import Outcome, Trial
from vecladder.errors import RungFailed
from vecladder.measure.derive import derive, set_limit_share
from vecladder.measure.schedule import rounds_for, sample_until_tight
from vecladder.measure.statistics import measurements
from vecladder.plan.checking import Checking
from vecladder.results.model import Environment, LadderResult, Point, RungResult
from vecladder.settings import ONCE_ONLY_SECONDS, Settings
from vecladder.worker.bench import Bench, Entry, Footprint, Runner

_LONGEST_TRACE = 0.5


class Timing:
    def __init__(
        self,
        runners: Sequence[Runner],
        result: LadderResult,
        settings: Settings,
        environment: Environment,
    ) -> None:
        self._runners, self._result = runners, result
        self._settings, self._environment = settings, environment
        self._tracing_slows: dict[str, float] = defaultdict(lambda: 1.0)

    def run(self, checking: Checking, on_step: Callable[[str], None]) -> None:
        left = self._settings.budget * self._settings.budget_share
        for done, (n, trial) in enumerate(checking.timed.items()):
            on_step(f"timing n={n:,}")
            share = left / (len(checking.timed) - done)
            while True:
                try:
                    left -= min(share, self._measure(n, trial, share))
                    break
                except RungFailed as failed:
                    if failed.name not in trial.outcomes:
                        self._result.skipped_sizes[n] = f"setup {failed.summary}"
                        break
                    checking.fail(failed, n, self._settings.seed)
            for rung in self._result.rungs:
                if rung.verdict != "agree":
                    rung.points.clear()
            derive(self._result)

    def _measure(self, n: int, trial: Trial, budget: float) -> float:
        """Adds a point to each rung, or to none. Returns the seconds spent on samples."""
        rungs = [r for r in self._result.rungs if r.verdict == "agree" and r.name in trial.outcomes]
        outcomes = {rung.name: trial.outcomes[rung.name] for rung in rungs}
        samples = {name: [[outcome.seconds]] for name, outcome in outcomes.items()}
        expected = {n: o.seconds for n, o in outcomes.items() if o.seconds <= ONCE_ONLY_SECONDS}
        spent, footprints = 0.0, {}
        if expected:
            fewest, most = rounds_for(expected, budget, len(self._runners))
            entries = [_entry(r, outcomes[r.name], most[r.name]) for r in rungs if r.name in most]
            for runner in self._runners:
                runner.run(Bench.line_up, n, entries)
            # Before the samples, so that this call and not one of them touches new memory first.
            footprints = {name: self._footprint(name, outcomes[name]) for name in expected}
            start = time.perf_counter()
            samples |= sample_until_tight(
                [partial(r.run, Bench.sample) for r in self._runners], fewest, budget
            )
            spent = time.perf_counter() - start
        standard, work = next(iter(trial.outcomes), ""), self._runners[0].run(Bench.work, n)
        points, times = [], measurements(samples)
        for rung in rungs:
            point = Point(n, samples[rung.name], times[rung.name].seconds, standard)
            point.error = None if rung.name == standard else outcomes[rung.name].error
            if footprint := footprints.get(rung.name):
                point.peak_bytes = footprint.peak_bytes
            set_limit_share(point, work, self._environment)
            points.append(point)
        for rung, point in zip(rungs, points, strict=True):
            rung.points.append(point)
        return spent

    def _footprint(self, name: str, outcome: Outcome) -> Footprint | None:
        """Tracing slows Python loops about tenfold and compiled code not at all."""
        slows = self._tracing_slows[name]
        longest = ONCE_ONLY_SECONDS if slows < 2 else _LONGEST_TRACE
        if outcome.seconds * slows > longest / (5 if self._settings.quick else 1):
            return None
        footprint = self._runners[0].run(Bench.footprint, name, outcome.changes_arguments)
        self._tracing_slows[name] = max(1.0, footprint.seconds / max(outcome.seconds, 1e-3))
        return footprint


def _entry(rung: RungResult, outcome: Outcome, most_rounds: int) -> Entry:
    compiles = bool(rung.compile_seconds)
    return Entry(rung.name, outcome.seconds, outcome.changes_arguments, compiles, most_rounds)
