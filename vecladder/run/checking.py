"""Which trials to make on a ladder, and the verdicts that they add up to."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from vecladder.check.attempt import CHEAP_SECONDS, VERY_CHEAP_SECONDS
from vecladder.check.trial import Outcome, Trial
from vecladder.errors import RungFailed, UsageError
from vecladder.load.ladder import Outline
from vecladder.results.model import Failure, RungResult
from vecladder.run.bench import Bench
from vecladder.run.pace import Pace
from vecladder.run.sizes import SizePlan
from vecladder.settings import Settings
from vecladder.units import duration

_SEEDS_IN_ANY_CASE = 2
_MOST_SEEDS = 8
_HALVINGS = 12
_LARGEST_UNASKED_INPUT = 256_000_000
_TRIVIAL_SIZE = 2


class Checking:
    """Fills in the verdicts of `outline.result`, and keeps the trials at the timed sizes."""

    def __init__(
        self, bench: Bench, outline: Outline, settings: Settings, on_step: Callable[[str], None]
    ) -> None:
        self._bench, self._settings, self._on_step = bench, settings, on_step
        self._result, self._max_size = outline.result, outline.max_size
        self._plan = SizePlan.of(outline, settings)
        self._result.sizes = list(self._plan.timed)
        self._rungs = {rung.name: rung for rung in self._result.rungs}
        self._reference = self._result.rungs[0].name
        self._allowance = 0.1 if settings.quick else 1.0  # seconds a rung gets for unasked sizes
        self._pace: dict[str, Pace] = defaultdict(Pace)
        self._overhead, self._input_bytes = Pace(), Pace()
        self._spent_on_probes: dict[str, float] = defaultdict(float)
        self._agreed_at: dict[str, set[int]] = defaultdict(set)
        self._doubts: dict[str, dict[int, Failure]] = defaultdict(dict)
        self._trial_seconds: dict[int, float] = {}
        self._oddities: dict[int, str] = {}
        self._rejections: dict[int, tuple[str, Failure]] = {}
        self._dead: set[str] = set()
        self._unrepeatable: Failure | None = None
        self._seeds = itertools.count(settings.seed + 1)
        self.timed: dict[int, Trial] = {}

    def run(self) -> None:
        for n in self._plan.all:
            self._on_step(f"checking n={n:,}")
            timed = n in self._plan.timed
            trial = self._try(n, self._settings.seed if timed else next(self._seeds))
            if trial and timed:
                self.timed[n] = trial
        self._on_step("checking further seeds")
        self._try_further_seeds()
        if not self._plan.exact:
            for rung in self._result.rungs[1:]:
                self._look_for_a_smaller_failure(rung)
        self._conclude()

    def fail(self, failed: RungFailed, n: int, seed: int) -> None:
        """A rung that hangs or crashes is not called again."""
        self._dead.add(failed.name)
        failure = Failure(failed.summary, traceback=failed.traceback)
        self._blame(failed.name, Outcome("error", failure), n, seed)

    def _try_further_seeds(self) -> None:
        spent = 0.0
        for sweep in range(1 if self._settings.quick else _MOST_SEEDS):
            for n, seconds in sorted(self._trial_seconds.items()):
                in_budget = spent + seconds <= self._allowance / 2
                if in_budget or (sweep < _SEEDS_IN_ANY_CASE and seconds <= 2 * VERY_CHEAP_SECONDS):
                    names = [name for name in self._eligible(n) if self._is_cheap(name, n)]
                    if len(names) > 1 and (trial := self._try(n, next(self._seeds), names)):
                        spent += trial.seconds

    def _look_for_a_smaller_failure(self, rung: RungResult) -> None:
        for _ in range(_HALVINGS):
            if not rung.failure or not (failing := rung.failure.n) or rung.name in self._dead:
                return
            passing = max((n for n in self._agreed_at[rung.name] if n < failing), default=0)
            n, names = (passing + failing) // 2, [self._reference, rung.name]
            able = all(name in self._eligible(n) and self._is_cheap(name, n) for name in names)
            if n == passing or n in self._rejections or not able:
                return
            self._try(n, rung.failure.seed or 0, names)

    def _is_cheap(self, name: str, n: int) -> bool:
        return self._pace[name].expect(n) <= CHEAP_SECONDS

    def _eligible(self, n: int) -> list[str]:
        """A rung that has failed goes on only at smaller sizes."""
        return [
            name
            for name, rung in self._rungs.items()
            if name not in self._dead
            and n <= self._max_size.get(name, n)
            and not (rung.failure and n >= (rung.failure.n or 0))
        ]

    def _affordable(self, n: int) -> list[str]:
        asked, timed = n in self._plan.asked, n in self._plan.timed
        too_much = self._input_bytes.expect(n) > _LARGEST_UNASKED_INPUT
        if not asked and (too_much or self._overhead.expect(n) > 3 * self._allowance):
            if timed:
                self._result.skipped_sizes[n] = "its input would be large: name the size to run it"
            return []
        limit = self._settings.longest_call if asked else self._allowance
        names, eligible = [], self._eligible(n)
        for name, rung in self._rungs.items():
            expected = self._pace[name].expect(n)
            if n > self._max_size.get(name, n):
                why = f"its MAX_SIZE is {self._max_size[name]:,}"
            elif expected + (0 if timed else self._spent_on_probes[name]) > limit:
                why = f"a call was expected to take over {duration(limit)}"
            else:
                names += [name] * (name in eligible)
                continue
            if timed and not rung.stopped:
                rung.stopped = f"not run from n={n:,}: {why}"
        return names if len(names) > 1 or timed or self._reference in names else []

    def _try(self, n: int, seed: int, names: list[str] | None = None) -> Trial | None:
        names = self._affordable(n) if names is None else names
        while names:
            try:
                trial = self._judged_fairly(n, seed, names)
            except RungFailed as failed:
                if failed.name not in self._rungs:
                    self._stop_setup(failed, n)
                    return None
                self.fail(self._culprit(failed, n, seed, names), n, seed)
            else:
                standard = next(iter(trial.outcomes), "")
                if trial.rejected:
                    self._rejections[n] = "setup", trial.rejected
                    return None
                if not (failure := trial.outcomes[standard].failure):
                    self._record(trial, n, seed)
                    return trial
                if standard == self._reference:
                    self._rejections[n] = standard, failure
                    return None
                self._blame(standard, trial.outcomes[standard], n, seed)
            names = [name for name in names if name in self._eligible(n)]
        return None

    def _judged_fairly(self, n: int, seed: int, names: list[str]) -> Trial:
        """A rung that stands in for the reference can itself be the one that is wrong."""
        trial = self._bench.trial(n, seed, names)
        accused = [
            name for name, outcome in trial.outcomes.items() if outcome.verdict == "disagree"
        ]
        if names[0] == self._reference or not accused:
            return trial
        in_reach = self._pace[self._reference].expect(n) <= self._settings.longest_call
        if in_reach and self._reference in self._eligible(n):
            self._rungs[self._reference].stopped = ""
            return self._bench.trial(n, seed, [self._reference, *names])
        if accused == names[1:] and len(accused) > 1:
            vote = self._bench.trial(n, seed, [*accused, names[0]])
            if all(vote.outcomes[name].verdict == "agree" for name in accused):
                return vote
        return trial

    def _culprit(self, failed: RungFailed, n: int, seed: int, names: list[str]) -> RungFailed:
        """A write out of bounds may crash whoever comes next, so each is tried in a new process."""
        for name in sorted(names, key=lambda name: name != failed.name) if failed.crashed else ():
            try:
                self._bench.trial(n, seed, [name])
            except RungFailed as alone:
                return RungFailed(name, alone.summary, alone.traceback)
        return failed

    def _stop_setup(self, failed: RungFailed, n: int) -> None:
        failure = Failure(failed.summary, traceback=failed.traceback)
        self._rejections |= {size: ("setup", failure) for size in self._plan.all if size == n}
        for size in self._plan.timed:
            if size > n:
                self._result.skipped_sizes[size] = f"at n={n:,}, setup {failed.summary}"
        self._max_size = {name: min(n - 1, self._max_size.get(name, n)) for name in self._rungs}

    def _record(self, trial: Trial, n: int, seed: int) -> None:
        standard = next(iter(trial.outcomes))
        if trial.oddity and sum(o.verdict == "agree" for o in trial.outcomes.values()) > 1:
            self._oddities.setdefault(n, trial.oddity)
        if trial.unrepeatable and standard != self._reference:
            failure = Failure("gives another result each time on the same input")
            self._blame(standard, Outcome("disagree", failure), n, seed)
            trial.outcomes = {}
        elif trial.unrepeatable and not self._unrepeatable:
            summary = f"{standard} gives another result each time on the same input"
            self._unrepeatable = Failure(f"{summary}: pass it a seed, or its random numbers")
        if any(rung.first_call for rung in self._rungs.values()):  # the first trial imports things
            self._overhead.record(n, trial.overhead_seconds)
        self._input_bytes.record(n, trial.input_bytes)
        calls = sum(outcome.seconds for outcome in trial.outcomes.values())
        self._trial_seconds.setdefault(n, min(trial.seconds, 6 * (calls + trial.overhead_seconds)))
        for name, outcome in trial.outcomes.items():
            self._record_cost(self._rungs[name], outcome, n)
            if outcome.verdict in ("disagree", "error"):
                self._blame(name, outcome, n, seed)
            elif outcome.failure or trial.proves_nothing:
                self._doubts[name][n] = outcome.failure or Failure(trial.proves_nothing)
            elif standard == self._reference:
                self._agreed_at[name].add(n)

    def _record_cost(self, rung: RungResult, outcome: Outcome, n: int) -> None:
        if not outcome.first:
            return
        rung.compile_seconds += outcome.first.compile_seconds
        if rung.first_call is None:  # it may have imported or set up something
            rung.first_call, rung.first_call_seconds = outcome.first.kind, outcome.first.seconds
            return
        self._pace[rung.name].record(n, outcome.seconds)
        if n not in self._plan.timed:
            self._spent_on_probes[rung.name] += outcome.seconds

    def _blame(self, name: str, outcome: Outcome, n: int, seed: int) -> None:
        rung = self._rungs[name]
        assert outcome.failure
        # At the edge where a fault begins, its cause can be harder to see.
        cause = outcome.failure.cause or (rung.failure.cause if rung.failure else "")
        rung.verdict = outcome.verdict
        rung.failure = replace(outcome.failure, n=n, seed=seed, cause=cause)

    def _conclude(self) -> None:
        result = self._result
        result.checked_sizes = sorted(self._trial_seconds)
        for n, (who, failure) in sorted(self._rejections.items()):
            if n not in self._trial_seconds or (n in self._plan.timed and n not in self.timed):
                result.skipped_sizes[n] = f"{who} {failure.summary}"
        if not result.checked_sizes and self._rejections:
            self._nothing_ran()
        for rung in result.rungs:
            if self._unrepeatable and rung.verdict != "error":
                rung.verdict, rung.failure = "inconclusive", replace(self._unrepeatable)
            elif not rung.failure:
                rung.failure = self._lack_of_proof(rung.name)
                rung.verdict = "inconclusive" if rung.failure else "agree"
            if rung.verdict != "agree":
                rung.stopped = ""
            elif doubts := self._doubts[rung.name].keys() - self._agreed_at[rung.name]:
                reason = self._doubts[rung.name][min(doubts)].summary
                note = f"the check proves nothing at n={_listed(doubts)}: {reason}"
                result.notes += [note] * (note not in result.notes)
        if self._oddities and any(rung.verdict == "agree" for rung in result.rungs[1:]):
            result.notes.append(self._oddities[max(self._oddities)])

    def _nothing_ran(self) -> None:
        by_the_reference = [n for n, (who, _) in self._rejections.items() if who != "setup"]
        if not by_the_reference:
            _, failure = self._rejections[max(self._rejections)]
            raise UsageError(f"at every size, setup {failure.summary}\n{failure.traceback}".strip())
        n = min(by_the_reference)
        outcome = Outcome("error", self._rejections[n][1])
        self._blame(self._reference, outcome, n, self._settings.seed)
        self._result.skipped_sizes.clear()

    def _lack_of_proof(self, name: str) -> Failure | None:
        """Agreement at n=1 or 2 is no proof if every larger size gave nothing to compare."""
        agreed, doubts = self._agreed_at[name], self._doubts[name]
        if doubts and max(agreed, default=0) <= min(_TRIVIAL_SIZE, max(doubts) - 1):
            return replace(doubts[max(doubts)])
        return (
            None if agreed else Failure(f"there was no result of {self._reference} to compare with")
        )


def _listed(sizes: set[int]) -> str:
    ordered = sorted(sizes)
    return ", ".join(map(str, ordered)) if len(ordered) < 5 else f"{ordered[0]}, …, {ordered[-1]}"
