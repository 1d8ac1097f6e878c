"""The most memory that one call holds at a time, its result included and its arguments not."""

import tracemalloc

from vecladder.load.ladder import Arguments, Function
from vecladder.measure.calls import finished, is_lazy


def peak_bytes(function: Function, arguments: Arguments) -> int | None:
    """Python, NumPy and Numba allocate where tracemalloc sees it. JAX does not, and gets None."""
    already_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        before = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        result = function(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        if is_lazy(result):
            result = finished(result)
            peak = tracemalloc.get_traced_memory()[1]
    finally:
        if not already_tracing:
            tracemalloc.stop()
    parts = result[:1] if isinstance(result, list) else [result]
    return None if any(hasattr(p, "block_until_ready") for p in parts) else max(0, peak - before)
