"""The most memory that one call holds at a time, its result included and its arguments not."""

import tracemalloc

from vecladder.load.ladder import Arguments, Function
from vecladder.measure.calls import finished


def peak_bytes(function: Function, arguments: Arguments) -> int:
    """Python, NumPy and Numba all allocate where tracemalloc sees it. Warm the function first."""
    already_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before, _ = tracemalloc.get_traced_memory()
        finished(function(*arguments))
        return max(0, tracemalloc.get_traced_memory()[1] - before)
    finally:
        if not already_tracing:
            tracemalloc.stop()
