"""What the user can choose about a check or a run, with the defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from vecladder.errors import UsageError
from vecladder.results.model import Parameter, Tolerance

LARGEST_SIZE = 10**10
DEFAULT_SIZES = (10, 100, 1_000, 10_000, 100_000)
TRIVIAL_SIZE = 2
"""Agreeing up to this n proves little: at n=1, a rung that takes the sum for the mean agrees."""
INPUT_KINDS = (
    *("ties", "zeros", "negatives", "nan", "integers"),
    *("offset", "asymmetry", "layout", "empty", "index"),
)
ONCE_ONLY_SECONDS = 1.0
"""A longer call is made once per size, as both check and sample."""


@dataclass(frozen=True)
class Settings:
    sizes: tuple[int, ...] | None = None
    seed: int = 0
    tolerance: Tolerance | None = None
    timing: bool = True
    """False for a check alone, which then keeps to `sizes` if they are given."""
    only_these_sizes: bool = False
    """Keep to `sizes` in a timed run too."""
    quick: bool = False
    budget: float = 5.0
    """Seconds of sampling for one ladder."""
    budget_share: float = 1.0
    """The part of that which is left to a ladder among many."""
    timeout: float = 30.0
    """Seconds after which a call counts as hanging."""
    memory_limit: float | None = None
    processes: int = 1
    threads: int | None = None
    strict: bool = False
    """Whether a difference on any kind of varied input is a disagreement."""
    params: Mapping[str, Parameter] = field(default_factory=dict)
    """One combination of the ladder's `PARAMS`. A name left out takes its first value."""

    @property
    def longest_call(self) -> float:
        """A rung is stopped before a size at which one call would take longer."""
        return min(max(4 * self.budget, 1.0), self.timeout * 2 / 3)


def checked_sizes(sizes: Any, name: str) -> tuple[int, ...]:
    """`sizes` as sorted whole numbers; 1e5 counts as one."""
    try:
        values = list(sizes)
        if values and all(1 <= n <= LARGEST_SIZE and n == int(n) for n in values):
            return tuple(sorted({int(n) for n in values}))
    except (TypeError, ValueError):
        pass
    raise UsageError(
        f"{name} must list whole numbers from 1 to {LARGEST_SIZE:,}, not {sizes!r:.100}"
    )


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise UsageError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return int(seed)


def checked_tolerance(rtol: Any, atol: Any) -> Tolerance | None:
    if rtol is None and atol is None:
        return None
    for value in (rtol, atol):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise UsageError(f"a tolerance must be a finite number, 0 or more, not {value!r}")
    return Tolerance(float(rtol or 0), float(atol or 0))
