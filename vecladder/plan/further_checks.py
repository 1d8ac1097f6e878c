"""At which sizes to look for shared state and races, and to compare random results.

These follow the ordinary trials, for the rungs that have passed them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from vecladder.check.attempt import CHEAP_SECONDS
from vecladder.check.distributions import FEWEST_PAIRS, compare_distributions
from vecladder.check.races import look_for_races
from vecladder.check.shared_state import after_other_calls
from vecladder.check.verdicts import Evidence
from vecladder.errors import RungFailed
from vecladder.plan.time_budget import TimeBudget
from vecladder.settings import ONCE_ONLY_SECONDS, TRIVIAL_SIZE
from vecladder.vary.search import BaseInput
from vecladder.worker import check_steps as steps
from vecladder.worker.bench import Runner

FALSE_ALARMS = 5e-4
"""The chance that a check under `CHECK_RANDOM` blames any right rung."""
_SMALL_SIZES = (5, 17, 33)
_RANDOM_SIZES = (5, 100, 2000)
_SECONDS_OF_OVERLAP = 0.08
_SECONDS_OF_DRAWS = 0.3
_LONGEST_DRAWS = 60


class FurtherChecks:
    def __init__(self, runner: Runner, evidence: Evidence, budget: TimeBudget, seed: int) -> None:
        self._runner, self._evidence, self._budget, self._seed = runner, evidence, budget, seed
        self._reference = evidence.reference

    def after_other_calls(self) -> None:
        """A slow rung is spared if nothing that it reads could hold an earlier result."""
        stateful = self._runner.run(steps.traits).stateful
        for name in self._passed():
            for n in _first_from(self._evidence.agreed_at[name], _SMALL_SIZES[1:2]):
                cheap = all(self._budget.is_cheap(each, n) for each in (name, self._reference))
                if cheap or name in stateful:
                    with self._blaming_a_crash(name, n):
                        names = [self._reference, name]
                        outcomes = self._runner.run(after_other_calls, n, self._seed, names)
                        for each, outcome in outcomes.items():
                            self._evidence.record_outcome(each, outcome, n, self._seed)

    def races(self) -> None:
        """At the largest size that is cheap, where threads overlap longest, and at one below."""
        for name in set(self._passed()) & self._runner.run(steps.traits).threaded:
            sizes = self._evidence.agreed_with[name]
            cheap = [n for n in sizes if self._seconds(n, name, sizes[n]) <= CHEAP_SECONDS]
            largest = max(cheap, default=min(sizes))
            below = max((n for n in cheap if n <= largest / 10), default=largest)
            for n in sorted({largest, below}, reverse=True):
                if name in self._passed() and self._seconds(n, name) <= ONCE_ONLY_SECONDS:
                    with self._blaming_a_crash(name, n):
                        names = [sizes[n], name]
                        outcome = self._runner.run(
                            look_for_races, n, self._seed, names, _SECONDS_OF_OVERLAP
                        )
                        self._evidence.record_outcome(name, outcome, n, self._seed)

    def distributions(self) -> None:
        names = [name for name in self._passed() if name in self._evidence.only_in_distribution]
        for name in names:
            cost = {
                n: FEWEST_PAIRS * self._seconds(n, name, self._reference)
                for n in self._evidence.agreed_at[name]
            }
            sizes = _first_from((n for n in cost if cost[n] <= ONCE_ONLY_SECONDS), _RANDOM_SIZES)
            sizes = sizes or _first_from((n for n in cost if cost[n] <= _LONGEST_DRAWS), (1,))
            shifts = {n: self._compare(name, n, len(names) * len(sizes)) for n in sizes}
            if name in self._passed():
                self._evidence.compared_in_distribution(name, shifts)

    def base_inputs(self, exact: bool) -> list[BaseInput]:
        """Small inputs to vary. `exact` keeps to the sizes that were named."""
        names = list(filter(self._evidence.agrees, self._passed()))
        agreed = [self._evidence.agreed_at[name] for name in names]
        sizes = _first_from(set.intersection(*agreed) if agreed else (), _SMALL_SIZES)
        if not exact:  # there, a long input is cut first
            sizes = [n for n in sizes if self._seconds(n, self._reference) <= 2 * CHEAP_SECONDS]
        seeds = enumerate(sizes, self._seed)
        return [BaseInput(n, seed, tuple(names), exact) for seed, n in seeds]

    def _compare(self, name: str, n: int, comparisons: int) -> float:
        with self._blaming_a_crash(name, n):
            names, chance = [self._reference, name], FALSE_ALARMS / comparisons
            if name in self._passed():
                found = self._runner.run(
                    compare_distributions, n, self._seed, names, _SECONDS_OF_DRAWS, chance
                )
                self._evidence.record_outcome(name, found.outcome, n, self._seed)
                return found.smallest_shift
        return float("inf")

    def _passed(self) -> list[str]:
        rewrites = list(self._evidence.rungs.values())[1:]
        return [r.name for r in rewrites if not r.failure and self._evidence.agreed_at[r.name]]

    def _seconds(self, n: int, *names: str) -> float:
        return sum(self._budget.seconds(name, n) for name in names)

    @contextmanager
    def _blaming_a_crash(self, name: str, n: int) -> Iterator[None]:
        """A crash of this rung is its verdict. One of the reference only ends the extra check."""
        try:
            yield
        except RungFailed as failed:
            if failed.name == name:
                self._evidence.blame_crash(failed, n, self._seed)


def _first_from(sizes: Iterable[int], bounds: Iterable[int]) -> list[int]:
    """For each bound, the first size from there on, or else the last. 1 and 2 are a last resort."""
    known = sorted(sizes)
    known = [n for n in known if n > TRIVIAL_SIZE] or known
    return sorted({next((n for n in known if n >= b), known[-1]) for b in bounds if known})
