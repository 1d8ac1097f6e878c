"""Which varied inputs to try, and for how long."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from vecladder.check.attempt import CHEAP_SECONDS
from vecladder.check.verdicts import Evidence
from vecladder.errors import RungFailed, UsageError
from vecladder.load.ladder import CheckOptions
from vecladder.plan.time_budget import TimeBudget
from vecladder.results.model import Difference
from vecladder.settings import INPUT_KINDS, Settings
from vecladder.vary.search import BaseInput
from vecladder.vary.variation import Variation
from vecladder.worker import check_steps as steps
from vecladder.worker.bench import Bench, Runner
from vecladder.worker.manager import Worker

_SECONDS, _QUICK_SECONDS, _SECONDS_IF_IT_COUNTS = 1.0, 0.4, 10.0
_LONGEST_CALL, _LONGEST_COMPILING_CALL = 3.0, 20.0
_MOST_HANGS = 2


class Varying:
    """A crash or a hang here costs one trial, and never the verdict."""

    def __init__(
        self, evidence: Evidence, budget: TimeBudget, options: CheckOptions, settings: Settings
    ) -> None:
        self._evidence, self._budget = evidence, budget
        self._kinds = [kind for kind in INPUT_KINDS if kind not in options.never]
        self._counting = self._kinds if settings.strict else options.also
        """The kinds on which a difference is a disagreement."""
        self._seconds = _QUICK_SECONDS if settings.quick else _SECONDS * settings.budget_share
        compiles = any(rung.compile_seconds for rung in evidence.rungs.values())
        self._longest_call = _LONGEST_COMPILING_CALL if compiles else _LONGEST_CALL
        self._spent = 0.0
        self._hangs: Counter[str] = Counter()
        self._tried: set[str] = set()

    def run(self, bases: list[BaseInput], runner: Runner, isolated: Worker | None) -> None:
        """`isolated` is used in place of `runner` if it can be, and is then closed."""
        self._runner = runner
        if bases and isolated and self._gives_the_same_result(isolated, bases[0]):
            self._runner = isolated
        if bases and not isinstance(self._runner, Worker):
            bases = self._without_compiled_code(bases)
        if bases:
            self._search(bases)
        if isolated:
            isolated.close()
        elif isinstance(runner, Worker) and any(map(self._kinds_found, self._evidence.rungs)):
            runner.close()  # a rung that went wrong may have left the process in any state

    def _gives_the_same_result(self, isolated: Worker, base: BaseInput) -> bool:
        """A module that it has imported anew may lack what the caller has set in it."""
        reference = self._evidence.reference
        with suppress(UsageError, RungFailed):
            if self._budget.seconds(reference, base.n) > CHEAP_SECONDS:
                return bool(isolated.run(Bench.outline))
            here, there = (
                runner.run(steps.digests, base.n, base.seed, [reference])
                for runner in (self._runner, isolated)
            )
            return here == there
        return False

    def _without_compiled_code(self, bases: list[BaseInput]) -> list[BaseInput]:
        """In the caller's own process, nothing could contain its crash or stop it."""
        compiled, rewrites = self._runner.run(steps.traits).compiled, bases[0].names
        left_out = [name for name in rewrites if {name, self._evidence.reference} & compiled]
        if left_out:
            self._evidence.note(
                f"no varied input was tried on {', '.join(left_out)}: compiled code gets those in "
                "another process, and these functions or their data could not be sent to one"
            )
        names = tuple(name for name in rewrites if name not in left_out)
        return [replace(base, names=names) for base in bases if names]

    def _search(self, bases: list[BaseInput]) -> None:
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
                watched = [self._evidence.reference, *base.names]
                for name, lines in self._runner.run(steps.unreached_lines, watched).items():
                    self._evidence.reached_all_but(name, lines)
        self._evidence.conclude_varied(self._tried, self._counting)
        if ignores_its_seed and all(ignores_its_seed):
            self._evidence.note("setup ignores rng: every seed gives the same arguments")

    def _has_time_for(self, kind: str) -> bool:
        seconds = _SECONDS_IF_IT_COUNTS if kind in self._counting else self._seconds
        return self._spent < seconds and self._hangs[kind] < _MOST_HANGS

    def _try(self, base: BaseInput, variation: Variation) -> None:
        names = [name for name in base.names if variation.kind not in self._kinds_found(name)]
        while names:
            try:
                with self._runner.shorter_timeout(self._longest_call):
                    tried = self._runner.run(steps.try_variation, base, variation, names)
            except RungFailed as failed:
                self._runner.run(steps.variations, base)  # the new process compiles, untimed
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
                with self._runner.shorter_timeout(self._longest_call):
                    return self._runner.run(steps.counterexample, base, variation, name, shrink)
            except RungFailed:
                self._runner.run(steps.variations, base)
        return None

    def _record(self, name: str, difference: Difference | None) -> None:
        if difference:
            self._evidence.rungs[name].differs_on.append(difference)

    def _kinds_found(self, name: str) -> Collection[str]:
        return [difference.kind for difference in self._evidence.rungs[name].differs_on]
