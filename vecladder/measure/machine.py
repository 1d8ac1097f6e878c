"""The cores and the memory that this process may use, which in a container are not the host's."""

import math
import sys

import psutil


def own_cores() -> set[int]:
    """The cores that this process may run on."""
    if hasattr(psutil.Process, "cpu_affinity"):  # macOS has no such thing
        return set(psutil.Process().cpu_affinity())
    return set(range(psutil.cpu_count() or 1))


def usable_cores() -> int:
    """A quota is rounded down: threads that overrun it are all paused."""
    return max(1, int(min(len(own_cores()), _container_limits()[0])))


def usable_memory() -> int:
    return int(min(psutil.virtual_memory().total, _container_limits()[1]))


def _container_limits() -> tuple[float, float]:
    """Returns the cores and the bytes that a Linux container allows.

    proclimits knows Windows too, but cannot be imported under Wine, where Windows is tested.
    """
    if sys.platform != "linux":
        return math.inf, math.inf
    import proclimits

    budget = proclimits.get_memory_budget()
    return proclimits.get_cpu_limit() or math.inf, budget.limit if budget else math.inf
