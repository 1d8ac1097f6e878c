"""Which varied inputs to try, and for how long."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from vecladder.check.verdicts import Evidence
from vecladder.errors import RungFailed
from vecladder.load.ladder import CheckOptions
from vecladder.results.model import Difference, LadderResult
from vecladder.settings import INPUT_KINDS, Settings
from vecladder.vary.search import BaseInput
from vecladder.vary.variation import Variation
from vecladder.worker import check_steps as steps
from vecladder.worker.bench import Runner

_SECONDS, _QUICK_SECONDS, _SECONDS_IF_IT_COUNTS = 1.0, 0.4, 10.0
_LONGEST_CALL, _LONGEST_COMPILING_CALL = 3.0, 20.0
_MOST_HANGS = 2


class Varying:
    """A crash or a hang here costs one trial, and never the verdict."""

    def __init__(
        self,
        runner: Runner,
        result: LadderResult,
        evidence: Evidence,
        options: CheckOptions,
        settings: Settings,
    ) -> None:
        self._runner, self._result, self._evidence = runner, result, evidence
        self._kinds = [kind for kind in INPUT_KINDS if kind not in options.never]
        self._counting = self._kinds if settings.strict else options.also
        self._seconds = _QUICK_SECONDS if settings.quick else _SECONDS * settings.budget_share
        compiles = any(rung.compile_seconds for rung in result.rungs)
        self._longest_call = _LONGEST_COMPILING_CALL if compiles else _LONGEST_CALL
        self._spent = 0.0
        self._hangs: Counter[str] = Counter()
        self._tried: set[str] = set()

    def run(self, bases: Sequence[BaseInput]) -> None:
        ignores_its_seed = []
        for base in bases:
            if not any(map(self._has_time_for, self._kinds)):
                break
            with suppress(RungFailed):
                variations, ignores = self._runner.run(steps.variations, base)
                ignores_its_seed.append(ignores)
                for variation in variations:
                    if variation.kind in self._kinds and self._has_time_for(variation.kind):
                        self._try(base, variation)
                watched = [self._result.rungs[0].name, *base.names]
                for name, lines in self._runner.run(steps.unreached_lines, watched).items():
                    self._evidence.reached_all_but(name, lines)
        self._result.varied = [kind for kind in INPUT_KINDS if kind in self._tried]
        for rung in self._result.rungs:
            rung.differs_on.sort(key=lambda difference: INPUT_KINDS.index(difference.kind))
            self._evidence.count_differences(rung, self._counting)
        if ignores_its_seed and all(ignores_its_seed):
            self._evidence.note("setup ignores rng: every seed gives the same arguments")
        if not self._tried:
            self._evidence.note("no varied input could be tried")

    def _has_time_for(self, kind: str) -> bool:
        seconds = _SECONDS_IF_IT_COUNTS if kind in self._counting else self._seconds
        return self._spent < seconds and self._hangs[kind] < _MOST_HANGS

    def _try(self, base: BaseInput, variation: Variation) -> None:
        names = [name for name in base.names if variation.kind not in self._found(name)]
        while names:
            try:
                tried = self._runner.run_within(
                    self._longest_call, steps.try_variation, base, variation, names
                )
            except RungFailed as failed:
                self._runner.run(steps.variations, base)  # a new process, which may compile
                self._hangs[variation.kind] += 1
                if failed.name not in names:  # the reference: outside its domain
                    return
                names.remove(failed.name)
                self._tried.add(variation.kind)
                crash = self._runner.run(
                    steps.counterexample_of_a_crash, base, variation, failed.summary
                )
                self._record(failed.name, crash)
                continue
            self._spent += tried.seconds * (not tried.stopped)
            self._hangs[variation.kind] += tried.stopped
            self._tried |= {variation.kind} if tried.in_domain else set()
            for name in tried.differing:
                self._record(name, self._counterexample(base, variation, name))
            return

    def _counterexample(
        self, base: BaseInput, variation: Variation, name: str
    ) -> Difference | None:
        for shrink in (True, False):
            try:
                return self._runner.run_within(
                    self._longest_call, steps.counterexample, base, variation, name, shrink
                )
            except RungFailed:
                self._runner.run(steps.variations, base)
        return None

    def _record(self, name: str, difference: Difference | None) -> None:
        if difference:
            self._evidence.rungs[name].differs_on.append(difference)

    def _found(self, name: str) -> Collection[str]:
        return [difference.kind for difference in self._evidence.rungs[name].differs_on]
