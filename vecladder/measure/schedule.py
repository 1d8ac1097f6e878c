"""How long to go on sampling, and which rungs. Time goes to the figures that are still in doubt."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import combinations

from vecladder.measure.sampling import Batch, CallTimer, Clock, Sampler
from vecladder.measure.statistics import (
    UNSTABLE,
    Measurement,
    comparison,
    half_width,
    is_unstable,
    measurements,
    speedup,
)

Visit = Callable[[list[str], int], tuple[dict[str, Batch], bool]]
"""`Sampler.run` in one process, and whether that process is too full to go on."""

TIGHT = 0.015
"""The half-width of an interval below which more samples add nothing."""
_STEADY = UNSTABLE / math.sqrt(2)
"""Two times that are known this well have a stable quotient."""
_FEWEST_SAMPLES = 6
_FEWEST_IF_SLOW = 3
_SLOW_SECONDS = 0.05
_FAR_SLOWER = 4
_NEVER_FAR_SLOWER = 0.001
_ROUNDS_TO_DECIDE = 12
_ROUNDS_TO_BE_TIGHT = 24
_MOST_ROUNDS = 900
_SHARE_IF_DECIDED = 1 / 3
_ROUNDS_A_VISIT = 4


def sample_here(entrants: list[CallTimer], budget: float) -> dict[str, Measurement]:
    """Time the entrants in this process, for about `budget` seconds at most."""
    race, schedule = Sampler(entrants), Schedule([each.name for each in entrants], budget, budget)
    return schedule.run([lambda names, rounds: (race.run(names, rounds), False)])


class Schedule:
    """Rounds for `budget` seconds, less if all is clear, and up to `longest` if one is unstable.

    A rung that has left never comes back, so equal positions in the samples share a round.
    """

    def __init__(
        self, names: Sequence[str], budget: float, longest: float, clock: Clock = time.perf_counter
    ) -> None:
        self._budget, self._longest, self._clock = budget, longest, clock
        self._racing = list(names)
        self._spent = dict.fromkeys(names, 0.0)
        self._each_share = budget / len(names) / 2
        self._times: dict[str, Measurement] = {}
        self._done = 0
        self.seconds = 0.0
        """Used of the budget. The few calls that a slow rung needs in any case do not count."""

    def run(self, visits: Sequence[Visit]) -> dict[str, Measurement]:
        """Go round the processes, one at a time."""
        samples: dict[str, list[list[float]]] = {n: [[] for _ in visits] for n in self._racing}
        rounds = 1
        while rounds:
            start = self._clock()
            answers = [visit(self._racing, rounds) for visit in visits]
            self.seconds += self._clock() - start
            for process, (answer, _) in enumerate(answers):
                for name, turns in answer.items():
                    samples[name][process] += turns.samples
                    self._spent[name] += turns.seconds
            self._done += rounds * len(visits)
            self._times = measurements(samples)
            for name in [name for name in self._far_slower() if self._may_leave(name)]:
                self._racing.remove(name)
                self.seconds -= max(0.0, self._spent[name] - self._each_share)
            rounds = self._next_rounds(len(visits), full=any(full for _, full in answers))
        return self._times

    def _far_slower(self) -> list[str]:
        seconds = {name: self._times[name].seconds.value for name in self._racing}
        bar = max(_FAR_SLOWER * min(seconds.values()), _NEVER_FAR_SLOWER)
        return [name for name in self._racing if seconds[name] > bar]

    def _may_leave(self, name: str) -> bool:
        enough = self._each_share if self._is_steady(name) else self._longest * 2 / 3
        return self._done >= self._fewest(name) and self._spent[name] >= enough

    def _is_steady(self, name: str) -> bool:
        return half_width(self._times[name].seconds) <= _STEADY

    def _fewest(self, name: str) -> int:
        slow = self._times[name].seconds.value > _SLOW_SECONDS
        return _FEWEST_IF_SLOW if slow else _FEWEST_SAMPLES

    def _next_rounds(self, processes: int, full: bool) -> int:
        """How many each process makes before the next look at the intervals; 0 to stop."""
        left = self._time_deserved() - self.seconds
        if full or self._done >= _MOST_ROUNDS:
            return int(self._done < _FEWEST_IF_SLOW)
        if left <= 0:
            return int(self._done < max(map(self._fewest, self._racing)))
        turn = {name: self._spent[name] / self._done for name in self._racing}
        rounds = min(
            max(_ROUNDS_A_VISIT * processes, self._done / 3),
            left / sum(turn.values()),
            *((self._each_share - self._spent[name]) / turn[name] for name in self._far_slower()),
        )
        return max(1, math.ceil(rounds / processes))

    def _time_deserved(self) -> float:
        times = [self._times[name] for name in self._racing]
        first = next(iter(self._times.values()))
        claims = [speedup(each, over=first) for each in times if each is not first]
        claims += [each.seconds for each in times]
        if any(map(is_unstable, claims)) or not all(map(self._is_steady, self._far_slower())):
            return self._longest
        ratios = [speedup(*pair) for pair in combinations(times, 2)]
        loose = [ratio for ratio in ratios if half_width(ratio) > TIGHT]
        if self._done < _ROUNDS_TO_DECIDE or "no clear difference" in map(comparison, loose):
            return self._budget
        if not loose and self._done < _ROUNDS_TO_BE_TIGHT:
            return self._budget
        if loose or (not ratios and half_width(times[0].seconds) > TIGHT):
            return self._budget * _SHARE_IF_DECIDED
        return 0.0
