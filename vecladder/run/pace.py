"""Guessing what a size will cost from the sizes before it. For planning, never a result."""

import math

_TOO_SMALL_FOR_A_SLOPE = 2e-4


class Pace:
    def __init__(self) -> None:
        self._costs: dict[int, float] = {}

    def record(self, n: int, cost: float) -> None:
        self._costs[n] = min(cost, self._costs.get(n, math.inf))

    def expect(self, n: int) -> float:
        """A power law through the nearest size below n and one well below that."""
        below = sorted(size for size in self._costs if size <= n)
        if not below:
            return 0.0
        near = below[-1]
        far = max((size for size in below if 3 * size <= near), default=below[0])
        cost, earlier = self._costs[near], max(self._costs[far], 1e-9)
        if far == near or cost < _TOO_SMALL_FOR_A_SLOPE:
            return cost * n / near if cost < _TOO_SMALL_FOR_A_SLOPE else cost
        slope = max(0.0, math.log(cost / earlier) / math.log(near / far))
        # A cost that has begun to grow will grow at least in step with n.
        slope = max(slope, 1.0) if slope > 0.3 else slope
        return cost * math.exp(min(slope * math.log(n / near), 50))
