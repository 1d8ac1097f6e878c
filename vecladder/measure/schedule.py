"""How long to go on sampling, and which rungs. Time goes to the figures that are still in doubt."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import combinations

from vecladder.measure.sampling import Batch, CallTimer, Clock, Sampler
from vecladder.measure.statistics import (
    UNSTABLE,
    Measurement,
    half_width,
    is_unstable,
    measurements,
    speed_verdict,
    speedup,
)

TakeRounds = Callable[[list[str], int], tuple[dict[str, Batch], bool]]
"""Takes so many rounds of these rungs in one process. Also says whether its memory is full."""

TIGHT = 0.015
"""The half-width of an interval below which more samples add nothing."""
_STEADY = UNSTABLE / math.sqrt(2)
"""Two times that are known this well have a stable quotient."""
_FEWEST_SAMPLES = 6
_FEWEST_IF_SLOW, _SLOW_SECONDS = 3, 0.05
_FAR_SLOWER, _NEVER_FAR_SLOWER_SECONDS = 4, 0.001
_ROUNDS_TO_DECIDE = 12
_ROUNDS_TO_BE_TIGHT = 24
_MOST_ROUNDS = 900
_SHARE_IF_DECIDED = 1 / 3
_ROUNDS_IN_A_BATCH = 4


def sample_here(timers: list[CallTimer], budget: float) -> dict[str, Measurement]:
    """Time the functions in this process, for about `budget` seconds at most."""
    sampler, schedule = Sampler(timers), Schedule([each.name for each in timers], budget, budget)
    return schedule.run([lambda names, rounds: (sampler.run(names, rounds), False)])


class Schedule:
    """Samples for `budget` seconds: less if all is clear, and up to `longest` if one is unstable.

    A rung that is far slower than the fastest is dropped early, since it would use up the budget.
    It never comes back, so samples at the same position are from the same round.
    """

    def __init__(
        self, names: Sequence[str], budget: float, longest: float, clock: Clock = time.perf_counter
    ) -> None:
        self._budget, self._longest, self._clock = budget, longest, clock
        self._active = list(names)
        self._spent = dict.fromkeys(names, 0.0)
        self._budget_of_a_slow_rung = budget / len(names) / 2
        self._times: dict[str, Measurement] = {}
        self._rounds = 0
        self.seconds = 0.0
        """Used of the budget. The few calls that a slow rung needs in any case do not count."""

    def run(self, processes: Sequence[TakeRounds]) -> dict[str, Measurement]:
        """Ask the processes in turn, so that only one runs at a time."""
        samples: dict[str, list[list[float]]] = {n: [[] for _ in processes] for n in self._active}
        rounds = 1
        while rounds:
            start = self._clock()
            answers = [take_rounds(self._active, rounds) for take_rounds in processes]
            self.seconds += self._clock() - start
            for process, (batches, _) in enumerate(answers):
                for name, batch in batches.items():
                    samples[name][process] += batch.samples
                    self._spent[name] += batch.seconds
            self._rounds += rounds * len(processes)
            self._times = measurements(samples)
            for name in [name for name in self._far_slower() if self._has_enough(name)]:
                self._active.remove(name)
                self.seconds -= max(0.0, self._spent[name] - self._budget_of_a_slow_rung)
            rounds = self._next_rounds(len(processes), full=any(full for _, full in answers))
        return self._times

    def _far_slower(self) -> list[str]:
        seconds = {name: self._times[name].seconds.value for name in self._active}
        threshold = max(_FAR_SLOWER * min(seconds.values()), _NEVER_FAR_SLOWER_SECONDS)
        return [name for name in self._active if seconds[name] > threshold]

    def _has_enough(self, name: str) -> bool:
        enough = self._budget_of_a_slow_rung if self._is_steady(name) else self._longest * 2 / 3
        return self._rounds >= self._fewest_samples(name) and self._spent[name] >= enough

    def _is_steady(self, name: str) -> bool:
        return half_width(self._times[name].seconds) <= _STEADY

    def _fewest_samples(self, name: str) -> int:
        slow = self._times[name].seconds.value > _SLOW_SECONDS
        return _FEWEST_IF_SLOW if slow else _FEWEST_SAMPLES

    def _next_rounds(self, processes: int, full: bool) -> int:
        """How many rounds each process takes before the next look at the intervals; 0 to stop."""
        if full or self._rounds >= _MOST_ROUNDS:
            return int(self._rounds < _FEWEST_IF_SLOW)
        left = self._seconds_needed() - self.seconds
        if left <= 0:
            return int(self._rounds < max(map(self._fewest_samples, self._active)))
        per_round = {name: self._spent[name] / self._rounds for name in self._active}
        until_one_is_dropped = (
            (self._budget_of_a_slow_rung - self._spent[name]) / per_round[name]
            for name in self._far_slower()
        )
        rounds = min(
            max(_ROUNDS_IN_A_BATCH * processes, self._rounds / 3),
            left / sum(per_round.values()),
            *until_one_is_dropped,
        )
        return max(1, math.ceil(rounds / processes))

    def _seconds_needed(self) -> float:
        """How long to sample in all, judging by the figures so far."""
        times = [self._times[name] for name in self._active]
        first = next(iter(self._times.values()))
        printed = [speedup(each, over=first) for each in times if each is not first]
        printed += [each.seconds for each in times]
        if any(map(is_unstable, printed)) or not all(map(self._is_steady, self._far_slower())):
            return self._longest
        if self._rounds < _ROUNDS_TO_DECIDE:
            return self._budget
        ratios = [speedup(*pair) for pair in combinations(times, 2)]
        if loose := [ratio for ratio in ratios if half_width(ratio) > TIGHT]:
            undecided = "no clear difference" in map(speed_verdict, loose)
            return self._budget * (1 if undecided else _SHARE_IF_DECIDED)
        if self._rounds < _ROUNDS_TO_BE_TIGHT:
            return self._budget
        is_alone_and_loose = not ratios and half_width(times[0].seconds) > TIGHT
        return self._budget * _SHARE_IF_DECIDED if is_alone_and_loose else 0.0
