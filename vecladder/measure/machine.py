"""The cores and the memory that this process may use, which in a container are not the host's."""

import math

import proclimits
import psutil


def own_cores() -> set[int]:
    """The cores that this process may run on."""
    if hasattr(psutil.Process, "cpu_affinity"):  # macOS has no such thing
        return set(psutil.Process().cpu_affinity())
    return set(range(psutil.cpu_count() or 1))


def usable_cores() -> int:
    """A quota is rounded down: threads that overrun it are all paused."""
    return max(1, int(min(len(own_cores()), proclimits.get_cpu_limit() or math.inf)))


def usable_memory() -> int:
    budget = proclimits.get_memory_budget()
    return min(psutil.virtual_memory().total, budget.limit if budget else 2**63)
