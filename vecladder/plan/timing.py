"""Timing the rungs that agree, size by size, in one process or several."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from vecladder.check.trial import Outcome, Trial
from vecladder.errors import RungFailed
from vecladder.measure.derive import derive, set_limit_share
from vecladder.measure.sampling import SLOW_CALL_SECONDS
from vecladder.measure.schedule import Schedule, TakeRounds
from vecladder.measure.statistics import Measurement, measurements
from vecladder.measure.supply import LARGE_INPUT, RungToTime, strictest
from vecladder.plan.checking import Checking
from vecladder.results.model import Environment, LadderResult, Point
from vecladder.settings import ONCE_ONLY_SECONDS, Settings
from vecladder.worker import timing_steps as steps
from vecladder.worker.bench import Runner
from vecladder.worker.cache_steps import CacheFinding, detect_cache

_SUSPICIOUSLY_QUICKER = 1.5
_COLD_START = 0.001
_LONGEST_TRACE = 0.5
_RESERVE = 0.5
_BUDGET_OF_ONE_INPUT = 0.2
_EACH_CALL = "each timed call got"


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
        self._rungs = {rung.name: rung for rung in result.rungs}
        self._left = settings.budget * settings.budget_share
        self._left *= _BUDGET_OF_ONE_INPUT if result.single_input else 1
        self._reserve = _RESERVE * self._left
        self._tracing_slows: dict[str, float] = defaultdict(lambda: 1.0)
        self._input_varies = False
        self._predictable = {result.rungs[0].name}
        """Rungs that take as long when repeated as they did in the check, for all we have seen."""
        self._untimed: set[str] = set()
        self._remembering: dict[int, list[str]] = {}

    def run(self, checking: Checking, on_step: Callable[[str], None]) -> None:
        for done, (n, trial) in enumerate(checking.timed.items()):
            on_step("timing" if self._result.single_input else f"timing n={n:,}")
            while True:
                try:
                    self._measure(n, trial, checking, sizes_left=len(checking.timed) - done)
                    break
                except RungFailed as failed:
                    if failed.name not in trial.outcomes:
                        self._result.skipped_sizes[n] = f"setup {failed.summary}"
                        break
                    checking.fail(failed, n, self._settings.seed)
            for rung in self._result.rungs:
                if rung.verdict != "agree" or rung.name in self._untimed:
                    rung.points.clear()
            derive(self._result)

    def _measure(self, n: int, trial: Trial, checking: Checking, sizes_left: int) -> None:
        """Adds a point to each rung, or to none."""
        outcomes = {
            name: outcome
            for name, outcome in trial.outcomes.items()
            if self._rungs[name].verdict == "agree" and name not in self._untimed
        }
        # A spare call of a slow rung is dear, so it is examined only if its samples give cause.
        spared = [
            name
            for name, outcome in outcomes.items()
            if name in self._predictable and outcome.seconds > SLOW_CALL_SECONDS
        ]
        recalls = self._examine(n, outcomes, [name for name in outcomes if name not in spared])
        times, runners = self._sample(n, outcomes, recalls, sizes_left)
        late = self._examine(n, outcomes, [s for s in spared if _is_quicker(times[s], outcomes[s])])
        if any(recall.supply != "one input" for recall in late.values()):
            recalls |= late
            times, runners = self._sample(n, outcomes, recalls, sizes_left)

        standard, work = next(iter(trial.outcomes)), self._runners[0].run(steps.work, n)
        points = {name: Point(n, t.samples, t.seconds, standard) for name, t in times.items()}
        sampled = [name for name, point in points.items() if point.seconds.high]
        for name, point in points.items():
            point.error = None if name == standard else outcomes[name].error
            set_limit_share(point, work, self._environment)
            point.prepare_seconds = runners[0].run(steps.prepare_seconds, name)
            if name in sampled:
                point.peak_bytes = self._peak_bytes(name, point.seconds.value)
        for runner in runners:
            runner.run(steps.stop_sampling)
        for runner in runners:
            checking.recheck(runner, n, sampled)

        remembering = [
            name for name in points if name in recalls and recalls[name].supply != "one input"
        ]
        if remembering:
            self._note(n, remembering)
        for name, point in points.items():
            self._rungs[name].points.append(point)
            self._predictable.discard(name)
            if name not in remembering and not _is_quicker(times[name], outcomes[name]):
                self._predictable.add(name)

    def _examine(
        self, n: int, outcomes: Mapping[str, Outcome], names: list[str]
    ) -> dict[str, CacheFinding]:
        """What each rung remembers. One that cannot be given a new input is timed no further."""
        runner, recalls = self._runners[0], {}
        if names and not self._input_varies:
            self._input_varies = runner.run(steps.input_varies, n)
        for name in names:
            changes = outcomes[name].changes_arguments
            slowest = max(outcome.seconds for outcome in outcomes.values())
            with suppress(RungFailed):  # on an input of our choosing, which proves nothing
                if recall := runner.run(
                    detect_cache, name, n, changes, self._input_varies, slowest
                ):
                    recalls[name] = recall
        for name in (name for name, recall in recalls.items() if recall.supply is None):
            self._untimed.add(name)
            why = "there is only one" if self._result.single_input else "setup makes only one"
            self._rungs[name].stopped = (
                f"not timed: it remembers its answer for an input that it has seen, and {why}"
                f"{'' if self._result.single_input else ' for each size (draw it from rng)'}"
            )
        return recalls

    def _sample(
        self,
        n: int,
        outcomes: Mapping[str, Outcome],
        recalls: Mapping[str, CacheFinding],
        sizes_left: int,
    ) -> tuple[dict[str, Measurement], Sequence[Runner]]:
        """(each rung's time, the processes that hold the input)."""
        seconds = {
            name: recalls.get(name, outcome).seconds
            for name, outcome in outcomes.items()
            if name not in self._untimed
        }
        once = {name: [[each]] for name, each in seconds.items() if each > ONCE_ONLY_SECONDS}
        entries = [
            RungToTime(name, outcomes[name].changes_arguments, each)
            for name, each in seconds.items()
            if name not in once
        ]
        supply, runners = strictest(each.supply for each in recalls.values()), self._runners
        if (
            runners[0].run(steps.start_sampling, n, entries, supply, ()) >= LARGE_INPUT
            or not entries
        ):
            runners = runners[:1]
        # In the other processes, these may yet build a table or compile for this size.
        cold = [name for name in seconds if name in recalls or self._rungs[name].compile_seconds]
        for runner in runners[1:]:
            runner.run(steps.start_sampling, n, entries, supply, cold)
        times = measurements(once)
        if entries:
            share, longest = self._allowance(sizes_left)
            schedule = Schedule([entry.name for entry in entries], share, longest)
            times |= schedule.run([_visit(runner) for runner in runners])
            self._left -= min(schedule.seconds, longest)
        return times, runners

    def _allowance(self, sizes_left: int) -> tuple[float, float]:
        """(seconds of sampling for this size, and for it if a figure is unstable).

        The advice rests on the largest size, so that one gets all that is left, and may overdraw.
        """
        if sizes_left == 1:
            return self._left, self._left + self._reserve
        spare = min(self._reserve, self._left / 2)
        share = (self._left - spare) / sizes_left
        return share, share + spare / 2

    def _peak_bytes(self, name: str, seconds: float) -> int | None:
        """Tracing slows Python loops about tenfold and compiled code not at all."""
        slows = self._tracing_slows[name]
        longest = ONCE_ONLY_SECONDS if slows < steps.SLOWED_BY_TRACING else _LONGEST_TRACE
        if seconds * slows > longest / (5 if self._settings.quick else 1):
            return None
        footprint = self._runners[0].run(steps.footprint, name, seconds)
        self._tracing_slows[name] = footprint.slowdown
        return footprint.peak_bytes

    def _note(self, n: int, names: list[str]) -> None:
        """One line for the ladder, rewritten at each size that adds to it."""
        self._remembering[n] = names
        everyone = dict.fromkeys(name for names in self._remembering.values() for name in names)
        sizes = ", ".join(map(str, self._remembering))
        notes = [note for note in self._result.notes if not note.startswith(_EACH_CALL)]
        self._result.notes[:] = [
            *notes,
            f"{_EACH_CALL} {'a new input' if self._input_varies else 'new copies of the arguments'}"
            f"{'' if self._result.single_input else f' at n={sizes}'}, "
            f"because a repeat on the same one is quicker for {', '.join(everyone)}",
        ]


def _is_quicker(timed: Measurement, checked: Outcome) -> bool:
    return _SUSPICIOUSLY_QUICKER * timed.seconds.value + _COLD_START < checked.seconds


def _visit(runner: Runner) -> TakeRounds:
    return lambda names, rounds: runner.run(steps.sample, names, rounds)
