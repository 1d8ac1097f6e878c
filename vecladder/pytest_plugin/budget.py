"""How a fixed time is shared out among the cases of pytest-benchmark."""

import time
from collections.abc import Callable
from dataclasses import dataclass

_MOST_FOR_A_CASE = 0.15
_LONGEST_CALL = 20.0


@dataclass(frozen=True)
class BenchmarkCase:
    ladder: str
    rung: str
    n: int
    size_rank: float = 0.0
    """Where n lies among the ladder's sizes: 0 for the smallest, 1 for the largest."""

    def __str__(self) -> str:
        return f"{self.ladder}-{self.n}-{self.rung}"


class CaseBudget:
    """All elapsed time counts, including that for compiling and for building inputs."""

    def __init__(
        self, seconds: float, count: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.left_out: list[BenchmarkCase] = []
        self._waiting = count
        self._clock = clock
        self._deadline = clock() + seconds
        self._latest: dict[tuple[str, str], tuple[int, float]] = {}

    def claim(self, case: BenchmarkCase) -> float | None:
        """The seconds that the case may spend on samples, or None if not even one call fits."""
        left = self._deadline - self._clock()
        share = left / 2 / max(1, self._waiting)  # half is for what surrounds the samples
        self._waiting -= 1
        if self.expected(case) >= min(left, _LONGEST_CALL):
            self.left_out.append(case)
            return None
        return min(share, _MOST_FOR_A_CASE)

    def expected(self, case: BenchmarkCase) -> float:
        """A guess at one call, in proportion to the same rung's last size; 0 for its first."""
        n, seconds = self._latest.get((case.ladder, case.rung), (1, 0.0))
        return seconds * case.n / n

    def record(self, case: BenchmarkCase, seconds: float) -> None:
        self._latest[case.ladder, case.rung] = case.n, seconds
