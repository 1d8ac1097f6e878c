"""How long to go on sampling, and in which process."""

import math
import time
from collections.abc import Callable, Mapping, Sequence

from vecladder.measure.sampling import Clock
from vecladder.measure.statistics import half_width, paired_ratio, typical_time

Visit = Callable[[int, int, float], dict[str, list[float]]]
"""`Race.run` in one process."""

TIGHT = 0.015
"""The half-width of an interval below which sampling stops."""
_FEWEST_SAMPLES = 6
_FEWEST_IF_SLOW = 3
_SLOW_SECONDS = 0.05
_FAR_SLOWER = 4
_ROUNDS_TO_TRUST = 30
_MOST_ROUNDS = 900
_VISITS = 4


def rounds_for(
    expected: Mapping[str, float], budget: float, processes: int
) -> tuple[int, dict[str, int]]:
    """(the rounds that each process makes in any case, the most that each rung takes part in).

    A slow rung leaves after its share of the budget, and the fast ones go on.
    """

    def fewest(seconds: float) -> int:
        return math.ceil(
            (_FEWEST_IF_SLOW if seconds > _SLOW_SECONDS else _FEWEST_SAMPLES) / processes
        )

    fastest, share = min(expected.values()), budget / processes / len(expected)
    most = dict.fromkeys(expected, _MOST_ROUNDS)
    for name, seconds in expected.items():
        if seconds > max(_FAR_SLOWER * fastest, 0.001):
            most[name] = max(fewest(seconds), int(share / seconds))
    # A slow rung can use up the budget, but rounds among fast ones cost next to nothing.
    nearly_free = min(_ROUNDS_TO_TRUST, int(budget / 10 / max(fastest, 0.002))) // processes
    return max(fewest(fastest), nearly_free), most


def sample_until_tight(
    visits: Sequence[Visit], fewest_rounds: int, budget: float, clock: Clock = time.perf_counter
) -> dict[str, list[list[float]]]:
    """Go round the processes, one at a time, until the intervals are tight or the budget spent."""
    samples: dict[str, list[list[float]]] = {}
    deadline = clock() + budget
    rounds, done = math.ceil(_ROUNDS_TO_TRUST / len(visits)), 0
    while True:
        seconds = min(budget / (_VISITS if done else 2), deadline - clock()) / len(visits)
        racing: dict[str, None] = {}
        for process, visit in enumerate(visits):
            for name, more in visit(1 if done else fewest_rounds, rounds, seconds).items():
                samples.setdefault(name, [[] for _ in visits])[process] += more
                racing |= {name: None} if more else {}
        done = max(sum(map(len, processes)) for processes in samples.values())
        if clock() >= deadline or not racing or done >= _MOST_ROUNDS:
            return samples
        if done >= _ROUNDS_TO_TRUST and _tight([samples[name] for name in racing]):
            return samples
        rounds = math.ceil(max(done, _ROUNDS_TO_TRUST) / len(visits))


def _tight(rungs: list[list[list[float]]]) -> bool:
    first, *others = rungs
    estimates = [paired_ratio(first, other) for other in others] or [typical_time(first)]
    return all(half_width(estimate) <= TIGHT for estimate in estimates)
