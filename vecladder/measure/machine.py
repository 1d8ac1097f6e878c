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
    return cpu_quota() or len(own_cores())


def cpu_quota() -> int | None:
    """The cores that a container allows, if they are fewer than this process may run on.

    It is rounded down, because threads that overrun a quota are all paused.
    """
    quota = _container_limits()[0]
    return max(1, int(quota)) if quota < len(own_cores()) else None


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
