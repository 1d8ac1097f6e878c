"""asv and pytest-benchmark repeat a call on one input, so they cannot time a rung with a cache."""

import timeit

from vecladder.load.ladder import Ladder
from vecladder.measure.bound_call import BoundCall
from vecladder.settings import Settings
from vecladder.worker.bench import Bench
from vecladder.worker.cache_steps import detect_cache
from vecladder.worker.timing_steps import input_varies

REMEMBERS = "it remembers its answers: `vecladder run` times it on inputs that are new"
_SLOW_CALL = 0.02
_QUICKER = 1.1


def remembers_results(ladder: Ladder, name: str, n: int, call: BoundCall) -> bool:
    """Whether repeating `call` would time a stored answer, and not the work."""
    # The full test takes several calls. A slow call whose repeat is just as slow needs none.
    if (
        call.seconds > _SLOW_CALL
        and _QUICKER * timeit.timeit(call, call.reset, number=1) > call.seconds
    ):
        return False
    bench = Bench(ladder, Settings())
    varies = input_varies(bench, n)
    found = detect_cache(bench, name, n, call.changes_arguments, varies, call.seconds)
    return bool(found and found.supply != "one input")
