"""Guessing what a size will cost from the sizes before it. For planning, never a result."""

import math
from itertools import pairwise

Costs = list[tuple[int, float]]
"""(n, cost), by rising n."""

_TOO_SMALL_FOR_A_SLOPE = 2e-4
_JUMP = 30
_SURPRISE = 3
LONGEST_PAUSE = 0.05
"""Seconds that a busy machine can add to any one call."""
_EXPLOSIVE_BELOW = 50
"""Below this n, a very steep rise may be real growth, such as 2ⁿ or n!. Above it, it cannot."""


class CostModel:
    """Extrapolates a cost, such as seconds or bytes, as a power of n."""

    def __init__(self) -> None:
        self._costs: dict[int, float] = {}

    def record(self, n: int, cost: float) -> None:
        self._costs[n] = max(1e-9, min(cost, self._costs.get(n, math.inf)))

    def is_surprising(self, n: int, cost: float) -> bool:
        """Whether to measure again before believing it: one pause would read as steep growth."""
        return cost >= _TOO_SMALL_FOR_A_SLOPE and 0 < _SURPRISE * self.expect(n) < cost

    def largest_size(self) -> int:
        return max(self._costs, default=0)

    def expect(self, n: int) -> float:
        known = sorted((size, cost) for size, cost in self._costs.items() if size <= n)
        if len(known) > 1 and known[-1][0] < n:
            # A rise that one pause could explain is ignored until a later size confirms it.
            size, cost = known[-1]
            expected = _power_law(known[:-1], size)
            explodes = size < _EXPLOSIVE_BELOW and cost > _JUMP * expected
            if expected < cost < expected + LONGEST_PAUSE and not explodes:
                known[-1] = size, expected
        return _power_law(known, n) if known else 0.0


def _power_law(known: Costs, n: int) -> float:
    """The cost at n, on the line through the largest size and one well below it, on log axes."""
    # Sizes before the last jump ran other code, and say nothing of the slope.
    since = max((i for i, pair in enumerate(pairwise(known), 1) if _jumps(*pair)), default=0)
    near = size, cost = known[-1]
    far = max((point for point in known[since:] if point[0] <= size / 3), default=known[since])
    if cost < _TOO_SMALL_FOR_A_SLOPE or (far == near and len(known) > 1):
        return cost * n / size
    slope = _slope(far, near) if far < near else 0.0
    # A cost that has begun to grow will grow at least in step with n.
    slope = max(slope, 1.0) if slope > 0.3 else max(slope, 0.0)
    return cost * math.exp(min(slope * math.log(n / size), 50))


def _slope(a: tuple[int, float], b: tuple[int, float]) -> float:
    return math.log(b[1] / a[1]) / math.log(b[0] / a[0])


def _jumps(a: tuple[int, float], b: tuple[int, float]) -> bool:
    """Whether the rise is too steep to be growth, so that another branch of the code has run."""
    return b[1] > _JUMP * a[1] and _slope(a, b) > (6 if a[0] >= _EXPLOSIVE_BELOW else 20)
