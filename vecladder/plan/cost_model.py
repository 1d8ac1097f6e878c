"""Guessing what a size will cost from the sizes before it. For planning, never a result."""

import math
from itertools import pairwise

_TOO_SMALL_FOR_A_SLOPE = 2e-4
_JUMP = 30


class CostModel:
    def __init__(self) -> None:
        self._costs: dict[int, float] = {}

    def record(self, n: int, cost: float) -> None:
        self._costs[n] = max(1e-9, min(cost, self._costs.get(n, math.inf)))

    def largest_size(self) -> int:
        return max(self._costs, default=0)

    def expect(self, n: int) -> float:
        """A power law through the nearest size below n and one well below that."""
        known = sorted(size for size in self._costs if size <= n)
        if not known:
            return 0.0
        since = max((b for a, b in pairwise(known) if self._jumps(a, b)), default=known[0])
        near, cost = known[-1], self._costs[known[-1]]
        far = max((size for size in known if since <= size <= near / 3), default=since)
        if cost < _TOO_SMALL_FOR_A_SLOPE or (far == near and len(known) > 1):
            return cost * n / near
        slope = self._slope(far, near) if far < near else 0.0
        # A cost that has begun to grow will grow at least in step with n.
        slope = max(slope, 1.0) if slope > 0.3 else max(slope, 0.0)
        return cost * math.exp(min(slope * math.log(n / near), 50))

    def _slope(self, a: int, b: int) -> float:
        return math.log(self._costs[b] / self._costs[a]) / math.log(b / a)

    def _jumps(self, a: int, b: int) -> bool:
        """Another branch of the code, not growth. At small n, 2ⁿ and n! do grow this steeply."""
        steepest = 6 if a >= 50 else 20
        return self._costs[b] > _JUMP * self._costs[a] and self._slope(a, b) > steepest
