"""The pytest-benchmark cases, and how a fixed time is shared out among them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from benchmarks.built_in import all_sizes, sizes_of

_MOST_FOR_A_CASE = 0.15
_LONGEST_CALL = 20.0


@dataclass(frozen=True)
class Case:
    kernel: str
    rung: str
    n: int

    def __str__(self) -> str:
        return f"{self.kernel}-{self.n}-{self.rung}"


def cases(ladders: Mapping[str, ModuleType]) -> list[Case]:
    """Every kernel's small sizes come first, so that a lack of time costs only large ones."""
    found = [
        (_place(n, all_sizes(ladder)), Case(kernel, rung, n))
        for kernel, ladder in ladders.items()
        for rung in ladder.__all__
        for n in sizes_of(ladder, rung)
    ]
    return [case for _, case in sorted(found, key=lambda placed: placed[0])]


def _place(n: int, sizes: list[int]) -> float:
    return sizes.index(n) / max(1, len(sizes) - 1)


class Budget:
    """The clock runs through everything: compiling and building inputs are paid for too."""

    def __init__(
        self, seconds: float, count: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.seconds = seconds
        self.left_out: list[Case] = []
        self._waiting = count
        self._clock = clock
        self._deadline = clock() + seconds
        self._latest: dict[tuple[str, str], tuple[int, float]] = {}

    def claim(self, case: Case) -> float | None:
        """The seconds that the case may spend on samples, or None if not even one call fits."""
        left = self._deadline - self._clock()
        share = left / 2 / self._waiting  # the other half is for what surrounds the samples
        self._waiting -= 1
        if self.expected(case) >= min(left, _LONGEST_CALL):
            self.left_out.append(case)
            return None
        return min(share, _MOST_FOR_A_CASE)

    def expected(self, case: Case) -> float:
        """A guess at one call, in proportion to the same rung's last size; 0 for its first."""
        n, seconds = self._latest.get((case.kernel, case.rung), (1, 0.0))
        return seconds * case.n / n

    def note(self, case: Case, seconds: float) -> None:
        self._latest[case.kernel, case.rung] = case.n, seconds

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.left_out:
            terminalreporter.section(f"left out to finish in {self.seconds:g} s")
            terminalreporter.line(" ".join(map(str, self.left_out)))
            terminalreporter.line("Choose fewer cases with -k to time these.")
