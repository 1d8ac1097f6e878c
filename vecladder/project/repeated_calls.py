"""asv and pytest-benchmark repeat a call on one input. That must not make it quicker."""

import timeit

from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Ladder
from vecladder.measure.bound_call import BoundCall
from vecladder.measure.cache_detection import may_be_learned
from vecladder.measure.sampling import SLOW_CALL_SECONDS
from vecladder.settings import Settings
from vecladder.worker.bench import Bench
from vecladder.worker.cache_steps import detect_branch_learning, detect_cache
from vecladder.worker.timing_steps import input_varies

REMEMBERS = "it remembers its answers: `vecladder run` times it on inputs that are new"
_QUICKER = 1.1


def repeatable_call(ladder: Ladder, name: str, inputs: Inputs) -> BoundCall | None:
    """None if repeating it would time a stored answer, and not the work."""
    call, n = BoundCall(ladder.rungs[name], inputs), inputs.n
    again = timeit.timeit(call, call.reset, number=1)
    # The full test takes several calls. A slow call whose repeat is just as slow needs none.
    if call.seconds > SLOW_CALL_SECONDS and _QUICKER * again > call.seconds:
        return call
    bench = Bench(ladder, Settings())
    varies = input_varies(bench, n)
    question = bench, name, n, call.changes_arguments, varies, call.seconds
    if (found := detect_cache(*question)) and found.supply != "one input":
        return None
    if may_be_learned(again, inputs.bytes) and detect_branch_learning(*question):
        call.use_decoys(ladder.setup if varies else None)
    return call
